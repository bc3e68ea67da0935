"""Which data may be used for what. Roles follow from a hash, so they are fixed before any training."""

from functools import cache
from typing import Literal

from taebench.base.seeds import stable_int
from taebench.language.lexicon import CONTENT_NOUNS, FAMILY_NOUNS
from taebench.language.propositions import Proposition

Role = Literal["training", "fitting", "validation", "pilot", "final"]
Families = dict[str, tuple[str, ...]]

# The propositions fall into twenty equal shares. These and the counts of noun families are not parameters:
# changing them would move test propositions into the corpus of weights that already exist.
_ROLE_OF_SHARE: tuple[Role, ...] = (
    ("training",) * 8 + ("fitting",) * 3 + ("validation",) * 3 + ("pilot",) * 3 + ("final",) * 3
)
_FAMILY_COUNTS: dict[Role, int] = {"fitting": 30, "validation": 10, "pilot": 30, "final": 30}
FAMILY_SIZE = 3


def role_of(proposition: Proposition) -> Role:
    """Return the data role of a proposition.

    It follows from a hash of only what no factor changes, so an item's source and counterfactual share a
    role.
    """
    nouns = sorted(
        "*" if noun in CONTENT_NOUNS else noun for noun in (proposition.agent, proposition.patient)
    )
    return _ROLE_OF_SHARE[stable_int("role", proposition.verb, *nouns) % len(_ROLE_OF_SHARE)]


@cache
def families(role: Role) -> Families:
    """Return the noun families that are set aside for `role`, by name. No two of them share a noun."""
    nouns = iter(sorted(FAMILY_NOUNS, key=lambda noun: stable_int("family", noun)))
    dealt = {
        owner: {
            f"{owner}-{index:02}": tuple(next(nouns) for _ in range(FAMILY_SIZE)) for index in range(count)
        }
        for owner, count in _FAMILY_COUNTS.items()
    }
    return dealt[role]


def nouns_of(role: Role) -> tuple[str, ...]:
    """Return the nouns of all the noun families that are set aside for `role`."""
    return tuple(noun for family in families(role).values() for noun in family)
