"""Split LaTeX into tokens that keep their places, and read commands' arguments from them.

pylatexenc's tokens are used, and not its tree: an author's macro may hold "&", or half an environment.
"""

import re
import tomllib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

from taebench.review.drafts.printout import NOTHING, RAISED, Place

KNOWN = tomllib.loads(Path(__file__).with_name("latex.toml").read_text("utf-8"))
_VERBATIM = re.compile("|".join(KNOWN["verbatim"]))
# pylatexenc would split a dash, a macro's parameter, a raised number, and a name with "@".
_ONE_TOKEN = re.compile(rf"-{{2,3}}|#+\d|[{RAISED}]+|\\[a-zA-Z]*@[a-zA-Z@]+")
_BEGINS_MATH = {r"\(": True, r"\[": True, r"\)": False, r"\]": False, "\n\n": False}


class Lexeme(NamedTuple):
    """A character or a command, with its place."""

    text: str
    place: Place = Place()


Lexemes = list[Lexeme]


def spelled(lexemes: Iterable[Lexeme]) -> str:
    """Return lexemes as they were typed, without space around them."""
    return "".join(lexeme.text for lexeme in lexemes).strip()


def marked(lexemes: Iterable[Lexeme], **marks: Any) -> Lexemes:
    """Return lexemes with `marks` set in their places."""
    return [Lexeme(text, place._replace(**marks)) for text, place in lexemes]


def lex(source: str, place: Place) -> Iterator[Lexeme]:
    """Yield the lexemes of `source`, which begins at `place`, without its comments."""
    walker = LatexWalker(source, latex_context=LatexContextDb())
    state, at, counted, in_math, last = walker.make_parsing_state(), 0, 0, False, ""
    while True:
        try:
            token = walker.get_token(at, environments=False, parsing_state=state)
        except LatexWalkerEndOfStream as end:
            yield from [Lexeme(" ", place)] * bool(end.final_space)
            return
        if lines := source.count("\n", counted, token.pos):
            place = place._replace(line=place.line + lines)
        at, counted = token.pos + token.len, token.pos
        text = "\\" + token.arg if token.tok == "macro" else token.arg
        if found := _VERBATIM.match(source, token.pos):
            text, at = NOTHING + (found["block"] or found["inline"] or " "), found.end()
        elif found := _ONE_TOKEN.match(source, token.pos):
            text, at = found[0], found.end()
        # In a formula, "- 1" is printed like "-1".
        if token.pre_space and not (in_math and "-" in (text, last)):
            yield Lexeme(" ", place)
        if token.tok != "comment":
            in_math = not in_math if text in ("$", "$$") else _BEGINS_MATH.get(text, in_math)
            yield Lexeme(last := " " if text.isspace() else text, place)


class Stream(deque[Lexeme]):
    """The lexemes that are still to be read, in front of which a macro's expansion can be put."""

    def push(self, lexemes: Sequence[Lexeme]) -> None:
        """Put `lexemes` in front."""
        self.extendleft(reversed(lexemes))

    def peek(self) -> str:
        """Return the text of the next lexeme, or "" at the end."""
        return self[0].text if self else ""

    def take(self, text: str) -> Lexemes:
        """Take the next lexeme that is no space, with the spaces before it, if it is `text`."""
        at = next((at for at, lexeme in enumerate(self) if lexeme.text != " "), None)
        return [self.popleft() for _ in range(at + 1)] if at is not None and self[at].text == text else []

    def until(self, end: str) -> Lexemes:
        """Take all up to and including `end`, outside braces. If it never comes, take nothing."""
        depth = 0
        for at, (text, _) in enumerate(self):
            if text == end and not depth:
                return [self.popleft() for _ in range(at + 1)]
            if (depth := depth + (text == "{") - (text == "}")) < 0:
                break
        return []

    def argument(self, kind: str = "m") -> Lexemes:
        """Take an argument of a kind that latex.toml lists. One that is left out is empty."""
        if kind in "*=":
            return self.take(kind)
        if kind == "c":
            return self.until(r"\endcsname")[:-1]
        if kind == "d":
            head = self.until("{")
            self.push(head[-1:])
            return head[:-1]
        brackets = {"m": "{}", "p": "()"}.get(kind, "[]")
        group = self.until(brackets[1]) if (opening := self.take(brackets[0])) else []
        # An interval at the start of a row is no length.
        if group and (kind != "b" or re.search("[a-zA-Z]", spelled(group))):
            return group[:-1] or [Lexeme(NOTHING, group[0].place)]
        self.push(opening + group)
        while kind == "m" and self.peek() == " ":
            self.popleft()
        return [self.popleft()] if kind == "m" and self.peek() not in ("", "{", "}") else []
