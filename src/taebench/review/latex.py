"""Export LaTeX macros and tables, so that a paper never retypes a number."""

from collections.abc import Iterator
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


def _phases(cells: list[Row]) -> str:
    named = (f"final, contract {cell['contract']}" if cell["contract"] else "pilot" for cell in cells)
    return " and ".join(dict.fromkeys(named))


def _final_macros(register: DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """Return the leaderboard's macros, under CONTRACT/SUBSTRATE/TASK/FACTOR/METHOD[/VARIANT]."""
    keys = ("contract", "substrate", "task", "factor", "method", "variant")
    return {
        "/".join(str(row[key]) for key in keys if row[key]): {
            "Final": number(row["value"], 3),
            "FinalInterval": f"[{number(row['ci_low'], 3)}, {number(row['ci_high'], 3)}]",
        }
        for row in fetch(register, "FROM leaderboard")
    }


def _editing_tables(register: DuckDBPyConnection) -> Iterator[tuple[str, str, list[str], list[list[str]]]]:
    """Yield the file name, title, factors and rows of each substrate's editing scores in each phase."""
    sql = """FROM all_results WHERE rung <> 'L1' AND metric = 'fraction_of_ceiling'
        AND (is_current OR record_sha256 IN (SELECT record_sha256 FROM entered.runs))
        QUALIFY profile = min(profile) OVER (PARTITION BY substrate, contract)"""
    edits = primary(register.execute(sql).df().fillna({"contract": 0}), "I2")
    for (substrate, contract), own in edits.groupby(["substrate", "contract"]):
        shown = [each for each in entrants(own) if each.kind != "null" or each.variant == "draw-0"]
        factors, phase = factors_to_show(own.factor), _phases([{"contract": contract}])
        lines = [[each.label, *(cell(each.rows(own), factor=factor) for factor in factors)] for each in shown]
        name = f"editing-{substrate}{f'-contract-{contract}' if contract else ''}.tex"
        if lines:
            yield (
                name,
                f"{substrate} ({phase}): fraction of the ceiling on unseen nouns, at dose 1",
                list(factors),
                lines,
            )


def _verdicts(claim: Row) -> dict[str, str]:
    """Return the claim's verdict, and the result of its archive if it has one, by macro."""
    columns = {"Verdict": "verdict", "Archive": "archive_verdict"}
    return {name: claim[column].replace("_", " ") for name, column in columns.items() if claim[column]}


def _macros(claim: Row, cells: list[Row]) -> dict[str, str]:
    """Return a claim's macros by name.

    A claim that rests on several cells has no single value, so it gets only their range.
    """
    values = sorted(cell["value"] for cell in cells if cell["value"] is not None)
    macros = {"Reported": reported(claim), **_verdicts(claim)}
    if values:
        macros |= {"Lowest": number(values[0], 3), "Highest": number(values[-1], 3)}
        macros["Phase"] = _phases(cells)
        macros["Substrate"] = ", ".join(dict.fromkeys(cell["substrate"] for cell in cells))
    if len(cells) == len(values) == 1:
        macros["Measured"] = number(values[0], 3)
        macros["Interval"] = f"[{number(cells[0]['ci_low'], 3)}, {number(cells[0]['ci_high'], 3)}]"
    return {name: text for name, text in macros.items() if text}


def _claim_row(claim: Row, cells: list[Row]) -> dict[str, str]:
    measured = f"{measured_in_brief(cells)} ({_phases(cells)})" if cells else ""
    return {"Claim": claim["statement"], "Reported": reported(claim), "Measured": measured} | _verdicts(claim)


def export_latex(
    register: DuckDBPyConnection, claims: list[Row], folder: Path, *, tables: bool
) -> list[Path]:
    """Write the claims' macros and a table for each study into `folder`, and return the paths.

    With `tables`, also write the leaderboard's macros, and the editing scores of the pilot and each contract.
    """
    pages = template_beside(__file__, "<%", "%>", "<<", ">>", "<#", "#>", text=as_text).module
    sql = "FROM claim_evidence WHERE claim_id = ? AND relation <> 'archived'"
    cells = {claim["claim_id"]: fetch(register, sql, claim["claim_id"]) for claim in claims}
    macros = {c["claim_id"]: _macros(c, cells[c["claim_id"]]) for c in claims}
    files = {"macros.tex": pages.macros(macros | (_final_macros(register) if tables else {}))}
    for study in dict.fromkeys(claim["study_id"] for claim in claims):
        rows = [_claim_row(claim, cells[claim["claim_id"]]) for claim in claims if claim["study_id"] == study]
        shares = {"Claim": 0.38, "Reported": 0.13, "Measured": 0.24, "Verdict": 0.12}
        if any("Archive" in row for row in rows):
            shares |= {"Claim": 0.25, "Archive": 0.1}
        widths = "".join(f"p{{{share}\\linewidth}}" for share in shares.values())
        lines = [[row.get(name, "") for name in shares] for row in rows]
        files[f"claims-{study}.tex"] = pages.table(widths, list(shares), lines)
    for name, title, factors, lines in _editing_tables(register) if tables else ():
        files[name] = pages.table("l" + "c" * len(factors), ("", *factors), lines, title)
    for name, text in files.items():
        write_text(folder / name, text)
    return [folder / name for name in files]
