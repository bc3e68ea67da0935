"""Markdown tables of estimates."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd


def escaped(text: str) -> str:
    """Return `text` on one line, with the characters escaped that Markdown would interpret."""
    return re.sub(r"([\\|*`<>&]|\](?=\())", r"\\\1", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, with the text of every cell escaped."""
    return "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in (header, ["---"] * len(header), *rows))


def number(value: float, digits: int = 2) -> str:
    """Return `value` with `digits` decimals and a true minus sign, and never as a negative zero."""
    return f"{value:z.{digits}f}".replace("-", "−")


def interval(value: float, low: float, high: float, digits: int = 2) -> str:
    """Return a value with its interval, such as "0.50 [0.40, 0.60]"."""
    return f"{number(value, digits)} [{number(low, digits)}, {number(high, digits)}]"


def cell(rows: pd.DataFrame, digits: int = 2, /, **keys: object) -> str:
    """Return the text for the one row of `results` that `keys` select, by column and value.

    That is its estimate with `digits` decimals, "n/a", or a note that its gate failed.
    """
    for column, wanted in keys.items():
        rows = rows[rows[column] == wanted]
    if rows.empty or (row := rows.iloc[0]).status == "not_applicable":
        return "n/a"
    if row.status == "gate_failed":
        among = f"/{row.n_items}" if "n_items" in row else ""
        return f"gate failed ({row.n_certified}{among} certified)"
    return interval(row.value, row.ci_low, row.ci_high, digits)
