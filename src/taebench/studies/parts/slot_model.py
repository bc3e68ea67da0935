"""Ê(x), a sum of one vector for each slot, fitted on a cohort's plainly worded fitting sentences."""

import pandas as pd

from taebench.language.cohorts import source_parses
from taebench.language.propositions import SLOTS
from taebench.methods.api import Numbers
from taebench.protocol.bench import Bench
from taebench.studies.parts.additivity import additive_codebook
from taebench.substrates.parts.codebook import to_fillers


def plainly_worded(items: pd.DataFrame) -> pd.DataFrame:
    """Return the items that have no lead-in, keeping one for each proposition."""
    return items[items.lead_in == ""].drop_duplicates(list(SLOTS)).reset_index(drop=True)


class SlotModel:
    """The additive model Ê(x) of a substrate's vectors, with the fitting `items` that it learnt from."""

    def __init__(self, bench: Bench) -> None:
        self._encoded, self.items = bench.encodings.of, plainly_worded(bench.items("fitting", "all"))
        self.codebook = additive_codebook(self._encoded(self.items.source_text), source_parses(self.items))

    def predicted(self, items: pd.DataFrame) -> Numbers:
        """Return Ê(x) for each item's source, as (items, d_z)."""
        return self.codebook.write(to_fillers(source_parses(items)))

    def remainder(self, items: pd.DataFrame) -> Numbers:
        """Return E(x) − Ê(x) for each item's source, as (items, d_z)."""
        return self._encoded(items.source_text) - self.predicted(items)
