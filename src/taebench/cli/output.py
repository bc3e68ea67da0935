"""Print rows as a table, CSV or JSON, so that no text acts as a terminal code or a spreadsheet formula."""

import csv
import json
import math
import shutil
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Any

from rich.cells import cell_len, set_cell_size

from taebench.base.spreadsheets import as_text

# What `--format` takes in a command that prints rows, and in one that prints a report.
Format = StrEnum("Format", ["TABLE", "CSV", "JSON"])
Plain = StrEnum("Plain", ["TEXT", "JSON"])


def printable(text: str) -> str:
    """Replace unprintable characters with spaces, because a terminal would obey control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def _shown(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def print_table(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print rows in aligned columns, one line for each, and cut no value short.

    A table that is too wide for the terminal is shown as one block of lines for each row.
    """
    cells = [[_shown(value) for value in row] for row in (columns, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    is_too_wide = sys.stdout.isatty() and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns
    if is_too_wide and cells[1:]:
        names = [name.rjust(max(map(len, cells[0]))) for name in cells[0]]
        for row in cells[1:]:
            print(*map("{}  {}".format, names, row), "", sep="\n")
        return
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        print("  ".join(map(set_cell_size, row, widths)).rstrip())


def print_csv(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print a heading and rows as CSV, and escape text that a spreadsheet would take for a formula."""
    cells = ([as_text(own) if isinstance(own, str) else own for own in row] for row in (columns, *rows))
    csv.writer(sys.stdout, lineterminator="\n").writerows(cells)


def print_frame(rows: Any, as_csv: bool) -> None:
    """Print a data frame as CSV if `as_csv` is set, and otherwise as JSON."""
    plain = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    (print_csv if as_csv else print_json)(list(rows), plain)


def _plain(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def print_json(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print rows as one JSON array of objects. JSON has no NaN or infinity, so those become null."""
    keys = [f"{name}_{n}" if (n := columns[:at].count(name)) else name for at, name in enumerate(columns)]
    print(json.dumps([_plain(dict(zip(keys, row, strict=True))) for row in rows], indent=1, default=str))
