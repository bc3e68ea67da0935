"""The smoke profile: a tiny copy of the project, with its own git and DVC, that leaves the evidence alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ruamel.yaml import YAML

from taebench.base.files import digest_of_file, read_text, sha256_of_json, write_text
from taebench.base.source import package_hash
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.new_project import start_repository

_COPIED = ("src", "stages", "evidence/claims", "evidence/audit", "weights/organism-64")
_COPIED_FILES = ("params.yaml", ".dvcignore", ".gitignore", ".gitattributes")
_SETTINGS = ("params.yaml", "stages/smoke.yaml")


def _merged(base: Any, overrides: Any) -> Any:
    """Return `base` with `overrides` merged in at every depth. A null override removes the key."""
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    changed = {key: _merged(base.get(key), value) for key, value in overrides.items()}
    return {key: value for key, value in (base | changed).items() if value is not None}


def override(params: Path, changes: Any) -> None:
    """Rewrite a params.yaml with the nested `changes` merged in. A None removes its key."""
    YAML().dump(_merged(read_yaml(params), changes), params)


def create_smoke_project(root: Path, project: Path) -> None:
    """Copy the checkout at `root` into `project`, at smoke sizes and with a new git repository."""
    for folder in _COPIED:
        shutil.copytree(root / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in _COPIED_FILES:
        shutil.copyfile(root / file, project / file)
    for lock in project.glob("stages/*/dvc.lock"):
        lock.unlink()
    override(project / "params.yaml", read_yaml(root / "stages/smoke.yaml"))
    start_repository(project, "Smoke project")


@contextmanager
def smoke_project(root: Path) -> Iterator[Path]:
    """Yield a new smoke project in a temporary folder, or resume one.

    It resumes the one that an interrupted run of the same code and settings left.
    """
    state = sha256_of_json([package_hash(), *(digest_of_file(root / name) for name in _SETTINGS)])
    pointer = root / "work" / f"smoke-{state[:16]}"
    if not (pointer.exists() and (project := Path(read_text(pointer))).is_dir()):
        create_smoke_project(root, project := Path(mkdtemp(prefix="taebench-smoke-")))
        write_text(pointer, str(project))
    yield project
    pointer.unlink()
