"""The factors. To add one, add a file here that assigns `FACTOR`."""

from collections.abc import Iterable

from taebench.base.discovery import Table
from taebench.language.factor import Factor
from taebench.language.lexicon import Language
from taebench.language.propositions import Proposition

FACTORS: Table[Factor] = Table("taebench.language.factors", "FACTOR", whole=True)


def factors_in(language: Language) -> tuple[str, ...]:
    """Return the names of a language's factors."""
    return tuple(name for name, factor in FACTORS.items() if language in factor.languages)


def factors_to_show(found: Iterable[str]) -> tuple[str, ...]:
    """Return the factors that a table has a place for: the narrow language's, and any others in `found`."""
    shown = {*factors_in("narrow"), *found}
    return tuple(name for name in FACTORS if name in shown)


def counterfactual(source: Proposition, factor: str, target: str) -> Proposition:
    """Return `source` with `factor` set to `target`. Order has no target value: the nouns change places."""
    return FACTORS[factor].change(source, target)
