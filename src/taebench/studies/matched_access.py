"""S08: how much of a method's premium is left when the nulls get the same access?

The method may try several edits on the decoder and keep one that works. At first its only rival is one
random direction. Then every null gets as many tries.
"""

import numpy as np

from taebench.methods.parts.algebra import unit
from taebench.methods.parts.nulls import fit_covariance, fit_isotropic, fit_other_factor
from taebench.methods.ridge import Settings, order_operator
from taebench.protocol.bench import Bench, judge_edits
from taebench.protocol.lab import MeteredLab
from taebench.studies.parts.handles import certified_items, open_lab, proposed_edits
from taebench.studies.study import BootstrapSettings, Measurements, Numbers, Sample, Study

TRIES = 6
_NULLS = {"isotropic": fit_isotropic, "covariance": fit_covariance, "other_factor": fit_other_factor}


def premiums(bench: Bench, lab: MeteredLab, edits: Numbers, bootstrap: BootstrapSettings) -> Measurements:
    """Yield the success and the premium of `edits` of order, before and after the nulls get equal tries.

    The method's further tries are its edit plus a random direction of the same length.
    """
    items = certified_items(bench, "order")
    z, sample = bench.encodings.of(items.source_text), Sample(items.family, bootstrap)

    def successes(tries: list[Numbers]) -> Numbers:
        return np.array([judge_edits(bench, items, tried).success for tried in tries])

    jittered = [unit(edits) + unit(lab.rng.standard_normal(z.shape)) for _ in range(TRIES - 1)]
    first, own = judge_edits(bench, items, edits), successes([edits, *jittered]).any(0)
    nulls = [successes([proposed_edits(lab, fit, items, z) for _ in range(TRIES)]) for fit in _NULLS.values()]
    single, matched = nulls[0][0], [tries.any(0) for tries in nulls]
    shown = items.source_text, first.decoded_text, first.success
    yield "success", "method/one_try", sample.rate(first.success).showing(*shown)
    yield "success", "method", sample.rate(own)
    yield "success", "isotropic/one_try", sample.rate(single)
    for name, hits in zip(_NULLS, matched, strict=True):
        yield "success", f"{name}/matched", sample.rate(hits)
    yield "premium", "before", sample.lead(own, single)
    yield "premium", "after", sample.lead(own, *matched)
    yield "premium", "after - before", sample.lead(single, *matched)


def measure(bench: Bench, bootstrap: BootstrapSettings, ridge: Settings) -> Measurements:
    """Yield the order operator's premium over one random try, and over nulls with as many tries as it has."""
    lab, z = open_lab(bench, "S08"), bench.encodings.of(certified_items(bench, "order").source_text)
    yield from premiums(bench, lab, order_operator(lab, ridge)[0](z), bootstrap)


STUDY = Study("S08", measure)
