"""`taebench export`: write the register as LaTeX, CSV, Parquet or an RO-Crate."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.project import find_claim


class Kind(StrEnum):
    """The formats that `taebench export` can write."""

    LATEX = "latex"
    CSV = "csv"
    PARQUET = "parquet"
    CRATE = "crate"


def export(
    kind: Annotated[Kind, typer.Argument(help="Macros and tables, the views, or a Workflow Run RO-Crate.")],
    folder: Annotated[Path, typer.Argument(help="Where to write.")],
    claim: Annotated[str | None, typer.Option(help="Only this claim, and the runs that it rests on.")] = None,
) -> None:
    """Write the claims and results for a paper, a spreadsheet or an archive."""
    from taebench.provenance.register.database import fetch
    from taebench.provenance.register.lineage import with_upstream
    from taebench.provenance.stores import connect

    root = find_root()
    with connect(root) as register:
        claims = [find_claim(register, claim)] if claim else fetch(register, "FROM claims")
        only = claims[0]["claim_id"] if claim else None
        try:
            if kind == Kind.LATEX:
                from taebench.review.latex import export_latex

                paths = export_latex(register, claims, folder, tables=not claim)
            elif kind == Kind.CRATE:
                from taebench.review.crates import export_crate

                cells = fetch(register, "FROM claim_evidence WHERE $1 IS NULL OR claim_id = $1", only)
                runs = with_upstream(register, [cell["record_sha256"] for cell in cells])
                paths = export_crate(register, root, claims, runs, folder)
            else:
                from taebench.review.spreadsheets import export_tables

                paths = export_tables(register, only, folder, kind.value)
        except OSError as error:
            raise TaeBenchError(f"{error.filename or folder}: {error.strerror}") from None
    print(*paths, sep="\n")
