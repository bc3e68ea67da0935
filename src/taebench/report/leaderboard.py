"""leaderboard.md: the latest contract's primary comparisons, its best methods, and every cell's ranks."""

from typing import Any

from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch
from taebench.report.headlines import WHY_WITHDRAWN, leaderboard_cells, primary_comparisons
from taebench.report.labels import Entrant, rank_in_words
from taebench.report.markdown import escaped, interval, number, table
from taebench.report.order_by_number import STRATA, described, order_by_number

Row = dict[str, Any]
# The summary has one factor of each task, and two for editing.
_SUMMARY = {
    ("R1", "agent"): "R1: name the agent",
    ("R2", "role"): "R2: read a noun's role",
    ("C1", "proposition"): "C1: rebuild z",
    ("C2", "joined"): "C2: join two clauses",
    ("C3", "second_clause"): "C3: retrieve a clause",
    ("I1", "all"): "I1: predict an edit",
    ("I2", "order"): "I2: exchange the nouns",
    ("I2", "tense"): "I2: edit the tense",
    ("A1", "all"): "A1: abstain",
}


def _label(row: Row) -> str:
    return Entrant("method", row["method"], row["variant"]).label + " (outside)" * row["is_outside"]


def _best(rows: list[Row] | None) -> str:
    if not rows:
        return "gate failed"
    best, rivals = rows[0], sum(row["rank_low"] == 1 for row in rows[1:])
    about = escaped(_label(best)) + "†" * (best["control"] != "passes") + f" +{rivals}" * (rivals > 0)
    bounds = f"[{number(best['ci_low'])},&nbsp;{number(best['ci_high'])}]"
    return f"**{number(best['value'])}**<br><sub>{bounds}<br>{about}</sub>"


def summary_table(register: DuckDBPyConnection) -> str:
    """Return a Markdown table of the best method in each task on each substrate. The README repeats it."""
    cells = {
        substrate: {(rows[0]["task"], rows[0]["factor"]): rows for rows in own}
        for substrate, own in leaderboard_cells(register).items()
    }
    lines = [[title, *(_best(own.get(key)) for own in cells.values())] for key, title in _SUMMARY.items()]
    return "\n".join([table(["Task", *cells], []), *(f"| {' | '.join(line)} |" for line in lines)])


def _estimate(row: Row) -> str:
    return interval(row["value"], row["ci_low"], row["ci_high"])


def _difference(row: Row) -> list[str]:
    if row["value"] is None:
        return ["", "", row["why_unmeasured"]]
    return [number(row["first_value"]), number(row["second_value"]), _estimate(row)]


def comparisons_table(register: DuckDBPyConnection) -> str:
    """Return a Markdown table of the latest contract's primary comparisons, or "" if it names none."""
    rows = primary_comparisons(register)
    lines = [
        ["Withdrawn: " * row["is_withdrawn"] + row["question"], row["substrate"], *_difference(row)]
        for row in rows
    ]
    why = f"\n\n{WHY_WITHDRAWN}" * any(row["is_withdrawn"] for row in rows)
    return table(["Question", "Substrate", "First", "Second", "Difference"], lines) + why if lines else ""


def by_number_table(register: DuckDBPyConnection) -> str:
    """Return a Markdown table of `order_by_number` under its description, or "" if it has no row."""
    found = order_by_number(register)
    lines = [
        [substrate, *(f"{_estimate(own[stratum])}, n = {own[stratum]['n']}" for stratum in STRATA)]
        for substrate, own in found.items()
    ]
    return f"{described(found)}\n\n{table(['Substrate', *STRATA.values()], lines)}" if lines else ""


def _ranks_table(cells: list[list[Row]]) -> str:
    lines = [
        [
            f"{row['task']} {row['factor']}" * (row is rows[0]),
            *(_label(row), _estimate(row)),
            *(rank_in_words(row["rank_low"], row["rank_high"], row["entrants"]), row["control"] or "not run"),
        ]
        for rows in cells
        for row in rows
    ]
    return table(["Cell", "Method", "Score", "Rank", "Control"], lines)


def leaderboard_parts(register: DuckDBPyConnection) -> Row:
    """Return what leaderboard.md shows, with its tables as Markdown."""
    return fetch(register, "SELECT max(contract) AS contract FROM leaderboard")[0] | {
        "comparisons": comparisons_table(register),
        "by_number": by_number_table(register),
        "summary": summary_table(register),
        "ranks": {name: _ranks_table(own) for name, own in leaderboard_cells(register).items()},
    }
