"""`taebench repro`: mend what a killed run left behind, then run `dvc repro` with the fork server."""

import os
from pathlib import Path
from typing import Annotated

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.output import printable


def _folder(profile: str) -> Path:
    return Path() if profile == "default" else Path("stages", profile)


def _named(root: Path, profile: str) -> str:
    """Return the name under which a profile publishes. A user's project has a name of its own."""
    from taebench.base.yaml_files import lookup, read_yaml

    return str(lookup(read_yaml(root / _folder(profile) / "params.yaml"), "profile"))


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


def _print_plan(root: Path, profile: str) -> None:
    from dvc.exceptions import DvcException

    from taebench.pipeline.parallel_stages import planned

    if profile == "smoke":
        raise TaeBenchError("The smoke profile always runs every stage, in a new project.")
    folder = _folder(profile)
    try:
        plan = planned(root, str(folder / "dvc.yaml"))
    except DvcException as error:
        raise TaeBenchError(f"{folder / 'dvc.yaml'}: {error}") from None
    for stage, is_sure in plan.items():
        print(f"{'runs' if is_sure else 'may run':<9}{stage}")
    sure = sum(plan.values())
    print(f"{sure} stages are out of date, and {len(plan) - sure} more run if their inputs change.")


def repro(
    profile: Annotated[
        str, typer.Option(help="default, smoke, standard, full, final, reference or sonar.")
    ] = "default",
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread fits and decodes over this Ray cluster.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=16, help="How many stages may run at once.")] = 1,
    dry: Annotated[bool, typer.Option("--dry", help="Only list the stages that would run.")] = False,
    mend: Annotated[
        bool, typer.Option("--mend", help="First discard the DVC outputs that differ from their records.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the committed runs that the new ones replace.")
    ] = False,
) -> None:
    """Run the stages that are out of date, build the register, and compare with the committed results."""
    from taebench.pipeline.running import reproduce
    from taebench.review.reproduction import against_committed

    root = find_root()
    own = sorted(path.parent.name for path in root.glob("stages/*/dvc.yaml"))
    smoke = ["smoke"] * (root / "stages/smoke.yaml").exists()
    if profile not in (profiles := ["default", *smoke, *own]):
        raise TaeBenchError(f"There is no profile {profile!r}. The profiles are {', '.join(profiles)}.")
    if dry:
        return _print_plan(root, profile)
    if mend:
        from taebench.pipeline.mending import discard_damaged
        from taebench.pipeline.running import alone

        with alone(root):
            print(*discard_damaged(root), sep="\n", flush=True)
    if ray:
        os.environ["RAY_ADDRESS"] = ray
    if profile == "smoke":
        from taebench.pipeline.smoke import smoke_project

        with smoke_project(root) as project:
            reproduce(project, jobs=jobs)
        return print(f"The smoke project is in {project}")
    if profile != "default":
        _require_inputs(root, profile)
    reproduce(root, _folder(profile), jobs=jobs, pruning=prune)
    for line in against_committed(root, _named(root, profile)):
        print(printable(line))
