"""S08: how much of a method's premium is left when the nulls get the same access?

The method may try several edits on the decoder and keep one that works. At first its only rival is one
random direction. Then every null gets as many tries.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from taebench.methods.api import Numbers
from taebench.methods.parts.lengths import unit
from taebench.methods.parts.nulls import fit_covariance, fit_isotropic, fit_other_factor
from taebench.methods.ridge import Settings
from taebench.protocol.bench import Bench
from taebench.protocol.edits import judge_edits
from taebench.protocol.lab import MeteredLab
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.handles import certified_items, open_lab, proposed_edits
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.parts.order_operator import order_operator
from taebench.studies.study import Study

TRIES = 6
_NULLS = {"isotropic": fit_isotropic, "covariance": fit_covariance, "other_factor": fit_other_factor}


def premiums(
    bench: Bench, lab: MeteredLab, items: pd.DataFrame, edits: Numbers, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    """Yield the success and the premium of `edits` (items, d_z), before and after the nulls get equal tries.

    The method's further tries are its edit plus a random direction of the same length.
    """
    z, sample = bench.encodings.of(items.source_text), Sample(items.family, bootstrap)

    def successes(tries: list[Numbers]) -> Numbers:
        return np.array([judge_edits(bench, items, tried).success for tried in tries])

    jittered = [unit(edits) + unit(lab.rng.standard_normal(z.shape)) for _ in range(TRIES - 1)]
    own = successes([edits, *jittered]).any(0)
    nulls = {
        name: successes([proposed_edits(lab, fit, items, z) for _ in range(TRIES)])
        for name, fit in _NULLS.items()
    }
    single, matched = nulls["isotropic"][0], [tries.any(0) for tries in nulls.values()]
    first = judge_edits(bench, items, edits)
    yield (
        "success",
        "method/one_try",
        sample.rate(first.success).showing(items.source_text, first.decoded_text, first.success),
    )
    yield "success", "method", sample.rate(own)
    yield "success", "isotropic/one_try", sample.rate(single)
    for name, hits in zip(nulls, matched, strict=True):
        yield "success", f"{name}/matched", sample.rate(hits)
    yield "premium", "before", sample.lead(own, single)
    yield "premium", "after", sample.lead(own, *matched)
    yield "premium", "after - before", sample.lead(single, *matched)


def measure(bench: Bench, bootstrap: BootstrapSettings, ridge: Settings) -> Iterator[Measurement]:
    """Yield the order operator's premium over one random try, and over nulls with as many tries as it has."""
    lab, items = open_lab(bench, "S08"), certified_items(bench, "order")
    edits = order_operator(lab, ridge).edit(bench.encodings.of(items.source_text))
    yield from premiums(bench, lab, items, edits, bootstrap)


STUDY = Study("S08", measure)
