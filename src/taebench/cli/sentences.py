"""The commands for a user's own sentences: sentences and edit."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root, profile_of
from taebench.cli.evidence import Format
from taebench.cli.methods import Profile
from taebench.cli.output import print_frame, print_table, printable
from taebench.cli.project import Plain

_PLACES_SHOWN = 5
SourceColumn = Annotated[str | None, typer.Option(help="The column of the sources, if it is not `source`.")]
TargetColumn = Annotated[str | None, typer.Option(help="The column of the targets, if it is not `target`.")]


def given(**options: str | None) -> dict[str, Any]:
    """Return the options that were given, as an entry of params.yaml has them."""
    return {name: value for name, value in options.items() if value}


def _summary(cohort: Any) -> dict[str, Any]:
    from taebench.protocol.scoring import too_few

    sizes = {factor: (len(rows), rows.family.nunique()) for factor, rows in cohort.items.groupby("factor")}
    return {
        "sha256": cohort.sha256,
        "pairs": cohort.pairs,
        "items": len(cohort.items),
        "coverage": cohort.coverage,
        "factors": [
            {"factor": factor, "items": size[0], "families": size[1], "scorable": not too_few(*size)}
            for factor, size in sizes.items()
        ],
        "left_out": [{"place": pair.place, "reason": reason} for pair, reason in cohort.left_out],
    }


def _print_summary(found: dict[str, Any]) -> None:
    from taebench.protocol.scoring import MIN_CERTIFIED, MIN_FAMILIES

    print(f"The certifier can judge {found['items']} of {found['pairs']} pairs ({found['coverage']:.0%}).")
    print(f"Cohort hash: {found['sha256']}\n")
    too_few = f"no: a score needs {MIN_CERTIFIED} items in {MIN_FAMILIES} families"
    if rows := [[*list(row.values())[:3], "yes" if row["scorable"] else too_few] for row in found["factors"]]:
        print_table(["factor", "items", "families", "enough"], rows)
    print_left_out(found["left_out"])


def require_name(name: str | None) -> None:
    """Raise an error if `--add` was given a name that no stage can have."""
    if name is not None and not re.fullmatch("[a-z][a-z0-9-]{0,59}", name):
        raise TaeBenchError(f"--add {name}: a name is a lower-case letter, then a-z, 0-9 or -.")


def print_left_out(left_out: list[dict[str, str]]) -> None:
    """Print each reason for which pairs were left out, with the first few places."""
    for reason in dict.fromkeys(row["reason"] for row in left_out):
        places = [row["place"] for row in left_out if row["reason"] == reason]
        more = f", and {len(places) - _PLACES_SHOWN} more" * (len(places) > _PLACES_SHOWN)
        print(f"Left out because {reason}: {', '.join(places[:_PLACES_SHOWN])}{more}")


def sentences(
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, JSON, JSONL, XLSX or Parquet, with `source` and `target`.")
    ],
    add: Annotated[str | None, typer.Option(metavar="NAME", help="Also list it in the parameters.")] = None,
    profile: Profile = "default",
    output_format: Annotated[Plain, typer.Option("--format")] = Plain.TEXT,
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
) -> None:
    """Show how many of your sentence pairs the certifier can judge, before anything costly runs."""
    from taebench.language.certifier import Certifier
    from taebench.language.own_cohorts import SentencesSettings, own_cohort

    require_name(add)
    options = given(source_column=source_column, target_column=target_column)
    read = SentencesSettings(file=str(file), **options).read()
    if read.warning:
        print(printable(read.warning), file=sys.stderr)
    found = _summary(own_cohort(read.pairs, Certifier())) | {"unused_columns": read.unused}
    print(json.dumps(found, indent=1)) if output_format == Plain.JSON else _print_summary(found)
    if not found["items"]:
        raise TaeBenchError(f"{file}: none of its pairs can be judged.")
    if add:
        from contextlib import redirect_stdout

        from taebench.base.roots import params_file
        from taebench.pipeline.add_to_params import brought_in, list_file

        root = find_root()
        params = root / params_file(profile_of(root, profile), root)
        with redirect_stdout(sys.stderr):
            list_file(params, "sentences", add, brought_in(root, [file], Path("sentences", add)), **options)
            print(f"Listed as {add}. `taebench repro` runs every editor on it.")


def _print_edits(rows: Any) -> None:
    first = rows.iloc[0]
    for label, text in (("source", "source_text"), ("wanted", "target_text"), ("unedited", "native_decode")):
        print(f"{label:<10}{printable(first[text])}")
    if not first.certified:
        print("The decoder does not give back both sentences, so the benchmark would not score this pair.")
    doses, lines = sorted(rows.dose.dropna().unique()), []
    for (method, variant), own in rows[rows.failure.isna()].groupby(["method", "variant"], sort=False):
        decodes = {row.dose: f"{'✓' if row.success else '✗'} {row.decoded_text}" for row in own.itertuples()}
        lines.append([f"{method} {variant}".strip(), own.kind.iloc[0], *(decodes.get(d) for d in doses)])
    print()
    print_table(["", "kind", *(f"dose {dose:g}" for dose in doses)], lines)
    for failure in rows.failure.dropna():
        print(printable(failure))


def edit(
    sentence: Annotated[str, typer.Argument(help='Such as "The dog chased the cat."')],
    factor: Annotated[str, typer.Option(help="Such as order or tense. `taebench list` shows them.")],
    target: Annotated[str | None, typer.Option(help="The sentence that the edit should give.")] = None,
    substrate: Annotated[str | None, typer.Option(help="By default the first.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="Only this one. May be repeated.")] = None,
    dose: Annotated[list[float] | None, typer.Option(help="By default 0.5, 1 and 2.")] = None,
    profile: Profile = "default",
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    every: Annotated[
        bool, typer.Option("--all", help="On published weights, also the editors that take minutes to fit.")
    ] = False,
) -> None:
    """Show each method's decode of one edited sentence, side by side, at each dose."""
    from contextlib import chdir

    from taebench.project import Project
    from taebench.protocol.energy import DOSES

    project = Project(profile=profile)
    with chdir(project.root):
        rows = project.edit(
            sentence,
            factor.lower(),
            target=target,
            substrate=substrate,
            methods=method,
            doses=dose or DOSES,
            quick=not every and project.is_published(substrate),
        )
    if output_format == Format.TABLE:
        _print_edits(rows)
    else:
        print_frame(rows, output_format == Format.CSV)
