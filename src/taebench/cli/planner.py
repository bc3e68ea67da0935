"""`taebench planner-requests`: list the sentences that a user's planner must write vectors for."""

from pathlib import Path
from typing import Annotated

import typer

from taebench.base.roots import find_root, params_file, profile_of


def planner_requests(
    file: Annotated[Path, typer.Argument(help="The Parquet file to write.")],
    profile: Annotated[str, typer.Option(help="The profile whose test items are wanted.")] = "sonar",
) -> None:
    """Write each test sentence with its proposition and a prompt, for your planner to add a `vector` to."""
    import pandas as pd

    from taebench.base.tables import write_table
    from taebench.base.yaml_files import load_yaml
    from taebench.language.cohorts import CohortSettings, build_cohorts
    from taebench.language.grammar import parse_clauses
    from taebench.language.prompts import prompt_for

    root = find_root()
    # A user's project has no `sonar` profile, and there the option's default stands for its own.
    if profile != "sonar":
        profile_of(root, profile)
    settings = load_yaml(root / params_file(profile, root), CohortSettings, "cohorts")
    rows = [
        {"prompt": prompt_for(text).text, "expected_text": text, **proposition._asdict(), **wording._asdict()}
        for text in build_cohorts(settings).test_clauses()
        for proposition, wording in parse_clauses(text)
    ]
    write_table(file, pd.DataFrame(rows))
    print(f"{file}: {len(rows)} requests")
