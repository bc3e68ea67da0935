"""`taebench import`: register the author's existing result files."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from taebench.base.roots import find_root
from taebench.cli.output import printable


def import_files(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="Such as S01.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of them.")],
    note: Annotated[str, typer.Option(help="Their scope: what they cover, and what they do not.")] = "",
    date: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="When they were made. By default, last changed."),
    ] = None,
) -> None:
    """Copy result files into the evidence as an archived run. Their values never enter `results`."""
    from taebench.provenance.claims.archives import import_archive
    from taebench.provenance.register.database import fetch
    from taebench.provenance.stores import connect

    root = find_root()
    record = import_archive(root, study, paths, note, date and date.date())
    print(f"{record.recipe.name} now holds:")
    for file in record.recipe.inputs:
        print(f"  {file.sha256}  {printable(file.path)}")
    with connect(root) as register:
        sql = """SELECT claim_id, archive_verdict, archive_value, rule_verdict, e.reason
            FROM stored.evidence e JOIN claims USING (claim_id) WHERE relation = 'archived' AND study_id = ?
            ORDER BY claim_id"""
        checked = fetch(register, sql, record.origin)
    for row in checked:
        found = row["reason"] or "{archive_verdict} ({archive_value:.6g})".format(**row)
        print(printable(f"{row['claim_id']}: {found}; by its rule: {row['rule_verdict']}"))
    if not checked:
        print(
            f"No claim of {record.origin} has an `archive` selector yet. docs/claims.md shows how to add one."
        )
