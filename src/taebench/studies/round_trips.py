"""RT: is a substrate fit to be studied? This asks what its decoder gives back, and runs no method."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts, target_parses
from taebench.language.factors import FACTORS
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.protocol.outcomes import says
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.parts.round_trips import exact_round_trips, proposition_round_trips
from taebench.studies.study import Study
from taebench.substrates.protocol import Planning, Substrate, Vectors

# Rounding in float32 leaves singular values of about a ten-millionth of the largest.
_SMALLEST_SINGULAR_VALUE = 1e-5


def rank_of(vectors: Vectors) -> int:
    """Return in how many directions `vectors` (items, d_z) vary by more than rounding."""
    return int(np.linalg.matrix_rank(vectors - vectors.mean(0, dtype=float), rtol=_SMALLEST_SINGULAR_VALUE))


def _on_unseen_nouns(
    substrate: Substrate, cohorts: Cohorts, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    items, joined = (table[(table.role == "pilot") & (table.split == PRIMARY_SPLIT)] for table in cohorts)
    test, certifier = Cohorts(items[items.factor.isin(list(FACTORS))], joined), Certifier()
    asked, texts = test.test_clauses(), test.texts()
    planned = Encodings(asked, substrate.plan(asked)) if isinstance(substrate, Planning) else None
    encodings = Encodings(texts, substrate.encode(texts), planned)
    items, joined = certify(test, substrate, encodings, certifier)
    for factor, own in items.groupby("factor", sort=False):
        parses, sample = certifier.parse(own.target_decode.tolist()), Sample(own.family, bootstrap)
        accepted = [
            says(*pair, FACTORS[factor].slots) for pair in zip(parses, target_parses(own), strict=True)
        ]
        yield (
            "target_accepted",
            factor,
            sample.rate(accepted).showing(own.target_text, own.target_decode, accepted),
        )
        yield "certified", factor, sample.rate(own.certified)
    yield "certified", "joined", Sample(joined.family, bootstrap).rate(joined.certified)
    yield "rank", "", Sample(items.family, bootstrap).exact(rank_of(encodings.vectors))


def measure(
    substrate: Substrate, cohorts: Cohorts, sentences: pd.DataFrame, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    """Yield the coverage on unseen nouns, the rank of z, and the round trips of templated and natural text.

    A planner is measured by its own vectors, so it has only the coverage and the rank of its space.
    """
    yield from _on_unseen_nouns(substrate, cohorts, bootstrap)
    if not isinstance(substrate, Planning):
        yield from proposition_round_trips(substrate, cohorts, bootstrap)
        yield from exact_round_trips(substrate, sentences, bootstrap)


STUDY = Study("RT", measure, "listed")
