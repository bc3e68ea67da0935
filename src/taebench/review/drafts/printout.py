"""What a draft prints, whatever its markup: characters with their places, and the cells that they fill."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# This stands between the cells of a table.
CELL_BORDER = "|"
# This stands for a comma that is known to be part of a number, as in LaTeX's 1{,}5.
TIGHT_COMMA = "\u066b"
_RAISED = "⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_PLAIN = str.maketrans(f"{_RAISED}₀₁₂₃₄₅₆₇₈₉", "+-01234567890123456789", "\u00ad\u200b\u2060\ufeff")
_WIDEST_SPAN = 1000


class Place(NamedTuple):
    """Where a character was typed, and what its markup says about it."""

    file: Path
    line: int
    # Why we cannot tell what a number here belongs to, if we cannot.
    doubt: str = ""
    # Struck-out text is printed, but is no part of its sentence.
    aside: bool = False
    # The decimals that siunitx rounds a number to.
    decimals: int | None = None


@dataclass
class Box:
    """A table's cell: its position, its part of the printed characters, and how far it spans."""

    row: int
    column: int
    start: int
    end: int = -1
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


@dataclass
class Printout:
    """The printed characters of a draft, each with its place, and the boxes of each table."""

    characters: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    tables: list[list[Box]] = field(default_factory=list)
    # What could not be read, such as a missing file, and where the draft asks for it.
    unread: list[tuple[Place, str]] = field(default_factory=list)
    _raised: bool = False

    def write(self, text: str, place: Place) -> None:
        """Add text that begins at `place`. A superscript is written as "^2"."""
        for character in text:
            was_raised, self._raised = self._raised, character in _RAISED
            plain = " ^"[self._raised] * (was_raised != self._raised) + character.translate(_PLAIN)
            self.characters += plain
            self.places += [place] * len(plain)
            if character == "\n":
                place = place._replace(line=place.line + 1)

    def open_cell(self, table: list[Box], row: int, column: int) -> Box:
        """Begin a cell of `table`, which holds all that is written until `close_cell`."""
        table.append(Box(row, column, len(self.characters)))
        return table[-1]

    def close_cell(self, table: list[Box], place: Place, border: str = CELL_BORDER) -> None:
        """End the last cell of `table`, if it is open, and write the border after it."""
        if table and table[-1].end < 0:
            table[-1].end = len(self.characters)
        self.write(border, place)
