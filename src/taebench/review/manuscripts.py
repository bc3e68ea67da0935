"""Read a Markdown or LaTeX manuscript as words and numbers with their lines, without markup or wrapping."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from taebench.base.files import read_text
from taebench.review.markdown_text import plain_text

# This markup is removed first, because it holds numbers that are not results, or parts a sign from its
# number.
_LATEX = re.compile(
    r"(?<!\\)%[^\n]*"
    r"|\\(?:cite\w*|\w*ref|label|includegraphics|url|href|input|usepackage|documentclass|[hv]space|cline|cmidrule)"
    r"\*?(?:\([^()]*\))?(?:\[[^\[\]]*\])*\{[^{}]*\}"
    r"|\\begin\{tabular[*x]?\}(?:\{(?:[^{}]|\{[^{}]*\})*\})+"
    r"|\\(?:begin|end)\{[^{}]*\}"
)
_LATEX_SIGNS = {r"\\textminus\s*(?:\{\})?": "−", r"\s*\\times\s*10\^\{?(-?\d+)\}?": r"e\1", r"---?": "–"}
_LATEX_MARKUP = re.compile(r"(?<!\\)\\[a-zA-Z]+\*?|(?<!\\)\\[,;! ]|(?<!\\)\\(?=[%_#])|[${}]")
_TOKEN = re.compile(
    r"(?P<number>(?:(?<![\w.%)\]])[-−–+])?(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d*\.\d+|\d+)"
    r"(?:e[-−]?\d+)?(?![^\W\dk]|\d|\.\d))"
    r"(?P<unit>k\b| ?%)?|\w+(?:\.\d+)*"
)
_SCALE = {"k": 3, "%": -2, "": 0}
Span = tuple[int, int]


class Token(NamedTuple):
    """One word or number of a manuscript, in lower case, with its line."""

    text: str
    line: int
    # Its place in the text, which tells two equal numbers apart.
    offset: int
    # A number keeps the precision that it is printed at. A word has None.
    number: Decimal | None


class Manuscript(NamedTuple):
    """A manuscript's words and numbers, both in reading order and by table."""

    tokens: list[Token]
    # Each table is a list of rows, and each row a list of cells. The first row is the heading.
    tables: list[list[list[list[Token]]]]


def tokens_of(text: str) -> Iterator[Token]:
    """Yield the words and numbers of a plain text. "12%" counts as 0.12, and "3k" as 3000."""
    line, last = 1, 0
    for found in _TOKEN.finditer(text):
        line, last = line + text.count("\n", last, found.start()), found.start()
        number = None
        if digits := found["number"]:
            plain = re.sub("[−–]", "-", digits).replace(",", "")
            number = Decimal(plain).scaleb(_SCALE[(found["unit"] or "").strip()])
        yield Token(found[0].lower(), line, found.start(), number)


def _without(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: "\n" * found[0].count("\n"), text)


def _plain_latex(text: str) -> str:
    """Remove LaTeX markup, and mark the start and end of each table with \\x02 and \\x03."""
    text = re.sub(r"(?=\\begin\{tabular)", "\x02", re.sub(r"(?=\\end\{tabular)", "\x03", text))
    text = _without(_LATEX, text)
    for pattern, sign in _LATEX_SIGNS.items():
        text = re.sub(pattern, sign, text)
    return _LATEX_MARKUP.sub(lambda found: " " * (found[0][1:2].isalpha()), text)


def _split(text: str, start: int, end: int, separator: str) -> list[Span]:
    cuts = [found.span() for found in re.compile(separator).finditer(text, start, end)]
    return list(
        zip([start, *(after for _, after in cuts)], [*(before for before, _ in cuts), end], strict=True)
    )


def _latex_tables(text: str) -> Iterator[list[list[Span]]]:
    for table in re.finditer("\x02([^\x03]*)", text):
        yield [_split(text, *row, r"(?<!\\)&") for row in _split(text, *table.span(1), r"\\\\")]


def _markdown_tables(text: str) -> Iterator[list[list[Span]]]:
    """Yield each Markdown table as rows of the spans of its cells.

    Rewrapping may have broken a row over lines, or run several rows into one line.
    """
    for table in re.finditer(r"(?m)^ *\|(.*(?:\n.*\S.*)*)", text):
        if rule := re.search(r"(?:\|\s*:?-[-\s]*:?\s*(?=\|))+", table[0]):
            width = rule[0].count("|")
            lines = (_split(text, *line, r"\|") for line in _split(text, *table.span(1), r"\| *\n *\|"))
            yield [cells[at : at + width] for cells in lines for at in range(0, len(cells), width + 1)]


def read_manuscript(path: Path) -> Manuscript:
    """Read a manuscript as LaTeX if its name ends in .tex or .ltx, and otherwise as Markdown."""
    is_latex = path.suffix.lower() in (".tex", ".ltx")
    text = _plain_latex(read_text(path)) if is_latex else plain_text(read_text(path))
    tokens = list(tokens_of(text))
    offsets = [token.offset for token in tokens]

    def between(start: int, end: int) -> list[Token]:
        return tokens[bisect_left(offsets, start) : bisect_left(offsets, end)]

    tables = [
        [cells for row in table if any(cells := [between(*cell) for cell in row])]
        for table in (_latex_tables if is_latex else _markdown_tables)(text)
    ]
    return Manuscript(tokens, [rows for rows in tables if rows])
