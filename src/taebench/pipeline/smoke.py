"""The smoke profile: a tiny copy of the project, with its own git and DVC, that leaves the evidence alone."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from taebench.yaml_files import read_yaml

_COPIED = ("src", "stages", "evidence/claims", "evidence/audit")
_COPIED_FILES = (
    "dvc.yaml",
    "params.yaml",
    ".dvcignore",
    ".gitignore",
    ".gitattributes",
    ".dvc/config",
    ".dvc/.gitignore",
)


def _merged(base: Any, overrides: Any) -> Any:
    """A null override removes the key."""
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    changed = {key: _merged(base.get(key), value) for key, value in overrides.items()}
    return {key: value for key, value in (base | changed).items() if value is not None}


def override(params: Path, changes: Any) -> None:
    YAML().dump(_merged(read_yaml(params), changes), params)


def create_smoke_project(root: Path, project: Path) -> None:
    for folder in _COPIED:
        shutil.copytree(root / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (project / ".dvc").mkdir()
    for file in _COPIED_FILES:
        shutil.copyfile(root / file, project / file)
    for lock in project.glob("stages/*/dvc.lock"):
        lock.unlink()
    override(project / "params.yaml", read_yaml(root / "stages/smoke.yaml"))
    author = [
        "-c",
        "user.name=TAE-Bench",
        "-c",
        "user.email=smoke@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for command in (
        ["init", "--quiet"],
        ["add", "."],
        [*author, "commit", "--quiet", "--message", "Smoke project"],
    ):
        subprocess.run(["git", *command], cwd=project, check=True)
