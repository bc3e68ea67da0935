"""Expand LaTeX as TeX does before it prints: macros, conditionals and included files."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.review.drafts.latex_commands import CITATION, COMMANDS, DISTRIBUTED_FILES
from taebench.review.drafts.latex_tokens import Lexeme, Lexemes, Stream, lex, spelled
from taebench.review.drafts.printout import Place

# A thesis needs a small part of this.
_MOST_EXPANDED = 2_000_000
_CITES = re.compile(r"\\(?:\w*[cC]ite\w*|(?:auto|eq|page|name|sub|c|C|v|cpage)?ref)")


class Parameter(NamedTuple):
    """How a macro reads one argument. The kinds are those of `latex_commands`, and u for "up to"."""

    kind: str
    # An option's default, or the lexemes that end an argument of the kind u.
    given: Sequence[Lexeme] = ()


class Macro(NamedTuple):
    """A command that is replaced by its body."""

    parameters: Sequence[Parameter]
    body: Sequence[Lexeme]
    # What must be typed before the first argument.
    prefix: Sequence[Lexeme] = ()


@cache
def _known(name: str) -> Macro | None:
    if not (meaning := COMMANDS.get(name, CITATION if _CITES.fullmatch(name) else None)):
        return None
    signature, body = meaning
    # A space of another width would be lexed as a plain one.
    parts = (part for part in re.split("([\u00a0\u202f])", body) if part)
    start = Place(Path(), 0)
    lexemes = [[Lexeme(p, start)] if p in "\u00a0\u202f" else lex(p, start, internal=True) for p in parts]
    return Macro([Parameter(kind) for kind in signature], [each for part in lexemes for each in part])


class Expander:
    """A stream of lexemes, with the definitions that were read from it so far."""

    def __init__(self, folder: Path, unread: list[tuple[Place, str]]) -> None:
        self.stream, self._folder, self._unread = Stream(unread), folder, unread
        # A name stands for what \let has copied from LaTeX's own commands.
        self.defined: dict[str, Macro | str] = {}
        # For each open conditional, whether we could decide it. If not, all its branches are read.
        self._decided: list[bool] = []
        # For each open group, the meanings that come back at its end.
        self._shadowed: list[dict[str, Macro | str]] = [{}]
        self._global = False
        self._expanded = 0
        actions: dict[str, Callable[[Lexeme], object]] = {
            "newcommand renewcommand providecommand DeclareRobustCommand newrobustcmd": self._new_command,
            "NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand": self._new_document_command,
            "IfValueT IfValueTF IfNoValueT IfNoValueTF IfBooleanT IfBooleanTF": self._if_given,
            "newenvironment renewenvironment": self._new_environment,
            "def gdef edef xdef": self._def,
            "let": self._let,
            "global": lambda _: setattr(self, "_global", True),
            "newif": self._new_if,
            "else fi": self._end_branch,
            "csname": lambda command: self.stream.push([command._replace(text=self._built_name())]),
            "expandafter": self._expand_after,
            "input include subfile": self._input,
            "endinput": self.end_input,
            "IfFileExists": self._if_file_exists,
            "usepackage RequirePackage": self._use_package,
            "PackageError": self._package_error,
        }
        self._actions = {f"\\{name}": action for names, action in actions.items() for name in names.split()}

    def expand(self, command: Lexeme) -> Lexeme | None:
        """Carry out `command`, which was just taken from the stream, or return it if it is to be printed."""
        meaning = self.defined.get(command.text, command.text)
        if isinstance(meaning, Macro):
            self._replace(command, meaning, command.text)
        elif macro := _known(meaning):
            self._replace(command, macro, None)
        elif action := self._actions.get(meaning):
            action(command._replace(text=meaning))
        elif self._is_conditional(command.text):
            self._begin_branch(command._replace(text=meaning))
        else:
            return command._replace(text=meaning)
        return None

    def begin_group(self) -> None:
        """Begin a group, within which a command may have another meaning."""
        self._shadowed.append({})

    def end_group(self) -> None:
        """Give commands back the meanings that they had before the group."""
        self.defined |= self._shadowed.pop()

    def _define(self, name: str, meaning: Macro | str) -> None:
        if self._global:
            for group in self._shadowed:
                group.pop(name, None)
        elif name in self.defined:
            self._shadowed[-1].setdefault(name, self.defined[name])
        self.defined[name], self._global = meaning, False

    def arguments(self, signature: str) -> list[Lexemes]:
        """Take the arguments that a signature describes. One that is left out is empty."""
        return [self._argument(Parameter(kind)) for kind in signature]

    def name(self, lexemes: Lexemes) -> str:
        """Return what `lexemes` spell once their macros are expanded, as for a file's name."""
        return spelled([each for each in self._fully(lexemes) if each.text not in ("{", "}")])

    def _fully(self, lexemes: Lexemes) -> Lexemes:
        outer, self.stream, found = self.stream, Stream(self._unread), []
        self.stream.push(lexemes)
        while self.stream:
            found.append(self.expand(self.stream.pop()))
        self.stream = outer
        return [each for each in found if each]

    def _argument(self, parameter: Parameter) -> Lexemes:
        stream, (kind, given) = self.stream, parameter
        if kind == "m":
            return stream.argument()
        if kind == "s":
            return [star] if (star := stream.take("*")) else []
        if kind == "u":
            return stream.until(*(each.text for each in given)) or []
        if kind == "l":
            stream.drop_length()
            return []
        found = stream.option("()" if kind == "p" else "[]", length=kind == "b")
        return list(given) if found is None else found

    def _replace(self, command: Lexeme, macro: Macro, name: str | None) -> None:
        if name in command.within:
            self._unread.append((command.place, f"{name} uses itself, so its text is not read to the end"))
            return

        def here(lexeme: Lexeme) -> Lexeme:
            return Lexeme(lexeme.text, command.place, (*command.within, name) if name else command.within)

        for expected in macro.prefix:
            self.stream.take(expected.text)
        arguments = [self._argument(Parameter(kind, [*map(here, given)])) for kind, given in macro.parameters]
        numbered = {str(number): argument for number, argument in enumerate(arguments, 1)}
        body, replaced = iter(macro.body), []
        for lexeme in body:
            after = next(body, lexeme) if lexeme.text == "#" else None
            replaced += numbered.get(after.text, [here(after)]) if after else [here(lexeme)]
        self._expanded += len(replaced) + 1
        if self._expanded > _MOST_EXPANDED:
            file, line = command.place[:2]
            raise TaeBenchError(f"{file}, line {line}: {command.text} expands without end.")
        self.stream.push(replaced)

    def _counted_parameters(self) -> list[Parameter]:
        count, default = spelled(self.stream.option()), self.stream.option()
        parameters = [Parameter("m")] * (int(count) if re.fullmatch(r"\d", count) else 0)
        return parameters if default is None else [Parameter("o", default), *parameters[1:]]

    def _new_command(self, command: Lexeme) -> None:
        name = spelled(self.arguments("sm")[1])
        macro = Macro(self._counted_parameters(), self.stream.argument())
        if command.text != r"\providecommand" or not (name in self.defined or _known(name)):
            self._define(name, macro)

    def _new_document_command(self, _: Lexeme) -> None:
        name, signature, body = self.arguments("mmm")
        (kinds := Stream(self._unread)).push(signature)
        parameters = []
        while kinds:
            if (kind := kinds.pop().text) in ("m", "o", "s", "O"):
                parameters.append(Parameter(kind.lower(), kinds.argument() if kind == "O" else ()))
            elif kind not in " +!":
                # The command stays unknown, so its arguments are read as they stand.
                return
        self.defined[spelled(name)] = Macro(parameters, body)

    def _if_given(self, command: Lexeme) -> None:
        given, *branches = self.arguments("mmm" if command.text.endswith("TF") else "mm")
        self.stream.push([*branches, []][bool(given) == ("NoValue" in command.text)])

    def _new_environment(self, _: Lexeme) -> None:
        name = spelled(self.arguments("sm")[1])
        self.defined[rf"\begin{{{name}}}"] = Macro(self._counted_parameters(), self.stream.argument())
        self.defined[rf"\end{{{name}}}"] = Macro((), self.stream.argument())

    def _def(self, command: Lexeme) -> None:
        name = spelled(self.stream.argument())
        # What stands before the first parameter, and after each.
        delimiters: list[Lexemes] = [[]]
        while self.stream.peek() not in ("{", ""):
            if (lexeme := self.stream.pop()).text != "#":
                delimiters[-1].append(lexeme)
            elif self.stream.peek().isdigit():
                self.stream.pop()
                delimiters.append([])
        body = self.stream.argument()
        parameters = [Parameter("u" if end else "m", end) for end in delimiters[1:]]
        at_once = command.text in (r"\edef", r"\xdef") and not parameters
        self._global |= command.text in (r"\gdef", r"\xdef")
        self._define(name, Macro(parameters, self._fully(body) if at_once else body, delimiters[0]))

    def _let(self, _: Lexeme) -> None:
        name = spelled(self.stream.argument())
        self.stream.take("=")
        if other := spelled(self.stream.argument()):
            self._define(name, self.defined.get(other, other))

    def _built_name(self) -> str:
        return "\\" + self.name(self.stream.until(r"\endcsname") or [])

    def _expand_after(self, _: Lexeme) -> None:
        if len(self.stream) > 1:
            first, second = self.stream.pop(), self.stream.pop()
            self.stream.push([first, *filter(None, [self.expand(second)])])

    def _new_if(self, command: Lexeme) -> None:
        name = spelled(self.stream.argument())
        self.defined[name] = r"\iffalse"
        for value in ("true", "false"):
            body = [command._replace(text=text) for text in (r"\let", name, rf"\if{value}")]
            self.defined[f"\\{name[3:]}{value}"] = Macro((), body)

    def _is_conditional(self, name: str) -> bool:
        meaning = self.defined.get(name, name)
        if meaning in (r"\iftrue", r"\iffalse"):
            return True
        # Packages' tests, such as \ifthenelse, take braces and have no \fi.
        is_test = isinstance(meaning, str) and meaning.startswith(r"\if") and meaning != r"\iff"
        return is_test and self.stream.peek() != "{"

    def _begin_branch(self, command: Lexeme) -> None:
        holds = {r"\iftrue": True, r"\ifmmode": True, r"\iffalse": False}.get(command.text)
        if command.text in (r"\ifcsname", r"\ifdefined"):
            name = self._built_name() if command.text == r"\ifcsname" else spelled(self.stream.argument())
            holds = name in self.defined or name in COMMANDS
        elif command.text in (r"\ifx", r"\if"):
            self.arguments("mm")
        elif command.text in (r"\ifnum", r"\ifdim"):
            self.stream.drop_length(compared=True)
        if holds is not False or self._skip(command, (r"\else", r"\fi")) == r"\else":
            self._decided.append(holds is not None)

    def _end_branch(self, command: Lexeme) -> None:
        if command.text == r"\else" and not (self._decided and self._decided[-1]):
            self.stream.push([command._replace(text=" ")])
        elif self._decided:
            self._decided.pop()
            if command.text == r"\else":
                self._skip(command, (r"\fi",))

    def _skip(self, command: Lexeme, ends: tuple[str, ...]) -> str:
        skipped, depth = [], 0
        while self.stream:
            skipped.append(self.stream.pop())
            if (text := skipped[-1].text) in ends and not depth:
                return text
            depth += self._is_conditional(text) - (text == r"\fi")
        self._unread.append((command.place, rf"this {command.text} has no \fi"))
        self.stream.push(skipped)
        return ""

    def _find(self, command: Lexeme, *names: str) -> Path | None:
        folders = (self._folder, command.place.file.parent, Path())
        # Unlike Path.is_file, this does not fail on a name that is too long.
        return next(filter(os.path.isfile, (folder / name for folder in folders for name in names)), None)

    def read_file(self, path: Path, within: tuple[str, ...] = ()) -> None:
        """Put a file's lexemes in front of the stream."""
        self.stream.push([*lex(read_text(path), Place(path, 1), (*within, str(path.resolve())))])

    def _input(self, command: Lexeme) -> None:
        braced = self.stream.peek() == "{"
        name = self.name(self.stream.argument() if braced else self.stream.until(" ") or []).strip('"')
        if not (path := self._find(command, f"{name}.tex", name)):
            if name.removesuffix(".tex") not in DISTRIBUTED_FILES:
                self._unread.append((command.place, f"{command.text}{{{name}}}: there is no such file"))
        elif str(path.resolve()) in command.within:
            self._unread.append((command.place, f"{command.text}{{{name}}}: {path} would include itself"))
        else:
            self.read_file(path, command.within)

    def end_input(self, command: Lexeme) -> None:
        """Drop the rest of the file that `command` stands in."""
        while all(self._decided) and self.stream:
            if (lexeme := self.stream.pop()).within != command.within:
                self.stream.push([lexeme])
                return

    def _if_file_exists(self, command: Lexeme) -> None:
        given, present, absent = self.arguments("mmm")
        name = self.name(given)
        self.stream.push(present if self._find(command, f"{name}.tex", name) else absent)

    def _use_package(self, command: Lexeme) -> None:
        r"""Take the \newcommand of packages beside the draft. The rest of a package is about layout."""
        for name in self.name(self.arguments("omo")[1]).split(","):
            if path := self._find(command, f"{name.strip()}.sty"):
                outer, self.stream = self.stream, Stream([])
                self.stream.push([*lex(path.read_text("utf-8", "replace"), Place(path, 1), internal=True)])
                while self.stream:
                    if (lexeme := self.stream.pop()).text in (r"\newcommand", r"\providecommand"):
                        self._new_command(lexeme._replace(text=r"\providecommand"))
                self.stream = outer

    def _package_error(self, command: Lexeme) -> None:
        message = self.name(self.arguments("mmm")[1])
        if all(self._decided):
            self._unread.append((command.place, f"LaTeX stops here: {message}"))
