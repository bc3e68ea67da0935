"""The local MLflow store as a file: keep it usable after a move or an upgrade, and read it without MLflow."""

import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from taebench.provenance.register.database import MLFLOW_STORE
from taebench.provenance.tracking.settings import OFFLINE, store_uri

ARTIFACTS = Path("evidence/mlflow-artifacts")
# This tag of the default experiment holds the fingerprint of the files that the store was last built from.
BUILT_FROM = "mlflow.taebench.fingerprint"
# This tag of a run whose ID MLflow chose holds the ID that its record has now.
MOVED_TO = "moved_to"


class Logged(NamedTuple):
    """One run as the local MLflow store holds it. `artifacts` is its folder from the project's root."""

    active: bool
    artifacts: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: dict[str, float]
    experiment: str = ""


def _reading(root: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"file:{quote(str(root / MLFLOW_STORE))}?mode=ro", uri=True))


def _one_value(root: Path, sql: str, *parameters: str) -> str | None:
    with suppress(sqlite3.Error), _reading(root) as store:
        return next((value for (value,) in store.execute(sql, parameters)), None)
    return None


def built_from(root: Path) -> str | None:
    """Return the fingerprint of the files that the store was last built from, if it ever was."""
    return _one_value(root, "SELECT value FROM experiment_tags WHERE key = ?", BUILT_FROM)


def record_of_run(root: Path, start_of_id: str) -> str | None:
    """Return the hash of the record behind a run of the local store, whichever release gave it its ID."""
    sql = "SELECT value FROM tags WHERE key = 'record_sha256' AND instr(run_uuid, ?) = 1"
    return _one_value(root, sql, start_of_id)


def read_store(root: Path) -> dict[str, Logged]:
    """Return every run in the local MLflow store by its MLflow ID, without importing MLflow."""
    sql = """SELECT run_uuid, r.lifecycle_stage, artifact_uri, e.name
        FROM runs r JOIN experiments e USING (experiment_id)"""
    with _reading(root) as store:
        runs = {
            run_id: Logged(stage == "active", uri[uri.rfind(ARTIFACTS.as_posix()) :], {}, {}, {}, experiment)
            for run_id, stage, uri, experiment in store.execute(sql)
        }
        for field, table in (("tags", "tags"), ("params", "params"), ("metrics", "latest_metrics")):
            for run_id, key, value in store.execute(f"SELECT run_uuid, key, value FROM {table}"):
                getattr(runs[run_id], field)[key] = value
    return runs


def _follow_move(root: Path) -> None:
    """Rewrite the store's artifact paths for where the project is now, so that every run keeps its ID.

    MLflow keeps absolute paths and has no way to change them.
    """
    here, marker = root.resolve().as_uri() + "/", ARTIFACTS.as_posix()
    with closing(sqlite3.connect(root / MLFLOW_STORE)) as store, store:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            store.execute(
                f"UPDATE {table} SET {column} = ? || substr({column}, instr({column}, ?))"
                f" WHERE instr({column}, ?)",
                (here, marker, marker),
            )


def _client(path: Path, option: str = "") -> Any:
    from mlflow import MlflowClient

    client = MlflowClient(store_uri(path) + option)
    client.search_experiments(max_results=1)
    return client


def _is_another_versions(root: Path) -> bool:
    """Tell whether the store has another schema than the installed MLflow's."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    newest = ScriptDirectory(Path(db_migrations.__file__).parent).get_current_head()
    return _one_value(root, "SELECT version_num FROM alembic_version") not in (None, newest)


def _renewed(path: Path) -> Any:
    """Keep a copy of the store, upgrade it or else start it anew, and return a client."""
    backup = next(free for n in count(1) if not (free := path.with_name(f"{path.name}.backup-{n}")).exists())
    shutil.copyfile(path, backup)
    command = [sys.executable, "-m", "mlflow", "db", "upgrade", store_uri(path)]
    if failed := subprocess.run(command, capture_output=True, check=False).returncode:
        path.unlink()
    done = "could not be read, so it is built anew" if failed else "was an older MLflow's, and is upgraded"
    print(f"{MLFLOW_STORE} {done}. The old file is kept as {backup.name}.", file=sys.stderr)
    # The address differs, because MLflow keeps its connections to the old file under the old one.
    return _client(path, "?timeout=30")


def open_store(root: Path) -> Any:
    """Return an MLflow client for the project's local store.

    An older MLflow's store is copied and upgraded. One that cannot be read is set aside, and never deleted.
    """
    os.environ.update(OFFLINE)
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    path, client = root / MLFLOW_STORE, None
    # Left to itself, MLflow would upgrade some old stores in place, with no copy and no word.
    if not _is_another_versions(root):
        with suppress(MlflowException, SQLAlchemyError):
            client = _client(path)
    if client is None:
        client = _renewed(path)
    _follow_move(root)
    return client
