"""Copy finished records from work/ into evidence/runs/. A published record is never rewritten."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, write_json
from taebench.base.git import git
from taebench.provenance.records.published import (
    INDEX_FILE,
    Entry,
    Run,
    checked_record,
    inspect,
    open_run,
    visible_folders,
    whole_runs,
    write_index,
)
from taebench.provenance.records.record import RECORD_FILE
from taebench.provenance.records.stamps import STAMP_FILE, saved_stamp

HASH_DIGITS = 16


class Published(NamedTuple):
    """How many runs are current after a publication, and how many it added and pruned."""

    current: int
    added: int
    pruned: int
    # Stages with no records in work/. Their published runs stay current.
    not_built: list[str]


def _entry(folder: Path) -> Entry:
    hashes = [
        digest_of_file(path) if path.is_file() else "" for path in (folder / RECORD_FILE, folder / STAMP_FILE)
    ]
    if not folder.name.endswith(f".{hashes[0][:HASH_DIGITS]}"):
        raise TaeBenchError(f"{folder / RECORD_FILE}: missing, or changed since it was recorded")
    return Entry(record_sha256=hashes[0], stamp_sha256=hashes[1], current=False)


def _held(shelf: Path) -> dict[str, Run]:
    """Return a profile's published runs by folder name.

    This includes folders that an interrupted publication left out of the index.
    """
    held = {run.folder.name: run for run in whole_runs([shelf] if (shelf / INDEX_FILE).exists() else [])}
    return held | {f.name: open_run(f, _entry(f)) for f in visible_folders(shelf) if f.name not in held}


def _add(source: Path, folder: Path, run_key: str, scratch: Path) -> Run:
    draft = scratch / folder.name
    shutil.copytree(source, draft, copy_function=shutil.copyfile)
    write_json(draft / STAMP_FILE, saved_stamp(run_key).model_dump())
    draft.rename(folder)
    return open_run(folder, _entry(folder))


def _in_git(folder: Path) -> bool:
    return (
        bool(git("ls-tree", "HEAD", "--", str(folder)))
        and git("status", "--porcelain", "--", str(folder)) == ""
    )


def lent_checkpoints(runs: Path) -> set[str]:
    """Return the hashes of the training and corpus records behind the final runs in the folder `runs`.

    Final runs are never pruned, so these must be kept too.
    """
    held, _ = inspect(visible_folders(runs))
    used = {file for run in held if run.record.phase == "final" for file in run.record.recipe.inputs}
    kept: set[str] = set()
    while behind := [
        run
        for run in held
        if run.record.stage in ("train", "corpus")
        and run.entry.record_sha256 not in kept
        and used.intersection(run.record.outputs)
    ]:
        kept |= {run.entry.record_sha256 for run in behind}
        used |= {file for run in behind for file in run.record.recipe.inputs}
    return kept


def _clear_leftovers(shelf: Path) -> None:
    """Delete the scratch folders and drafts of a publication that was killed."""
    for scratch in shelf.parent.glob(f".publishing-{shelf.name}.*"):
        shutil.rmtree(scratch)
    for draft in shelf.glob(".*.draft.json"):
        draft.unlink()


def _scratch(shelf: Path) -> TemporaryDirectory:
    # Drafts lie beside the profile's folder, so that a rename is atomic and a crash leaves nothing in it.
    return TemporaryDirectory(dir=shelf.parent, prefix=f".publishing-{shelf.name}.")


def prune(shelf: Path, cited: Collection[str]) -> int:
    """Delete a profile's runs that are no longer current, and return their number.

    A run stays if its record's hash is in `cited`, if it is final, or if git does not hold it yet.
    """
    held = _held(shelf)
    pruned = [
        name
        for name, run in held.items()
        if not run.entry.current
        and run.entry.record_sha256 not in cited
        and run.record.phase != "final"
        and _in_git(run.folder)
    ]
    write_index(shelf, {name: run.entry for name, run in held.items() if name not in pruned})
    with _scratch(shelf) as scratch:
        for name in pruned:
            (shelf / name).rename(Path(scratch, name))
    return len(pruned)


def publish(
    shelf: Path, sources: Mapping[str, Path], cited: Collection[str], keep_all: bool = False
) -> Published:
    """Copy new records into a profile's folder of published runs, and mark which runs are current.

    `sources` maps each stage that the parameters call for to its records folder. Without `keep_all`, the
    folder is then pruned, and `cited` is as in `prune`.
    """
    shelf.mkdir(parents=True, exist_ok=True)
    _clear_leftovers(shelf)
    held, current, not_built = _held(shelf), set(), []
    before = len(held)
    with _scratch(shelf) as scratch:
        for origin, records in sources.items():
            if not (folders := visible_folders(records)):
                not_built.append(origin)
                current |= {
                    name for name, run in held.items() if run.entry.current and run.record.origin == origin
                }
            for source in folders:
                record = checked_record(source)
                name = f"{record.recipe.name}.{digest_of_file(source / RECORD_FILE)[:HASH_DIGITS]}"
                if name not in held:
                    held[name] = _add(source, shelf / name, record.run_key, Path(scratch))
                current.add(name)
    write_index(
        shelf, {name: run.entry.model_copy(update={"current": name in current}) for name, run in held.items()}
    )
    return Published(len(current), len(held) - before, 0 if keep_all else prune(shelf, cited), not_built)
