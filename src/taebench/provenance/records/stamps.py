"""Stamps say when, where and from which commit a run was made.

They are kept apart from the records, so that a rerun changes no record.
"""

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from taebench.base.git import git
from taebench.provenance.records.record import Stored

STAMP_FILE = "stamp.json"
STAMPED_LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "spacy", "transformers")
# What the pipeline itself writes does not make a checkout dirty.
_WRITTEN = ("dvc.lock", "stages/*/dvc.lock", "evidence/runs", "evidence/grounds", "evidence/packs", "reports")


class Stamp(Stored):
    """When, on which machine and from which commit a run was made.

    A field is None where the outputs came from DVC's cache, or the project is not in git.
    """

    version: int = 1
    finished: str | None = None
    stage_seconds: float | None = None
    method_compute_seconds: float | None = None
    git_commit: str | None = None
    dirty: bool | None = None
    machine: dict[str, Any] | None = None


def circumstances() -> dict[str, Any]:
    """Return the commit, whether the checkout differs from it, and the machine, as they are now."""
    commit = git("rev-parse", "HEAD")
    changes = git("status", "--porcelain", "--", ".", *(f":!{path}" for path in _WRITTEN))
    machine = {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()}
    versions = {"python": platform.python_version()} | {name: version(name) for name in STAMPED_LIBRARIES}
    dirty = None if changes is None else bool(changes)
    return {"git_commit": commit and commit.strip(), "dirty": dirty, "machine": machine | versions}


def stamp_now(seconds: float, method_seconds: float | None, gpu: str | None, start: Any = None) -> Stamp:
    """Return the stamp of a run that ends now. `start` holds the `circumstances` in which it began."""
    start = start or circumstances()
    return Stamp(
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        stage_seconds=round(seconds, 1),
        method_compute_seconds=method_seconds and round(method_seconds, 2),
        **start | {"machine": start["machine"] | {"gpu": gpu}},
    )


def stamp_path(run_key: str) -> Path:
    """Return where a run's stamp is kept until it is published, which is outside every DVC output."""
    return Path("work/stamps", f"{run_key}.json")


def saved_stamp(run_key: str) -> Stamp:
    """Return the stamp that a stage saved for this run key, or an empty one if there is none."""
    path = stamp_path(run_key)
    return Stamp.model_validate_json(path.read_bytes()) if path.exists() else Stamp()
