"""Voice: whether the sentence is active or passive."""

from taebench.language.factor import Factor
from taebench.language.propositions import WORDING_VALUES, Construction, Wording


class _Voice(Factor):
    def reword(self, wording: Wording, target: str) -> Wording:
        return wording._replace(construction="passive" if target == "passive" else "active")

    def can_edit(self, construction: Construction) -> bool:
        # The grammar has no passive cleft.
        return construction in self.values


FACTOR = _Voice(name="voice", slots=("voice",), values=WORDING_VALUES["voice"], position=6)
