"""Export LaTeX macros and tables, so that a paper never retypes a number."""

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

Row = dict[str, Any]


def as_text(value: Any) -> str:
    """Return a value as escaped LaTeX in braces.

    The braces keep a row that starts with "[" or "*" from being read as an argument of the row before it.
    """
    plain = " ".join(str(value).split()).replace("|", "∣")
    return "{" + unicode_to_latex(plain, unknown_char_policy="replace", unknown_char_warning=False) + "}"


def _macros(claim: Row, cells: list[Row]) -> dict[str, str]:
    """Return a claim's macros by name.

    A claim that rests on several cells has no single value, so it gets only their range.
    """
    values = sorted(cell["value"] for cell in cells if cell["value"] is not None)
    macros = {"Reported": reported(claim), "Verdict": claim["verdict"].replace("_", " ")}
    if values:
        macros |= {"Lowest": number(values[0], 3), "Highest": number(values[-1], 3)}
        macros["Substrate"] = ", ".join(dict.fromkeys(cell["substrate"] for cell in cells))
    if len(cells) == len(values) == 1:
        macros["Measured"] = number(values[0], 3)
        macros["Interval"] = f"[{number(cells[0]['ci_low'], 3)}, {number(cells[0]['ci_high'], 3)}]"
    return {name: text for name, text in macros.items() if text}


def export_latex(
    register: DuckDBPyConnection, claims: list[Row], folder: Path, *, tables: bool
) -> list[Path]:
    """Write the claims' macros and a table for each study into `folder`, and return the paths.

    With `tables`, also write a table of editing scores for each substrate.
    """
    pages = template_beside(__file__, "<%", "%>", "<<", ">>", "<#", "#>", text=as_text).module
    sql = "FROM claim_evidence WHERE claim_id = ? AND relation <> 'archived'"
    cells = {claim["claim_id"]: fetch(register, sql, claim["claim_id"]) for claim in claims}
    files = {"macros.tex": pages.macros({c["claim_id"]: _macros(c, cells[c["claim_id"]]) for c in claims})}
    for study in dict.fromkeys(claim["study_id"] for claim in claims):
        rows = [
            (
                c["statement"],
                reported(c),
                measured_in_brief(cells[c["claim_id"]]),
                c["verdict"].replace("_", " "),
            )
            for c in claims
            if c["study_id"] == study
        ]
        widths = "".join(f"p{{{share}\\linewidth}}" for share in (0.38, 0.13, 0.24, 0.12))
        files[f"claims-{study}.tex"] = pages.table(widths, ("Claim", "Reported", "Measured", "Verdict"), rows)
    edits = register.execute("FROM results WHERE rung <> 'L1' AND metric = 'fraction_of_ceiling'").df()
    for substrate, own in primary(edits, "I2").groupby("substrate") if tables else ():
        shown = [each for each in entrants(own) if each.kind != "null" or each.variant == "draw-0"]
        factors = factors_to_show(own.factor)
        lines = [[each.label, *(cell(each.rows(own), factor=factor) for factor in factors)] for each in shown]
        files[f"editing-{substrate}.tex"] = pages.table("l" + "c" * len(factors), ("", *factors), lines)
    for name, text in files.items():
        write_text(folder / name, text)
    return [folder / name for name in files]
