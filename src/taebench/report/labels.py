"""What methods and cells are called on a page, and the order in which they are shown."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from taebench.protocol.tasks import TASKS

_NAMES = json.loads(Path(__file__).with_suffix(".json").read_bytes())
# Methods are shown in this order.
METHOD_LABELS: dict[str, str] = _NAMES["labels"]
FAMILY_OF = {method: family for family, methods in _NAMES["families"].items() for method in methods}
KINDS = ("method", "baseline", "null", "reference", "control")


class Entrant(NamedTuple):
    """One variant of a method, baseline, null, reference or control, which gets a line in a table."""

    kind: str
    method: str
    variant: str

    @property
    def label(self) -> str:
        """The name under which a page shows the method and its variant."""
        return label(self.method, self.variant)

    def rows(self, results: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `results` that belong to this method and variant."""
        return results[(results.method == self.method) & (results.variant == self.variant)]


def label(method: str, variant: str = "") -> str:
    """Return the name under which a page shows a method and its variant."""
    variant = re.sub("^k-", "k=", variant).replace("-", " ")
    return f"{METHOD_LABELS.get(method, method.replace('_', ' '))} {variant}".strip()


def entrants(results: pd.DataFrame) -> list[Entrant]:
    """Return the entrants in `results`: methods first, then what they are measured against.

    The order is fixed, and is no ranking.
    """
    entered = results.loc[results.status != "not_applicable", list(Entrant._fields)].drop_duplicates()
    position = {name: index for index, name in enumerate(METHOD_LABELS)}

    def order(entrant: Entrant) -> tuple:
        known = position.get(entrant.method, len(position))
        return KINDS.index(entrant.kind), known, entrant.method, len(entrant.variant), entrant.variant

    return sorted((Entrant(*row) for row in entered.itertuples(index=False)), key=order)


def primary(results: pd.DataFrame, task: str) -> pd.DataFrame:
    """Return a task's rows at dose 1 or without a dose, on its primary split unless it spans splits."""
    rows = results[(results.task == task) & (results.dose.isna() | (results.dose == 1))]
    return rows if TASKS[task].spans_splits else rows[rows.split.isin([TASKS[task].primary_split, ""])]


def rank_in_words(low: int, high: int, entrants: int) -> str:
    """Return an interval of ranks, such as "2–4 of 14"."""
    return f"{low}{f'–{high}' * (high > low)} of {entrants}"
