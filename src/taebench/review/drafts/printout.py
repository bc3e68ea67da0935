"""What a draft prints, whatever its markup: characters with their places, and the cells that they fill."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# This stands for a comma that is known to be part of a number, as in LaTeX's 1{,}5.
TIGHT_COMMA = "\u066b"
# This is never printed. Text that begins with it is plain text, whatever follows.
NOTHING = "\u200b"
RAISED = "⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_PLAIN = str.maketrans(f"{RAISED}₀₁₂₃₄₅₆₇₈₉", "+-01234567890123456789", f"\u00ad{NOTHING}\u2060\ufeff")
_WIDEST_SPAN = 1000


class Place(NamedTuple):
    """Where a character was typed, and what its markup says about it."""

    file: Path = Path()
    line: int = 1
    # Why we cannot tell what a number here belongs to, if we cannot.
    doubt: str = ""
    # Struck-out text is printed, but is no part of its sentence.
    aside: bool = False
    # The decimals that siunitx rounds a number to.
    decimals: int | None = None
    # It depends on a test that only TeX can decide.
    undecided: bool = False
    # The files and macros that it came out of.
    within: tuple[str, ...] = ()


@dataclass
class Box:
    """A table's cell, which holds the printed characters from `start` up to the table's next box."""

    row: int
    column: int
    start: int
    columns: int = 1
    # A negative count spans upwards.
    rows: int = 1

    def slots(self) -> list[tuple[int, int]]:
        """Return each (row, column) that the cell covers."""
        rows = range(self.rows + 1, 1) if self.rows < 0 else range(self.rows)
        return [(self.row + down, self.column + across) for down in rows for across in range(self.columns)]


def span_count(text: str | None) -> int:
    """Return the number of rows or columns that markup gives as `text`, or 1 if it gives none."""
    found = re.match(r"\s*(-?[1-9]\d*)", text or "")
    return max(-_WIDEST_SPAN, min(int(found[1]), _WIDEST_SPAN)) if found else 1


class Printout:
    """The printed characters of a draft, each with its place, and the boxes of each table."""

    def __init__(self) -> None:
        self.characters: list[str] = []
        self.places: list[Place] = []
        self.tables: list[list[Box]] = []
        # The file, line and cause of each part that could not be read.
        self.unread: list[tuple[Path, int, str]] = []

    def write(self, text: str, place: Place) -> None:
        """Add text that begins at `place`. A superscript is written as "^2"."""
        for character in re.sub(f"[{RAISED}]+", r"^\g<0> ", text).translate(_PLAIN):
            self.characters.append(character)
            self.places.append(place)
            if character == "\n":
                place = place._replace(line=place.line + 1)

    def begin_table(self) -> list[Box]:
        """Begin a table with its first cell. It must be ended with a new row."""
        self.tables.append([Box(0, 0, len(self.characters))])
        return self.tables[-1]

    def next_cell(self, table: list[Box], place: Place, *, new_row: bool = False, border: str = "|") -> Box:
        """End the last cell of `table` with a border, and begin the next."""
        self.write(border, place)
        last = table[-1]
        row, column = (last.row + 1, 0) if new_row else (last.row, last.column + last.columns)
        table.append(Box(row, column, len(self.characters)))
        return table[-1]
