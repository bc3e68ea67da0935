"""The tables of fairness.md: what stands behind a low score, and what a best score is worth."""

from collections.abc import Callable

from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch
from taebench.report.labels import Entrant
from taebench.report.markdown import interval, number, table


def _label(row: dict) -> str:
    return Entrant("method", row["method"], row.get("variant") or "").label


def _estimate(row: dict, low: str = "ci_low", high: str = "ci_high") -> str:
    return "" if row["value"] is None else interval(row["value"], row[low], row[high])


def fairness_tables(register: DuckDBPyConnection, profile: str) -> dict[str, str]:
    """Return a profile's Markdown tables by name. One that would have no rows is the empty string."""

    def listed(header: list[str], sql: str, line: Callable[[dict], list[str]]) -> str:
        rows = fetch(register, sql, profile)
        return table(header, map(line, rows)) if rows else ""

    return {
        "controls": listed(
            ["method", "task", "code", "worst cell", "score", "outcome"],
            """FROM method_controls WHERE outcome <> 'exempt' AND record_sha256 IN (
                SELECT control_sha256 FROM stored.controlled JOIN stored.runs USING (record_sha256)
                WHERE profile = ?)
            QUALIFY 1 = row_number() OVER (PARTITION BY method, task, code
                ORDER BY outcome = 'passes', value + (metric = 'absence_penalty')::INT,
                    variant, factor, metric)
            ORDER BY method, task, code""",
            lambda row: [
                _label(row | {"variant": ""}),
                row["task"],
                row["code"],
                f"{row['variant']} {row['factor']}" + " (penalty)" * (row["metric"] == "absence_penalty"),
                _estimate(row),
                row["outcome"],
            ],
        ),
        "edges": listed(
            ["substrate", "method", "setting", "value", "validation score"],
            "FROM chosen_settings WHERE profile = ? AND at_edge AND validation_score < 1 ORDER BY ALL",
            lambda row: [
                row["substrate"],
                _label(row),
                row["setting"],
                f"{row['value']:g}",
                number(row["validation_score"]),
            ],
        ),
        "limits": listed(
            ["substrate", "method", "fit", "steps"],
            "FROM trainings WHERE profile = ? AND NOT rule_reached ORDER BY ALL",
            lambda row: [row["substrate"], _label(row), row["fit"], f"{row['steps']:,}"],
        ),
        "gains": listed(
            ["substrate", "try/method/task/variant/factor", "gain"],
            """FROM measurements WHERE profile = ? AND metric = 'gain_on_second_try' AND ci_low > 0
            ORDER BY substrate, value DESC, condition""",
            lambda row: [row["substrate"], row["condition"], _estimate(row)],
        ),
        "best": listed(
            ["substrate", "factor", "best method", "score", "its rank", "of"],
            """FROM rankings WHERE profile = ? AND task = 'I2' AND split = 'vocabulary' AND dose = 1
            QUALIFY 1 = row_number() OVER (
                PARTITION BY substrate, factor ORDER BY value DESC, method, variant)
            ORDER BY substrate, factor""",
            lambda row: [
                row["substrate"],
                row["factor"],
                _label(row),
                _estimate(row, "simultaneous_low", "simultaneous_high"),
                f"{row['rank_low']} to {row['rank_high']}",
                str(row["entrants"]),
            ],
        ),
        "premiums": listed(
            ["factor", "cells", "above 0, each by itself", "above 0, allowing for their number"],
            "FROM resolved_premiums WHERE profile = ? AND split = 'vocabulary' AND dose = 1 ORDER BY factor",
            lambda row: [row["factor"], *(str(row[key]) for key in ("cells", "uncorrected", "corrected"))],
        ),
    }
