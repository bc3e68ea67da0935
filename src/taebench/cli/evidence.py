"""The commands that read the evidence: sql, trace and verify."""

import os
from difflib import get_close_matches
from typing import Annotated, Any, NamedTuple

import typer

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.roots import find_root
from taebench.cli.output import Format, print_csv, print_json, print_table, printable

_ID = "A study, a claim, a run's name, or the start of a run's hash or MLflow ID."
_RERUN = "Also build this claim or run again, with its own commit's code."


class Result(NamedTuple):
    """The column names and rows that a query returned."""

    columns: list[str]
    rows: list[tuple[Any, ...]]


def find_claim(register: Any, identifier: str) -> dict[str, Any]:
    """Return a claim's row by its ID in any letter case, or raise an error that suggests similar IDs."""
    from taebench.provenance.register.database import fetch

    claims = {claim["claim_id"].lower(): claim for claim in fetch(register, "FROM claims")}
    if (wanted := identifier.strip().lower()) in claims:
        return claims[wanted]
    close = ", ".join(claims[other]["claim_id"] for other in get_close_matches(wanted, claims))
    raise TaeBenchError(f"There is no claim {identifier!r}." + (f" Close: {close}." if close else ""))


def query(sql: str) -> Result:
    """Run read-only SQL on the register of the project around the working folder."""
    import duckdb

    from taebench.provenance.stores import connect

    with connect(find_root()) as register:
        try:
            if (cursor := register.execute(sql)) is None:
                raise TaeBenchError("The query is empty.")
            return Result([column[0] for column in cursor.description], cursor.fetchall())
        except duckdb.Error as error:
            raise TaeBenchError(str(error)) from None


def sql(
    statement: Annotated[str, typer.Argument(metavar="QUERY", help='Such as "SELECT * FROM claims".')],
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Run read-only SQL on the register, which is built first if it is missing or out of date."""
    printers = {Format.TABLE: print_table, Format.CSV: print_csv, Format.JSON: print_json}
    printers[output_format](*query(statement))


def trace(
    identifier: Annotated[str, typer.Argument(metavar="ID", help=_ID)],
    everything: Annotated[bool, typer.Option("--all", help="Every cell, upstream run and file.")] = False,
) -> None:
    """Follow a claim, a study or a run down to its file hashes, and to the command that builds it again."""
    from taebench.cli.trace import trace as lines
    from taebench.provenance.stores import connect

    with connect(root := find_root()) as register:
        print(*lines(register, identifier, everything, root), sep="\n")


def verify(
    strict: Annotated[bool, typer.Option("--strict", help="Also fail on a stale run.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Also recompute every score and interval.")] = False,
    rerun: Annotated[str | None, typer.Option(metavar="ID", help=_RERUN)] = None,
) -> None:
    """Check the records, their lineage, the locks, the claims and both databases. Exit 1 on a fault."""
    from taebench.base.templates import template_beside
    from taebench.review.checks.verification import verify as check

    findings = check(root := find_root(), deep=deep)
    if deep:
        from taebench.review.checks.recomputing import check_scores

        check_scores(root, findings)
        if any((root / "evidence/packs").glob("*.zip")):
            from taebench.review.packs import check_packs

            check_packs(root, findings)
    if rerun:
        from taebench.review.rerunning import rerun as build_again

        build_again(root, rerun, findings)
    holds = not findings.faults and not (strict and findings.stale)
    template = template_beside(__file__, names={"first_few": first_few}, text=printable)
    print(template.render(found=findings, holds=holds).replace(f"{root}{os.sep}", ""))
    if not holds:
        raise typer.Exit(1)
