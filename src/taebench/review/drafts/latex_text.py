"""Write what expanded LaTeX prints, with its tables, into a printout."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pylatexenc.latex2text import get_default_latex_context_db

from taebench.review.drafts.latex_commands import ENVIRONMENTS, TABLES
from taebench.review.drafts.latex_macros import Expander
from taebench.review.drafts.latex_tokens import Lexeme, Lexemes, Stream, lex, spelled
from taebench.review.drafts.printout import CELL_BORDER, TIGHT_COMMA, Box, Place, Printout, span_count

_CHARACTERS = {"~": "\u00a0", "$": "", "$$": " ", r"\%": "%"}
_PROSE = re.compile(r"(?:[a-zA-Z]+ ){3}")


@cache
def _symbols() -> dict[str, str]:
    specs = get_default_latex_context_db().iter_macro_specs()
    printed = {f"\\{spec.macroname}": spec.simplify_repl for spec in specs}
    plain = {name: text for name, text in printed.items() if isinstance(text, str) and "%" not in text}
    return {name: text for name, text in plain.items() if text} | _CHARACTERS


def _marked(lexeme: Lexeme, **marks: Any) -> Lexeme:
    """Add the `marks` that say something to a lexeme's place, and keep those that it has."""
    said = {name: mark for name, mark in marks.items() if mark not in (None, "") and mark is not False}
    return lexeme._replace(place=lexeme.place._replace(**said))


def _options(text: str) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+)\s*=\s*\{?([\w-]+)", text))


@dataclass
class _Column:
    # siunitx's options, in an S column.
    options: str | None = None
    # What is printed between this column and the next, as in r@{$\pm$}l.
    border: str = CELL_BORDER


def _columns(description: Lexemes) -> list[_Column]:
    (stream := Stream([])).push(description)
    columns: list[_Column] = []
    while stream:
        kind = stream.pop().text
        if kind == "*":
            count = span_count(spelled(stream.argument()))
            stream.push(stream.argument() * count)
        elif kind in ("@", "!", ">", "<"):
            between = spelled(stream.argument())
            if columns and (between == "." or r"\pm" in between):
                columns[-1].border = "." if between == "." else "±"
        elif kind == "{":
            stream.until("}")
        elif kind.isalpha():
            options = spelled(stream.option())
            columns.append(_Column(options if kind == "S" else None))
    return columns


@dataclass
class _Group:
    """An open pair of braces or an environment, which may be a table."""

    opening: Lexeme
    name: str
    siunitx: dict[str, str]
    boxes: list[Box] = field(default_factory=list)
    columns: list[_Column] = field(default_factory=list)
    # The column in which the next cell of this row begins.
    following: int = 1

    def column(self, index: int) -> _Column:
        return self.columns[index] if index < len(self.columns) else _Column()


class _Typesetter:
    def __init__(self, printout: Printout, start: Place) -> None:
        self.printout, self.source = printout, Expander(start.file.parent, printout.unread)
        self.groups = [_Group(Lexeme("", start), "", {})]
        # In a preamble, this is the number of groups that were open at its start.
        self.preamble: int | None = None
        self.notes: Lexemes = []
        self.actions: dict[str, Callable[[Lexeme], object]] = {
            "{": self.brace,
            "}": lambda brace: self.close(brace, "{"),
            "&": self.next_cell,
            "-": self.dash,
            "^": self.script,
            "_": self.script,
            r"\\": self.next_row,
            r"\tabularnewline": self.next_row,
            r"\cr": self.next_row,
            r"\begin": self.environment,
            r"\end": self.environment,
            r"\documentclass": self.document_class,
            r"\sisetup": lambda _: self.groups[-1].siunitx.update(_options(self.setting())),
            r"\SetCell": self.set_cell,
            r"\@columns": self.span,
            r"\@rows": self.span,
            r"\@number": self.number,
            r"\@aside": lambda _: self.push_marked(self.source.stream.argument(), aside=True),
            r"\@later": self.note,
        }

    def run(self) -> None:
        stream = self.source.stream
        while stream or self.notes:
            if not stream:
                stream.push(self.notes)
                self.notes = []
            if not (lexeme := self.source.expand(stream.pop())):
                continue
            if action := self.actions.get(lexeme.text):
                action(lexeme)
            elif lexeme.text[0] == "\\" and lexeme.text not in _symbols():
                self.unknown(lexeme)
            else:
                self.write(_symbols().get(lexeme.text, lexeme.text), lexeme.place)
        self.abandon(1, self.groups[0].opening.place)

    def write(self, text: str, place: Place) -> None:
        if self.preamble is not None and all(group.name == "{" for group in self.groups[self.preamble :]):
            return
        table = self.groups[-1]
        if table.boxes and (options := table.column(table.boxes[-1].column).options) is not None:
            place = place._replace(decimals=self.decimals(options))
        self.printout.write(text, place)

    def setting(self) -> str:
        return self.source.name(self.source.stream.argument())

    def push_marked(self, lexemes: Lexemes, **marks: Any) -> None:
        self.source.stream.push([_marked(each, **marks) for each in lexemes])

    def unknown(self, command: Lexeme) -> None:
        """Print an unknown command's arguments, apart from each other and from what follows."""
        stream, arguments, space = self.source.stream, [], command._replace(text=" ")
        while stream.peek() in ("{", "["):
            opening, closing = ("{", "}") if stream.peek() == "{" else ("[", "]")
            if (found := stream.argument() if opening == "{" else stream.option()) is None:
                break
            arguments.append([space._replace(text=opening), *found, space._replace(text=closing), space])
        doubt = ""
        if len(arguments) > 1 and all(group.name != "tikzpicture" for group in self.groups):
            doubt = f"it is in an argument of {command.text}, whose definition is not in the draft"
        # Words before the last argument are most often a colour or an option.
        printed = [
            _marked(each, doubt=doubt, aside=each.text.isalpha() and argument is not arguments[-1])
            for argument in arguments
            for each in argument
        ]
        # A journal's class may take the abstract in the preamble, under a name of its own.
        if self.preamble is not None and _PROSE.search(spelled(printed)):
            printed = [*lex(r"\begin{title}", command.place), *printed, *lex(r"\end{title}", command.place)]
        stream.push([space, *printed])

    def brace(self, opening: Lexeme) -> None:
        self.open(opening, "{")
        if self.source.stream.peek() == "," and "".join(self.printout.characters[-1:]).isdecimal():
            self.write(TIGHT_COMMA, self.source.stream.pop().place)

    def dash(self, first: Lexeme) -> None:
        hyphens = 1
        while hyphens < 3 and self.source.stream.peek() == "-":
            self.source.stream.pop()
            hyphens += 1
        self.write("-–—"[hyphens - 1], first.place)

    def script(self, sign: Lexeme) -> None:
        r"""Write a superscript or subscript after its sign. Without braces, as in x_\text{a}, it runs on."""
        self.write(sign.text, sign.place)
        stream = self.source.stream
        if stream.peek() == "{" or stream.peek().isdigit():
            opening, closing, space = (sign._replace(text=text) for text in "{} ")
            stream.push([opening, *stream.argument(), closing, space])

    def decimals(self, options: str) -> int | None:
        chosen = self.groups[-1].siunitx | _options(options)
        precision = chosen.get("round-precision", "2")
        return (
            int(precision)
            if chosen.get("round-mode") == "places" and re.fullmatch(r"\d", precision)
            else None
        )

    def number(self, _: Lexeme) -> None:
        decimals = self.decimals(self.setting())
        self.push_marked(self.source.stream.argument(), decimals=decimals)

    def note(self, command: Lexeme) -> None:
        """Keep a footnote for the end, since it would part the words of its sentence."""
        self.notes += [command._replace(text=CELL_BORDER), *self.source.stream.argument()]

    def document_class(self, _: Lexeme) -> None:
        self.source.arguments("om")
        self.preamble = len(self.groups)

    def open(self, opening: Lexeme, name: str) -> _Group:
        self.source.begin_group()
        self.groups.append(_Group(opening, name, dict(self.groups[-1].siunitx)))
        return self.groups[-1]

    def close(self, closing: Lexeme, name: str) -> None:
        names = [group.name for group in self.groups]
        if name in names[1:]:
            self.abandon(len(names) - names[::-1].index(name), closing.place)
            self.source.end_group()
            if boxes := self.groups.pop().boxes:
                self.printout.close_cell(boxes, closing.place)

    def abandon(self, kept: int, place: Place) -> None:
        """Close all but `kept` groups. An open table or brace is reported, since it may hide cells."""
        while len(self.groups) > kept:
            self.source.end_group()
            group = self.groups.pop()
            if group.boxes or group.name == "{":
                self.printout.unread.append(
                    (group.opening.place, f"this {group.opening.text} is never closed")
                )
                self.printout.close_cell(group.boxes, place)

    def environment(self, command: Lexeme) -> None:
        name, stream = self.setting(), self.source.stream
        whole = command._replace(text=f"{command.text}{{{name}}}")
        if whole.text in self.source.defined:
            stream.push([whole])
            return
        self.write(" ", command.place)
        if command.text == r"\end":
            self.close(whole, name)
            if name == "document":
                self.source.end_input(command)
            return
        group, arguments = (
            self.open(whole, name),
            self.source.arguments((TABLES | ENVIRONMENTS).get(name, "")),
        )
        if name == "document":
            self.preamble = None
        elif name in TABLES:
            group.columns = _columns(arguments[-1])
            self.printout.tables.append(group.boxes)
            self.printout.open_cell(group.boxes, 0, 0)

    def next_cell(self, sign: Lexeme) -> None:
        if not (table := self.groups[-1]).boxes:
            self.write(" ", sign.place)
            return
        border = table.column(table.following - 1).border
        if border == ".":
            # The two cells hold the halves of one number.
            while self.source.stream.peek() == " ":
                self.source.stream.pop()
            while self.printout.characters[-1:] == [" "]:
                del self.printout.characters[-1], self.printout.places[-1]
        self.printout.close_cell(table.boxes, sign.place, border)
        self.printout.open_cell(table.boxes, table.boxes[-1].row, table.following)
        table.following += 1

    def next_row(self, command: Lexeme) -> None:
        self.source.arguments("sb")
        if not (table := self.groups[-1]).boxes:
            self.write(" ", command.place)
            return
        self.printout.close_cell(table.boxes, command.place)
        self.printout.open_cell(table.boxes, table.boxes[-1].row + 1, 0)
        table.following = 1

    def table(self) -> _Group | None:
        return next((group for group in reversed(self.groups) if group.boxes), None)

    def span(self, command: Lexeme) -> None:
        count, table = span_count(self.setting()), self.table()
        if table and command.text == r"\@rows":
            table.boxes[-1].rows = count
        elif table:
            table.boxes[-1].columns = count
            table.following += count - 1

    def set_cell(self, _: Lexeme) -> None:
        """Span cells as tabularray does, which keeps the "&" of those that are covered."""
        options = _options(spelled(self.source.arguments("om")[0]))
        if table := self.table():
            table.boxes[-1].columns, table.boxes[-1].rows = (span_count(options.get(key)) for key in "cr")


def print_latex(path: Path) -> Printout:
    """Return what a LaTeX file prints, with the files that it includes."""
    typesetter = _Typesetter(Printout(), Place(path, 1))
    typesetter.source.read_file(path)
    typesetter.run()
    return typesetter.printout


def print_formula(formula: str, start: Place, printout: Printout) -> None:
    """Write a formula of a Markdown file, in which "%" starts no comment."""
    typesetter = _Typesetter(printout, start)
    typesetter.source.stream.push([*lex(re.sub(r"(?<!\\)%", r"\\%", f"${formula}$"), start)])
    typesetter.run()
    # What is no valid formula is printed as it was typed, so nothing is left unread.
    printout.unread.clear()
