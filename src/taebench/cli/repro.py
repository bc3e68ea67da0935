"""`taebench repro`: `dvc repro`, after mending what a killed run can leave behind."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from taebench.cli.project import find_root
from taebench.errors import TaeBenchError


def _is_valid_lock(path: Path) -> bool:
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA
    from voluptuous import Invalid

    from taebench.yaml_files import read_yaml

    try:
        COMPILED_LOCKFILE_SCHEMA(read_yaml(path))
    except (TaeBenchError, Invalid):
        return False
    return True


def repair_locks(root: Path, folder: Path = Path()) -> None:
    from taebench.files import write_text
    from taebench.provenance.stamps import git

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


def reproduce(root: Path, folder: Path = Path()) -> None:
    """`folder` holds the pipeline's dvc.yaml."""
    from taebench.provenance.database import refresh

    # DVC reads every profile's lock, whichever profile it runs.
    for own in (Path(), *(path.parent.relative_to(root) for path in root.glob("stages/*/dvc.lock"))):
        repair_locks(root, own)
    # The stages call `python`, which must be the interpreter that has this package's dependencies.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", "dvc", "repro", str(folder / "dvc.yaml")],
        cwd=root,
        env=os.environ | {"PATH": path},
        check=False,
    )
    if done.returncode:
        raise TaeBenchError(
            "The pipeline stopped. Finished stages are kept, and the same command goes on from here."
        )
    refresh(root)
    if os.environ.get("MLFLOW_TRACKING_URI"):
        from taebench.provenance.register import publish_to_server

        publish_to_server(root)


def _require_weights(params: Path, root: Path) -> None:
    """Before DVC starts, so that missing weights cost seconds."""
    from taebench.substrates.sonar.assets import locate_named
    from taebench.substrates.sonar.settings import sonar_sections

    for settings in sonar_sections(params).values():
        locate_named(settings, root)


def repro(profile: Annotated[str, typer.Option(help="default, smoke, full or sonar.")] = "default") -> None:
    """Run the stages that are out of date, and leave the register and the MLflow store built."""
    root = find_root()
    if profile == "default":
        reproduce(root)
    elif profile == "smoke":
        from tempfile import mkdtemp

        from taebench.pipeline.smoke import create_smoke_project

        project = Path(mkdtemp(prefix="taebench-smoke-"))
        create_smoke_project(root, project)
        reproduce(project)
        print(f"The smoke project is in {project}")
    elif profile in (own := sorted(path.parent.name for path in root.glob("stages/*/dvc.yaml"))):
        _require_weights(root / "stages" / profile / "params.yaml", root)
        reproduce(root, Path("stages", profile))
    else:
        raise TaeBenchError(
            f"There is no profile {profile!r}. The profiles are default, smoke, {', '.join(own)}."
        )
