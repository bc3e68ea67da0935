"""Content: whether the patient is the cat or the dog."""

from collections.abc import Sequence

from taebench.language.factor import Draw, Factor
from taebench.language.lexicon import CONTENT_NOUNS
from taebench.language.propositions import Proposition


class _Content(Factor):
    def draw_source(self, draw: Draw, nouns: Sequence[str], value: str) -> Proposition:
        return draw(nouns, (value,))


FACTOR = _Content(name="content", slots=("patient",), values=CONTENT_NOUNS, position=5)
