"""Agreement: whether the verb has its subject's number. It extends the manuscript's list of factors."""

from collections.abc import Sequence

from taebench.language.factor import Draw, Factor
from taebench.language.propositions import WORDING_VALUES, Proposition


class _Agreement(Factor):
    def draw_source(self, draw: Draw, nouns: Sequence[str], value: str) -> Proposition:
        # An active verb in the past has one form for both numbers.
        return draw(nouns, nouns)._replace(tense="present")


FACTOR = _Agreement(name="agreement", slots=("agreement",), values=WORDING_VALUES["agreement"], position=8)
