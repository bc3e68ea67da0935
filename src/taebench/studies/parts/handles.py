"""What the studies share about a substrate: a lab for its data, its certified items, and proposed edits."""

import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.language.lexicon import NOUNS
from taebench.methods.access import Access
from taebench.methods.api import EditRequest, FitEditor, Method, Numbers
from taebench.protocol.bench import Bench
from taebench.protocol.lab import MeteredLab

# A study is no competitor, but it fits on the same data as one, and never on test items.
_ACCESS = Access(
    tasks=(),
    training_data=("fitting", "validation"),
    supervision=("labels", "pairs", "compositions"),
    encoder_queries=len(NOUNS),
    decoder_queries=1_000_000,
)


def open_lab(bench: Bench, study: str) -> MeteredLab:
    """Return a lab, named after `study`, that gives fitting and validation data but no test items."""
    return MeteredLab(bench, Method(name=study, access=_ACCESS), seed=0)


def certified_items(bench: Bench, factor: str, split: str = PRIMARY_SPLIT) -> pd.DataFrame:
    """Return the certified pilot test items of one factor on one split."""
    items = bench.items("pilot", split)
    return items[(items.factor == factor) & items.certified].reset_index(drop=True)


def proposed_edits(lab: MeteredLab, fit: FitEditor, items: pd.DataFrame, vectors: Numbers) -> Numbers:
    """Fit a built-in editor, and return its edits (items, d_z) of `vectors` for items of one factor."""
    if items.empty:
        return vectors
    editor = fit(lab, items.factor.iloc[0])
    assert editor is not None
    return editor(
        EditRequest(lab.opaque_ids(items.source_text.tolist()), vectors, items.target_value.to_numpy(str))
    )
