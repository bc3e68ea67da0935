"""The commands for a researcher's method: init, evaluate and compare."""

from contextlib import chdir
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root, profile_of
from taebench.cli.evidence import Format
from taebench.cli.output import print_frame, print_table

Profile = Annotated[str, typer.Option(help="In the checkout, another profile than the default one.")]


class Size(StrEnum):
    """The sizes of parameters that a new project can start with."""

    SMOKE = "smoke"
    DEFAULT = "default"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    size: Annotated[Size, typer.Option(help="smoke is for trying things out.")] = Size.SMOKE,
) -> None:
    """Make a project: a git and DVC repository with parameters, a claim and an example method."""
    import shlex

    from taebench.pipeline.new_project import create_study

    create_study(folder, small=size == Size.SMOKE)
    print(f"Made a project in {folder}. Next:\n  cd {shlex.quote(str(folder))}\n  taebench repro")


def _print_comparison(method: str, rows: Any) -> None:
    from taebench.protocol.scoring import MIN_CERTIFIED, MIN_FAMILIES
    from taebench.report.markdown import interval, number

    for (substrate, run_key), own in rows.groupby(["substrate", "run_key"], sort=False):
        whose = "".join(f", on your sentences {s[4:]}" for s in set(own.split) if s.startswith("own-"))
        print(f"\n{method} on {substrate}{whose}: taebench trace {run_key[:12]}\n")
        lines, last = [], None
        for row in own.itertuples():
            measured = row.status == "measured"
            cell = [row.task, " ".join(filter(None, (row.factor, row.variant)))]
            cell.append(interval(row.value, row.ci_low, row.ci_high) if measured else "gate failed")
            against = ["", "", ""]
            if isinstance(row.rival, str):
                ahead = interval(row.difference, row.difference_low, row.difference_high)
                against = [row.rival, number(row.rival_value), ahead]
            lines.append([*(["", "", ""] if cell == last else cell), *against])
            last = cell
        print_table(["task", "cell", "score", "rival", "its score", "difference"], lines)
    print(
        "\nScores are fractions of the ceiling; in I1 Brier skill, in A1 the penalty. Brackets are 95%"
        "\nintervals over noun families, paired for differences. "
        f"A gate needs {MIN_CERTIFIED} certified items in {MIN_FAMILIES} of them."
    )


def compare(
    method: Annotated[str, typer.Argument(help="Its name.")],
    every: Annotated[bool, typer.Option("--all", help="Every rival, not the best of each kind.")] = False,
    profile: Profile = "default",
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Show a method beside the baselines and the other methods, with paired intervals."""
    from taebench.review import comparing

    root = find_root()
    rows = comparing.compare(root, method, profile_of(root, profile))
    rows = rows if every else comparing.best_rivals(rows)
    if output_format == Format.TABLE:
        _print_comparison(method, rows)
    else:
        print_frame(rows, output_format == Format.CSV)


def evaluate(
    target: Annotated[
        str, typer.Argument(metavar="FILE", help="A Python file that defines `method`, or an entry point.")
    ],
    check: Annotated[bool, typer.Option("--check", help="Only say whether it conforms.")] = False,
    profile: Profile = "default",
) -> None:
    """Check a method, add it to the parameters, score it, and show it beside the baselines."""
    from taebench.base.yaml_files import lookup, read_yaml
    from taebench.pipeline.running import alone, reproduce
    from taebench.pipeline.stage import data_folder, params_file
    from taebench.pipeline.submit_method import submit

    root = find_root()
    params = params_file(own := profile_of(root, profile), root)
    if lookup(read_yaml(root / params), "contract"):
        raise TaeBenchError(f"The methods of the profile {own} are fixed by its contract.")
    target = str(Path(target).resolve()) if Path(target).is_file() else target
    # As in the pipeline, a method's own paths start at the root.
    with chdir(root), alone(root):
        name, listed = submit(root, params, target, check_only=check)
    if check:
        return
    # DVC cannot see the files that a method reads, such as its weights.
    ran_before = listed and (root / data_folder(own, "score", "_submitted", name)).is_dir()
    try:
        reproduce(root, params.parent, [f"submit@{name}"] * ran_before)
    except TaeBenchError:
        print(f"If only another method failed, `taebench compare {name}` shows this one's scores.")
        raise
    compare(name, profile=profile)
