"""The factors. To add one, add a file here that assigns `FACTOR`."""

from collections.abc import Iterable

from taebench.base.discovery import Table
from taebench.language.factor import Factor

FACTORS: Table[Factor] = Table("taebench.language.factors", "FACTOR", whole=True)


def proposition_factors() -> list[str]:
    """Return the names of the factors that change a clause's proposition, and not only its wording."""
    return [name for name, factor in FACTORS.items() if not factor.is_wording]


def factors_to_show(found: Iterable[str]) -> tuple[str, ...]:
    """Return the factors that a table has a place for: the proposition's, and any others in `found`."""
    shown = {*proposition_factors(), *found}
    return tuple(name for name in FACTORS if name in shown)
