"""Write what Markdown prints into a printout: markdown-it turns it into HTML, which is then read."""

import re
from html import escape
from html.parser import HTMLParser
from itertools import accumulate
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline

from taebench.base.files import read_text
from taebench.review.drafts.latex_text import print_formula
from taebench.review.drafts.printout import Box, Place, Printout, span_count

# As in Pandoc, "$5 and $6" is no formula.
_FORMULA = re.compile(
    r"\$\$(.+?)\$\$|\$(?!\s)([^$]*[^\s$\\])\$(?!\d)|\$([^\s$\d]+)\$|\\\((.+?)\\\)", re.DOTALL
)
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]+\]:?")
_RULE = re.compile(r"\s*:?-[-\s]*:?\s*")
_IN_A_LINE = {"a", "b", "strong", "i", "em", "u", "ins", "span", "font", "mark", "small", "code", "formula"}
_BLOCKS = ("p", "td", "th", "li", "h1", "h2", "h3", "h4")
_STRUCK = ("s", "del", "strike")


def _mark_line(state: StateInline, silent: bool) -> bool:
    """Note each new line of a paragraph, since a code span or a link may swallow its line break."""
    line = state.src.count("\n", 0, state.pos)
    if not silent and line != state.env.get("line"):
        state.env["line"] = state.push("line", "", 0).meta["line"] = line
    return False


def _formula(state: StateInline, silent: bool) -> bool:
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = f"<formula>{escape(found[found.lastindex or 0])}</formula>"
    state.pos = found.end()
    return True


def _push_cell(state: StateBlock, before: str, text: str, line: int, after: str) -> None:
    state.push("html_block", "", 0).content = before
    inline = state.push("inline", "", 0)
    inline.content, inline.map, inline.children = text, [line, line + 1], []
    state.push("html_block", "", 0).content = after


def _rewrapped_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table whose rows an editor has broken over lines, or run together, as if it were prose."""
    if not getLine(state, start).startswith("|"):
        return False
    stop = next((line for line in range(start, end) if state.isEmpty(line)), end)
    _, *cells = escapedSplit("\n".join(getLine(state, line) for line in range(start, stop)))
    # Each row is followed by the blank between its last pipe and the next row's first.
    step = next((at for at, cell in enumerate(cells) if _RULE.fullmatch(cell)), 0)
    if step < 2 or len(cells) % step or any(cell.strip() for cell in cells[step - 1 :: step]):
        return False
    if not silent:
        lines = accumulate((cell.count("\n") for cell in cells), initial=start)
        for at, (cell, line) in enumerate(zip(cells, lines, strict=False)):
            if at // step != 1 and at % step != step - 1:
                _push_cell(state, "<table>" * (at == 0) + "<tr>" * (at % step == 0) + "<td>", cell, line, "")
        state.push("html_block", "", 0).content = "</table>"
        state.line = stop
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table as markdown-it does, but keep the cells that it drops from a row that is too long."""

    def cells(line: int) -> list[str]:
        return escapedSplit(getLine(state, line).strip().removeprefix("|"))

    if not table(state, start, end, silent):
        return False
    if not silent:
        width = sum(bool(cell.strip()) for cell in cells(start + 1))
        for line in range(start + 2, state.line):
            _push_cell(state, "<excess>", "|".join(cells(line)[width:]), line, "</excess>")
    return True


_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
_PARSER.block.ruler.before("table", "rewrapped", _rewrapped_table, {"alt": ["paragraph"]})
_PARSER.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
_PARSER.inline.ruler.before("text", "line", _mark_line)
_PARSER.inline.ruler.before("escape", "formula", _formula)


def _html(markdown: str) -> str:
    """Render Markdown as HTML, in which <?N> says that line N of the Markdown begins."""
    parts = []
    for token in _PARSER.parse(_FOOTNOTE_MARK.sub("", markdown)):
        if token.map:
            parts.append(f"<?{token.map[0] + 1 + (token.type == 'fence')}>")
            for mark in (child for child in token.children or () if child.type == "line"):
                mark.type, mark.content = "html_inline", f"<?{token.map[0] + 1 + mark.meta['line']}>"
        parts.append(_PARSER.renderer.render([token], _PARSER.options, {}))
    # HTMLParser fails on this, which no browser takes for markup.
    return "".join(parts).replace("<![", "&lt;![")


class _Reader(HTMLParser):
    # A <style> that is only spoken of must not swallow the rest of the draft.
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.printout, self.path = Printout(), path
        # The Markdown's line, less the HTML's.
        self.shift = 0
        self.inside: set[str] = set()
        self.tables: list[list[Box]] = []
        self.rows: list[int] = []

    def place(self) -> Place:
        doubt = "its row has more cells than the table's heading" * ("excess" in self.inside)
        return Place(self.path, self.getpos()[0] + self.shift, doubt, not self.inside.isdisjoint(_STRUCK))

    def handle_pi(self, data: str) -> None:
        if data.isdecimal():
            self.shift = int(data) - self.getpos()[0]

    def handle_data(self, data: str) -> None:
        if "formula" in self.inside:
            print_formula(data, self.place(), self.printout)
        elif self.inside.isdisjoint(("script", "style")):
            self.printout.write(data, self.place())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.inside.add(tag)
        given = dict(attrs)
        if tag == "table":
            self.tables.append([])
            self.rows.append(0)
            self.printout.tables.append(self.tables[-1])
        elif tag == "tr" and self.tables:
            self.rows[-1] += 1
        elif tag in ("td", "th") and self.tables:
            boxes, row = self.tables[-1], self.rows[-1]
            self.printout.close_cell(boxes, self.place())
            column = max((box.column + box.columns for box in boxes if box.row == row), default=0)
            covered = {slot for box in boxes if box.rows > 1 for slot in box.slots()}
            while (row, column) in covered:
                column += 1
            box = self.printout.open_cell(boxes, row, column)
            box.columns, box.rows = (abs(span_count(given.get(key))) for key in ("colspan", "rowspan"))
        elif tag == "img":
            # Pandoc prints this as the figure's caption.
            self.printout.write(f" {given.get('alt') or ''} ", self.place())
        elif tag not in _IN_A_LINE:
            self.printout.write({"sup": "^", "sub": "_"}.get(tag, " "), self.place())

    def handle_endtag(self, tag: str) -> None:
        self.inside.discard(tag)
        if tag in _BLOCKS:
            # Papers on language models speak of the token <s>, and never close it.
            self.inside.clear()
        if tag == "table" and self.tables:
            self.printout.close_cell(self.tables.pop(), self.place())
            self.rows.pop()
        elif tag not in _IN_A_LINE:
            self.printout.write(" ", self.place())


def print_markdown(path: Path) -> Printout:
    """Return what a Markdown file prints, with its HTML and its formulas."""
    reader = _Reader(path)
    reader.feed(_html(read_text(path)))
    reader.close()
    while reader.tables:
        reader.handle_endtag("table")
    return reader.printout
