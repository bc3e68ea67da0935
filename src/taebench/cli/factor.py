"""`taebench factor`: check a user's own factor and its judge, and list it in the parameters."""

from pathlib import Path
from typing import Annotated

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root, profile_of
from taebench.cli.methods import Profile
from taebench.cli.output import print_table, printable
from taebench.cli.sentences import SourceColumn, TargetColumn, given, print_left_out, require_name


def factor(
    file: Annotated[Path, typer.Argument(help="A file of pairs, or a Python file that defines `factor`.")],
    judge: Annotated[
        str | None, typer.Option(help="For a file of pairs: exact, or a Hugging Face classifier.")
    ] = None,
    add: Annotated[str | None, typer.Option(metavar="NAME", help="Also list it in the parameters.")] = None,
    profile: Profile = "default",
    source_column: SourceColumn = None,
    target_column: TargetColumn = None,
) -> None:
    """Check a factor of your own, such as sentiment, and its judge, before anything costly runs."""
    require_name(add)
    if (file.suffix == ".py") == bool(judge):
        raise TaeBenchError(
            f"{file}: names its own judge, so leave out --judge."
            if judge
            else f"{file}: needs a judge. Give `--judge exact`, or a classifier's name."
        )
    from taebench.base.roots import params_file
    from taebench.language.own_cohorts import SentencesSettings
    from taebench.pipeline.add_to_params import brought_in, list_file
    from taebench.protocol.own_factors.checking import ONE_WAY, check_factor
    from taebench.protocol.own_factors.factor import files_behind, listed_factor

    root = find_root() if add else Path()
    options = given(judge=judge, source_column=source_column, target_column=target_column)
    own = listed_factor(add or "factor", SentencesSettings(file=str(file), **options))
    _, cohort, shares, warning = check_factor(own)
    if warning:
        print(printable(warning))
    print_table(["The judge", "in this share of the pairs"], [[k, f"{v:.0%}"] for k, v in shares.items()])
    print(f"\nIt can judge {len(cohort.items)} of {cohort.pairs} pairs. Cohort hash: {cohort.sha256}\n")
    roles = cohort.items.assign(role=cohort.items.role.replace("pilot", "test")).groupby("role")
    print_table(["role", "pairs", "families"], [[k, len(v), v.family.nunique()] for k, v in roles])
    if set(cohort.items.target_value) == {ONE_WAY}:
        print("The pairs have no `value`, so they all count as one direction.")
    print_left_out([{"place": pair.place, "reason": reason} for pair, reason in cohort.left_out])
    if add:
        params = root / params_file(profile_of(root, profile), root)
        files = files_behind(own, file)
        # The pairs are what the user asks to add, so they are copied even if git ignores them.
        listed = brought_in(
            root, files, Path("sentences", add), [one for one in files if one.suffix != ".py"]
        )
        list_file(params, "sentences", add, listed, **options)
        print(f"Listed as {add}. `taebench repro` fits and scores every editor on it.")
