"""Export LaTeX macros and tables, so that a paper never retypes a number. latex.j2 lays them out."""

from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from pylatexenc.latexencode import unicode_to_latex

from taebench.base.files import write_text
from taebench.base.templates import template_beside
from taebench.language.factors import factors_to_show
from taebench.provenance.register.database import fetch
from taebench.report.labels import entrants, primary
from taebench.report.markdown import cell, number
from taebench.report.numbers import measured_in_brief, reported

_EDITS = """FROM all_results WHERE rung <> 'L1' AND metric = 'fraction_of_ceiling'
    AND (is_current OR record_sha256 IN (SELECT record_sha256 FROM runs WHERE is_ranked))
    QUALIFY profile = min(profile) OVER (PARTITION BY substrate, contract)"""


def as_text(value: Any) -> str:
    """Return a value as escaped LaTeX in braces.

    The braces keep a row that starts with "[" or "*" from being read as an argument of the row before it.
    """
    plain = " ".join(str(value).split()).replace("|", "∣")
    return "{" + unicode_to_latex(plain, unknown_char_policy="replace", unknown_char_warning=False) + "}"


def export_latex(
    register: DuckDBPyConnection, claims: list[dict[str, Any]], folder: Path, *, tables: bool
) -> list[Path]:
    """Write the claims' macros and a table for each study into `folder`, and return the paths.

    With `tables`, also write the leaderboard's macros, and the editing scores of the pilot and each contract.
    """
    names = {own.__name__: own for own in (cell, number, measured_in_brief, reported)}
    pages = template_beside(__file__, "<%", "%>", "<<", ">>", "<#", "#>", names=names, text=as_text).module
    sql = "FROM claim_evidence WHERE claim_id = ? AND relation <> 'archived'"
    claims = [claim | {"cells": fetch(register, sql, claim["claim_id"])} for claim in claims]
    files = {"macros.tex": pages.macros(claims, fetch(register, "FROM leaderboard") if tables else [])}
    for study in dict.fromkeys(claim["study_id"] for claim in claims):
        files[f"claims-{study}.tex"] = pages.study([claim for claim in claims if claim["study_id"] == study])
    if tables:
        edits = primary(register.execute(_EDITS).df().fillna({"contract": 0}), "I2")
        for (substrate, contract), own in edits.groupby(["substrate", "contract"]):
            if shown := [each for each in entrants(own) if each.kind != "null" or each.variant == "draw-0"]:
                name = f"editing-{substrate}{f'-contract-{contract}' if contract else ''}.tex"
                files[name] = pages.editing(substrate, contract, own, shown, factors_to_show(own.factor))
    for name, text in files.items():
        write_text(folder / name, text)
    return [folder / name for name in files]
