"""Bring over a local store of the first release, in which MLflow chose the IDs."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from taebench.provenance.records.record import RECORD_FILE
from taebench.provenance.register.mlflow_ids import experiment_id, run_id
from taebench.provenance.tracking.comparing import files_in
from taebench.provenance.tracking.fields import PREFIX
from taebench.provenance.tracking.notes import NOTE, OURS, around, last_written
from taebench.provenance.tracking.run_pages import WITHDRAWN, Context, as_markdown
from taebench.provenance.tracking.store import Store, artifacts_folder

# This tag of a run whose ID MLflow chose holds the ID that its record has now.
MOVED_TO = "moved_to"


def old_runs(store: Store, root: Path) -> list[tuple[str, str, int]]:
    """Return the ID, the record's hash and the experiment of each run that is still to be brought over."""
    sql = """SELECT run_uuid, value, experiment_id FROM runs JOIN tags USING (run_uuid)
        WHERE key = 'record_sha256' AND run_uuid <> substr(value, 1, 32)
            AND run_uuid IN (SELECT run_uuid FROM tags WHERE key = 'is_current')
            AND run_uuid NOT IN (SELECT run_uuid FROM tags WHERE key = :moved)
            AND run_uuid NOT IN (SELECT run_uuid FROM tags WHERE key = :ours AND value <> :withdrawn)
        ORDER BY lifecycle_stage"""
    found = store.execute(sql, {"moved": MOVED_TO, "ours": OURS, "withdrawn": WITHDRAWN})
    # A reviewer's own run may have copied our tags.
    return [own for own in found if (artifacts_folder(root, own[0]) / RECORD_FILE).exists()]


def _renumber(store: Store, old: int, group: str) -> None:
    """Give an experiment the ID that it has in every clone, if it is that group's and the ID is free."""
    sql = "SELECT experiment_id FROM experiments WHERE name = ? OR experiment_id = ?"
    if store.execute(sql, (PREFIX + group, new := experiment_id(group))).fetchall() == [(old,)]:
        sql = "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name = 'experiment_id'"
        for (table,) in store.execute(f"{sql} AND m.type = 'table'").fetchall():
            store.execute(f'UPDATE "{table}" SET experiment_id = ? WHERE experiment_id = ?', (new, old))


def _copy_rows(store: Store, table: str, old_id: str, new_id: str) -> None:
    names = [name for (name,) in store.execute("SELECT name FROM pragma_table_info(?)", [table])]
    owner = "destination_id" if table == "inputs" else "run_uuid"
    columns = ", ".join(":new" if name == owner else f'"{name}"' for name in names)
    sql = f"INSERT OR IGNORE INTO {table} SELECT {columns} FROM {table} WHERE {owner} = :old"
    store.execute(sql, {"new": new_id, "old": old_id})


def _tags(store: Store, own_id: str) -> dict[str, str]:
    return dict(store.execute("SELECT key, value FROM tags WHERE run_uuid = ?", [own_id]))


def bring_over(store: Store, root: Path, contexts: Mapping[str, Context]) -> None:
    """Copy each old run, with all that a reviewer added, to the ID of its record.

    The old run stays as a deleted one, so that its ID still resolves and nothing in it is lost.
    """
    for old_id, sha256, experiment in old_runs(store, root):
        if not (context := contexts.get(sha256)):
            continue
        _renumber(store, experiment, context.group)
        old, new = _tags(store, old_id), _tags(store, new_id := run_id(sha256))
        for table in ("runs", "tags", "params", "metrics", "latest_metrics", "inputs"):
            _copy_rows(store, table, old_id, new_id)
        source, target = artifacts_folder(root, old_id), artifacts_folder(root, new_id)
        for name in files_in(source):
            if not (target / name).exists():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, target / name)
        notes = around(old.get(NOTE, ""), last_written(old, as_markdown(context.definition)))
        tags = [
            (NOTE, "\n\n".join(filter(None, (*notes, new.get(NOTE)))), new_id),
            (OURS, new.get(OURS, ""), new_id),
            (NOTE, f"**This run is now `{new_id}`.**\n\n{old.get(NOTE, '')}", old_id),
            (MOVED_TO, new_id, old_id),
        ]
        store.executemany("REPLACE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)", tags)
        store.execute("UPDATE runs SET lifecycle_stage = 'deleted' WHERE run_uuid = ?", [old_id])
