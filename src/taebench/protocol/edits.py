"""Apply edits to test items at a dose, decode them, and judge the decodes."""

import numpy as np
import pandas as pd

from taebench.methods.api import Numbers
from taebench.protocol.bench import Bench
from taebench.protocol.energy import Edited, apply_edits
from taebench.protocol.outcomes import EditOutcome


def edited_vectors(bench: Bench, items: pd.DataFrame, edits: Numbers, dose: float | None) -> Edited:
    """Add `edits`, (items, d_z), to the items' vectors at `dose`, or at their own length if it is None."""
    ideal = bench.encodings.moved(items.source_text, items.target_text)
    return apply_edits(bench.encodings.under_test(items.source_text), edits, ideal, dose)


def judge_edits(bench: Bench, items: pd.DataFrame, edits: Numbers, dose: float | None = 1.0) -> pd.DataFrame:
    """Apply and decode `edits`, (items, d_z), and return one row for each item with its outcome.

    A dose of None leaves the edits at their own length.
    """
    edited = edited_vectors(bench, items, edits, dose)
    decodes = bench.decode(edited.vectors)
    judged, failure = bench.judge.outcomes(items, decodes), EditOutcome(False, False, False)
    outcomes = np.array([own or failure for own in judged], dtype=bool).reshape(-1, len(failure))
    return pd.DataFrame(outcomes & edited.valid[:, None], items.index, EditOutcome._fields).assign(
        invalid=~edited.valid,
        abstained=[own is None for own in judged],
        energy_ratio=edited.energy_ratio,
        proposed_ratio=edited.proposed_ratio,
        decoded_text=decodes,
    )
