"""The certifier turns a text into a proposition, or abstains. It never sees the expected answer."""

from collections.abc import Sequence

from taebench.base.arguments import checked_texts
from taebench.language.certifier.dependency import parse_with_spacy
from taebench.language.grammar import parse_clauses
from taebench.language.parses import Parse


class Certifier:
    """A parser that tries the exact grammar first, then spaCy. It parses each distinct text once."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Parse, ...]] = {}

    def clauses(self, texts: Sequence[str]) -> list[tuple[Parse, ...]]:
        """Return the clauses of each text of the form "A" or "A and B". An empty tuple is an abstention."""
        texts = checked_texts(texts)
        unknown = (text for text in dict.fromkeys(texts) if text not in self._known)
        new = {text: tuple(clause.parse for clause in parse_clauses(text)) for text in unknown}
        if outside_grammar := [text for text, clauses in new.items() if not clauses]:
            new.update(zip(outside_grammar, parse_with_spacy(outside_grammar), strict=True))
        self._known |= new
        return [self._known[text] for text in texts]

    def meanings(self, texts: Sequence[str]) -> list[list[tuple]]:
        """Return, for each text's clauses, all that a faithful decode must keep, which is not the voice."""
        return [
            [(own.proposition, own.patient_number, own.agreement) for own in clauses]
            for clauses in self.clauses(texts)
        ]

    def parse(self, texts: Sequence[str]) -> list[Parse | None]:
        """Return each text's one clause, or None if the certifier abstains or finds several."""
        return [clauses[0] if len(clauses) == 1 else None for clauses in self.clauses(texts)]
