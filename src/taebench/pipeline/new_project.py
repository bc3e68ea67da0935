"""Create a project: a git and DVC repository that runs the installed package."""

from pathlib import Path
from tempfile import TemporaryDirectory

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.definition import STUDY, pipeline_text
from taebench.pipeline.starter.pin import pin_package
from taebench.pipeline.starter.repository import start_repository
from taebench.pipeline.starter.templates import starting_files


def create_study(folder: Path, *, small: bool = True) -> None:
    """Create a project in a new or empty folder, and commit its starting files.

    With `small`, its sizes are for trying things out.
    """
    if folder.exists() and (not folder.is_dir() or {path.name for path in folder.iterdir()} - {".venv"}):
        raise TaeBenchError(f"{folder}: is there already, and is no empty folder. Nothing was changed.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TaeBenchError(f"{folder}: {error.strerror}") from None
    with TemporaryDirectory(dir=folder, prefix=".draft-") as name:
        for path, text in starting_files(small).items():
            write_text(Path(name, path), text)
        write_text(Path(name, "dvc.yaml"), pipeline_text(STUDY, read_yaml(Path(name, "params.yaml"))))
        pin_package(Path(name))
        start_repository(Path(name), "Start a TAE-Bench project")
        for entry in Path(name).iterdir():
            entry.rename(folder / entry.name)
