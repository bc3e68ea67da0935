"""Open the register and the MLflow store, after building whichever is out of date. It is quick to import."""

import os
import sys
from pathlib import Path

import duckdb
from filelock import FileLock

from taebench.base.errors import TaeBenchError
from taebench.provenance.register.database import REGISTER, fingerprint_of, home_of, is_fresh, open_register
from taebench.provenance.tracking.store import built_from


def connect(root: Path, *, force: bool = False) -> duckdb.DuckDBPyConnection:
    """Return a read-only connection to the register, built first if out of date or with `force`."""
    if force or not is_fresh(root):
        from taebench.provenance.building import build

        with FileLock(home_of(root) / "evidence/.register.lock"):
            # Another process may have built it while this one waited.
            if force or not is_fresh(root):
                print("Building the register from the run records…", file=sys.stderr)
                build(root, home_of(root) / REGISTER)
    return open_register(root)


def refresh(root: Path, *, force: bool = False, restore: bool = False) -> None:
    """Build both stores of the project at `root` if they are out of date.

    With `restore`, whatever of ours was changed in MLflow is mended in any case. With `force`, the register
    and every artifact are made again too, and no hash that MLflow's store has noted is trusted.
    """
    from taebench.provenance.tracking.fields import contexts
    from taebench.provenance.tracking.local import mirror

    if home_of(root := root.resolve()) != root:
        raise TaeBenchError(f"{root}/evidence: is read-only, and MLflow's store goes there. Use a copy.")
    with connect(root, force=force) as register, FileLock(root / "evidence/.register.mlflow.lock"):
        if (fingerprint := fingerprint_of(root)) != built_from(root) or force or restore:
            print("Updating the MLflow store from the run records…", file=sys.stderr)
            mirror(root, contexts(register, root), fingerprint, anew=force)


def publish_to_server(root: Path) -> int | None:
    """Log the published runs on the server that MLFLOW_TRACKING_URI names.

    Return how many of our runs it now has, or None if that variable is not set.
    """
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        return None
    from taebench.provenance.tracking.fields import contexts
    from taebench.provenance.tracking.server import mirror_to_server

    with connect(root) as register:
        mirror_to_server(runs := contexts(register, root))
    return len(runs)
