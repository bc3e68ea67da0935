"""The runs that TAE-Bench 0.1 logged in MLflow, which chose their IDs."""

import json
import re
import shutil
import sqlite3
from pathlib import Path


def first_release_text(description: str | None, todays: str) -> str:
    """Return our paragraphs in a description, of which that release kept no copy.

    Each is known by its form, or by being plain prose that `todays` text for the same run has too.
    """
    if not description:
        return ""
    forms = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    ours = [found[0] for form in forms if (found := re.search(f"^{form}", description, re.MULTILINE))]
    ours += [own for own in todays.split("\n\n") if not own.startswith(("#", "|", "*", "-"))]
    return "\n\n".join(filter(None, re.findall("|".join(map(re.escape, ours)), description)))


def _copy_new(source: str, target: str) -> None:
    if not Path(target).exists():
        shutil.copyfile(source, target)


def bring_over(store: sqlite3.Connection, artifacts: Path) -> None:
    """Copy each such run of a local store, with all that a reviewer added, to the ID of its record."""
    store.create_function("has_record", 1, lambda own: (artifacts / own / "artifacts/record.json").exists())
    with store:
        store.execute("BEGIN IMMEDIATE")
        for statement in Path(__file__).with_suffix(".sql").read_text().split(";\n"):
            rows = store.execute(statement).fetchall()
        for (table,) in rows:
            sql = f'UPDATE "{table}" SET experiment_id = new_id FROM renumbered WHERE experiment_id = old_id'
            store.execute(sql)
        for old_id, new_id in store.execute("SELECT old_id, new_id FROM moves ORDER BY rowid"):
            old, new = artifacts / old_id, artifacts / new_id
            shutil.copytree(old, new, copy_function=_copy_new, dirs_exist_ok=True)
