"""What the studies share about a substrate: its data, its items, edits of them, and its round trips."""

import numpy as np
import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT, SPLITS, Cohorts, sources
from taebench.language.factors import FACTORS
from taebench.language.grammar import parse_clauses
from taebench.language.lexicon import NOUNS
from taebench.methods.access import learning
from taebench.methods.api import EditRequest, FitEditor, Method, Numbers
from taebench.protocol.bench import Bench
from taebench.protocol.judging import says
from taebench.protocol.lab import MeteredLab
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.measuring import Measurements, Sample
from taebench.substrates.protocol import Substrate

# A study is no competitor, but it fits on the same data as one, and never on test items.
_TAUGHT = {"training_data": ("fitting", "validation"), "supervision": ("labels", "pairs", "compositions")}
_ACCESS = learning(**_TAUGHT, encoder_queries=len(NOUNS), decoder_queries=1_000_000)


def open_lab(bench: Bench, study: str) -> MeteredLab:
    """Return a lab, named after `study`, that gives fitting and validation data but no test items."""
    return MeteredLab(bench, Method(name=study, access=_ACCESS), seed=0)


def certified_items(bench: Bench, factor: str, split: str = PRIMARY_SPLIT) -> pd.DataFrame:
    """Return the certified pilot test items of one factor on one split."""
    items = bench.items("pilot", split)
    return items[(items.factor == factor) & items.certified].reset_index(drop=True)


def primary_part(cohorts: Cohorts) -> Cohorts:
    """Return the pilot test items of the edited factors, and the joined sentences, on the primary split."""
    items, joined = (table[(table.role == "pilot") & (table.split == PRIMARY_SPLIT)] for table in cohorts)
    return Cohorts(items[items.factor.isin(list(FACTORS))], joined)


def true_edits(bench: Bench, items: pd.DataFrame) -> Numbers:
    """Return E(x′) − E(x) for each item, (items, d_z)."""
    return bench.encodings.of(items.target_text) - bench.encodings.of(items.source_text)


def proposed_edits(lab: MeteredLab, fit: FitEditor, items: pd.DataFrame, vectors: Numbers) -> Numbers:
    """Fit a built-in editor, and return its edits (items, d_z) of `vectors` for items of one factor."""
    if items.empty:
        return vectors
    editor = fit(lab, items.factor.iloc[0])
    assert editor is not None
    return editor(EditRequest(np.full(len(items), ""), vectors, items.target_value.to_numpy(str)))


def decode_to_sources(bench: Bench, items: pd.DataFrame, vectors: Numbers) -> Numbers:
    """Return whether each of `vectors` decodes to the proposition of its item's source."""
    return np.array(list(map(says, bench.certifier.parse(bench.decode(vectors)), sources(items))))


def proposition_trips(substrate: Substrate, cohorts: Cohorts, bootstrap: BootstrapSettings) -> Measurements:
    """Yield, for each split, the share of the order items' sources whose decode has their proposition."""
    for split in SPLITS:
        items = cohorts.items.query("role == 'pilot' and factor == 'order' and split == @split")
        decodes = substrate.decode(substrate.encode(items.source_text.tolist()))
        said = ([clause.proposition for clause in parse_clauses(text)] for text in decodes)
        kept = [own == [source] for own, source in zip(said, sources(items), strict=True)]
        found = Sample(items.family, bootstrap).rate(kept).showing(items.source_text, decodes, kept)
        yield "proposition_round_trip", split, found


def exact_trips(substrate: Substrate, sentences: pd.DataFrame, bootstrap: BootstrapSettings) -> Measurements:
    """Yield the share of held-out natural sentences that come back exactly, and exactly but for case."""
    held_out = sentences[sentences.role == "pilot"]
    decodes = pd.Series(substrate.decode(substrate.encode(held_out.text.tolist())), held_out.index)
    sample = Sample(held_out.document, bootstrap)
    yield "exact_round_trip", "natural", sample.rate(held_out.text == decodes)
    yield "caseless_round_trip", "natural", sample.rate(held_out.text.str.lower() == decodes.str.lower())
