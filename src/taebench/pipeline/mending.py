"""Discard DVC outputs that differ from their records, so that the next run builds them again.

DVC trusts the names in its cache. So an object that a remote gave it cut short passes for the real one.
"""

from collections.abc import Iterator
from pathlib import Path

from dvc.repo import Repo

from taebench.base.files import digest_of_file
from taebench.provenance.records.published import RUNS, visible_folders, whole_runs


def discard_damaged(root: Path) -> Iterator[str]:
    """Discard each output that is not what its run recorded, here and in DVC's cache, and say which."""
    runs = (run for run in whole_runs(visible_folders(root / RUNS)) if run.entry.current)
    with Repo(str(root)) as repo:
        cache = repo.cache.local
    for file in {file for run in runs for file in run.record.outputs}:
        path, cached = root / file.path, Path(cache.oid_to_path(file.dvc_md5))
        if cached.is_file() and digest_of_file(cached) != file.sha256:
            cached.unlink()
            yield (
                f"DVC's copy of {file.path} was damaged, and is discarded. If it came from a remote, delete "
                f"files/md5/{file.dvc_md5[:2]}/{file.dvc_md5[2:]} there, and run `dvc push` afterwards."
            )
        if path.is_file() and digest_of_file(path) != file.sha256:
            (aside := root / "work/discarded" / file.path).parent.mkdir(parents=True, exist_ok=True)
            path.replace(aside)
            yield f"{file.path} was not the recorded file, and is moved to work/discarded/."
