"""The factors. To add one, add a file here that assigns `FACTOR`."""

from taebench.base.discovery import Table
from taebench.language.factor import Factor
from taebench.language.propositions import Proposition

FACTORS: Table[Factor] = Table("taebench.language.factors", "FACTOR", whole=True)


def counterfactual(source: Proposition, factor: str, target: str) -> Proposition:
    """Return `source` with `factor` set to `target`. Order has no target value: the nouns change places."""
    return FACTORS[factor].change(source, target)
