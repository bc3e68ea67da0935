"""Read a Markdown or LaTeX manuscript as the words, numbers and tables that it prints."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import NamedTuple

from taebench.review.drafts.latex_text import print_latex
from taebench.review.drafts.markdown_text import print_markdown
from taebench.review.drafts.printout import TIGHT_COMMA, Box, Place, Printout

_SCALES = {"%": -2, "percent": -2, "k": 3, "K": 3, "thousand": 3, "M": 6, "million": 6, "B": 9, "billion": 9}
_TOKEN = re.compile(
    r"""
    # The order counts: an address, a name that starts with a digit, a number, and a word.
    (?P<address> https?://[^\s|]+ )
    | (?P<name> \d+(?:\.\d+){2,} | \d+(?:st|nd|rd|th)\b
        | (?!\d+[eE]\d+\b|\d+x10\^)\d+[a-zA-Z]+\d\w* )
    | (?P<sign> (?<![\w.%)\]+/]) (?<![\w%-]-) [-−–‐‑‒+]\u202f? | (?<=_)[-−+] )?
      (?: 10\^ \(? (?P<power>[-−–+]?\d{1,3})(?!\d) \)?
        | (?: (?P<grouped> (?!(?<=\[)\d+,\d+\]) [1-9]\d{0,2}
                (?:[,\u066b\u202f\u2009]\d{3})+ (?!\d) (?:\.\d+)? )
            # A comma is a decimal one, except in a pair or a list: [0,1] and 1,2,4.
            | (?P<plain> (?<!\d,) (?!(?<=[\[({])\d+,\d+[\])}]) \d+,\d+ (?![.,]?\d)
                | \d+(?:[.\u066b]\d+)? | (?<![a-zA-Z.\d])\.\d+ ) )
          (?: (?: [eE]\^? | (?P<shared>\))? \s*[×x·⋅*]\s*10\^ ) (?P<exponent>[-−–+]?\d{1,3})(?!\d) )? )
      (?: (?P<closed>\s?[)\]])? \s*(?P<percent>%)
        | (?: [\u00a0\u202f\u2009]? | [ ](?=M) ) (?P<letter>[kKMB]) (?![^\W_])
        | (?= \s+ (?P<spelled>percent|thousand|million|billion) \b ) )?
    # Only a Latin letter joins the digits after it into a name, such as B1.
    | (?P<word> [^\W\d_] (?: [^\W\d_] | [\u0300-\u036f] | _(?=[^\W_]) | (?<=[a-zA-Z_\d])\d | (?<=\d)\.\d )* )
    """,
    re.VERBOSE,
)
# What stands between a number and its deviation or mark: 0.95 ± 0.03, 0.95_(0.03) and 0.95^2.
_BEFORE_A_DEVIATION = re.compile(r"[\s*†‡_^(\[|]*(?:±|\+/?[-−])[\s|]*|\s*[_^]\s*\(?")
_IN_PERCENT = re.compile(r"(?<![\d\s)\]])\s*%|^\s*%")


class Token(NamedTuple):
    """One word or number of a manuscript, with the file and line that print it. A word is in lower case."""

    text: str
    line: int
    # Its place in the printed text, which tells two equal numbers apart.
    offset: int
    # A number keeps the precision that it is printed at. A word has None.
    number: Decimal | None
    file: Path = Path()
    # The spaces and punctuation since the token before it.
    before: str = ""
    # A sentence reads the same without it: a deviation, a footnote's mark, or struck-out text.
    aside: bool = False
    # Why we cannot tell what it belongs to, if we cannot.
    doubt: str = ""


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
    # What could not be read, such as a missing file, and where the manuscript asks for it.
    unread: tuple[tuple[Place, str], ...] = ()


def _integer(text: str | None) -> int:
    return int(re.sub("[−–]", "-", text or "0"))


def _unit(found: re.Match[str]) -> int:
    return _SCALES.get(found["percent"] or found["letter"] or found["spelled"], 0)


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


def _folded(word: str) -> str:
    """Spell a word in one way, however its case, accents and subscripts were typed."""
    return re.sub("[_\u0300-\u036f]", "", unicodedata.normalize("NFKD", word)).lower()


def _tokens(printout: Printout) -> list[Token]:
    text = "".join(printout.characters)
    matches = [found for found in _TOKEN.finditer(text) if not found["address"]]
    tokens: list[Token] = []
    for last, found, following in zip([None, *matches], matches, [*matches[1:], None], strict=False):
        place, before = printout.places[found.start()], text[last.end() if last else 0 : found.start()]
        if word := found["word"] or found["name"]:
            printed, number = _folded(word), None
            aside = bool((last and last["spelled"]) or before.endswith("^"))
        else:
            printed = "".join(found[0].split()).replace(TIGHT_COMMA, ",")
            number = _number(found, following, place.decimals)
            is_compact = before == "(" and text.startswith(")", found.end())
            is_deviation = last and not last["word"] and (is_compact or _BEFORE_A_DEVIATION.fullmatch(before))
            aside = bool(is_deviation) or before.endswith("^")
        aside = aside or place.aside
        tokens.append(
            Token(printed, place.line, found.start(), number, place.file, before, aside, place.doubt)
        )
    return tokens


def tokens_of(text: str) -> list[Token]:
    """Return the words and numbers of a plain text. "12%" counts as 0.12, and "3k" as 3000."""
    (printout := Printout()).write(text, Place(Path(), 1))
    return _tokens(printout)


def _rows(boxes: list[Box], printout: Printout, tokens: list[Token]) -> list[Row]:
    def entry(box: Box) -> Entry:
        first, last = (bisect_left(tokens, at, key=lambda token: token.offset) for at in (box.start, box.end))
        return Entry(
            tokens[first:last], bool(_IN_PERCENT.search("".join(printout.characters[box.start : box.end])))
        )

    filled = [(box, found) for box in boxes if any(found := entry(box))]
    rows: dict[int, Row] = defaultdict(dict)
    for box, found in filled:
        rows[box.row][box.column] = found
    for box, found in filled:
        for row, column in box.slots():
            if row in rows:
                rows[row].setdefault(column, found)
    return [dict(sorted(row.items())) for row in rows.values()]


def read_manuscript(path: Path) -> Manuscript:
    """Read a manuscript as LaTeX if its name ends in .tex, .ltx or .latex, and otherwise as Markdown."""
    printout = (print_latex if path.suffix.lower() in (".tex", ".ltx", ".latex") else print_markdown)(path)
    tokens = _tokens(printout)
    tables = [_rows(boxes, printout, tokens) for boxes in printout.tables]
    return Manuscript(tokens, tables, tuple(dict.fromkeys(printout.unread)))
