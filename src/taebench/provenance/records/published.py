"""The published records under evidence/runs/<profile>/, and the checks that they are whole."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from taebench.base.errors import TaeBenchError
from taebench.base.files import canonical_json, digest_of_file, sha256_of_json, write_json
from taebench.provenance.records.record import RECORD_FILE, Record, Stored
from taebench.provenance.records.stamps import STAMP_FILE, STAMPED_LIBRARIES, Stamp

RUNS = Path("evidence/runs")
IMPORT_STAGE = "import"
INDEX_FILE = "index.json"
Format = TypeVar("Format", bound=Stored)


class Entry(Stored):
    """What an index says of one run: the hashes of its record and stamp, and whether it is current."""

    record_sha256: str
    stamp_sha256: str
    current: bool


class Index(Stored):
    """The index.json that lists the runs in a profile's folder of published runs."""

    version: int = 1
    # The keys are the names of the runs' folders.
    runs: dict[str, Entry]
    # This is the hash of `runs`, so that damage to the index is not blamed on a record.
    sha256: str


@dataclass(frozen=True)
class Run:
    """A published run, with its folder, record, stamp and entry in the index."""

    folder: Path
    record: Record
    stamp: Stamp
    entry: Entry

    @property
    def name(self) -> str:
        """The name in its recipe, such as "score.minilm.ridge"."""
        return self.record.recipe.name

    @property
    def is_archive(self) -> bool:
        """Whether it holds result files of the author's, which `taebench import` copied."""
        return self.record.stage == IMPORT_STAGE

    @property
    def relation(self) -> str | None:
        """How its substrate relates to the manuscript's: "same", "analogue" or "archived".

        It is None for a run without a substrate. A claim's verdict also considers the other originals that
        the claim rests on.
        """
        if self.is_archive:
            return "archived"
        details = self.record.details
        needed = {"substrate", "planner"} if "space" in details else {"substrate"}
        return self.record.substrate and (
            "same" if needed <= details.get("originals", {}).keys() else "analogue"
        )

    @property
    def libraries(self) -> dict[str, str]:
        """The versions of the libraries that shaped it. In format 1, only its stamp has some."""
        noted = {
            name: found for name, found in (self.stamp.machine or {}).items() if name in STAMPED_LIBRARIES
        }
        return noted if self.record.recipe.libraries is None else self.record.recipe.libraries

    @property
    def used_access(self) -> dict[str, Any] | None:
        """What its method used, with the compute time from the stamp, or None if it ran no method."""
        used = self.record.used_access
        return None if used is None else used | {"compute_seconds": self.stamp.method_compute_seconds}


def read_stored(path: Path, model: type[Format]) -> Format:
    """Read a JSON file as `model`, or raise an error if it is missing, damaged or in a newer format."""
    try:
        content: Any = json.loads(path.read_bytes())
        if content["version"] > model.model_fields["version"].default:
            raise TaeBenchError(
                f"{path}: format version {content['version']} is newer than this TAE-Bench reads."
            )
        return model.model_validate(content)
    except OSError as error:
        raise TaeBenchError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, ValidationError):
        raise TaeBenchError(f"{path}: damaged; it is not a valid {model.__name__.lower()}") from None


def _index_of(runs: dict[str, Entry]) -> Index:
    return Index(runs=runs, sha256=sha256_of_json({name: entry.model_dump() for name, entry in runs.items()}))


def write_index(shelf: Path, runs: dict[str, Entry]) -> None:
    """Write the index of a profile's folder of published runs, from the entries by folder name."""
    write_json(shelf / INDEX_FILE, _index_of(runs).model_dump())


def read_index(shelf: Path) -> dict[str, Entry]:
    """Return the entries in the index of a profile's folder of published runs, if it is unchanged."""
    path = shelf / INDEX_FILE
    runs = read_stored(path, Index).runs
    if path.read_bytes() != canonical_json(_index_of(runs).model_dump()).encode():
        raise TaeBenchError(f"{path}: changed since it was written")
    return runs


def _mismatches(folder: Path, hashes: dict[str, str]) -> list[str]:
    return [
        f"{path}: changed since it was recorded" if path.is_file() else f"{path}: missing"
        for name, sha256 in hashes.items()
        if not (path := folder / name).is_file() or digest_of_file(path) != sha256
    ]


def checked_record(folder: Path) -> Record:
    """Return the record in `folder`, after checking its run key and the hashes of its tables."""
    record = read_stored(folder / RECORD_FILE, Record)
    if faults := _mismatches(folder, {file.path: file.sha256 for file in record.files}):
        raise TaeBenchError("\n".join(faults))
    if record.run_key != record.recipe.key:
        raise TaeBenchError(f"{folder / RECORD_FILE}: its run_key is not the hash of its recipe")
    return record


def open_run(folder: Path, entry: Entry) -> Run:
    """Return the published run in `folder`, after checking its files against its `entry` in the index."""
    if faults := _mismatches(folder, {RECORD_FILE: entry.record_sha256, STAMP_FILE: entry.stamp_sha256}):
        raise TaeBenchError("\n".join(faults))
    return Run(folder, checked_record(folder), read_stored(folder / STAMP_FILE, Stamp), entry)


def visible_folders(parent: Path) -> list[Path]:
    """Return the sorted subfolders of `parent` whose names do not start with a dot."""
    return sorted(path for path in parent.glob("[!.]*") if path.is_dir())


def inspect(shelves: Iterable[Path]) -> tuple[list[Run], list[str]]:
    """Return the undamaged runs in these profiles' folders, and a line for each fault in the others."""
    runs, faults = [], []
    for shelf in shelves:
        # Git cannot see an empty folder, so it is no damage that git could mend.
        if shelf.is_dir() and not any(shelf.iterdir()):
            continue
        try:
            index = read_index(shelf)
        except TaeBenchError as error:
            faults.append(str(error))
            continue
        for name, entry in index.items():
            try:
                runs.append(open_run(shelf / name, entry))
            except TaeBenchError as error:
                faults += str(error).splitlines()
    return runs, faults


def whole_runs(shelves: Iterable[Path]) -> list[Run]:
    """Return every published run in these profiles' folders, or raise an error if any is damaged."""
    runs, faults = inspect(shelves)
    if faults:
        advice = (
            f"The evidence is damaged. `git restore {RUNS}` brings back what is committed. "
            f"`git clean -di {RUNS}` then offers to delete the runs that never were."
        )
        raise TaeBenchError("\n".join([*faults, advice]))
    return runs
