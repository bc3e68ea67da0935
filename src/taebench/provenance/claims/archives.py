"""Keep the author's existing result files as one `archived` run for each study.

Their values never count as our results.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import chdir
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from taebench.base.errors import TaeBenchError
from taebench.base.faults import is_out_of_room
from taebench.base.files import write_json
from taebench.provenance.claims.claim import load_claims, load_studies
from taebench.provenance.records.published import IMPORT_STAGE, INDEX_FILE, RUNS, whole_runs
from taebench.provenance.records.publishing import publish
from taebench.provenance.records.record import RECORD_FILE, STAMP_FILE, FileHash, Recipe, Record, stamp_now

PROFILE = "archive"
# One import is limited in size, because the copies go into git.
MAX_BYTES = 50_000_000
# The copies lie in a subfolder, so that no file of the author's is taken for one of a record's tables.
_COPIES = "archived"


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        inside = sorted(own.relative_to(path) for own in path.rglob("*"))
        visible = (path / name for name in inside if not any(part[0] == "." for part in name.parts))
        if not (files := [file for file in (path, *visible) if file.is_file()]):
            raise TaeBenchError(f"{path}: {'holds no file' if path.is_dir() else 'no such file'}.")
        yield from (file.resolve() for file in files)


def _write_record(folder: Path, study: str, entries: list[dict[str, Any]]) -> Record:
    hashes = [(FileHash.of(folder / entry["copy"]), entry) for entry in entries]
    originals = [own.model_copy(update={"path": entry["path"]}) for own, entry in hashes]
    name = f"{PROFILE}.{study}"
    recipe = Recipe(name=name, parameters_file="params.yaml", parameters={}, code={}, inputs=originals)
    record = Record(
        run_key=recipe.key,
        recipe=recipe,
        profile=PROFILE,
        stage=IMPORT_STAGE,
        origin=study,
        outputs=[],
        files=[own.model_copy(update={"path": entry["copy"]}) for own, entry in hashes],
        details={"study": study, "archive": entries},
    )
    write_json(folder / RECORD_FILE, record.model_dump())
    write_json(folder / STAMP_FILE, stamp_now(0, None, None).model_dump())
    return record


def import_archive(root: Path, study: str, paths: list[Path], note: str, made: date | None = None) -> Record:
    """Copy result files into a study's archived run, publish it, and return its record.

    The files are added to those that the study already has, and a path that is imported again replaces its
    earlier copy. `note` says what they cover. `made` is their date, by default the day on which each was last
    changed.
    """
    known = {found.study.lower(): found.study for found in load_studies(root).values()}
    if study.lower() not in known:
        raise TaeBenchError(f"There is no study {study!r}. The studies are {', '.join(known.values())}.")
    study, files, root = known[study.lower()], list(dict.fromkeys(_files(paths))), root.resolve()
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise TaeBenchError(
            f"{paths[0]}: {size / 1e6:.0f} MB in all, and one import holds {MAX_BYTES / 1e6:.0f} MB at most, "
            "because it goes into git. Import only the files that claims select from."
        )
    with chdir(root), FileLock("evidence/.register.lock"), TemporaryDirectory() as scratch:
        runs = whole_runs([RUNS / PROFILE] if (RUNS / PROFILE / INDEX_FILE).exists() else [])
        current = {run.record.origin: run for run in runs if run.entry.current}
        folder, sources = Path(scratch, "records", "run"), {}
        if earlier := current.get(study):
            sources = {e["path"]: (earlier.folder / e["copy"], e) for e in earlier.record.details["archive"]}
        for file in files:
            path = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
            day = made or datetime.fromtimestamp(file.stat().st_mtime, UTC).date()
            sources[path] = file, {"path": path, "date": day.isoformat(), "note": note}
        (folder / _COPIES).mkdir(parents=True)
        entries = []
        for number, (path, (source, entry)) in enumerate(sorted(sources.items()), 1):
            entries.append(entry | {"copy": f"{_COPIES}/{number}-{Path(path).name}"})
            try:
                shutil.copyfile(source, folder / entries[-1]["copy"])
            except OSError as error:
                if is_out_of_room(error):
                    raise
                raise TaeBenchError(f"{source}: {error.strerror}") from None
        record = _write_record(folder, study, entries)
        cited = {sha256 for _, claim in load_claims(root) for sha256 in claim.cites}
        # The other studies have no records in the scratch folder, so they stay as they are.
        publish(RUNS / PROFILE, dict.fromkeys(current, Path(scratch, "none")) | {study: folder.parent}, cited)
    return record
