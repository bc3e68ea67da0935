"""`taebench factor`: check a user's own factor and its judge, and list it in the parameters."""

from pathlib import Path
from typing import Annotated

import typer

from taebench.base.errors import TaeBenchError
from taebench.cli.methods import Profile
from taebench.cli.output import print_table, printable
from taebench.cli.sentences import Add, SourceColumn, TargetColumn, given, given_back, list_pairs, summarise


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

    options = given(judge=judge, source_column=source_column, target_column=target_column)
    own = listed_factor(add or "factor", SentencesSettings(file=str(file), **options))
    checked, cohort, shares, warning = check_factor(own)
    if warning:
        print(printable(warning))
    print_table(["The judge", "in this share of the pairs"], [[k, f"{v:.0%}"] for k, v in shares.items()])
    roles = cohort.items.groupby(cohort.items.role.replace("pilot", "test"))
    sizes = [[role, len(rows), rows.family.nunique()] for role, rows in roles]
    summarise(cohort, "\nIt", ["role", "pairs", "families"], sizes)
    if set(cohort.items.target_value) == {ONE_WAY}:
        print("The pairs have no `value`, so they all count as one direction.")
    print(given_back(cohort.items, checked, profile))
    if add:
        list_pairs(add, profile, files_behind(own, file), options)
