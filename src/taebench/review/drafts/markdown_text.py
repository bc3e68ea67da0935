"""Write what Markdown prints into a printout: markdown-it turns it into HTML, which is then read."""

import re
from html import escape
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline

from taebench.review.drafts.latex_text import print_latex
from taebench.review.drafts.printout import Box, Place, Printout, span_count

# As in Pandoc, "$5 and $6" is no formula.
_FORMULA = re.compile(r"(?s)\$\$(.+?)\$\$|\$(?!\s)([^$]*[^\s$\\])\$(?!\d)|\$([^\s$\d]+)\$|\\\((.+?)\\\)")
_FOOTNOTE_MARK = re.compile(r"\[\^[^\]\s]+\]:?")
_RULE = re.compile(r"\s*:?-[-\s]*:?\s*")
_IN_A_LINE = {"a", "b", "strong", "i", "em", "u", "ins", "span", "font", "mark", "small", "code", "formula"}
_BLOCKS = ("p", "td", "th", "li", "h1", "h2", "h3", "h4")
_SCRIPTS = {"sup": "^", "sub": "_"}
_STRUCK = ("s", "del", "strike")


def _mark_line(state: StateInline, silent: bool) -> bool:
    """Note each new line of a paragraph, since a code span or a link may swallow its line break."""
    line = state.src.count("\n", 0, state.pos)
    if not silent and line != state.env.get("line"):
        state.env["line"] = state.push("line", "", 0).meta["line"] = line
    return False


def _formula(state: StateInline, silent: bool) -> bool:
    if found := _FORMULA.match(state.src, state.pos, state.posMax):
        state.pos, formula = found.end(), escape(found[found.lastindex or 0])
        if not silent:
            state.push("html_inline", "", 0).content = f"<formula>{formula}</formula>"
    return bool(found)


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
        html = "".join("<tr>" * (at % step == 0) + f"<td>{cell}" for at, cell in enumerate(cells))
        inline, state.line = state.push("inline", "", 0), stop
        inline.content, inline.map, inline.children = f"<table>{html}</table>", [start, stop], []
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table as markdown-it does, but keep the cells that it drops from a row that is too long."""
    if (found := table(state, start, end, silent)) and not silent:
        lines = (getLine(state, line).strip().removeprefix("|") for line in range(start + 1, state.line))
        rule, *rows = map(escapedSplit, lines)
        excess = "\n".join("|".join(cells[sum("-" in cell for cell in rule) :]) for cells in rows)
        state.push("html_block", "", 0).content = f"<?{start + 3}><excess>{escape(excess)}</excess>"
    return found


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

    def __init__(self, start: Place, printout: Printout) -> None:
        super().__init__()
        self.file, self.printout = start.file, printout
        self.inside, self.tables = set[str](), list[list[Box]]()
        # The Markdown's line, less the HTML's.
        self.shift = 0

    def place(self) -> Place:
        doubt = "its row has more cells than the table's heading" * ("excess" in self.inside)
        return Place(self.file, self.getpos()[0] + self.shift, doubt, not self.inside.isdisjoint(_STRUCK))

    def handle_pi(self, data: str) -> None:
        if data.isdecimal():
            self.shift = int(data) - self.getpos()[0]

    def handle_data(self, data: str) -> None:
        if "formula" in self.inside:
            # Here, "%" starts no comment.
            print_latex(re.sub(r"(?<!\\)%", r"\\%", f"${data}$"), self.place(), self.printout)
        elif self.inside.isdisjoint(("script", "style")):
            self.printout.write(data, self.place())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.inside.add(tag)
        given = dict(attrs)
        if tag == "table":
            self.tables.append(self.printout.begin_table())
        elif tag == "tr" and self.tables:
            self.printout.next_cell(self.tables[-1], self.place(), new_row=True).columns = 0
        elif tag in ("td", "th") and self.tables:
            covered = {slot for box in self.tables[-1] if box.rows > 1 for slot in box.slots()}
            box = self.printout.next_cell(self.tables[-1], self.place())
            while (box.row, box.column) in covered:
                box.column += 1
            box.columns, box.rows = (abs(span_count(given.get(key))) for key in ("colspan", "rowspan"))
        elif tag not in _IN_A_LINE:
            # Pandoc prints an image's `alt` as the figure's caption.
            self.printout.write(_SCRIPTS.get(tag, f" {given.get('alt') or ''} "), self.place())

    def handle_endtag(self, tag: str) -> None:
        # Papers on language models speak of the token <s>, and never close it.
        self.inside = set() if tag in _BLOCKS else self.inside - {tag}
        if tag == "table" and self.tables:
            self.printout.next_cell(self.tables.pop(), self.place(), new_row=True)
        elif tag not in _IN_A_LINE:
            self.printout.write(" ", self.place())


def print_markdown(source: str, start: Place, printout: Printout) -> None:
    """Write what the Markdown of a file prints, with its HTML and its formulas."""
    reader = _Reader(start, printout)
    reader.feed(_html(source))
    reader.close()
    while reader.tables:
        reader.handle_endtag("table")
    # What is no valid formula is printed as it was typed, so nothing is left unread.
    printout.unread.clear()
