"""A new study: a git and DVC project that runs the installed package."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, StrictUndefined

from taebench.errors import TaeBenchError
from taebench.files import read_text, write_text
from taebench.pipeline.definition import STUDY, pipeline_text
from taebench.starter.pin import pin_package
from taebench.starter.repository import start_repository


def _files(small: bool) -> dict[str, str]:
    environment = Environment(trim_blocks=True, undefined=StrictUndefined)
    texts: Any = environment.from_string(read_text(Path(__file__).with_suffix(".j2"))).module
    return {
        "README.md": texts.readme(small),
        "params.yaml": texts.params(small),
        "dvc.yaml": pipeline_text(STUDY),
        "evidence/claims/EX.yaml": texts.claims(),
        "methods/nearest_pair.py": read_text(Path(__file__).with_name("example_method.py")),
        ".gitignore": texts.gitignore(),
        ".gitattributes": texts.gitattributes(),
        ".dvcignore": "__pycache__/\n*.pyc\n/.venv/\n",
    }


def create_study(folder: Path, *, small: bool = True) -> None:
    if folder.exists() and (not folder.is_dir() or {path.name for path in folder.iterdir()} - {".venv"}):
        raise TaeBenchError(f"{folder}: is there already, and is no empty folder. Nothing was changed.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TaeBenchError(f"{folder}: {error.strerror}") from None
    with TemporaryDirectory(dir=folder, prefix=".draft-") as name:
        for path, text in _files(small).items():
            write_text(Path(name, path), text)
        pin_package(Path(name))
        start_repository(Path(name), "Start a TAE-Bench study")
        for entry in Path(name).iterdir():
            entry.rename(folder / entry.name)
