"""The commands for a user's own sentences: sentences, factor and edit."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.roots import find_root, params_file, profile_of
from taebench.cli.methods import Profile
from taebench.cli.output import Format, Plain, print_frame, print_table, printable

# The substrate is tried on at most this many pairs, so that even a large decoder takes seconds.
_TRIED = 50


def _name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch("[a-z][a-z0-9-]{0,59}", name):
        raise TaeBenchError(f"--add {name}: a name is a lower-case letter, then a-z, 0-9 or -.")
    return name


Add = Annotated[str | None, typer.Option(metavar="NAME", callback=_name, help="List it in the parameters.")]
SourceColumn = Annotated[str | None, typer.Option(help="The column of the sources, if it is not `source`.")]
TargetColumn = Annotated[str | None, typer.Option(help="The column of the targets, if it is not `target`.")]
_PairsFile = Annotated[Path, typer.Argument(help="CSV, TSV, JSON, JSONL, XLSX or Parquet, with the pairs.")]


def _given(**options: str | None) -> dict[str, Any]:
    """Return the options that were given, as an entry of params.yaml has them."""
    return {name: value for name, value in options.items() if value}


def _given_back(items: Any, judge: Any, profile: str) -> str:
    """Return a line that says how many of `items` the project's first substrate certifies, or why not."""
    try:
        root = find_root()
        from taebench.project import Project
        from taebench.protocol.certification import certify_items
        from taebench.protocol.encodings import Encodings

        with chdir(root):
            substrate, name = (project := Project(root, profile)).substrate(), project.substrates[0]
        # Items come in the order of their hashes, so the first are a fair sample.
        certified = certify_items(items[:_TRIED], substrate, Encodings.on_demand(substrate), judge).certified
    except TaeBenchError as error:
        return printable(f"No substrate was tried on the pairs. {error}")
    tried = f"{_TRIED} sampled" if len(items) > _TRIED else f"the {len(items)}"
    return f"{name} gives back {certified.sum()} of {tried} pairs. Only such pairs are scored."


def _summarise(cohort: Any, judge: str, columns: Sequence[str], sizes: list[list[Any]]) -> None:
    """Print how many pairs `judge` can judge, the table `sizes`, and why the other pairs were left out."""
    print(f"{judge} can judge {len(cohort.items)} of {cohort.pairs} pairs ({cohort.coverage:.0%}).")
    print(f"Cohort hash: {cohort.sha256}\n")
    if sizes:
        print_table(columns, sizes)
    places = defaultdict(list)
    for pair, reason in cohort.left_out:
        places[reason].append(pair.place)
    for reason, own in places.items():
        print(f"Left out because {reason}: {first_few(own, 5)}")


def _list_pairs(name: str, profile: str, files: list[Path], options: dict[str, Any]) -> None:
    """Bring `files` into the project, and list the first as `sentences.NAME` with `options`."""
    from taebench.pipeline.add_to_params import brought_in, list_file

    root = find_root()
    params = root / params_file(profile_of(root, profile), root)
    # The pairs are what the user asks to add, so they are copied even if git ignores them.
    listed = brought_in(root, files, Path("sentences", name), [one for one in files if one.suffix != ".py"])
    list_file(params, "sentences", name, listed, **options)
    print(f"Listed as {name}. `taebench repro` runs every editor on it.")


def sentences(
    file: _PairsFile,
    add: Add = None,
    profile: Profile = "default",
    output_format: Annotated[Plain, typer.Option("--format")] = Plain.TEXT,
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
) -> None:
    """Show how many of your pairs the certifier can judge, and how many the substrate gives back."""
    from taebench.language.certifier import Certifier
    from taebench.language.own_cohorts import SentencesSettings, own_cohort
    from taebench.protocol.certification import too_few
    from taebench.protocol.judging import CertifierJudge

    options = _given(source_column=source_column, target_column=target_column)
    if (read := SentencesSettings(file=str(file), **options).read()).warning:
        print(printable(read.warning), file=sys.stderr)
    cohort = own_cohort(read.pairs, certifier := Certifier())
    sizes = [[factor, len(rows), rows.family.nunique()] for factor, rows in cohort.items.groupby("factor")]
    columns = ("factor", "items", "families")
    if output_format == Plain.JSON:
        factors = [dict(zip(columns, own, strict=True), scorable=not too_few(*own[1:])) for own in sizes]
        left_out = [{"place": pair.place, "reason": reason} for pair, reason in cohort.left_out]
        found = {"sha256": cohort.sha256, "pairs": cohort.pairs, "items": len(cohort.items)}
        found |= {"coverage": cohort.coverage, "factors": factors, "left_out": left_out}
        print(json.dumps(found | {"unused_columns": read.unused}, indent=1))
    else:
        rows = [[*own, f"no: {cause}" if (cause := too_few(*own[1:])) else "yes"] for own in sizes]
        _summarise(cohort, "The certifier", [*columns, "enough"], rows)
    if not sizes:
        raise TaeBenchError(f"{file}: none of its pairs can be judged.")
    with redirect_stdout(sys.stderr if output_format == Plain.JSON else sys.stdout):
        print(_given_back(cohort.items, CertifierJudge(certifier), profile), flush=True)
        if add:
            _list_pairs(add, profile, [file], options)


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
    from taebench.project import Project
    from taebench.protocol.energy import DOSES

    project = Project(profile=profile)
    with chdir(project.root):
        quick = not every and project.is_published(substrate)
        chosen: dict[str, Any] = {"substrate": substrate, "methods": method, "doses": dose or DOSES}
        rows = project.edit(sentence, factor.lower(), target=target, quick=quick, **chosen)
    if output_format == Format.TABLE:
        _print_edits(rows)
    else:
        print_frame(rows, output_format == Format.CSV)


def factor(
    file: Annotated[Path, typer.Argument(help="A file of pairs, or a Python file that defines `factor`.")],
    judge: Annotated[str | None, typer.Option(help="For pairs: exact, or a Hugging Face classifier.")] = None,
    add: Add = None,
    profile: Profile = "default",
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
) -> None:
    """Check a factor of your own, such as sentiment, and its judge, before anything costly runs."""
    if file.suffix == ".py" and judge:
        raise TaeBenchError(f"{file}: names its own judge, so leave out --judge.")
    if file.suffix != ".py" and not judge:
        raise TaeBenchError(f"{file}: needs a judge. Give `--judge exact`, or a classifier's name.")
    from taebench.language.own_cohorts import SentencesSettings
    from taebench.protocol.own_factors.checking import ONE_WAY, check_factor
    from taebench.protocol.own_factors.factor import files_behind, listed_factor

    options = _given(judge=judge, source_column=source_column, target_column=target_column)
    own = listed_factor(add or "factor", SentencesSettings(file=str(file), **options))
    checked, cohort, shares, warning = check_factor(own)
    if warning:
        print(printable(warning))
    print_table(["The judge", "in this share of the pairs"], [[k, f"{v:.0%}"] for k, v in shares.items()])
    roles = cohort.items.groupby(cohort.items.role.replace("pilot", "test"))
    sizes = [[role, len(rows), rows.family.nunique()] for role, rows in roles]
    _summarise(cohort, "\nIt", ["role", "pairs", "families"], sizes)
    if set(cohort.items.target_value) == {ONE_WAY}:
        print("The pairs have no `value`, so they all count as one direction.")
    print(_given_back(cohort.items, checked, profile))
    if add:
        _list_pairs(add, profile, files_behind(own, file), options)
