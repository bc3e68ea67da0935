"""Read a Markdown or LaTeX manuscript as the words, numbers and tables that it prints."""

import re
import tomllib
from bisect import bisect_left
from collections import defaultdict
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from taebench.base.files import read_text
from taebench.review.drafts.latex_text import print_latex
from taebench.review.drafts.markdown_text import print_markdown
from taebench.review.drafts.printout import TIGHT_COMMA, Box, Place, Printout

_GRAMMAR = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_BEFORE_A_DEVIATION, _IN_PERCENT = (re.compile(_GRAMMAR[key]) for key in ("before_a_deviation", "in_percent"))


class Token(NamedTuple):
    """One word or number of a manuscript, with the file and line that print it. A word is in lower case."""

    text: str
    place: Place
    # Its position in the printed text, which tells two equal numbers apart.
    offset: int
    # A number keeps the precision that it is printed at. A word has None.
    number: Decimal | None
    # The spaces and punctuation since the token before it.
    before: str
    # A sentence reads the same without it: a deviation, a footnote's mark, or struck-out text.
    aside: bool

    def as_percentage(self) -> "Token":
        """Return the number as it reads under a heading that says "%"."""
        if "%" in self.text or self.number is None:
            return self
        return self._replace(text=f"{self.text}%", number=self.number.scaleb(-2))

    def as_row(self) -> dict[str, str | int]:
        """Return what a report says of it."""
        return {"file": str(self.place.file), "line": self.place.line, "printed": self.text}


class Entry(NamedTuple):
    """What a table's cell prints."""

    tokens: list[Token]
    # As a heading, it says that the numbers under it are percentages.
    in_percent: bool


# A row's entries by column. One that spans cells is in each of them, and an empty cell has none.
Row = dict[int, Entry]


class Manuscript(NamedTuple):
    """A manuscript's words and numbers, both in reading order and by table."""

    tokens: list[Token]
    tables: list[list[Row]]
    # The file, line and cause of each part that could not be read.
    unread: list[tuple[Path, int, str]]


def _integer(text: str | None) -> int:
    return int(re.sub("[−–]", "-", text or "0"))


def _unit(found: re.Match[str]) -> int:
    return _GRAMMAR["scales"].get(found["percent"] or found["letter"] or found["spelled"], 0)


def _shared_scale(found: re.Match[str], following: re.Match[str] | None) -> int:
    """Return the power of ten that a number takes from the next, as in 88–93% and (3 ± 1) × 10^6."""
    if not following or _unit(found) or found["exponent"]:
        return 0
    between = found.string[found.end() : following.start()]
    is_pair = between == "-" or between.strip() in ("–", "--") or _BEFORE_A_DEVIATION.fullmatch(between)
    if not (is_pair or (following["closed"] and between.strip() in (",", ";"))):
        return 0
    return _unit(following) + _integer(following["shared"] and following["exponent"])


def _number(found: re.Match[str], following: re.Match[str] | None, decimals: int | None) -> Decimal:
    plain = re.sub(f"[,{TIGHT_COMMA}]", ".", found["plain"] or "1")
    digits = re.sub(r"[^\d.]", "", found["grouped"] or plain)
    exact, negative = Context(len(digits) + 10, ROUND_HALF_UP), (found["sign"] or "+")[0] != "+"
    number = Decimal("-" * negative + digits)
    if decimals is not None and "." in digits:
        number = exact.quantize(number, Decimal(1).scaleb(-decimals))
    power = _integer(found["power"] or found["exponent"]) + _unit(found) + _shared_scale(found, following)
    return exact.scaleb(number, power)


def _tokens(printout: Printout) -> list[Token]:
    text = "".join(printout.characters)
    matches = [found for found in re.finditer(_GRAMMAR["token"], text) if not found["address"]]
    tokens: list[Token] = []
    for last, found, following in zip([None, *matches], matches, [*matches[1:], None], strict=False):
        place, before = printout.places[found.start()], text[last.end() if last else 0 : found.start()]
        if word := found["word"] or found["name"]:
            # A word has one spelling, however its case, accents and subscripts were typed.
            printed, number = re.sub("[_\u0300-\u036f]", "", normalize("NFKD", word)).lower(), None
            aside = bool((last and last["spelled"]) or before.endswith("^"))
        else:
            printed = "".join(found[0].split()).replace(TIGHT_COMMA, ",")
            number = _number(found, following, place.decimals)
            is_compact = before == "(" and text.startswith(")", found.end())
            is_deviation = last and not last["word"] and (is_compact or _BEFORE_A_DEVIATION.fullmatch(before))
            aside = bool(is_deviation) or before.endswith("^")
        tokens.append(Token(printed, place, found.start(), number, before, aside or place.aside))
    return tokens


def tokens_of(text: str) -> list[Token]:
    """Return the words and numbers of a plain text. "12%" counts as 0.12, and "3k" as 3000."""
    (printout := Printout()).write(text, Place())
    return _tokens(printout)


def _rows(boxes: list[Box], printout: Printout, tokens: list[Token]) -> list[Row]:
    rows: dict[int, Row] = defaultdict(dict)
    filled = []
    for box, following in pairwise(boxes):
        first, last = (bisect_left(tokens, own.start, key=attrgetter("offset")) for own in (box, following))
        in_percent = _IN_PERCENT.search("".join(printout.characters[box.start : following.start]))
        if first < last or in_percent:
            rows[box.row][box.column] = Entry(tokens[first:last], bool(in_percent))
            filled.append(box)
    for box in filled:
        for row, column in box.slots():
            rows.get(row, {}).setdefault(column, rows[box.row][box.column])
    return [dict(sorted(row.items())) for row in rows.values()]


def read_manuscript(path: Path) -> Manuscript:
    """Read a manuscript as LaTeX if its name ends in .tex, .ltx or .latex, and otherwise as Markdown."""
    print_draft = print_latex if path.suffix.lower() in (".tex", ".ltx", ".latex") else print_markdown
    print_draft(read_text(path), Place(path), printout := Printout())
    tokens = _tokens(printout)
    tables = [_rows(boxes, printout, tokens) for boxes in printout.tables]
    return Manuscript(tokens, tables, list(dict.fromkeys(printout.unread)))
