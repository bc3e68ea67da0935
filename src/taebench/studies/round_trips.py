"""RT: is a substrate fit to be studied? This asks what its decoder gives back, and runs no method."""

import numpy as np
import pandas as pd

from taebench.language.cohorts import Cohorts, target_parses
from taebench.language.factors import FACTORS
from taebench.protocol.bench import bench_of
from taebench.protocol.judging import says
from taebench.studies.parts.handles import exact_trips, primary_part, proposition_trips
from taebench.studies.study import BootstrapSettings, Measurements, Sample, Study
from taebench.substrates.protocol import Planning, Substrate, Vectors

# Rounding in float32 leaves singular values of about a ten-millionth of the largest.
_SMALLEST_SINGULAR_VALUE = 1e-5


def rank_of(vectors: Vectors) -> int:
    """Return in how many directions `vectors` (items, d_z) vary by more than rounding."""
    return int(np.linalg.matrix_rank(vectors - vectors.mean(0, dtype=float), rtol=_SMALLEST_SINGULAR_VALUE))


def measure(
    substrate: Substrate, cohorts: Cohorts, sentences: pd.DataFrame, bootstrap: BootstrapSettings
) -> Measurements:
    """Yield the coverage on unseen nouns, the rank of z, and the round trips of templated and natural text.

    A planner is measured by its own vectors, so it has only the coverage and the rank of its space.
    """
    bench = bench_of(substrate, primary_part(cohorts))
    items, joined = bench.test
    for factor, own in items.groupby("factor", sort=False):
        said = zip(bench.certifier.parse(own.target_decode.tolist()), target_parses(own), strict=True)
        sample, hits = Sample(own.family, bootstrap), [says(*pair, FACTORS[factor].slots) for pair in said]
        yield "target_accepted", factor, sample.rate(hits).showing(own.target_text, own.target_decode, hits)
        yield "certified", factor, sample.rate(own.certified)
    yield "certified", "joined", Sample(joined.family, bootstrap).rate(joined.certified)
    yield "rank", "", Sample(items.family, bootstrap).exact(rank_of(bench.encodings.vectors))
    if not isinstance(substrate, Planning):
        yield from proposition_trips(substrate, cohorts, bootstrap)
        yield from exact_trips(substrate, sentences, bootstrap)


STUDY = Study("RT", measure, "listed")
