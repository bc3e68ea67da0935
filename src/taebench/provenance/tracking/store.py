"""The local MLflow store as a file: keep it usable after an upgrade, and read it without MLflow."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from taebench.base.errors import TaeBenchError
from taebench.base.files import replacing
from taebench.provenance.register.database import MLFLOW_STORE

ARTIFACTS = Path("evidence/mlflow-artifacts")
# These variables turn off MLflow's outbound calls, its server's background workers and its chatter.
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
}
_LEFT = "It is left as it is, for that MLflow to open. To start a new store without its notes, move it away."
# The values of each run and experiment, by its ID.
Held = defaultdict[str, dict[str, Any]]


def store_uri(path: Path) -> str:
    """Return the address by which MLflow opens the SQLite store at `path`."""
    return f"sqlite:///{quote(os.fsencode(path.resolve()))}"


def open_store(root: Path, mode: str = "ro") -> closing[sqlite3.Connection]:
    """Return a connection to the store for a `with` statement. With the mode "rw", it may write."""
    return closing(sqlite3.connect(f"{(root / MLFLOW_STORE).absolute().as_uri()}?mode={mode}", 60, uri=True))


def _one_value(root: Path, sql: str, *parameters: str) -> str | None:
    with suppress(sqlite3.Error), open_store(root) as store:
        return next((value for (value,) in store.execute(sql, parameters)), None)
    return None


def built_from(root: Path) -> str | None:
    """Return the fingerprint of the files that the store was last built from, if it ever was."""
    return _one_value(root, "SELECT value FROM experiment_tags WHERE key = 'mlflow.taebench.fingerprint'")


def record_of_run(root: Path, start_of_id: str) -> str | None:
    """Return the hash of the record behind a run of the local store, whichever release gave it its ID."""
    sql = "SELECT value FROM tags WHERE key = 'record_sha256' AND instr(run_uuid, ?) = 1"
    return _one_value(root, sql, start_of_id)


def read_values(store: sqlite3.Connection) -> tuple[Held, Held]:
    """Return what the store holds, and what we last wrote into it."""
    found: Held = defaultdict(dict)
    for own_id, name, value in store.execute(Path(__file__).with_suffix(".sql").read_text()):
        found[own_id][name] = value
    has_notes = store.execute("SELECT 1 FROM sqlite_master WHERE name = 'taebench_values_v1'").fetchall()
    notes = store.execute("SELECT * FROM taebench_values_v1") if has_notes else ()
    return found, defaultdict(dict, {own_id: json.loads(text) for own_id, text in notes})


def _revision(root: Path) -> str | None:
    """Return the store's schema revision, or None if there is no store that can be read."""
    try:
        # Only a connection that may write rolls back what a killed process left half done.
        with open_store(root, "rw") as store:
            if store.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]:
                return str(store.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0])
    except sqlite3.Error as error:
        is_damaged = error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")
        if (root / MLFLOW_STORE).exists() and not is_damaged:
            raise TaeBenchError(f"{MLFLOW_STORE}: {error}. It is left as it is.") from None
    return None


def _upgrade(path: Path) -> None:
    command = [sys.executable, "-m", "mlflow", "db", "upgrade", store_uri(path)]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        errors = [line for line in done.stderr.splitlines() if "Error" in line or "Exception" in line]
        cause = f"is an older MLflow's, which could not upgrade it: {''.join(errors[-1:])[:300]}"
        raise TaeBenchError(f"{MLFLOW_STORE}: {cause}\n{_LEFT}")


def prepare_store(root: Path) -> None:
    """Make the store of the project at the absolute path `root` one of the installed MLflow's.

    An older MLflow's is upgraded, a damaged one is set aside, and a newer MLflow's is refused.
    """
    os.environ.update(OFFLINE)
    import mlflow
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path, schemas = root / MLFLOW_STORE, ScriptDirectory(Path(db_migrations.__file__).parent)
    for leftover in path.parent.glob(f".{path.stem}.*.draft*"):
        leftover.unlink()
    if (revision := _revision(root)) == schemas.get_current_head():
        return
    if revision and revision not in {own.revision for own in schemas.walk_revisions()}:
        cause = f"a newer MLflow than {mlflow.__version__} wrote it (schema {revision})."
        raise TaeBenchError(f"{MLFLOW_STORE}: {cause}\n{_LEFT}")
    with replacing(path) as draft:
        if revision:
            _upgrade(shutil.copyfile(path, draft))
        else:
            SqlAlchemyStore(store_uri(draft), (root / ARTIFACTS).as_uri()).engine.dispose()
        if path.exists():
            backups = (path.with_name(f"{path.name}.backup-{n}") for n in count(1))
            backup = shutil.copyfile(path, next(own for own in backups if not own.exists()))
            news = "was an older MLflow's, and is upgraded" if revision else "was damaged, and is built anew"
            print(f"{MLFLOW_STORE} {news}. The old file is kept as {backup.name}.", file=sys.stderr)
