"""Write the published runs into the local MLflow store, each under the ID that its record gives it.

MLflow's client draws every run's ID at random and takes minutes over them, so the rows are written in SQL.
"""

import hashlib
import json
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from taebench.provenance.records.published import Run
from taebench.provenance.register.database import MLFLOW_STORE
from taebench.provenance.register.mlflow_ids import experiment_id, run_id
from taebench.provenance.tracking.artifacts import write_artifacts
from taebench.provenance.tracking.fields import (
    EXPERIMENT_TAGS,
    PREFIX,
    damaged_copies,
    flattened_params,
    is_our_tag,
    metrics_of,
    tags_of,
    times_of,
)
from taebench.provenance.tracking.notes import NOTE, OURS, users_lines, with_notes
from taebench.provenance.tracking.run_pages import Context, as_markdown
from taebench.provenance.tracking.store import ARTIFACTS, BUILT_FROM, MOVED_TO, Logged, open_store, read_store

Store = sqlite3.Connection


def _set_tags(store: Store, table: str, owner: str, tags: Mapping[str, str]) -> None:
    column = "run_uuid" if table == "tags" else "experiment_id"
    store.executemany(
        f"REPLACE INTO {table} (key, value, {column}) VALUES (?, ?, ?)",
        [(*tag, owner) for tag in tags.items()],
    )


def _renumber(store: Store, old: int, new: str) -> None:
    """Give an experiment whose ID MLflow chose the one that it has in every clone."""
    sql = "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name = 'experiment_id'"
    for (table,) in store.execute(f"{sql} AND m.type = 'table'").fetchall():
        store.execute(f'UPDATE "{table}" SET experiment_id = ? WHERE experiment_id = ?', (new, old))


def _put_experiment(store: Store, root: Path, group: str, description: str, when: int) -> None:
    wanted, name = experiment_id(group), PREFIX + group
    if not (
        found := store.execute("SELECT experiment_id FROM experiments WHERE name = ?", [name]).fetchone()
    ):
        store.execute(
            """INSERT OR IGNORE INTO experiments (experiment_id, name, artifact_location, creation_time)
            VALUES (?, ?, ?, ?)""",
            (wanted, name, (root.resolve() / ARTIFACTS).as_uri(), when),
        )
    elif str(found[0]) != wanted:
        _renumber(store, found[0], wanted)
    store.execute(
        "UPDATE experiments SET lifecycle_stage = 'active', last_update_time = ? WHERE experiment_id = ?",
        (when, wanted),
    )
    tags = dict(store.execute("SELECT key, value FROM experiment_tags WHERE experiment_id = ?", [wanted]))
    # The first release gave experiments no description, so all of one is the user's.
    notes = users_lines({OURS: ""} | tags)
    _set_tags(store, "experiment_tags", wanted, EXPERIMENT_TAGS | with_notes(description, notes))


def _put_values(store: Store, run: Run, own_id: str, experiment: str, metrics: Mapping[str, float]) -> None:
    """Write a run's parameters, metrics and inputs, in place of those that it has."""
    for table in ("params", "metrics", "latest_metrics"):
        store.execute(f"DELETE FROM {table} WHERE run_uuid = ?", [own_id])
    params = [(*own, own_id) for own in flattened_params(run).items()]
    store.executemany("INSERT INTO params (key, value, run_uuid) VALUES (?, ?, ?)", params)
    rows = [(*own, times_of(run)[1] or 0, own_id) for own in metrics.items()]
    for table in ("metrics", "latest_metrics"):
        sql = f"INSERT INTO {table} (key, value, timestamp, run_uuid, step, is_nan) VALUES (?, ?, ?, ?, 0, 0)"
        store.executemany(sql, rows)
    for file in run.record.recipe.inputs:
        # MLflow's digest is short, so the whole SHA-256 goes in the source.
        key, source = (
            (experiment, file.path, file.sha256[:32]),
            json.dumps({"uri": file.path, "sha256": file.sha256}),
        )
        store.execute(
            """INSERT OR IGNORE INTO datasets (experiment_id, name, digest, dataset_uuid, dataset_source_type,
                dataset_source) VALUES (?, ?, ?, ?, 'local', ?)""",
            (*key, _uuid(key), source),
        )
        store.execute(
            """INSERT OR IGNORE INTO inputs (input_uuid, source_type, source_id, destination_type,
                destination_id)
            SELECT ?, 'DATASET', dataset_uuid, 'RUN', ? FROM datasets
            WHERE (experiment_id, name, digest) = (?, ?, ?)""",
            (link := _uuid((own_id, *key)), own_id, *key),
        )
        store.execute(
            "REPLACE INTO input_tags (input_uuid, name, value) VALUES (?, 'mlflow.data.context', 'input')",
            [link],
        )


def _uuid(key: tuple[str, ...]) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def _take_over(store: Store, root: Path, old_id: str, old: Logged, new_id: str) -> dict[str, str]:
    """Copy a user's files from a run whose ID MLflow chose, point it to the new one, and return their tags.

    The old run stays as a deleted one, so that its ID still resolves and nothing in it is lost.
    """
    if (root / old.artifacts).is_dir():
        shutil.copytree(root / old.artifacts, root / ARTIFACTS / new_id / "artifacts", dirs_exist_ok=True)
    pointer = f"**This run is now `{new_id}`.**\n\n{old.tags.get(NOTE, '')}"
    _set_tags(store, "tags", old_id, {MOVED_TO: new_id, NOTE: pointer})
    return {key: text for key, text in old.tags.items() if not is_our_tag(key)}


def _put_run(store: Store, root: Path, run: Run, context: Context, earlier: Mapping[str, Logged]) -> None:
    """Make the store hold one run. `earlier` has the runs of the same record that it holds already."""
    own_id, experiment = run_id(run.entry.record_sha256), experiment_id(context.group)
    found, folder = earlier.get(own_id), root / ARTIFACTS / own_id / "artifacts"
    tags, metrics = tags_of(root, run, context), metrics_of(run, context)
    store.execute(
        """REPLACE INTO runs (run_uuid, name, experiment_id, start_time, end_time, artifact_uri, status,
            lifecycle_stage, source_type, source_name, entry_point_name, user_id, source_version)
        VALUES (?, ?, ?, ?, ?, ?, 'FINISHED', 'active', 'UNKNOWN', '', '', '', '')""",
        (
            own_id,
            tags["mlflow.runName"],
            experiment,
            *(own or 0 for own in times_of(run)),
            folder.resolve().as_uri(),
        ),
    )
    notes = [
        line for old in earlier.values() for line in users_lines(old.tags, as_markdown(context.definition))
    ]
    for old_id, old in earlier.items():
        if old_id != own_id:
            tags = _take_over(store, root, old_id, old, own_id) | tags
    gone = [(own_id, key) for key in (found.tags if found else ()) if is_our_tag(key) and key not in tags]
    store.executemany("DELETE FROM tags WHERE run_uuid = ? AND key = ?", gone)
    _set_tags(store, "tags", own_id, tags | with_notes(tags[NOTE], notes))
    if not found or (found.metrics, found.params) != (metrics, flattened_params(run)):
        _put_values(store, run, own_id, experiment, metrics)
    if not found or found.tags.get("is_current") != tags["is_current"] or damaged_copies(run, folder):
        write_artifacts(run, context, folder)


def mirror(
    root: Path, runs: Sequence[Run], contexts: Mapping[str, Context], fingerprint: str = ""
) -> list[dict[str, str]]:
    """Make the local store match `runs`, in one transaction, and return each record's MLflow IDs.

    What users added stays. `fingerprint` is that of the files which the runs were read from.
    """
    open_store(root)
    held: dict[str, dict[str, Logged]] = defaultdict(dict)
    for own_id, logged in read_store(root).items():
        if (
            "record_sha256" in logged.tags
            and MOVED_TO not in logged.tags
            and logged.experiment.startswith(PREFIX)
        ):
            held[logged.tags["record_sha256"]][own_id] = logged
    links = [
        {
            "record_sha256": sha256,
            "mlflow_run_id": run_id(sha256),
            "mlflow_experiment_id": experiment_id(own.group),
        }
        for sha256, own in contexts.items()
    ]
    with closing(sqlite3.connect(root / MLFLOW_STORE, timeout=60)) as store, store:
        groups = {own.group: own.group_description for own in contexts.values()}
        # The UI lists the latest experiment first, so their times give them the order of their names.
        now = int(time.time() * 1000)
        for place, group in enumerate(sorted(groups, key=lambda own: (not own.startswith("contract"), own))):
            _put_experiment(store, root, group, groups[group], now - place)
        for run in tqdm(runs, desc="MLflow", unit="run", delay=2, mininterval=2):
            _put_run(store, root, run, contexts[run.entry.record_sha256], held[run.entry.record_sha256])
        left = {own_id for earlier in held.values() for own_id in earlier} - {
            own["mlflow_run_id"] for own in links
        }
        store.executemany("UPDATE runs SET lifecycle_stage = 'deleted' WHERE run_uuid = ?", zip(left))
        store.execute(
            """UPDATE experiments SET lifecycle_stage = 'deleted' WHERE name LIKE ? AND experiment_id NOT IN (
                SELECT experiment_id FROM runs WHERE lifecycle_stage = 'active')""",
            [f"{PREFIX}%"],
        )
        _set_tags(store, "experiment_tags", "0", {BUILT_FROM: fingerprint})
    return links
