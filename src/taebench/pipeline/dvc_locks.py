"""Mend what a killed DVC can leave behind."""

import json
from pathlib import Path

from taebench.base.files import write_text
from taebench.base.git import git


def _is_valid_lock(path: Path) -> bool:
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA
    from ruamel.yaml import YAML, YAMLError
    from voluptuous import Invalid

    try:
        COMPILED_LOCKFILE_SCHEMA(YAML(typ="safe").load(path))
    except (YAMLError, ValueError, Invalid):
        return False
    return True


def repair_locks(root: Path, folder: Path = Path()) -> None:
    """Remove DVC's rwlock if it is unreadable, and restore an invalid dvc.lock from git.

    `folder` is the folder under `root` that holds the pipeline's dvc.lock.
    """
    rwlock, lock = root / ".dvc/tmp/rwlock", root / folder / "dvc.lock"
    if rwlock.exists():
        try:
            json.loads(rwlock.read_bytes())
        except ValueError:
            rwlock.unlink()
            print("Cleared .dvc/tmp/rwlock, which an interrupted run left unreadable.", flush=True)
    if lock.exists() and not _is_valid_lock(lock):
        lock.replace(root / ".dvc/invalid-dvc.lock")
        committed = git("show", "HEAD:./dvc.lock", cwd=root / folder)
        if committed:
            write_text(lock, committed)
        mended = "Restored it from git" if committed else "Git has none, so DVC will write it anew"
        print(
            f"{folder / lock.name} was invalid. {mended}; the invalid file is kept as .dvc/invalid-dvc.lock.",
            flush=True,
        )
