"""The commands that run a profile: `repro`, and `freeze` before a final one."""

import os
from contextlib import chdir
from pathlib import Path
from typing import Annotated

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text, write_text
from taebench.base.roots import PARAMS, find_root, params_file, profile_of
from taebench.cli.output import printable

# The profiles that any project can ask for. It then gets a copy of their parameters.
_SHIPPED = ("sonar",)


def _chosen(root: Path, profile: str) -> str:
    """Return the name of the profile to run, after giving the project its parameters if they are ours."""
    from taebench.base.discovery import PACKAGE

    if profile in _SHIPPED and not (own := root / "stages" / profile / PARAMS).exists():
        # A wheel carries them inside the package, and a clone beside its source.
        home = PACKAGE if (PACKAGE / "stages").is_dir() else PACKAGE.parents[1]
        write_text(own, read_text(home / own.relative_to(root)))
        print(f"Wrote the profile's parameters to {own.relative_to(root)}.", flush=True)
    return profile_of(root, profile)


def _require_inputs(root: Path, profile: str) -> None:
    """Check a profile's SONAR weights and contract before DVC starts, so that a fault costs seconds."""
    from taebench.base.yaml_files import lookup, read_yaml

    document = read_yaml(params := root / params_file(profile, root))
    if lookup(document, "sonar"):
        from taebench.substrates.sonar.assets import locate_named, sonar_sections

        for settings in sonar_sections(params).values():
            locate_named(settings, root)
    if lookup(document, "contract"):
        from taebench.pipeline.contracts.terms import require_contract

        require_contract(root, profile)


def _print_plan(root: Path, profile: str) -> None:
    import networkx as nx
    from dvc.exceptions import DvcException

    from taebench.pipeline.parallel_stages import planned
    from taebench.pipeline.running import renewed

    try:
        plan = planned(root, pipeline := renewed(root, profile))
    except DvcException as error:
        raise TaeBenchError(f"{pipeline}: {error}") from None
    is_sure = dict(plan.nodes(data="is_sure"))
    for stage in nx.lexicographical_topological_sort(plan):
        print(f"{'runs' if is_sure[stage] else 'may run':<9}{stage}")
    sure = sum(is_sure.values())
    print(f"{sure} stages are out of date, and {len(plan) - sure} more run if their inputs change.")


def repro(
    profile: Annotated[
        str, typer.Option(help="default, sonar, a folder under stages/, or in a clone smoke.")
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
    from taebench.review.history import against_committed

    root = find_root()
    if ray:
        os.environ["RAY_ADDRESS"] = ray
    if profile == "smoke" and (root / "stages/smoke.yaml").exists():
        from taebench.pipeline.smoke import smoke_project

        if dry:
            raise TaeBenchError("The smoke profile always runs every stage, in a new project.")
        with smoke_project(root) as project:
            reproduce(project, profile, jobs=jobs)
        return print(f"The smoke project is in {project}")
    profile = _chosen(root, profile)
    if dry:
        return _print_plan(root, profile)
    if mend:
        from taebench.pipeline.mending import discard_damaged
        from taebench.pipeline.running import alone

        with alone(root):
            print(*discard_damaged(root), sep="\n", flush=True)
    _require_inputs(root, profile)
    reproduce(root, profile, jobs=jobs, pruning=prune)
    for line in against_committed(root, profile):
        print(printable(line))


def freeze(profile: Annotated[str, typer.Option(help="A profile with a `contract`.")] = "final") -> None:
    """Freeze the contract, whose hash seeds the final cohort, and register each built checkpoint."""
    from taebench.pipeline.contracts import freezing
    from taebench.pipeline.running import alone

    with chdir(root := find_root()), alone(root):
        for line in freezing.freeze(root, profile_of(root, profile)):
            print(line, flush=True)
    print(f"Commit evidence/contracts/ before you run `taebench repro --profile {profile}`.")
