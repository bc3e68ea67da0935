"""A Markdown or LaTeX manuscript as words and numbers, each with its line. Markup and wrapping drop out."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from taebench.files import read_text

# What is blanked out first. It holds numbers that are no results, or hides a sign from its number.
_MARKDOWN = re.compile(
    r"<!--.*?-->|(?<=\])\([^()\s]*\)|https?://\S+|</?[a-z][^<>\n]*>|&#?\w+;|[*`\\]", re.DOTALL
)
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


class Token(NamedTuple):
    text: str
    line: int
    # Its place in the text, which tells two equal numbers apart.
    offset: int
    # With the precision that it is printed at. None for a word.
    number: Decimal | None


class Manuscript(NamedTuple):
    tokens: list[Token]
    # Tables, of rows, of cells. The first row is the heading.
    tables: list[list[list[list[Token]]]]


def tokens_of(text: str) -> Iterator[Token]:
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
    """Tables keep their bounds, as \\x02 and \\x03."""
    text = re.sub(r"(?=\\begin\{tabular)", "\x02", re.sub(r"(?=\\end\{tabular)", "\x03", text))
    text = _without(_LATEX, text)
    for pattern, sign in _LATEX_SIGNS.items():
        text = re.sub(pattern, sign, text)
    return _LATEX_MARKUP.sub(lambda found: " " * (found[0][1:2].isalpha()), text)


def _split(text: str, start: int, end: int, separator: str) -> list[tuple[int, int]]:
    cuts = [found.span() for found in re.compile(separator).finditer(text, start, end)]
    return list(
        zip([start, *(after for _, after in cuts)], [*(before for before, _ in cuts), end], strict=True)
    )


def read_manuscript(path: Path) -> Manuscript:
    text = read_text(path)
    if path.suffix.lower() in (".tex", ".ltx"):
        text, table, rows, cells = _plain_latex(text), "\x02[^\x03]*", r"\\\\", r"(?<!\\)&"
    else:
        # A row that was wrapped goes on until a line ends in a bar.
        text, table, rows, cells = (
            _without(_MARKDOWN, text),
            r"(?m)^ *\|.*(?:\n.*\S.*)*",
            r"\| *\n *\|",
            r"\|",
        )
    tokens = list(tokens_of(text))
    offsets = [token.offset for token in tokens]

    def between(start: int, end: int) -> list[Token]:
        return tokens[bisect_left(offsets, start) : bisect_left(offsets, end)]

    tables = [
        [
            row
            for span in _split(
                text, found.start() + len(found[0]) - len(found[0].lstrip(" |\x02")), found.end(), rows
            )
            if any(row := [between(*cell) for cell in _split(text, *span, cells)])
        ]
        for found in re.finditer(table, text)
    ]
    return Manuscript(tokens, [rows for rows in tables if rows])
