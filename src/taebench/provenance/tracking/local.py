"""Write the published runs into the local MLflow store, each under the ID that its record gives it.

MLflow's client draws every run's ID at random and takes minutes over them, so the rows are written in SQL.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tqdm import tqdm

from taebench.base.files import replacing
from taebench.provenance.records.published import Run
from taebench.provenance.register.mlflow_ids import experiment_id, run_id
from taebench.provenance.tracking.artifacts import artifacts_of
from taebench.provenance.tracking.comparing import (
    Comparison,
    Difference,
    aside,
    compare_experiment,
    compare_files,
    compare_rows,
    compare_withdrawn,
    files_in,
)
from taebench.provenance.tracking.fields import EXPERIMENT_TAGS, PREFIX, Values, times_of
from taebench.provenance.tracking.first_release import bring_over, old_runs
from taebench.provenance.tracking.notes import NOTE, OURS
from taebench.provenance.tracking.run_pages import WITHDRAWN, Context
from taebench.provenance.tracking.store import (
    ARTIFACTS,
    BUILT_FROM,
    WRITTEN,
    Logged,
    Store,
    artifacts_folder,
    empty_run,
    experiments_in,
    last_values,
    prepare_store,
    runs_in,
    writing,
)

_TABLES = {"tag": ("tags",), "parameter": ("params",), "metric": ("metrics", "latest_metrics")}


def _is_kept_aside(own: Difference) -> bool:
    return own.by_hand and own.found is not None and own.kind not in ("field", "input")


def _put_files(root: Path, run: Run, context: Context, written: Values, anew: bool) -> Comparison:
    """Make a run's artifacts ours again. Whatever else stands in their place is moved aside."""
    comparison, contents = compare_files(root, run, context, written, anew=anew)
    folder = artifacts_folder(root, run_id(run.entry.record_sha256))
    for own in comparison.differences:
        for part in (*reversed(Path(own.key).parents[:-1]), Path(own.key)):
            path = folder / part
            is_ours = path.is_dir() if part != Path(own.key) else own.found and not own.by_hand
            if path.is_symlink() or (path.exists() and not is_ours):
                os.renames(path, folder / aside(str(part), lambda name: os.path.lexists(folder / name)))
        if own.wanted is None:
            (folder / own.key).unlink(missing_ok=True)
        else:
            contents = contents or artifacts_of(run, context)
            with replacing(folder / own.key) as draft:
                draft.write_bytes(contents[own.key])
    return comparison


def _uuid(*key: str) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def _put_input(store: Store, own_id: str, own: Difference) -> None:
    (experiment,) = store.execute("SELECT experiment_id FROM runs WHERE run_uuid = ?", [own_id]).fetchone()
    name, _, digest = own.key.rpartition("@")
    if own.found is not None:
        store.execute(
            """DELETE FROM inputs WHERE destination_id = ?
            AND source_id IN (SELECT dataset_uuid FROM datasets WHERE name = ? AND digest = ?)""",
            (own_id, name, digest),
        )
    if own.wanted is None:
        return
    key = (str(experiment), name, digest)
    store.execute(
        "DELETE FROM datasets WHERE dataset_uuid = ? AND (name, digest) <> (?, ?)",
        (_uuid(*key), name, digest),
    )
    (dataset,) = store.execute(
        """INSERT INTO datasets (experiment_id, name, digest, dataset_uuid, dataset_source_type,
            dataset_source)
        VALUES (?, ?, ?, ?, 'local', ?) ON CONFLICT DO UPDATE SET dataset_source = excluded.dataset_source
        RETURNING dataset_uuid""",
        (*key, _uuid(*key), own.wanted),
    ).fetchone()
    store.execute(
        """REPLACE INTO inputs (input_uuid, source_type, source_id, destination_type, destination_id)
        VALUES (?, 'DATASET', ?, 'RUN', ?)""",
        (link := _uuid(own_id, *key), dataset, own_id),
    )
    sql = "REPLACE INTO input_tags (input_uuid, name, value) VALUES (?, 'mlflow.data.context', 'input')"
    store.execute(sql, [link])


def _put_value(store: Store, own_id: str, logged: Logged, own: Difference, when: int) -> None:
    """Write one tag, parameter or metric. A reviewer's value under that name gets another name."""
    more = (", timestamp, step, is_nan", f", {when}, 0, 0") if own.kind == "metric" else ("", "")
    for table in _TABLES[own.kind]:
        if own.found is not None:
            if own.by_hand and own.key not in (NOTE, OURS):
                free = aside(own.key, logged.values[own.kind].__contains__)
                sql = f"UPDATE {table} SET key = ? WHERE run_uuid = ? AND key = ? AND value IS NOT ?"
                store.execute(sql, (free, own_id, own.key, own.wanted))
            store.execute(f"DELETE FROM {table} WHERE run_uuid = ? AND key = ?", (own_id, own.key))
        if own.wanted is not None:
            sql = f"INSERT INTO {table} (run_uuid, key, value{more[0]}) VALUES (?, ?, ?{more[1]})"
            store.execute(sql, (own_id, own.key, own.wanted))


def _put_rows(store: Store, own_id: str, logged: Logged, comparison: Comparison, when: int = 0) -> None:
    """Mend a run's differences, and note what we have written."""
    for own in sorted(comparison.differences, key=lambda own: own.kind != "field"):
        if own.kind == "field":
            store.execute(f"UPDATE runs SET {own.key} = ? WHERE run_uuid = ?", (own.wanted, own_id))
        elif own.kind == "input":
            _put_input(store, own_id, own)
        else:
            _put_value(store, own_id, logged, own, when)
    if (written := logged.written | comparison.wanted) != logged.written:
        store.execute(f"REPLACE INTO {WRITTEN} VALUES (?, ?)", (own_id, json.dumps(written)))


def _put_run(
    store: Store, root: Path, run: Run, context: Context, logged: Logged, files: Values
) -> Comparison:
    own_id, end = run_id(run.entry.record_sha256), times_of(run)[1] or 0
    store.execute(
        """INSERT INTO runs (run_uuid, end_time, source_type, source_name, entry_point_name, user_id,
            source_version)
        VALUES (?, ?, 'UNKNOWN', '', '', '', '')
        ON CONFLICT DO UPDATE SET end_time = excluded.end_time, deleted_time = NULL""",
        (own_id, end),
    )
    comparison = compare_rows(root, run, context, logged)
    _put_rows(store, own_id, logged, comparison._replace(wanted=comparison.wanted | files), end)
    return comparison


def _withdraw_others(store: Store, root: Path, others: Mapping[str, Logged]) -> None:
    """Mark each run of ours among `others`, whose record has left the evidence."""
    old = {own_id for own_id, *_ in old_runs(store, root)}
    for own_id, logged in others.items():
        is_ours = own_id in old or own_id == run_id(logged.tags.get("record_sha256", ""))
        if is_ours and logged.tags.get(OURS) != WITHDRAWN:
            artifacts = files_in(artifacts_folder(root, own_id))
            _put_rows(store, own_id, logged, compare_withdrawn(logged, artifacts))


def _put_experiment(store: Store, root: Path, group: str, description: str, when: int) -> None:
    own_id = experiment_id(group)
    # The second name is for when a reviewer has given the first to an experiment of their own.
    for name in (PREFIX + group, f"{PREFIX}{group} ({own_id})"):
        store.execute(
            """INSERT OR IGNORE INTO experiments (experiment_id, name, artifact_location, creation_time,
                lifecycle_stage) VALUES (?, ?, ?, ?, 'active')""",
            (own_id, name, (root / ARTIFACTS).as_uri(), when),
        )
    sql = "UPDATE experiments SET lifecycle_stage = 'active', last_update_time = ? WHERE experiment_id = ?"
    store.execute(sql, (when, own_id))
    found = experiments_in(store)[own_id]
    tags = {own.key: own.wanted for own in compare_experiment(found, description).differences}
    store.executemany(
        "REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)",
        [(*tag, own_id) for tag in (EXPERIMENT_TAGS | found["tag"] | tags).items()],
    )


def _put_experiments(store: Store, root: Path, descriptions: Mapping[str, str]) -> None:
    # The UI lists the latest experiment first, so their times give them the order of their names.
    now = int(time.time() * 1000)
    ordered = sorted(descriptions, key=lambda own: (not own.startswith("contract"), own))
    for place, group in enumerate(ordered):
        _put_experiment(store, root, group, descriptions[group], now - place)


def _delete_empty_experiments(store: Store, held: Iterable[Logged]) -> None:
    """Delete each experiment that held runs of ours, and now has no run and nothing of a reviewer's."""
    held_ours = {own.values["field"]["experiment_id"] for own in held if "is_current" in own.tags}
    in_use = store.execute("SELECT DISTINCT experiment_id FROM runs WHERE lifecycle_stage = 'active'")
    experiments = experiments_in(store)
    for own_id in held_ours - {own for (own,) in in_use}:
        name, tags = experiments[str(own_id)]["field"]["name"], experiments[str(own_id)]["tag"]
        has_our_name = experiment_id(name.removeprefix(PREFIX)) == str(own_id) or OURS not in tags
        is_plain = tags.get(NOTE) == tags.get(OURS) and tags.keys() <= {NOTE, OURS, *EXPERIMENT_TAGS}
        if name.startswith(PREFIX) and has_our_name and is_plain:
            sql = "UPDATE experiments SET lifecycle_stage = 'deleted' WHERE experiment_id = ?"
            store.execute(sql, [own_id])


def mirror(
    root: Path, runs: Sequence[Run], contexts: Mapping[str, Context], fingerprint: str, *, anew: bool = False
) -> None:
    """Make our values in the local store match `runs`, and leave what reviewers added.

    `fingerprint` is that of the files which the runs were read from. With `anew`, every artifact is made
    again to be compared.
    """
    prepare_store(root)
    with writing(root) as store:
        store.execute(f"CREATE TABLE IF NOT EXISTS {WRITTEN} (run_id TEXT PRIMARY KEY, written TEXT)")
        bring_over(store, root, contexts)
        written = last_values(store)
    ours = {run_id(run.entry.record_sha256): (run, contexts[run.entry.record_sha256]) for run in runs}
    # The files take longest, so they are written while a reviewer can still save a note.
    files = {
        own_id: _put_files(root, run, context, written.get(own_id, {}), anew)
        for own_id, (run, context) in tqdm(ours.items(), desc="MLflow", unit="run", delay=2, mininterval=2)
    }
    mended = 0
    with writing(root) as store:
        held = runs_in(store)
        _put_experiments(store, root, {own.group: own.group_description for own in contexts.values()})
        for own_id, (run, context) in ours.items():
            rows = _put_run(store, root, run, context, held.get(own_id) or empty_run(), files[own_id].wanted)
            mended += any(map(_is_kept_aside, (*rows.differences, *files[own_id].differences)))
        _withdraw_others(store, root, {own_id: held[own_id] for own_id in held.keys() - ours.keys()})
        _delete_empty_experiments(store, held.values())
        sql = "REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, 0)"
        store.execute(sql, (BUILT_FROM, fingerprint))
    if mended:
        print(
            f"Runs mended in MLflow: {mended}. What stood in place of our values is kept in each, under "
            "`replaced/` or as a note.",
            file=sys.stderr,
        )
