"""The local MLflow store as a file: keep it usable after a move or an upgrade, and read it without MLflow."""

import json
import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.files import replacing
from taebench.provenance.register.database import MLFLOW_STORE
from taebench.provenance.tracking.settings import OFFLINE, store_uri

Store = sqlite3.Connection
ARTIFACTS = Path("evidence/mlflow-artifacts")
# This tag of the default experiment holds the fingerprint of the files that the store was last built from.
BUILT_FROM = "mlflow.taebench.fingerprint"
# Our own table in the store. For each run, it holds the values that we last wrote, as JSON.
WRITTEN = "taebench_written_v1"
_LEFT = "It is left as it is, for that MLflow to open. To start a new store without its notes, move it away."
_FIELDS = ("name", "experiment_id", "lifecycle_stage", "status", "start_time", "artifact_uri")
_VALUES = {
    "tag": "SELECT run_uuid, key, value FROM tags",
    "parameter": "SELECT run_uuid, key, value FROM params",
    "metric": "SELECT run_uuid, key, iif(is_nan, 'NaN', value) FROM latest_metrics",
    "input": """SELECT destination_id, name || '@' || digest, dataset_source
        FROM inputs JOIN datasets ON source_id = dataset_uuid WHERE destination_type = 'RUN'""",
}
_HISTORY = "SELECT run_uuid, key, iif(is_nan, 'NaN', value) FROM metrics"


class Logged(NamedTuple):
    """One run as MLflow holds it, and as we last wrote it, if that is known. Both go by kind and key."""

    values: dict[str, dict[str, Any]]
    written: dict[str, dict[str, Any]]

    @property
    def tags(self) -> dict[str, str]:
        """Its tags, among which is its description."""
        return self.values["tag"]

    @property
    def metrics(self) -> dict[str, Any]:
        """Each metric's value, or a list if it has had several."""
        return self.values["metric"]


def empty_run() -> Logged:
    """Return a run that holds nothing."""
    return Logged({kind: {} for kind in ("field", *_VALUES)}, {})


def artifacts_folder(root: Path, run_id: str) -> Path:
    """Return the folder of a run's artifacts."""
    return root / ARTIFACTS / run_id / "artifacts"


def reading(root: Path) -> closing[Store]:
    """Return a read-only connection to the store, for a `with` statement."""
    return closing(sqlite3.connect(f"{(root / MLFLOW_STORE).absolute().as_uri()}?mode=ro", 60, uri=True))


@contextmanager
def writing(root: Path) -> Iterator[Store]:
    """Yield the store in one transaction, during which the UI can read and waits to write."""
    with closing(sqlite3.connect((root / MLFLOW_STORE).absolute(), 60)) as store, store:
        store.execute("BEGIN IMMEDIATE")
        yield store


def _one_value(root: Path, sql: str, *parameters: str) -> str | None:
    with suppress(sqlite3.Error), reading(root) as store:
        return next((value for (value,) in store.execute(sql, parameters)), None)
    return None


def built_from(root: Path) -> str | None:
    """Return the fingerprint of the files that the store was last built from, if it ever was."""
    return _one_value(root, "SELECT value FROM experiment_tags WHERE key = ?", BUILT_FROM)


def record_of_run(root: Path, start_of_id: str) -> str | None:
    """Return the hash of the record behind a run of the local store, whichever release gave it its ID."""
    sql = "SELECT value FROM tags WHERE key = 'record_sha256' AND instr(run_uuid, ?) = 1"
    return _one_value(root, sql, start_of_id)


def last_values(store: Store) -> dict[str, dict[str, dict[str, Any]]]:
    """Return what we last wrote into each run, by its ID."""
    if not store.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [WRITTEN]).fetchone():
        return {}
    return {run_id: json.loads(text) for run_id, text in store.execute(f"SELECT * FROM {WRITTEN}")}


def runs_in(store: Store) -> dict[str, Logged]:
    """Return every run of a store by its ID."""
    runs, written = {}, last_values(store)
    for run_id, *fields in store.execute(f"SELECT run_uuid, {', '.join(_FIELDS)} FROM runs"):
        runs[run_id] = empty_run()._replace(written=written.get(run_id, {}))
        runs[run_id].values["field"].update(zip(_FIELDS, fields, strict=True))
    for kind, sql in _VALUES.items():
        for run_id, key, value in store.execute(sql):
            if run_id in runs:
                runs[run_id].values[kind][key] = value
    # Tables show a metric's latest value, and charts its history.
    for run_id, key, value in store.execute(_HISTORY):
        if run_id in runs and (latest := runs[run_id].metrics.get(key)) != value:
            runs[run_id].metrics[key] = latest if isinstance(latest, list) else [latest]
            runs[run_id].metrics[key].append(value)
    return runs


def experiments_in(store: Store) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the fields and the tags of every experiment of a store, by its ID."""
    tags: dict[int, dict[str, str]] = defaultdict(dict)
    for own_id, key, value in store.execute("SELECT experiment_id, key, value FROM experiment_tags"):
        tags[own_id][key] = value
    return {
        str(own_id): {"field": {"name": name, "lifecycle_stage": stage}, "tag": tags[own_id]}
        for own_id, name, stage in store.execute(
            "SELECT experiment_id, name, lifecycle_stage FROM experiments"
        )
    }


def read_store(root: Path) -> dict[str, Logged]:
    """Return every run in the project's store by its MLflow ID."""
    with reading(root) as store:
        return runs_in(store)


def _follow_move(root: Path) -> None:
    """Rewrite the store's artifact paths for where the project is now, so that every run keeps its ID.

    MLflow keeps absolute paths and has no way to change them.
    """
    here, marker = (root / ARTIFACTS).as_uri(), f"/{ARTIFACTS.as_posix()}"
    with writing(root) as store:
        store.create_function("moved", 1, lambda uri: here + uri.rpartition(marker)[2])
        for table in ("experiments", "runs", "logged_models"):
            column = "artifact_uri" if table == "runs" else "artifact_location"
            store.execute(f"UPDATE {table} SET {column} = moved({column}) WHERE instr({column}, ?)", [marker])


def _revision(root: Path) -> str | None:
    """Return the store's schema revision, or None if the file holds no store that can be read."""
    try:
        # Only a connection that may write rolls back what a killed process left half done.
        with closing(sqlite3.connect(root / MLFLOW_STORE, 60)) as store:
            if store.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]:
                return str(store.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0])
    except sqlite3.Error as error:
        if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR"):
            raise TaeBenchError(f"{MLFLOW_STORE}: {error}. It is left as it is.") from None
    return None


def _back_up(path: Path, news: str) -> None:
    backup = next(free for n in count(1) if not (free := path.with_name(f"{path.name}.backup-{n}")).exists())
    shutil.copyfile(path, backup)
    print(f"{MLFLOW_STORE} {news}. The old file is kept as {backup.name}.", file=sys.stderr)


def _create(root: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with replacing(root / MLFLOW_STORE) as draft:
        SqlAlchemyStore(store_uri(draft), (root / ARTIFACTS).as_uri()).engine.dispose()


def _upgrade(path: Path) -> None:
    with replacing(path) as draft:
        shutil.copyfile(path, draft)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", store_uri(draft)]
        if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            errors = [line for line in done.stderr.splitlines() if "Error" in line or "Exception" in line]
            cause = "".join(errors[-1:])[:300]
            raise TaeBenchError(
                f"{MLFLOW_STORE}: is an older MLflow's, which could not upgrade it: {cause}\n{_LEFT}"
            )
        _back_up(path, "was an older MLflow's, and is upgraded")


def prepare_store(root: Path) -> None:
    """Make the project's store one of the installed MLflow's, with its artifacts where the project is now.

    An older MLflow's is upgraded, a damaged one is set aside, and a newer MLflow's is refused. `root` is
    an absolute path.
    """
    os.environ.update(OFFLINE)
    import mlflow
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    path, migrations = root / MLFLOW_STORE, ScriptDirectory(Path(db_migrations.__file__).parent)
    for leftover in path.parent.glob(f".{path.stem}.*.draft*"):
        leftover.unlink()
    if not path.exists():
        _create(root)
    elif (revision := _revision(root)) is None:
        _back_up(path, "could not be read, so it is built anew")
        _create(root)
    elif revision not in {own.revision for own in migrations.walk_revisions()}:
        raise TaeBenchError(
            f"{MLFLOW_STORE}: a newer MLflow than {mlflow.__version__} wrote it (schema {revision}).\n{_LEFT}"
        )
    elif revision != migrations.get_current_head():
        _upgrade(path)
    _follow_move(root)
