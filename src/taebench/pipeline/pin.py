"""Let a project's DVC stages find the installed package, and notice when it has changed."""

import json
import operator
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from taebench.base.files import read_text, replacing, require_version, write_json
from taebench.base.source import package_hash

PIN = Path("stages/taebench.json")
LINKS = Path(".taebench")
_VERSION = 1


def _pins(root: Path) -> tuple[Any, dict[str, Any]]:
    """Return the project's pin, or None if it has none yet, and the installed package's."""
    before = json.loads(read_text(root / PIN)) if (root / PIN).exists() else None
    if before:
        require_version(root / PIN, before["version"], _VERSION)
    return before, {"version": _VERSION, "taebench": version("taebench"), "sha256": package_hash()}


def is_outdated(root: Path) -> bool:
    """Return whether a project last ran another TAE-Bench than the installed one. The checkout has no pin."""
    return (root / PIN).exists() and operator.ne(*_pins(root))


def pin_package(root: Path) -> bool:
    """Link a project to the installed TAE-Bench and note its hash. Return whether that replaced another."""
    if program := shutil.which("taebench-stage", path=Path(sys.executable).parent):
        with replacing(root / LINKS / "taebench-stage") as draft:
            draft.symlink_to(program)
    before, pin = _pins(root)
    if before != pin:
        write_json(root / PIN, pin)
    return before not in (None, pin)
