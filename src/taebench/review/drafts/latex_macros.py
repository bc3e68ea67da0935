"""Expand an author's macros, simple conditionals and included files. The rest of TeX is reported."""

import os
import re
from collections import ChainMap
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from pylatexenc.latex2text import get_default_latex_context_db

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.review.drafts.latex_tokens import KNOWN, Lexeme, Lexemes, Stream, lex, marked, spelled
from taebench.review.drafts.printout import NOTHING, Place, Printout

# A thesis needs a small part of this.
_MOST_EXPANDED = 2_000_000
_CITES = re.compile(r"\\(?:\w*[cC]ite\w*|(?:auto|eq|page|name|sub|c|C|v|cpage)?ref)$")


class Macro(NamedTuple):
    """A command's meaning, as in latex.toml. A method that `does` it is given it and its arguments."""

    takes: str = ""
    body: Sequence[Lexeme] = ()
    does: str = ""
    holds: bool | None = None
    # What stands for the first argument, if that is left out.
    default: Sequence[Lexeme] = ()
    # It was defined under a test that only TeX can decide.
    undecided: bool = False


def _built_in() -> dict[str, Macro]:
    macros = {name: Macro(body=[Lexeme(NOTHING + text)]) for name, text in KNOWN["symbols"].items()}
    for spec in get_default_latex_context_db().iter_macro_specs():
        name, text = f"\\{spec.macroname}", spec.simplify_repl
        if isinstance(text, str) and text and "%" not in text and not _CITES.match(name):
            macros.setdefault(name, Macro(body=[Lexeme(NOTHING + text)]))
    for entry in KNOWN["commands"]:
        body = [*lex(entry.get("prints", ""), Place())]
        macro = Macro(entry.get("takes", ""), body, entry.get("does", ""), entry.get("holds"))
        macros |= dict.fromkeys(entry["names"].split(), macro)
    return macros


_BUILT_IN = _built_in()


class Expander:
    """A stream of lexemes, with the definitions that were read from it so far."""

    def __init__(self, folder: Path, printout: Printout) -> None:
        self.stream, self.folder, self.printout = Stream(), folder, printout
        # Each open group adds a map, for the meanings that end with it.
        self.macros = ChainMap({}, _BUILT_IN)
        self.is_global, self.in_preamble, self.expanded = False, False, 0

    def meaning(self, name: str) -> Macro:
        """Return what a command or a character means at this point."""
        if not name.startswith("\\"):
            return _BUILT_IN.get(name, _BUILT_IN[r"\@character"])
        return self.macros.get(name) or _BUILT_IN[r"\cite" if _CITES.match(name) else r"\@unknown"]

    def step(self) -> None:
        """Carry out the next lexeme."""
        macro = self.meaning((command := self.stream.popleft()).text)
        arguments = [self.stream.argument(kind) for kind in macro.takes]
        if macro.undecided:
            (command,) = marked([command], undecided=True)
        if macro.does:
            getattr(self, macro.does)(command, *arguments)
        elif command.text in command.place.within:
            self.report(command, f"{command.text} uses itself, so its text is not read to the end")
        else:
            place = command.place._replace(within=(*command.place.within, command.text))
            default = [Lexeme(text, place) for text, _ in macro.default]
            given = {f"#{number}": argument or default for number, argument in enumerate(arguments, 1)}
            body = [given.get(text, [Lexeme(text.replace("##", "#"), place)]) for text, _ in macro.body]
            self.stream.push([*chain(*body)])
            self.expanded += sum(map(len, body)) + 1
            if self.expanded > _MOST_EXPANDED:
                raise TaeBenchError(f"{place.file}, line {place.line}: {command.text} expands without end.")

    def name(self, lexemes: Lexemes) -> str:
        """Return what `lexemes` spell once their macros are expanded, as for a file's name."""
        outer, self.stream, found = self.stream, Stream(lexemes), []
        while self.stream:
            if self.meaning(self.stream.peek()).does:
                found.append(self.stream.popleft())
            else:
                self.step()
        self.stream = outer
        return re.sub(f"[{{}}{NOTHING}]", "", spelled(found))

    def report(self, command: Lexeme, cause: str) -> None:
        """Note a part of the draft that is not read."""
        self.printout.unread.append((command.place.file, command.place.line, cause))

    def _error(self, command: Lexeme, _package: Lexemes, message: Lexemes, _help: Lexemes) -> None:
        if not command.place.undecided:
            self.report(command, f"LaTeX stops here: {self.name(message)}")

    def _define(self, command: Lexeme, name: str, macro: Macro) -> None:
        for group in self.macros.maps[: -1 if self.is_global else 1]:
            group[name] = macro._replace(undecided=macro.undecided or command.place.undecided)
        self.is_global = False

    def _global(self, _: Lexeme) -> None:
        self.is_global = True

    def _new_command(self, command: Lexeme, *arguments: Lexemes) -> None:
        _, name, count, default, body = arguments
        takes = "m" * int(spelled(count)) if re.fullmatch(r"\d", spelled(count)) else ""
        macro = Macro("o" + takes[1:] if default else takes, body, default=default)
        if command.text != r"\providecommand" or spelled(name) not in self.macros:
            self._define(command, spelled(name), macro)

    def _new_environment(self, command: Lexeme, star: Lexemes, name: Lexemes, *definition: Lexemes) -> None:
        self._new_command(command, star, [Lexeme(rf"\begin{{{spelled(name)}}}")], *definition[:-1])
        self._define(command, rf"\end{{{spelled(name)}}}", Macro(body=definition[-1]))

    def _def(self, command: Lexeme, head: Lexemes, body: Lexemes) -> None:
        name, *parameters = [text for text, _ in head if text not in (" ", r"\expandafter")] or [""]
        is_plain = "#1#2#3#4#5#6#7#8#9".startswith(spelled(head).removeprefix(name).strip())
        macro = Macro("m" * len(parameters), body)
        self._define(command, name, macro if is_plain and command.text == r"\def" else _BUILT_IN[r"\@unread"])

    def _let(self, command: Lexeme, name: Lexemes, _sign: Lexemes, other: Lexemes) -> None:
        macro = self.meaning(spelled(other)) if spelled(other).startswith("\\") else Macro(body=other)
        self._define(command, spelled(name), macro)

    def _cs_name(self, command: Lexeme, name: Lexemes) -> None:
        self.stream.appendleft(Lexeme("\\" + self.name(name), command.place))

    def _expand_after(self, command: Lexeme, first: Lexemes) -> None:
        if self.stream.take(r"\csname"):
            self._cs_name(command, self.stream.argument("c"))
        else:
            self._not_read(command)
        self.stream.push(first)

    def _not_read(self, command: Lexeme) -> None:
        if not self.in_preamble:
            self.report(command, f"only TeX can tell what {command.text} prints")

    def _new_if(self, command: Lexeme, name: Lexemes) -> None:
        self.stream.push([*lex(KNOWN["switch"].replace("NAME", spelled(name)[3:]), command.place)])

    def is_test(self, name: str, following: str) -> bool:
        r"""Return whether `name` begins a conditional. Packages' tests take braces, and have no \fi."""
        does = self.meaning(name).does
        return does == "_if" or (does == "_unknown" and name.startswith(r"\if") and following != "{")

    def _if(self, command: Lexeme, *operands: Lexemes) -> None:
        r"""Go on with the branch that is printed. If that is not known, mark and read all up to the \fi."""
        holds, depth, middle = self.meaning(command.text).holds, 0, len(self.stream)
        if len(operands) == 1:
            name = f"\\{self.name(*operands)}" if command.text == r"\ifcsname" else spelled(*operands)
            holds = name in self.macros
        for at, (lexeme, following) in enumerate(pairwise(chain(self.stream, [command]))):
            if lexeme.text == r"\fi" and not depth:
                taken = [self.stream.popleft() for _ in range(at + 1)][:-1]
                if holds is None or command.place.undecided:
                    return self.stream.push(marked(taken, undecided=True))
                return self.stream.push(taken[:middle] if holds else taken[middle + 1 :])
            middle = at if lexeme.text == r"\else" and not depth else middle
            depth += self.is_test(lexeme.text, following.text) - (lexeme.text == r"\fi")
        return self.report(command, rf"this {command.text} has no \fi")

    def _find(self, command: Lexeme, name: str, *endings: str) -> Path | None:
        folders = (self.folder, command.place.file.parent, Path())
        # Unlike Path.is_file, this does not fail on a name that is too long.
        return next(filter(os.path.isfile, (own / (name + end) for own in folders for end in endings)), None)

    def _input(self, command: Lexeme) -> None:
        given = self.stream.argument() if self.stream.peek() == "{" else self.stream.until(" ")
        name, within = self.name(given).strip('"'), command.place.within
        if not (path := self._find(command, name, ".tex", "")):
            if name.removesuffix(".tex") not in KNOWN["distributed_files"]:
                self.report(command, f"{command.text}{{{name}}}: there is no such file")
        elif str(path.resolve()) in within:
            self.report(command, f"{command.text}{{{name}}}: {path} would include itself")
        else:
            start = command.place._replace(file=path, line=1, within=(*within, str(path.resolve())))
            self.stream.push([*lex(read_text(path), start)])

    def _end_input(self, command: Lexeme) -> None:
        place = command.place
        while not place.undecided and self.stream and self.stream[0].place.within == place.within:
            self.stream.popleft()

    def _if_file_exists(self, command: Lexeme, name: Lexemes, present: Lexemes, absent: Lexemes) -> None:
        self.stream.push(present if self._find(command, self.name(name), ".tex", "") else absent)

    def _use_package(self, command: Lexeme, _options: Lexemes, names: Lexemes, _date: Lexemes) -> None:
        r"""Take the \newcommand of packages beside the draft. The rest of a package is about layout."""
        paths = (self._find(command, name.strip(), ".sty") for name in self.name(names).split(","))
        for path in filter(None, paths):
            package = Stream(lex(path.read_text("utf-8", "replace"), Place(path)))
            while package:
                if package.popleft().text in (r"\newcommand", r"\providecommand"):
                    self._new_command(Lexeme(r"\providecommand"), *map(package.argument, "*moom"))
