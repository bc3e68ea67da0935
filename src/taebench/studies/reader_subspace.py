"""S02: a reader finds order in a few dimensions of z. Does exchanging those dimensions change the order?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from taebench.language.topics import YES_NO
from taebench.methods.api import Numbers, Reader
from taebench.methods.parts.lengths import squared, unit
from taebench.methods.parts.neural_readers import fit_query_subspace
from taebench.methods.probes import Settings
from taebench.protocol.bench import Bench
from taebench.protocol.edits import judge_edits
from taebench.protocol.lab import MeteredLab
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.handles import certified_items, open_lab
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.study import Study

STRUCTURED = ("principal_subspace", "covariance_subspace")
# Each group of constructions has the split that holds it, and its members.
_FAMILIES = {
    "active": ("vocabulary", ["active"]),
    "passive": ("construction", ["passive"]),
    "cleft": ("construction", ["subject_cleft", "object_cleft"]),
}


def _reading(
    bench: Bench, lab: MeteredLab, read: Reader, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    for name, (split, constructions) in _FAMILIES.items():
        rows = bench.questions("order", "pilot", split)
        rows = rows[rows.construction.isin(constructions)]
        scores = read(lab.pose(rows, YES_NO))[:, 1]
        yield "reader_auc", name, Sample(rows.family, bootstrap).auc(scores, (rows.truth == "yes").to_numpy())


def _projected(differences: Numbers, directions: Numbers) -> Numbers:
    basis = np.linalg.qr(directions)[0]
    return differences @ basis @ basis.T


def _keeps_nouns(bench: Bench, items: pd.DataFrame, decodes: pd.Series) -> list[bool]:
    return [
        parse is not None and {parse.agent, parse.patient} == {agent, patient}
        for parse, agent, patient in zip(
            bench.certifier.parse(decodes.tolist()), items.agent, items.patient, strict=True
        )
    ]


def swaps(
    bench: Bench, lab: MeteredLab, directions: Numbers, bootstrap: BootstrapSettings
) -> Iterator[Measurement]:
    """Yield how often the order swaps when z takes E(x′)'s coordinates along `directions` (d_z, rank).

    Each control has that edit's length, item by item.
    """
    items = certified_items(bench, "order")
    difference = bench.encodings.of(items.target_text) - bench.encodings.of(items.source_text)
    variances, axes = np.linalg.eigh(np.cov(lab.vectors().T))
    own = _projected(difference, directions)
    controls = {
        "principal_subspace": _projected(difference, axes[:, -directions.shape[1] :]),
        "covariance_subspace": _projected(
            difference, axes * np.sqrt(variances.clip(0)) @ lab.rng.standard_normal(directions.shape)
        ),
        "isotropic": lab.rng.standard_normal(own.shape),
    }
    matched = {name: unit(edit) * np.sqrt(squared(own))[:, None] for name, edit in controls.items()}
    sample, swapped = Sample(items.family, bootstrap), {}
    for name, edits in {"reader_subspace": own, **matched, "full_difference": difference}.items():
        outcomes = judge_edits(bench, items, edits, dose=None)
        swapped[name] = outcomes.target_success
        yield (
            "order_swapped",
            name,
            sample.rate(swapped[name]).showing(items.source_text, outcomes.decoded_text, swapped[name]),
        )
        yield "nouns_retained", name, sample.rate(_keeps_nouns(bench, items, outcomes.decoded_text))
    rivals = [swapped[name] for name in STRUCTURED]
    yield (
        "advantage",
        "best_for_each_proposition",
        sample.lead(swapped["reader_subspace"], np.max(rivals, axis=0)),
    )
    yield "advantage", "best_for_the_data_set", sample.lead(swapped["reader_subspace"], *rivals)
    yield "edit_length", "reader_subspace", sample.mean(np.sqrt(squared(own) / squared(difference)))


def measure(bench: Bench, bootstrap: BootstrapSettings, probes: Settings) -> Iterator[Measurement]:
    """Fit a low-rank reader of order, and yield its AUC and the effect of edits in its subspace."""
    lab = open_lab(bench, "S02")
    read, directions = fit_query_subspace(lab, "order", rank=probes.query_rank, steps=probes.steps)
    yield from _reading(bench, lab, read, bootstrap)
    yield from swaps(bench, lab, directions, bootstrap)


STUDY = Study("S02", measure)
