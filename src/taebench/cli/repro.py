"""`taebench repro`: mend what a killed run left behind, then run `dvc repro` with the fork server."""

import os
from pathlib import Path
from typing import Annotated

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root


def _require_inputs(root: Path, profile: str) -> None:
    """Check a profile's SONAR weights and contract before DVC starts, so that a fault costs seconds."""
    from taebench.base.yaml_files import lookup, read_yaml
    from taebench.substrates.sonar.settings import sonar_sections

    for settings in sonar_sections(params := root / "stages" / profile / "params.yaml").values():
        from taebench.substrates.sonar.assets import locate_named

        locate_named(settings, root)
    if lookup(read_yaml(params), "contract"):
        from taebench.pipeline.contracts.terms import require_contract

        require_contract(root, profile)


def repro(
    profile: Annotated[
        str, typer.Option(help="default, smoke, full, final, reference or sonar.")
    ] = "default",
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread fits and decodes over this Ray cluster.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=16, help="How many stages may run at once.")] = 1,
) -> None:
    """Run the stages that are out of date, and leave the register and the MLflow store built."""
    from taebench.pipeline.running import reproduce

    root = find_root()
    own = sorted(path.parent.name for path in root.glob("stages/*/dvc.yaml"))
    smoke = ["smoke"] * (root / "stages/smoke.yaml").exists()
    if profile not in (profiles := ["default", *smoke, *own]):
        raise TaeBenchError(f"There is no profile {profile!r}. The profiles are {', '.join(profiles)}.")
    if ray:
        os.environ["RAY_ADDRESS"] = ray
    if profile == "default":
        reproduce(root, jobs=jobs)
    elif profile == "smoke":
        from taebench.pipeline.smoke import smoke_project

        with smoke_project(root) as project:
            reproduce(project, jobs=jobs)
        print(f"The smoke project is in {project}")
    else:
        _require_inputs(root, profile)
        reproduce(root, Path("stages", profile), jobs=jobs)
