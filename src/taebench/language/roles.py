"""Which data may be used for what, and draws that respect it. A hash fixes the roles before any training."""

import random
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Literal

from taebench.base.seeds import stable_int
from taebench.language import lexicon
from taebench.language.lexicon import CONTENT_NOUNS, RESERVED_NOUNS, VERBS
from taebench.language.propositions import GRAMMATICAL_VALUES, Construction, Number, Proposition, Wording

Role = Literal["training", "fitting", "validation", "pilot", "final"]
Families = dict[str, tuple[str, ...]]

# The propositions fall into twenty equal shares. These and the counts of noun families are not parameters:
# changing them would move test propositions into the corpus of weights that already exist.
_ROLE_OF_SHARE: tuple[Role, ...] = (
    ("training",) * 8 + ("fitting",) * 3 + ("validation",) * 3 + ("pilot",) * 3 + ("final",) * 3
)
_FAMILY_COUNTS: dict[Role, int] = {"fitting": 30, "validation": 10, "pilot": 30, "final": 30}
_ADDED_COUNTS: dict[Role, int] = {"fitting": 470, "validation": 10}
FAMILY_SIZE = 3
LEAD_IN_SHARE = 0.1
PLURAL_PATIENT_SHARE = 0.5


def role_of(proposition: Proposition) -> Role:
    """Return a proposition's data role: a hash of what no factor changes, so that no edit leaves it."""
    nouns = sorted("*" if own in CONTENT_NOUNS else own for own in (proposition.agent, proposition.patient))
    return _ROLE_OF_SHARE[stable_int("role", proposition.verb, *nouns) % len(_ROLE_OF_SHARE)]


def _dealt(nouns: tuple[str, ...], counts: dict[Role, int]) -> dict[Role, list[tuple[str, ...]]]:
    pile = iter(sorted(nouns, key=lambda noun: stable_int("family", noun)))
    return {role: [tuple(islice(pile, FAMILY_SIZE)) for _ in range(count)] for role, count in counts.items()}


@cache
def families(role: Role) -> Families:
    """Return the noun families that are set aside for `role`, by name. No two of them share a noun.

    Contract 1 has used the core nouns' final families, so they join the pilot's, and the reserved nouns take
    their place.
    """
    if role == "final":
        reserved = _dealt(RESERVED_NOUNS, {role: len(RESERVED_NOUNS) // FAMILY_SIZE})[role]
        return {f"reserved-{index:02}": nouns for index, nouns in enumerate(reserved)}
    dealt = _dealt(lexicon.FAMILY_NOUNS, _FAMILY_COUNTS)
    dealt[role] += dealt["final"] if role == "pilot" else _dealt(lexicon.ADDED_NOUNS, _ADDED_COUNTS)[role]
    return {f"{role}-{index:02}": nouns for index, nouns in enumerate(dealt[role])}


def nouns_of(role: Role) -> tuple[str, ...]:
    """Return the nouns of all the noun families that are set aside for `role`."""
    return tuple(noun for family in families(role).values() for noun in family)


def familiar_families() -> Families:
    """Return the fitting families that the splits with familiar nouns use.

    A reader needs many examples of each noun that it is asked about. Every set of fitting nouns has these.
    """
    return dict(list(families("fitting").items())[: _FAMILY_COUNTS["fitting"]])


def familiar_nouns() -> tuple[str, ...]:
    """Return the nouns of `familiar_families`."""
    return nouns_of("fitting")[: _FAMILY_COUNTS["fitting"] * FAMILY_SIZE]


def draw_proposition(
    rng: random.Random, role: Role, agents: Sequence[str], patients: Sequence[str]
) -> Proposition:
    """Draw a proposition of the data role `role`, with two different nouns from `agents` and `patients`."""
    while True:
        values = (rng.choice(values) for values in GRAMMATICAL_VALUES.values())
        proposition = Proposition(rng.choice(agents), rng.choice(VERBS), rng.choice(patients), *values)
        if proposition.agent != proposition.patient and role_of(proposition) == role:
            return proposition


def draw_patient_number(rng: random.Random) -> Number:
    """Draw the patient's number, which is plural at the rate `PLURAL_PATIENT_SHARE`."""
    return "plural" if rng.random() < PLURAL_PATIENT_SHARE else "singular"


def draw_wording(rng: random.Random, constructions: Sequence[Construction]) -> Wording:
    """Draw a grammatical wording in one of `constructions`, with a lead-in at the rate `LEAD_IN_SHARE`."""
    construction = rng.choice(constructions)
    lead_in = rng.choice(lexicon.LEAD_INS) if rng.random() < LEAD_IN_SHARE else ""
    return Wording(construction, lead_in, draw_patient_number(rng))
