"""Let a project's DVC stages find the installed package, and note which one the project last ran."""

import json
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from taebench.base.files import read_text, replacing, require_version, write_json
from taebench.base.source import package_hash

PIN = Path("stages/taebench.json")
LINKS = Path(".taebench")
_VERSION = 1


def pin_package(root: Path) -> bool:
    """Link a project to the installed TAE-Bench and note its hash. Return whether that replaced another."""
    if program := shutil.which("taebench-stage", path=Path(sys.executable).parent):
        with replacing(root / LINKS / "taebench-stage") as draft:
            draft.symlink_to(program)
    before = json.loads(read_text(root / PIN)) if (root / PIN).exists() else None
    require_version(root / PIN, (before or {}).get("version"), _VERSION)
    pin = {"version": _VERSION, "taebench": version("taebench"), "sha256": package_hash()}
    if before != pin:
        write_json(root / PIN, pin)
    return before not in (None, pin)
