"""The commands for a contract's entries: `pack check`, `pack import`, `pack rerun` and `leaderboard`."""

from contextlib import chdir
from pathlib import Path
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.evidence import Format
from taebench.cli.output import print_frame, print_table

app = typer.Typer(
    help="Check, import or rerun the pack of a method that was scored under a contract.", no_args_is_help=True
)
PackFile = Annotated[
    Path, typer.Argument(metavar="PACK", help="A zip file that `taebench evaluate --contract` made.")
]
Source = Annotated[
    str | None,
    typer.Option(help="A clone of TAE-Bench or its git URL. By default, where this one was installed from."),
]


def upstream_at(source: str | None) -> Any:
    """Return the `Upstream` for `--source`. A folder is named from the working folder."""
    from taebench.base.upstream import Upstream

    return Upstream(
        source=str(Path(source).resolve()) if source and Path(source).is_dir() else source or None
    )


def _marked(row: Any) -> str:
    marks = {"no": "outside, not rerun", "matches": "outside, rerun", "differs": "outside, rerun differs"}
    return marks[row.rerun] if row.is_outside else ""


def print_contents(path: Path) -> None:
    """Print what a pack holds, and what its method needs that it does not hold."""
    from taebench.provenance.records.packs import open_pack

    with open_pack(path) as pack:
        about = pack.manifest
        print("\nThe pack holds the records of its runs, their item rows, and these files of its author's:")
        for name, size in pack.source.items():
            print(f"  {name} ({size:,} bytes)")
    for title, names in (
        ("It lacks these hidden or ignored files, which the method reads or names:", about.withheld),
        ("It lacks these downloads from huggingface.co, which the method reads:", about.downloads),
    ):
        if names:
            print(title, *names, sep="\n  ")


def print_standing(root: Path, method: str, contract: int) -> None:
    """Print a method's headline scores under a contract, with their ranks and the best built-in method's."""
    from taebench.report.markdown import interval
    from taebench.report.method_page import headline_lines
    from taebench.review.method_facts import under_contract

    facts = under_contract(root, method, contract)
    for run in facts.runs:
        print(f"\n{method} on {run['substrate']}, under contract {contract}\n")
        lines = []
        for line in (line for own in headline_lines(facts, run).values() for line in own):
            cell = [line["task"], f"{line['factor']} {line['variant']}".strip()]
            best = f"{line['best']['value']:z.2f} {line['best']['label']}" if line["best"] else ""
            measured = line["status"] == "measured"
            score = interval(line["value"], line["ci_low"], line["ci_high"]) if measured else "gate failed"
            lines.append([*cell, score, line["rank"], best, line["premium"]])
        print_table(["task", "cell", "score", "rank", "best built-in", "premium over the nulls"], lines)
    print(
        f"\nBrackets and ranks are 95% intervals. For a page: taebench report {method} --contract {contract}"
    )


@app.command()
def check(file: PackFile, source: Source = None) -> None:
    """Check that a pack is whole, and that its scores follow from its item rows. Its code is not run."""
    from taebench.review.packs import check_pack

    about = check_pack(find_root(), file, upstream_at(source))
    print(f"The pack of {about.method} under contract {about.contract} is whole, and its scores hold.")
    print_contents(file)


@app.command("import")
def import_(
    file: PackFile,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a pack of the same method.")] = False,
    source: Source = None,
) -> None:
    """Check a pack, and enter it in this project's leaderboard. Its code is not run."""
    from taebench.review.packs import import_pack

    file, upstream = file.resolve(), upstream_at(source)
    with chdir(root := find_root()):
        about = import_pack(file, upstream, replace=replace)
    print_standing(root, about.method, about.contract)
    print_contents(file)


@app.command()
def rerun(
    file: PackFile,
    source: Source = None,
    supply: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="Your own stand-ins for the files that the pack's author withheld.",
        ),
    ] = None,
) -> None:
    """Run the code in a pack that you have imported, and mark whether its scores come again.

    The code runs with your rights, so read it first.
    """
    from taebench.pipeline.running import alone
    from taebench.review import packs

    file, upstream = file.resolve(), upstream_at(source)
    with chdir(root := find_root()), alone(root):
        mark, scores = packs.rerun(file, upstream, supply)
    if mark.outcome == "differs":
        moved = scores[~((scores.claimed - scores.again).abs() <= packs.RERUN_TOLERANCE)]
        print_table(list(moved), moved.to_numpy())
        raise TaeBenchError("The rerun differs from the pack, and the leaderboard now says so.")
    print(f"The rerun matches the pack. The largest difference is {mark.largest_difference or 0:.3f}.")


def leaderboard(
    contract: Annotated[int | None, typer.Option(help="By default the latest that this project has.")] = None,
    substrate: Annotated[str | None, typer.Option(help="Only this one.")] = None,
    task: Annotated[str | None, typer.Option(help="Only this one, such as I2.")] = None,
    factor: Annotated[str | None, typer.Option(help="Only this one, such as order.")] = None,
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Show the methods under a contract, built-in and outside, with intervals on their scores and ranks."""
    from taebench.report.labels import rank_in_words
    from taebench.report.markdown import interval
    from taebench.review.leaderboard import contracts_only

    with contracts_only(find_root()) as register:
        rows = register.execute("FROM leaderboard").df()
    if rows.empty:
        raise TaeBenchError(
            "This project has no contract's runs yet. `taebench evaluate FILE --contract N` gets them."
        )
    wanted = {"contract": rows.contract.max() if contract is None else contract}
    for column, value in (wanted | {"substrate": substrate, "task": task, "factor": factor}).items():
        if value is not None:
            if value not in (known := list(rows[column].unique())):
                raise TaeBenchError(
                    f"The leaderboard has no {column} {value}. It has {', '.join(map(str, known))}."
                )
            rows = rows[rows[column] == value]
    if output_format != Format.TABLE:
        return print_frame(rows, output_format == Format.CSV)
    rows = rows.fillna({"control": ""})
    for (name, own_task, own_factor), cell in rows.groupby(["substrate", "task", "factor"]):
        print(f"\n{own_task} {own_factor} on {name}, under contract {wanted['contract']}\n")
        lines = [
            [
                rank_in_words(row.rank_low, row.rank_high, row.entrants),
                f"{row.method} {row.variant}".strip(),
                interval(row.value, row.ci_low, row.ci_high),
                *(row.control, _marked(row)),
            ]
            for row in cell.itertuples()
        ]
        print_table(["rank", "method", "score", "control", ""], lines)
