"""The commands that read the evidence: sql, trace and verify."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from taebench.base.errors import first_few
from taebench.base.roots import find_root
from taebench.cli.output import print_csv, print_json, print_table, printable
from taebench.cli.project import query

_STALE_SHOWN = 5


class Format(StrEnum):
    """The output formats of a command that prints rows."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def sql(
    statement: Annotated[str, typer.Argument(metavar="QUERY", help='Such as "SELECT * FROM claims".')],
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Run read-only SQL on the register, which is built first if it is missing or out of date."""
    {Format.TABLE: print_table, Format.CSV: print_csv, Format.JSON: print_json}[output_format](
        *query(statement)
    )


def trace(
    identifier: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="A study, a claim, a run's name, or the start of a run's hash or MLflow ID."
        ),
    ],
    everything: Annotated[bool, typer.Option("--all", help="Every cell, upstream run and file.")] = False,
) -> None:
    """Follow a claim, a study or a run down to its file hashes, and to the command that builds it again."""
    from taebench.cli.trace import trace as lines
    from taebench.provenance.stores import connect

    with connect(root := find_root()) as register:
        print(*map(printable, lines(register, identifier, everything, root)), sep="\n")


def verify(
    strict: Annotated[bool, typer.Option("--strict", help="Also fail on a stale run.")] = False,
    deep: Annotated[
        bool, typer.Option("--deep", help="Also compute every score and interval again.")
    ] = False,
    rerun: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Also build this claim or run again, with its own commit's code."),
    ] = None,
) -> None:
    """Check the records, their lineage, the locks, the claims and both databases. Exit 1 on a fault."""
    from taebench.provenance.checks.verification import verify as check

    root = find_root()
    findings = check(root, deep=deep)
    if deep:
        from taebench.review.recomputing import check_scores

        check_scores(root, findings)
        if any((root / "evidence/packs").glob("*.zip")):
            from taebench.review.packs import check_packs

            check_packs(root, findings)
    if rerun:
        from taebench.review.rerunning import rerun as build_again

        build_again(root, rerun, findings)
    stale = findings.stale[:_STALE_SHOWN]
    if more := len(findings.stale) - len(stale):
        stale.append(
            f'{more} more runs. `taebench sql "SELECT name, changed FROM runs WHERE stale"` lists them'
        )
    if findings.stale_claims:
        stale.append(f"claims that rest on those runs: {first_few(findings.stale_claims, _STALE_SHOWN)}")
    sections = {"checked": findings.checked, "unchecked": findings.unchecked, "stale": stale}
    for label, lines in (sections | {"changed": findings.changed, "FAULT": findings.faults}).items():
        for line in lines:
            print(f"{label:<10}{printable(line.replace(f'{root}{os.sep}', ''))}")
    if findings.faults or (strict and findings.stale):
        print(
            f"The evidence does not hold. Faults: {len(findings.faults)}. Stale runs: {len(findings.stale)}."
        )
        raise typer.Exit(1)
    print("The evidence holds.")
