"""Open the register, after building it and the MLflow store if they are out of date.

This module is quick to import.
"""

import os
import sys
from pathlib import Path

import duckdb
from filelock import FileLock

from taebench.provenance.register.database import READ_ONLY, REGISTER, fingerprint_of, is_fresh


def refresh(root: Path, *, force: bool = False) -> None:
    """Build both stores of the project at `root` if they are out of date, or with `force` in any case."""
    if force or not is_fresh(root, fingerprint_of(root)):
        from taebench.provenance.building import build

        with FileLock(root / "evidence/.register.lock"):
            # Another process may have built it while this one waited.
            if force or not is_fresh(root, fingerprint_of(root)):
                print("Building the register and the MLflow store from the run records…", file=sys.stderr)
                build(root, root / REGISTER)


def connect(root: Path) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection to an up-to-date register."""
    refresh(root)
    return duckdb.connect(root / REGISTER, read_only=True, config=READ_ONLY)


def publish_to_server(root: Path) -> int | None:
    """Log the published runs on the server that MLFLOW_TRACKING_URI names.

    Return how many of our runs it now has, or None if that variable is not set.
    """
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        return None
    from taebench.provenance.records.published import RUNS, visible_folders, whole_runs
    from taebench.provenance.tracking.contexts import contexts
    from taebench.provenance.tracking.mirroring import mirror_to_server

    runs = whole_runs(visible_folders(root / RUNS))
    with connect(root) as register:
        return len(mirror_to_server(uri, root, runs, contexts(register, root, runs)))
