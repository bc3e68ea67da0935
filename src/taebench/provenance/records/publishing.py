"""Copy finished records from work/ into evidence/runs/. A published record is never rewritten."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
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


def _drafted(source: Path, draft: Path, run_key: str) -> Run:
    # `copytree` would bury the system's error in a list.
    for file in filter(Path.is_file, source.rglob("*")):
        (copy := draft / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    if not (draft / STAMP_FILE).exists():
        write_json(draft / STAMP_FILE, saved_stamp(run_key).model_dump())
    return open_run(draft, _entry(draft))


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


@contextmanager
def _scratch(shelf: Path) -> Iterator[Path]:
    """Yield an empty draft of a profile's folder. It lies beside that folder, so that a rename is atomic."""
    shelf.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=shelf.parent, prefix=f".publishing-{shelf.name}.") as scratch:
        (draft := Path(scratch, shelf.name)).mkdir()
        yield draft


def _unneeded(held: Mapping[str, Run], cited: Collection[str]) -> list[str]:
    return [
        name
        for name, run in held.items()
        if not run.entry.current
        and run.entry.record_sha256 not in cited
        and run.record.phase != "final"
        and _in_git(run.folder)
    ]


def _commit(shelf: Path, draft: Path, held: Mapping[str, Run], pruned: Collection[str]) -> None:
    """Move the draft's runs into `shelf` and the `pruned` ones out, or on any failure change nothing.

    All that takes room is written first. What follows is only renaming.
    """
    write_index(draft, {name: run.entry for name, run in held.items() if name not in pruned})
    if not shelf.exists():
        draft.rename(shelf)
        return
    with ExitStack() as undo:
        for folder in visible_folders(draft):
            undo.callback(folder.rename(shelf / folder.name).rename, folder)
        (draft / INDEX_FILE).replace(shelf / INDEX_FILE)
        undo.pop_all()
    for name in pruned:
        (shelf / name).rename(draft / name)


def prune(shelf: Path, cited: Collection[str]) -> int:
    """Delete a profile's runs that are no longer current, and return their number.

    A run stays if its record's hash is in `cited`, if it is final, or if git does not hold it yet.
    """
    held = _held(shelf)
    with _scratch(shelf) as draft:
        _commit(shelf, draft, held, pruned := _unneeded(held, cited))
    return len(pruned)


def publish(
    shelf: Path, sources: Mapping[str, Path], cited: Collection[str], keep_all: bool = False
) -> Published:
    """Copy new records into a profile's folder of published runs, and mark which runs are current.

    `sources` maps each stage that the parameters call for to its records folder. Without `keep_all`, the
    folder is then pruned, and `cited` is as in `prune`. If the disk fills, nothing is changed.
    """
    _clear_leftovers(shelf)
    held, current, not_built = _held(shelf), set(), []
    before = len(held)
    with _scratch(shelf) as draft:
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
                    held[name] = _drafted(source, draft / name, record.run_key)
                current.add(name)
        for name, run in held.items():
            held[name] = replace(run, entry=run.entry.model_copy(update={"current": name in current}))
        _commit(shelf, draft, held, pruned := [] if keep_all else _unneeded(held, cited))
    return Published(len(current), len(held) - before, len(pruned), not_built)
