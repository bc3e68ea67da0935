"""What a sentence says (a proposition), and how it says it (a wording)."""

from typing import Literal, NamedTuple, get_args

Polarity = Literal["positive", "negative"]
Tense = Literal["past", "present"]
Number = Literal["singular", "plural"]
Voice = Literal["active", "passive"]
Construction = Literal["active", "passive", "subject_cleft", "object_cleft"]
Factor = Literal["order", "polarity", "tense", "number", "content"]

FACTORS: tuple[Factor, ...] = get_args(Factor)
CONSTRUCTIONS: tuple[Construction, ...] = get_args(Construction)
GRAMMATICAL_VALUES: dict[str, tuple[str, ...]] = {
    "polarity": get_args(Polarity),
    "tense": get_args(Tense),
    "number": get_args(Number),
}


class Proposition(NamedTuple):
    """Nouns and the verb are lower-case lemmas. `number` is the agent's, and stays with that slot."""

    agent: str
    verb: str
    patient: str
    polarity: Polarity = "positive"
    tense: Tense = "past"
    number: Number = "singular"


SLOTS = Proposition._fields

# The slots that an edit of each factor is meant to change.
TARGET_SLOTS: dict[str, tuple[str, ...]] = {
    "order": ("agent", "patient"),
    "polarity": ("polarity",),
    "tense": ("tense",),
    "number": ("number",),
    "content": ("patient",),
}


class Wording(NamedTuple):
    construction: Construction = "active"
    lead_in: str = ""

    @property
    def voice(self) -> Voice:
        return "passive" if self.construction == "passive" else "active"

    @property
    def agent_first(self) -> bool:
        return self.construction in ("active", "subject_cleft")


def counterfactual(source: Proposition, factor: str, target: str) -> Proposition:
    """`source` with `factor` set to `target`. Order has no target value: the nouns change places."""
    if factor == "order":
        return source._replace(agent=source.patient, patient=source.agent)
    (slot,) = TARGET_SLOTS[factor]
    return source._replace(**{slot: target})  # type: ignore[arg-type]
