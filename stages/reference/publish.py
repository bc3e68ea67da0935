"""`make weights`: copy the reference profile's checkpoints into weights/, and list their hashes."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_folder, write_json
from taebench.pipeline.plan import Plan, members_of
from taebench.pipeline.stage import data_folder
from taebench.provenance.records.published import RUNS, whole_runs
from taebench.provenance.records.record import FileHash
from taebench.substrates.checkpoints import read_config
from taebench.substrates.kind import Group
from taebench.substrates.loading import KINDS, SPACE_FOLDER
from taebench.substrates.reference import INDEX, INDEX_VERSION, WEIGHTS, published

PROFILE = "reference"
# Every clone carries the weights, and every earlier version of them.
MOST_BYTES = 60_000_000
# This serves one row of study RT, and would take the weights over their limit.
_UNPUBLISHED = ("control-with-positions",)


def publish_weights(index: Path = INDEX, most_bytes: int = MOST_BYTES) -> dict[str, int]:
    """Publish the reference profile's checkpoints, from the project's root, and return their sizes.

    Each must be the one that a current, published training record describes. If one is not, or if together
    they are too large, nothing changes. One that has left the tree stays out, unless it is new.
    """
    plan, entries, sizes, before = Plan(PROFILE), {}, {}, published() if index.exists() else {}
    runs = {run.record.origin: run for run in whole_runs([RUNS / PROFILE]) if run.entry.current}
    for name in plan.names(*KINDS):
        if name in _UNPUBLISHED:
            continue
        folder, run = data_folder(PROFILE, "train", name), runs.get(f"train/{name}")
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        if run is None or list(map(FileHash.of, files)) != run.record.outputs:
            raise TaeBenchError(
                f"{folder}: is not the checkpoint that {RUNS / PROFILE} records. "
                f"Run `make repro PROFILE={PROFILE}` first."
            )
        sizes[name] = sum(path.stat().st_size for path in files if folder / SPACE_FOLDER not in path.parents)
        entries[name] = {
            "sha256": digest_of_folder(folder),
            "record_sha256": run.entry.record_sha256,
            "space": read_config(folder).get("space"),
            "groups": [group for group in get_args(Group) if name in members_of(group, plan.document)],
        }
        if entries[name].items() < before.get(name, {}).items():
            entries[name] = before[name]
    if sum(sizes.values()) > most_bytes:
        raise TaeBenchError(
            f"The checkpoints take {sum(sizes.values()):,} bytes, and the limit is {most_bytes:,}."
        )
    with TemporaryDirectory(dir="work") as scratch:
        Path(scratch, "new").mkdir()
        for name in (name for name in entries if "commit" not in entries[name]):
            shutil.copytree(
                data_folder(PROFILE, "train", name),
                Path(scratch, "new", name),
                # A planner's space is published under its own name.
                ignore=shutil.ignore_patterns(SPACE_FOLDER),
                copy_function=shutil.copyfile,
            )
        if WEIGHTS.exists():
            WEIGHTS.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(WEIGHTS)
    write_json(index, {"version": INDEX_VERSION, "weights": entries})
    return sizes


if __name__ == "__main__":
    try:
        for own, size in publish_weights().items():
            print(f"{own}: {size / 1e6:.1f} MB")
    except TaeBenchError as error:
        sys.exit(str(error))
