"""Write what expanded LaTeX prints, with its tables, into a printout."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from taebench.review.drafts.latex_macros import Expander
from taebench.review.drafts.latex_tokens import KNOWN, Lexeme, Lexemes, Stream, lex, marked, spelled
from taebench.review.drafts.printout import TIGHT_COMMA, Box, Place, Printout, span_count

_KIND_OF = {"{": "m", "[": "o"}
_PROSE = re.compile(r"(?:[a-zA-Z]+ ){3}")


def _columns(description: Lexemes) -> defaultdict[int, str]:
    """Return each column's part of a table's description, such as "S[round-mode=places]" or "r@{.}"."""
    stream, columns = Stream(description), [""]
    while stream:
        if (kind := stream.popleft().text) == "*":
            count = span_count(spelled(stream.argument()))
            stream.push(stream.argument() * count)
        elif kind.isalpha():
            columns.append(kind + spelled(stream.argument("o")))
        else:
            columns[-1] += kind + spelled(stream.until("}") if kind == "{" else [])
    return defaultdict(str, enumerate(columns[1:]))


def _decimals(siunitx: str) -> int | None:
    chosen = {"round-precision": "2"} | dict(re.findall(r"([\w-]+)\s*=\s*\{?([\w-]+)", siunitx))
    is_rounded = chosen.get("round-mode") == "places" and re.fullmatch(r"\d", chosen["round-precision"])
    return int(chosen["round-precision"]) if is_rounded else None


@dataclass
class _Group:
    """An open pair of braces or an environment, which may be a table."""

    opening: Lexeme
    # The options of siunitx, of which later ones win.
    siunitx: str = ""
    in_preamble: bool = False
    boxes: list[Box] = field(default_factory=list)
    columns: dict[int, str] = field(default_factory=dict)


class _Typesetter(Expander):
    def run(self) -> None:
        self.groups = [_Group(Lexeme(""))]
        while self.stream:
            self.step()
        while len(self.groups) > 1:
            self._pop(self.groups[-1].opening)

    def _write(self, lexeme: Lexeme) -> None:
        (text, place), table = lexeme, self.groups[-1]
        if table.boxes and (column := table.columns[table.boxes[-1].column]).startswith("S"):
            place = place._replace(decimals=_decimals(f"{table.siunitx},{column[1:]}"))
        if not self.in_preamble:
            self.printout.write(text, place)
            if place.undecided and re.search(r"\d", text):
                self.report(lexeme, "a number here depends on a test that only TeX can decide")

    def _unknown(self, command: Lexeme) -> None:
        """Print an unknown command's arguments, apart from each other and from what follows."""
        if self.is_test(command.text, self.stream.peek()):
            return self._if(command)
        arguments, printed, doubt = [], [Lexeme(" ", command.place)], command.place.doubt
        while (kind := _KIND_OF.get(self.stream.peek())) and (found := self.stream.argument(kind)):
            arguments.append(found)
        if len(arguments) > 1 and all("tikzpicture" not in group.opening.text for group in self.groups):
            doubt = f"it is in an argument of {command.text}, whose definition is not in the draft"
        for argument in arguments:
            # Words before the last argument are most often a colour or an option.
            if argument is not arguments[-1]:
                argument = [Lexeme(text, place._replace(aside=text.isalpha())) for text, place in argument]
            printed += [*lex("{", command.place), *marked(argument, doubt=doubt), *lex("} ", command.place)]
        # A journal's class may take the abstract in the preamble, under a name of its own.
        if self.in_preamble and _PROSE.search(spelled(printed)):
            printed = [*lex(r"\begin{title}", command.place), *printed, *lex(r"\end{title}", command.place)]
        return self.stream.push(printed)

    def _script(self, sign: Lexeme) -> None:
        r"""Write a superscript or subscript after its sign. Without braces, as in x_\text{a}, it runs on."""
        self._write(sign)
        if self.stream.peek() == "{" or self.stream.peek().isdigit():
            self.stream.push([*lex("{", sign.place), *self.stream.argument(), *lex("} ", sign.place)])

    def _aside(self, _: Lexeme, text: Lexemes) -> None:
        self.stream.push(marked(text, aside=True))

    def _footnote(self, command: Lexeme, _mark: Lexemes, text: Lexemes) -> None:
        """Keep a footnote for the end, since it would part the words of its sentence."""
        self.stream.extend([Lexeme("|", Place(command.place.file)), *text])

    def _si_setup(self, _: Lexeme, options: Lexemes) -> None:
        self.groups[-1].siunitx += f",{self.name(options)}"

    def _number(self, _: Lexeme, options: Lexemes, number: Lexemes) -> None:
        decimals = _decimals(f"{self.groups[-1].siunitx},{self.name(options)}")
        self.stream.push(marked(number, decimals=decimals))

    def _preamble(self, *_: object) -> None:
        self.in_preamble = True

    def _open(self, opening: Lexeme) -> None:
        self.macros = self.macros.new_child()
        self.groups.append(_Group(opening, self.groups[-1].siunitx, self.in_preamble))
        if self.stream.peek() == "," and "".join(self.printout.characters[-1:]).isdecimal():
            self._write(self.stream.popleft()._replace(text=TIGHT_COMMA))

    def _close(self, closing: Lexeme) -> None:
        opening = "{" if closing.text == "}" else closing.text.replace(r"\end", r"\begin", 1)
        if any(group.opening.text == opening for group in self.groups):
            while self.groups[-1].opening.text != opening:
                self._pop(self.groups[-1].opening)
            self._pop(closing)

    def _pop(self, closing: Lexeme) -> None:
        """End the innermost group. A table or brace left open is reported, since it may hide cells."""
        group = self.groups.pop()
        self.macros, self.in_preamble = self.macros.parents, group.in_preamble
        if group.boxes:
            self.printout.next_cell(group.boxes, closing.place, new_row=True)
        if closing is group.opening and (group.boxes or closing.text == "{"):
            self.report(closing, f"this {closing.text} is never closed")

    def _environment(self, command: Lexeme, named: Lexemes) -> None:
        name = self.name(named)
        if (whole := Lexeme(f"{command.text}{{{name}}}", command.place)).text in self.macros:
            return self.stream.appendleft(whole)
        self._write(Lexeme(" ", command.place))
        if command.text == r"\end":
            return self._end_input(command) if name == "document" else self._close(whole)
        if name != "document":
            self._open(whole)
        self.in_preamble = False
        arguments = [*map(self.stream.argument, (KNOWN["tables"] | KNOWN["environments"]).get(name, ""))]
        if name in KNOWN["tables"]:
            table = self.groups[-1]
            table.boxes, table.columns = self.printout.begin_table(), _columns(arguments[-1])
            if any("@{.}" in column for column in table.columns.values()):
                self.report(command, "this table's numbers are split into two cells at the point")
        return None

    def _next_cell(self, sign: Lexeme, *row_end: Lexemes) -> None:
        if boxes := (table := self.groups[-1]).boxes:
            is_split = not row_end and r"\pm" in table.columns[boxes[-1].column + boxes[-1].columns - 1]
            self.printout.next_cell(boxes, sign.place, new_row=bool(row_end), border="±" if is_split else "|")
        else:
            self._write(Lexeme(" ", sign.place))

    def _span(self, command: Lexeme, count: Lexemes) -> None:
        """Let the cell span `count` of what the command is named after: rows or columns."""
        if boxes := next((group.boxes for group in reversed(self.groups) if group.boxes), None):
            setattr(boxes[-1], command.text.removeprefix(r"\@"), span_count(self.name(count)))


def print_latex(source: str, start: Place, printout: Printout) -> None:
    """Write what LaTeX that begins at `start` prints, with the files that it includes."""
    typesetter = _Typesetter(start.file.parent, printout)
    typesetter.stream.extend(lex(source, start._replace(within=(str(start.file.resolve()),))))
    typesetter.run()
