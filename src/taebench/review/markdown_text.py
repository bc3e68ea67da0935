"""Turn Markdown into plain text in which every word stays on its line, and every table has outer pipes."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("commonmark").enable("table")
# These hold numbers that are no results.
_TAGS_AND_ADDRESSES = re.compile(r"<!--.*?-->|</?[a-z][^<>\n]*>|https?://\S+", re.DOTALL)


def _cleaned(text: str) -> str:
    return _TAGS_AND_ADDRESSES.sub(lambda found: "\n" * found[0].count("\n"), text)


def _plain(inline: Token) -> str:
    def piece(token: Token) -> str:
        return "\n" if token.type in ("softbreak", "hardbreak") else _cleaned(token.content)

    return "".join(map(piece, inline.children or ()))


def _table(tokens: Sequence[Token], source: list[str], start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield a table's rows by line. One that rewrapping has broken is left as it is."""
    lines = source[start:end]
    if lines[0].lstrip().startswith("|") and not all(line.rstrip().endswith("|") for line in lines):
        yield start, _plain(_PARSER.parseInline("\n".join(lines))[0])
        return
    rows: dict[int, list[str]] = {}
    for token in tokens:
        if token.type == "inline" and token.map and start <= token.map[0] < end:
            rows.setdefault(token.map[0], []).append(_plain(token).replace("|", " "))
    rows[start + 1] = ["---"] * len(rows[start])
    yield from ((line, f"| {' | '.join(cells)} |") for line, cells in rows.items())


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    tokens, table_end = _PARSER.parse(text), 0
    for token in tokens:
        if not token.map or (start := token.map[0]) < table_end:
            continue
        if token.type == "table_open":
            table_end = token.map[1]
            yield from _table(tokens, text.split("\n"), start, table_end)
        elif token.type == "inline":
            yield start, _plain(token)
        elif token.content:
            yield start + (token.type == "fence"), _cleaned(token.content).removesuffix("\n")


def plain_text(markdown: str) -> str:
    """Return the words of a Markdown document, without its markup."""
    lines = dict.fromkeys(range(markdown.count("\n") + 1), "")
    for start, text in _blocks(markdown):
        lines |= dict(enumerate(text.split("\n"), start))
    return "\n".join(lines.values())
