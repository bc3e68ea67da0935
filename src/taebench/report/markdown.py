"""Markdown tables of estimates, and the templates that lay them out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from taebench.base.templates import template_beside

_NOTICE = "<!-- Written by the report stage from the register. Do not edit. -->\n"


def escaped(text: str) -> str:
    """Return `text` on one line, with the characters escaped that Markdown would interpret."""
    return re.sub(r"([\\|*`<>&]|\](?=\())", r"\\\1", " ".join(text.split()))


def line(*cells: object) -> str:
    """Return one line of a Markdown table, with the text of every cell escaped."""
    return f"| {' | '.join(escaped(str(text)) for text in cells)} |"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, with the text of every cell escaped."""
    return "\n".join(line(*row) for row in (header, ["---"] * len(header), *rows))


def listing(rows: Sequence[Any], *header: str, caller: Callable[[Any], str], otherwise: str = "None.") -> str:
    """Return a table with a line for each of `rows`, or `otherwise` if there are none.

    A template uses it as `{% call(row) listing(rows, "name") %}{{ line(row.name) }}{% endcall %}`.
    """
    lines = (caller(row).strip() for row in rows)
    return "\n".join([table(header, []), *lines] if rows else [otherwise]) + "\n"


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


def pages_beside(module_file: str, **names: Any) -> Any:
    """Return the macros of a module's template. They see `names` and the functions above.

    The filter `text` escapes, and `notice` is the line that every page begins with.
    """
    functions = {each.__name__: each for each in (line, table, listing, number, interval, cell)}
    return template_beside(module_file, names=functions | {"notice": _NOTICE} | names, text=escaped).module
