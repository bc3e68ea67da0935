"""How often a substrate's decoder gives back what its encoder was given."""

from collections.abc import Iterator

import pandas as pd

from taebench.language.cohorts import SPLITS, Cohorts, sources
from taebench.language.grammar import parse_clauses
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.substrates.protocol import Substrate


def proposition_round_trips(
    substrate: Substrate, cohorts: Cohorts, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    """Yield, for each split, the share of the order items' sources whose decode has their proposition."""
    for split in SPLITS:
        items = cohorts.items.query("role == 'pilot' and factor == 'order' and split == @split")
        decodes = substrate.decode(substrate.encode(items.source_text.tolist()))
        kept = [
            [clause.proposition for clause in parse_clauses(text)] == [source]
            for text, source in zip(decodes, sources(items), strict=True)
        ]
        yield (
            "proposition_round_trip",
            split,
            Sample(items.family, bootstrap).rate(kept).showing(items.source_text, decodes, kept),
        )


def exact_round_trips(
    substrate: Substrate, sentences: pd.DataFrame, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    """Yield the share of held-out natural sentences that come back exactly, and exactly but for case."""
    held_out = sentences[sentences.role == "pilot"]
    decodes = pd.Series(substrate.decode(substrate.encode(held_out.text.tolist())), held_out.index)
    sample = Sample(held_out.document, bootstrap)
    yield "exact_round_trip", "natural", sample.rate(held_out.text == decodes)
    yield "caseless_round_trip", "natural", sample.rate(held_out.text.str.lower() == decodes.str.lower())
