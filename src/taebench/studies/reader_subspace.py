"""S02: a reader finds order in a few dimensions of z. Does exchanging those dimensions change the order?"""

import numpy as np

from taebench.language.propositions import YES_NO
from taebench.methods.parts.algebra import squared, unit
from taebench.methods.probes import Settings, fit_query_subspace
from taebench.protocol.bench import Bench, judge_edits
from taebench.protocol.lab import MeteredLab
from taebench.studies.parts.handles import certified_items, open_lab, true_edits
from taebench.studies.study import BootstrapSettings, Measurements, Numbers, Sample, Study

STRUCTURED = ("principal_subspace", "covariance_subspace")
# Each group of constructions has the split that holds it, and its members.
_FAMILIES = {
    "active": ("vocabulary", ["active"]),
    "passive": ("construction", ["passive"]),
    "cleft": ("construction", ["subject_cleft", "object_cleft"]),
}


def _projected(differences: Numbers, directions: Numbers) -> Numbers:
    basis = np.linalg.qr(directions)[0]
    return differences @ basis @ basis.T


def swaps(bench: Bench, lab: MeteredLab, directions: Numbers, bootstrap: BootstrapSettings) -> Measurements:
    """Yield how often the order swaps when z takes E(x′)'s coordinates along `directions` (d_z, rank).

    Each control has that edit's length, item by item.
    """
    difference = true_edits(bench, items := certified_items(bench, "order"))
    variances, axes = np.linalg.eigh(np.cov(lab.vectors().T))
    own = _projected(difference, directions)
    coloured = axes * np.sqrt(variances.clip(0)) @ lab.rng.standard_normal(directions.shape)
    controls = {
        "principal_subspace": _projected(difference, axes[:, -directions.shape[1] :]),
        "covariance_subspace": _projected(difference, coloured),
        "isotropic": lab.rng.standard_normal(own.shape),
    }
    matched = {name: unit(edit) * np.sqrt(squared(own))[:, None] for name, edit in controls.items()}
    sample, swapped = Sample(items.family, bootstrap), dict[str, Numbers]()
    for name, edits in {"reader_subspace": own, **matched, "full_difference": difference}.items():
        outcomes = judge_edits(bench, items, edits, dose=None)
        hits, decodes = swapped.setdefault(name, outcomes.target_success), outcomes.decoded_text.tolist()
        yield "order_swapped", name, sample.rate(hits).showing(items.source_text, decodes, hits)
        said = zip(bench.certifier.parse(decodes), items.agent, items.patient, strict=True)
        kept = [parse is not None and {parse.agent, parse.patient} == {*nouns} for parse, *nouns in said]
        yield "nouns_retained", name, sample.rate(kept)
    hits, rivals = swapped["reader_subspace"], [swapped[name] for name in STRUCTURED]
    yield "advantage", "best_for_each_proposition", sample.lead(hits, np.max(rivals, axis=0))
    yield "advantage", "best_for_the_data_set", sample.lead(hits, *rivals)
    yield "edit_length", "reader_subspace", sample.mean(np.sqrt(squared(own) / squared(difference)))


def measure(bench: Bench, bootstrap: BootstrapSettings, probes: Settings) -> Measurements:
    """Fit a low-rank reader of order, and yield its AUC and the effect of edits in its subspace."""
    lab = open_lab(bench, "S02")
    read, directions = fit_query_subspace(lab, "order", probes)
    for name, (split, constructions) in _FAMILIES.items():
        rows = bench.questions("order", "pilot", split)
        rows = rows[rows.construction.isin(constructions)]
        scores = read(lab.pose(rows, YES_NO))[:, 1]
        yield "reader_auc", name, Sample(rows.family, bootstrap).auc(scores, (rows.truth == "yes").to_numpy())
    yield from swaps(bench, lab, directions, bootstrap)


STUDY = Study("S02", measure)
