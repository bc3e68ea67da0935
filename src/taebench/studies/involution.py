"""Q1: is I + W, the order operator as a map of z, its own inverse, and does it act on each noun by itself?"""

from collections.abc import Iterator

import numpy as np

from taebench.language.cohorts import sources
from taebench.language.lexicon import NOUNS
from taebench.language.roles import families
from taebench.methods.api import Numbers
from taebench.methods.parts.lengths import squared
from taebench.methods.parts.regression import AffineMap
from taebench.methods.ridge import Settings
from taebench.protocol.bench import Bench
from taebench.protocol.outcomes import says
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.handles import certified_items, open_lab
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.parts.order_operator import order_operator
from taebench.studies.parts.slot_model import SlotModel
from taebench.studies.study import Study


def _within(vectors: Numbers, planes: Numbers) -> Numbers:
    """Return the squared length of each vector inside its plane. `planes` is (vectors, d_z, 2)."""
    return squared(np.einsum("nd,ndk->nk", vectors, np.linalg.qr(planes)[0]))


def examine(bench: Bench, operator: AffineMap, bootstrap: BootstrapSettings) -> Iterator[Measurement]:
    """Yield how far `operator` undoes itself when applied twice, and keeps a noun within its own plane.

    The operator maps z to its edit. A noun's plane is spanned by its vectors as agent and as patient.
    """
    for split in ("combination", "vocabulary"):
        items = certified_items(bench, "order", split)
        sample, z, wanted = (
            Sample(items.family, bootstrap),
            *map(bench.encodings.of, (items.source_text, items.target_text)),
        )
        once = z + operator(z)
        twice = once + operator(once)
        back = list(map(says, bench.certifier.parse(bench.decode(twice)), sources(items)))
        yield (
            "swap_explained",
            split,
            sample.mean(squared(wanted - z) - squared(once - wanted), squared(wanted - z)),
        )
        # This share is 1 for an involution and 0 for a projection. Unlike the distance to z, it gives nothing
        # to an operator that does little.
        yield "return_share", split, sample.mean(((once - twice) * (once - z)).sum(1), squared(once - z))
        yield "decodes_to_source_again", split, sample.rate(back)

    names, nouns = zip(
        *((name, noun) for name, own in families("fitting").items() for noun in own),
        strict=True,
    )
    rows = list(map(NOUNS.index, nouns))
    words = SlotModel(bench).codebook.words
    as_agent, as_patient = (table[rows] for table in (words[0], words[2]))
    planes = np.stack([as_agent - as_agent.mean(0), as_patient - as_patient.mean(0)], axis=2)
    moved, sample = planes[..., 0] @ operator.weights, Sample(names, bootstrap)
    yield "edit_within_plane", "own_noun", sample.mean(_within(moved, planes), squared(moved))
    yield (
        "edit_within_plane",
        "another_noun",
        sample.mean(_within(moved, np.roll(planes, len(nouns) // 2, 0)), squared(moved)),
    )


def measure(bench: Bench, bootstrap: BootstrapSettings, ridge: Settings) -> Iterator[Measurement]:
    """Fit the ridge operator for order, and yield the measurements that `examine` makes of it."""
    operator = order_operator(lab := open_lab(bench, "Q1"), ridge).edit
    # The penalty is chosen for the edit's direction, but here its length counts too.
    pairs = lab.pairs("order", "validation")
    edits = operator(pairs.sources)
    gain = (edits * pairs.differences).sum() / squared(edits).sum()
    scaled = operator._replace(weights=gain * operator.weights, output_mean=gain * operator.output_mean)
    yield from examine(bench, scaled, bootstrap)


STUDY = Study(
    "Q1",
    measure,
    on_authored={"ridge": Settings(compute_seconds=3600.0, penalties=[0.001, 0.01, 0.1, 1.0], ranks=[])},
)
