"""When, where and from which commit a run was made. Kept apart, so that a rerun changes no record."""

import os
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from taebench.provenance.records import Stored

STAMP_FILE = "stamp.json"
_LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "spacy", "transformers")
# What the pipeline itself writes does not make a checkout dirty.
_GENERATED = ("dvc.lock", "stages/*/dvc.lock", "evidence/runs", "reports")


class Stamp(Stored):
    """A field is None where the outputs came from DVC's cache, or the project is not in git."""

    version: int = 1
    finished: str | None = None
    stage_seconds: float | None = None
    method_compute_seconds: float | None = None
    git_commit: str | None = None
    dirty: bool | None = None
    machine: dict[str, Any] | None = None


def git(*arguments: str, cwd: Path = Path()) -> str | None:
    """Its output, or None if it fails."""
    if not shutil.which("git"):
        return None
    # Otherwise a killed `git status` can leave the index locked.
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else None


@cache
def _circumstances() -> dict[str, Any]:
    commit = git("rev-parse", "HEAD")
    changes = git("status", "--porcelain", "--", ".", *(f":!{path}" for path in _GENERATED))
    machine = {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()}
    return {
        "git_commit": commit and commit.strip(),
        "dirty": None if changes is None else bool(changes),
        "machine": machine
        | {"python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    }


def stamp_now(stage_seconds: float, method_compute_seconds: float | None, gpu: str | None) -> Stamp:
    circumstances = _circumstances()
    return Stamp(
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        stage_seconds=round(stage_seconds, 1),
        method_compute_seconds=method_compute_seconds and round(method_compute_seconds, 2),
        **circumstances | {"machine": circumstances["machine"] | {"gpu": gpu}},
    )


def stamp_path(run_key: str) -> Path:
    """Outside every DVC output."""
    return Path("work/stamps", f"{run_key}.json")


def saved_stamp(run_key: str) -> Stamp:
    path = stamp_path(run_key)
    return Stamp.model_validate_json(path.read_bytes()) if path.exists() else Stamp()
