"""Compare the local MLflow store with the published runs, and mend it. Each run has its record's ID."""

import hashlib
import json
import os
import re
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from taebench.base.files import digest_of_file, replacing
from taebench.migrations.mlflow_store import bring_over
from taebench.provenance.register.mlflow_ids import PREFIX, experiment_id, run_id
from taebench.provenance.tracking import fields
from taebench.provenance.tracking.comparing import Comparison, Difference, aside, compare, compare_withdrawn
from taebench.provenance.tracking.fields import NAME, OURS, STAGE, Context, Values
from taebench.provenance.tracking.store import ARTIFACTS, Held, open_store, prepare_store, read_values

# Where a run's artifacts are, by its ID.
_FOLDER = f"{ARTIFACTS}/{{}}/artifacts"


def _files(folder: Path, ours: Values) -> Values:
    """Return the artifacts in a folder: the hash of each that `ours` names, and "other" for the rest."""
    files = {f"artifact {path.relative_to(folder)}": path for path in folder.rglob("*") if path.is_file()}
    return {name: digest_of_file(path) if name in ours else "other" for name, path in files.items()}


def comparisons(
    root: Path, contexts: Sequence[Context], found: Held, written: Held, anew: bool
) -> Iterator[tuple[str, str, Comparison, dict[str, bytes]]]:
    """Yield the ID, the name and the comparison of each experiment and run, with the artifacts that mend it.

    Unless `anew`, the hashes that we noted are trusted for as long as the artifacts' sources are the same.
    """
    for group in sorted({context.group for context in contexts}):
        own_id = experiment_id(group.name)
        wanted = {NAME: PREFIX + group.name, OURS: group.description.strip(), STAGE: "active"}
        yield own_id, group.name, compare(found[own_id], written[own_id], wanted), {}
    for context in tqdm(contexts, desc="MLflow", unit="run", delay=2, mininterval=2):
        own_id, sources = context.facts["mlflow_run_id"], fields.artifacts_key(context)
        folder, last = root / _FOLDER.format(own_id), written[own_id]
        made = fields.artifacts_of(context) if anew or last.get("sources") != sources else {}
        hashes = {f"artifact {path}": hashlib.sha256(content).hexdigest() for path, content in made.items()}
        wanted = hashes or {name: last[name] for name in last if name.startswith("artifact ")}
        wanted |= fields.values_of(context) | {"field artifact_uri": folder.as_uri()}
        comparison = compare(found[own_id] | _files(folder, wanted | last), last, wanted, context.claim_ids)
        comparison.wanted["sources"] = sources
        if not made and any(own.name.startswith("artifact ") for own in comparison.differences):
            made = fields.artifacts_of(context)
        yield own_id, context.run.name, comparison, made


def _mend_file(folder: Path, own: Difference, made: dict[str, bytes]) -> None:
    """Make an artifact ours again. Whatever else stands in its place, or in a folder's, is moved aside."""
    file = Path(own.name.removeprefix("artifact "))
    for part in (*reversed(file.parents[:-1]), file):
        is_ours = (folder / part).is_dir() if part != file else own.found and not own.by_hand
        if (path := folder / part).is_symlink() or (path.exists() and not is_ours):
            taken = {str(other.relative_to(folder)) for other in folder.rglob("*")}
            os.renames(path, folder / aside(str(part), taken))
    if own.wanted is None:
        (folder / file).unlink(missing_ok=True)
    else:
        with replacing(folder / file) as draft:
            draft.write_bytes(made[str(file)])


def _mend_files(root: Path, store: sqlite3.Connection, contexts: Sequence[Context], anew: bool) -> list[Any]:
    """Mend every run's artifacts, and return what the database needs, as rows of differences by ID."""
    (found, written), compared = read_values(store), {}
    for own_id, _, comparison, made in comparisons(root, contexts, found, written, anew):
        compared[own_id] = comparison
        for own in (own for own in comparison.differences if own.name.startswith("artifact ")):
            _mend_file(root / _FOLDER.format(own_id), own, made)
    for own_id, values in found.items():
        is_ours = own_id == run_id(values.get("tag record_sha256", ""))
        if is_ours and own_id not in compared and values.get(OURS) != fields.TEXTS.withdrawn:
            files = _files(root / _FOLDER.format(own_id), written[own_id])
            compared[own_id] = compare_withdrawn(values | files, written[own_id])
    if count := sum(any(own.aside for own in each.differences) for each in compared.values()):
        print(f"Runs mended in MLflow: {count}. What stood there is kept under `replaced/`.", file=sys.stderr)
    rows = [(own_id, *own) for own_id, each in compared.items() for own in each.differences]
    notes = {own_id: each.wanted for own_id, each in compared.items() if each.wanted != written[own_id]}
    return rows + [(own_id, "written", None, json.dumps(notes[own_id]), False, None) for own_id in notes]


def mirror(root: Path, contexts: Sequence[Context], fingerprint: str, *, anew: bool) -> None:
    """Make our values in the store under the absolute path `root` match the runs, and leave reviewers' own.

    `fingerprint` is that of the files which the runs were read from. With `anew`, every artifact is made
    again to be compared.
    """
    prepare_store(root)
    here = (root / ARTIFACTS).as_uri()
    known = {"artifacts": here, "prefix": PREFIX, "now": int(time.time() * 1000), "fingerprint": fingerprint}
    with open_store(root, "rw") as store, store:
        store.create_function("experiment_id_of", 1, experiment_id)
        store.create_function("moved", 1, lambda uri: uri and re.sub(f"^.*/{ARTIFACTS}(?=/|$)", here, uri))
        bring_over(store, root / ARTIFACTS)
        # The files take longest, so a reviewer can save a note meanwhile. Then all is compared again.
        version = store.execute("PRAGMA data_version").fetchall()
        changes = _mend_files(root, store, contexts, anew)
        store.execute("BEGIN IMMEDIATE")
        if version != store.execute("PRAGMA data_version").fetchall():
            changes = _mend_files(root, store, contexts, anew)
        store.execute(f"CREATE TEMP TABLE differences (id, {', '.join(Difference._fields)})")
        store.executemany("INSERT INTO differences VALUES (?, ?, ?, ?, ?, ?)", changes)
        for statement in Path(__file__).with_suffix(".sql").read_text().split(";\n"):
            store.execute(statement, known)
