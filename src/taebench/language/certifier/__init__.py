"""Text to proposition, or an abstention. The certifier never sees the expected answer."""

from collections.abc import Sequence

from taebench.language.certifier.dependency import parse_with_spacy
from taebench.language.grammar import parse_clauses
from taebench.language.parses import Parse
from taebench.language.propositions import Proposition


def _parse_with_grammar(text: str) -> tuple[Parse, ...]:
    return tuple(
        Parse(*proposition, wording.voice, wording.agent_first, "grammar")
        for proposition, wording in parse_clauses(text)
    )


class Certifier:
    """The exact grammar first, then spaCy. Each distinct text is parsed once."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Parse, ...]] = {}

    def clauses(self, texts: Sequence[str]) -> list[tuple[Parse, ...]]:
        """Each text's clauses, for sentences of the form "A" or "A and B". Empty is an abstention."""
        new = {text: _parse_with_grammar(text) for text in dict.fromkeys(texts) if text not in self._known}
        if outside_grammar := [text for text, clauses in new.items() if not clauses]:
            new.update(zip(outside_grammar, parse_with_spacy(outside_grammar), strict=True))
        self._known.update(new)
        return [self._known[text] for text in texts]

    def propositions(self, texts: Sequence[str]) -> list[list[Proposition | None]]:
        return [[clause.proposition for clause in clauses] for clauses in self.clauses(texts)]

    def parse(self, texts: Sequence[str]) -> list[Parse | None]:
        """Each text's one clause. None is an abstention."""
        return [clauses[0] if len(clauses) == 1 else None for clauses in self.clauses(texts)]
