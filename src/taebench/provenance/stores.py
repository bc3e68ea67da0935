"""Open the register and the MLflow store, after building whichever is out of date.

This module is quick to import.
"""

import os
import sys
from pathlib import Path

import duckdb
from filelock import FileLock

from taebench.base.errors import TaeBenchError
from taebench.provenance.register.database import REGISTER, fingerprint_of, home_of, is_fresh, open_register
from taebench.provenance.tracking.store import built_from


def _refresh_register(root: Path, force: bool) -> None:
    if force or not is_fresh(root, fingerprint_of(root)):
        from taebench.provenance.building import build

        with FileLock(home_of(root) / "evidence/.register.lock"):
            # Another process may have built it while this one waited.
            if force or not is_fresh(root, fingerprint_of(root)):
                print("Building the register from the run records…", file=sys.stderr)
                build(root, home_of(root) / REGISTER)


def connect(root: Path) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection to an up-to-date register. This never waits for MLflow."""
    _refresh_register(root, False)
    return open_register(root)


def refresh_mlflow(root: Path, *, force: bool = False, anew: bool = False) -> None:
    """Update the local MLflow store if it is out of date, or with `force` in any case.

    With `anew`, every artifact is made again, and no hash that the store has noted is trusted.
    """
    from taebench.provenance.records.published import RUNS, visible_folders, whole_runs
    from taebench.provenance.tracking.contexts import contexts
    from taebench.provenance.tracking.local import mirror

    root = root.resolve()
    if home_of(root) != root:
        raise TaeBenchError(
            f"{root / REGISTER.parent}: is read-only, and MLflow's store goes there. Use a copy."
        )
    with connect(root) as register, FileLock(root / "evidence/.register.mlflow.lock"):
        if (fingerprint := fingerprint_of(root)) != built_from(root) or force:
            print("Updating the MLflow store from the run records…", file=sys.stderr)
            runs = whole_runs(visible_folders(root / RUNS))
            mirror(root, runs, contexts(register, root, runs), fingerprint, anew=anew)


def refresh(root: Path, *, force: bool = False) -> None:
    """Build both stores of the project at `root` if they are out of date, or with `force` in any case."""
    _refresh_register(root, force)
    refresh_mlflow(root, force=force, anew=force)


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
        mirror_to_server(uri, root, runs, contexts(register, root, runs))
    return len(runs)
