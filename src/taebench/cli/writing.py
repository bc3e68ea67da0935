"""The commands that keep a paper true to the results: `audit`, `export`, `diff` and `import`."""

import json
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.evidence import find_claim
from taebench.cli.output import Plain, printable

# A manuscript's numbers are compared with the values that the claims report, or with our results.
Against = StrEnum("Against", ["REPORTED", "MEASURED"])
Kind = StrEnum("Kind", ["LATEX", "CSV", "PARQUET", "CRATE"])
Format = Annotated[Plain, typer.Option("--format")]
_MADE = "When they were made, if not last changed."
Everything = Annotated[bool, typer.Option("--all", help="Also list what is only counted.")]


def show(page: str, report: dict[str, Any], output_format: Plain = Plain.TEXT, **options: Any) -> None:
    """Print a report as JSON, or as the macro `page` of writing.j2 words it."""
    from taebench.base.templates import template_beside

    if output_format == Plain.JSON:
        print(json.dumps(report, indent=1))
    else:
        pages = template_beside(__file__, names=options, text=printable, lstrip_blocks=True).module
        print(getattr(pages, page)(**report), end="")


def audit(
    file: Annotated[Path, typer.Argument(help="Markdown, or LaTeX if it ends in .tex.")],
    against: Annotated[Against, typer.Option(help="The claims' values, or our results.")] = Against.REPORTED,
    strict: Annotated[bool, typer.Option("--strict", help='Fail on "not found" or "cannot place".')] = False,
    output_format: Format = Plain.TEXT,
    everything: Everything = False,
) -> None:
    """Check each registered number in a manuscript. Exit 1 on a mismatch, or a part that is not read."""
    from taebench.provenance.claims.claim import load_claims
    from taebench.provenance.stores import connect
    from taebench.review import auditing
    from taebench.review.manuscripts import read_manuscript

    manuscript, root = read_manuscript(file), find_root()
    claims = [claim for _, claim in load_claims(root)]
    if against == Against.REPORTED:
        expected = {claim.id: auditing.reported_values(claim) for claim in claims}
    else:
        with connect(root) as register:
            expected = {claim.id: auditing.measured_values(claim, register) for claim in claims}
    report = auditing.audit(manuscript, claims, expected)
    show("audit", report, output_format, file=file, against=against, strict=strict, everything=everything)
    if not (report["matches"] or report["mismatches"] or report["unchecked"]):
        raise TaeBenchError(f"{file}: none of the registered numbers is in it, so nothing was checked.")
    if report["mismatches"] or report["unread"] or (strict and (report["not_found"] or report["unplaced"])):
        raise typer.Exit(1)


def export(
    kind: Annotated[Kind, typer.Argument(help="Macros and tables, the views, or a Workflow Run RO-Crate.")],
    folder: Annotated[Path, typer.Argument(help="Where to write.")],
    claim: Annotated[str | None, typer.Option(help="Only this claim, and the runs that it rests on.")] = None,
) -> None:
    """Write the claims and results for a paper, a spreadsheet or an archive."""
    from taebench.provenance.register.database import fetch
    from taebench.provenance.stores import connect
    from taebench.review.exports import export_latex, export_tables

    with connect(root := find_root()) as register:
        claims = [find_claim(register, claim)] if claim else fetch(register, "FROM claims")
        try:
            if kind == Kind.LATEX:
                paths = export_latex(register, claims, folder, tables=not claim)
            elif kind == Kind.CRATE:
                from taebench.review.crates import export_crate

                paths = [export_crate(register, root, claims, folder)]
            else:
                paths = export_tables(register, claims[0]["claim_id"] if claim else None, folder, kind.value)
        except OSError as error:
            raise TaeBenchError(f"{error.filename or folder}: {error.strerror}") from None
    print(*paths, sep="\n")


def diff(
    before: Annotated[str, typer.Argument(metavar="REV")],
    after: Annotated[str | None, typer.Argument(metavar="[REV]", help="Or else the working tree.")] = None,
    everything: Everything = False,
    output_format: Format = Plain.TEXT,
) -> None:
    """Show which values and verdicts changed, and because of which parameter, code, library or input."""
    from taebench.review.history import changes, snapshot

    root = find_root()
    show("diff", changes(snapshot(root, before), snapshot(root, after)), output_format, everything=everything)


def import_files(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="Such as S01.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of them.")],
    note: Annotated[str, typer.Option(help="Their scope: what they cover, and what they do not.")] = "",
    date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help=_MADE)] = None,
) -> None:
    """Copy result files into the evidence as an archived run. Their values never enter `results`."""
    from taebench.provenance.claims.archives import import_archive
    from taebench.provenance.register.database import rows_of
    from taebench.provenance.stores import connect

    record = import_archive(root := find_root(), study, paths, note, date and date.date())
    with connect(root) as register:
        checked = rows_of(register, "archive_results", record.origin)
    show("imported", {"record": record, "checked": checked})
