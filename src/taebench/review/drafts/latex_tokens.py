"""Split LaTeX into tokens that keep their places, and read commands' arguments from them.

pylatexenc's tokens are used, and not its tree: an author's macro may hold "&", or half an environment.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

from taebench.review.drafts.printout import Place

# A token that starts with this is plain text, whatever follows. It is not printed.
_LITERAL = "\u200b"
# LaTeX itself reads these by searching for their end, since "%" and braces mean nothing in them.
_VERBATIM = re.compile(
    r"\\begin\s*\{(?P<name>[vV]erbatim\*?|lstlisting|minted|comment|filecontents\*?)\}(?:\[[^\]]*\])?"
    r"(?P<block>(?s:.*?))\\end\s*\{(?P=name)\}"
    r"|\\(?:verb\*?|lstinline)(?P<mark>[^\w\s{\[])(?P<inline>.*?)(?P=mark)"
    r"|\\(?:url|href|nolinkurl)\s*\{[^{}]*\}"
)
_INTERNAL_NAME = re.compile(r"\\[a-zA-Z]*@[a-zA-Z@]*")
_AMOUNT = r"[-+]?\s*(?:[\d.]*\\[a-zA-Z@]+|[\d.]+(?:\s*(?:pt|em|ex|cm|mm|in|bp|pc|sp|mu|fil+))?)"
_LENGTH = re.compile(rf"\s*=?\s*{_AMOUNT}(?:\s*(?:plus|minus)\s*{_AMOUNT})*")
_COMPARISON = re.compile(rf"[^<=>]*[<=>]\s*{_AMOUNT}")
_MATH_SIGNS = {"$": None, "$$": None, r"\(": True, r"\[": True, r"\)": False, r"\]": False, "\n\n": False}


class Lexeme(NamedTuple):
    """A character or a command, with its place, and the files and macros that it came out of."""

    text: str
    place: Place
    within: tuple[str, ...] = ()


Lexemes = list[Lexeme]


def spelled(lexemes: Sequence[Lexeme] | None) -> str:
    """Return lexemes as they were typed, without space around them."""
    return "".join(lexeme.text for lexeme in lexemes or ()).strip()


def lex(
    source: str, start: Place, within: tuple[str, ...] = (), *, internal: bool = False
) -> Iterator[Lexeme]:
    """Yield the lexemes of `source`, without its comments. With `internal`, a name may hold "@"."""
    walker = LatexWalker(source, latex_context=LatexContextDb())
    state, at, place, counted, in_math, last = walker.make_parsing_state(), 0, start, 0, False, ""
    while True:
        try:
            token = walker.get_token(at, environments=False, parsing_state=state)
        except LatexWalkerEndOfStream as end:
            yield from [Lexeme(" ", place, within)] * bool(end.final_space)
            return
        if lines := source.count("\n", counted, token.pos):
            place = place._replace(line=place.line + lines)
        at, counted = token.pos + token.len, token.pos
        text = "\\" + token.arg if token.tok == "macro" else token.arg
        # In a formula, "- 1" is printed like "-1".
        if token.pre_space and not (in_math and "-" in (text, last)):
            yield Lexeme(" ", place, within)
        if token.tok == "comment":
            continue
        if token.tok == "macro" and (found := _VERBATIM.match(source, token.pos)):
            at = found.end()
            if not (found["name"] or "").startswith(("comment", "file")):
                text = found["block"] or found["inline"] or ""
                line = place.line + source.count("\n", token.pos, max(found.start("block"), token.pos))
                yield Lexeme(_LITERAL + text, place._replace(line=line), within)
            continue
        if internal and token.tok == "macro" and (found := _INTERNAL_NAME.match(source, token.pos)):
            text, at = found[0], found.end()
        if text in _MATH_SIGNS:
            in_math = not in_math if _MATH_SIGNS[text] is None else bool(_MATH_SIGNS[text])
        internal = {r"\makeatletter": True, r"\makeatother": False}.get(text, internal)
        yield Lexeme(last := " " if text.isspace() else text, place, within)


class Stream:
    """The lexemes that are still to be read, in front of which a macro's expansion can be put."""

    def __init__(self, unread: list[tuple[Place, str]]) -> None:
        self._ahead: Lexemes = []
        self._unread = unread

    def __bool__(self) -> bool:
        return bool(self._ahead)

    def __len__(self) -> int:
        return len(self._ahead)

    def push(self, lexemes: Sequence[Lexeme]) -> None:
        """Put `lexemes` in front."""
        self._ahead.extend(reversed(lexemes))

    def pop(self) -> Lexeme:
        """Take the next lexeme."""
        return self._ahead.pop()

    def peek(self) -> str:
        """Return the text of the next lexeme, or "" at the end."""
        return self._ahead[-1].text if self._ahead else ""

    def take(self, text: str) -> Lexeme | None:
        """Take the next lexeme that is no space, if it is `text`."""
        at = len(self._ahead) - 1
        while at > 0 and self._ahead[at].text == " ":
            at -= 1
        if at < 0 or (found := self._ahead[at]).text != text:
            return None
        del self._ahead[at:]
        return found

    def until(self, *end: str) -> Lexemes | None:
        """Take all up to the lexemes `end`, outside braces. If they never come, take nothing."""
        taken, depth = [], 0
        while self._ahead and depth >= 0:
            taken.append(self.pop())
            if not depth and tuple(lexeme.text for lexeme in taken[-len(end) :]) == end:
                return taken[: -len(end)]
            depth += {"{": 1, "}": -1}.get(taken[-1].text, 0)
        self.push(taken)
        return None

    def argument(self) -> Lexemes:
        """Take a group without its braces, or else one lexeme."""
        while self.peek() == " ":
            self.pop()
        if opening := self.take("{"):
            if (group := self.until("}")) is None:
                self._unread.append((opening.place, "this { is never closed"))
            return group or []
        return [] if self.peek() in ("", "}") else [self.pop()]

    def option(self, brackets: str = "[]", *, length: bool = False) -> Lexemes | None:
        """Take an argument in brackets, if there is one. With `length`, an interval is left to be printed."""
        if not (opening := self.take(brackets[0])):
            return None
        found = self.until(brackets[1])
        if found is None:
            self.push([opening])
        elif length and not re.search("[a-zA-Z]", spelled(found)):
            self.push([opening, *found, opening._replace(text=brackets[1])])
            return None
        return found

    def drop_length(self, *, compared: bool = False) -> None:
        """Drop a length or a count that is typed without braces, or the comparison of two."""
        pattern = _COMPARISON if compared else _LENGTH
        found = pattern.match("".join(lexeme.text for lexeme in self._ahead[:-60:-1]))
        left = found.end() if found else 0
        while left > 0:
            left -= len(self.pop().text)
