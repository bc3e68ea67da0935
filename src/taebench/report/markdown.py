"""Markdown tables of estimates."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd


def escaped(text: str) -> str:
    return re.sub(r"([\\|*`<>&]|\](?=\())", r"\\\1", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in (header, ["---"] * len(header), *rows))


def number(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def interval(value: float, low: float, high: float, digits: int = 2) -> str:
    return f"{number(value, digits)} [{number(low, digits)}, {number(high, digits)}]"


def cell(rows: pd.DataFrame, digits: int = 2, /, **keys: object) -> str:
    """The one row of `results` that `keys` select."""
    for column, wanted in keys.items():
        rows = rows[rows[column] == wanted]
    if rows.empty or (row := rows.iloc[0]).status == "not_applicable":
        return "n/a"
    if row.status == "gate_failed":
        among = f"/{row.n_items}" if "n_items" in row else ""
        return f"gate failed ({row.n_certified}{among} certified)"
    return interval(row.value, row.ci_low, row.ci_high, digits)
