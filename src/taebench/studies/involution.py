"""Q1: is I + W, the order operator as a map of z, its own inverse, and does it act on each noun by itself?"""

import numpy as np

from taebench.language import cohorts, lexicon, roles
from taebench.methods.parts.algebra import AffineMap, squared
from taebench.methods.ridge import Settings, order_operator
from taebench.protocol.bench import Bench
from taebench.studies.parts.additivity import additive_codebook, plainly_worded
from taebench.studies.parts.handles import certified_items, decode_to_sources, open_lab
from taebench.studies.study import BootstrapSettings, Measurements, Sample, Study


def examine(bench: Bench, operator: AffineMap, bootstrap: BootstrapSettings) -> Measurements:
    """Yield how far `operator` undoes itself when applied twice, and keeps a noun within its own plane.

    The operator maps z to its edit. A noun's plane is spanned by its vectors as agent and as patient.
    """
    for split in ("combination", "vocabulary"):
        items = certified_items(bench, "order", split)
        z, wanted = map(bench.encodings.of, (items.source_text, items.target_text))
        once = z + operator(z)
        twice = once + operator(once)
        sample, needed = Sample(items.family, bootstrap), squared(wanted - z)
        yield "swap_explained", split, sample.mean(needed - squared(once - wanted), needed)
        # This share is 1 for an involution and 0 for a projection. Unlike the distance to z, it gives nothing
        # to an operator that does little.
        yield "return_share", split, sample.mean(((once - twice) * (once - z)).sum(1), squared(once - z))
        yield "decodes_to_source_again", split, sample.rate(decode_to_sources(bench, items, twice))

    family_of = {noun: name for name, own in roles.families("fitting").items() for noun in own}
    rows, plain = list(map(lexicon.NOUNS.index, family_of)), plainly_worded(bench.items("fitting", "all"))
    words = additive_codebook(bench.encodings.of(plain.source_text), cohorts.source_parses(plain)).words
    planes = np.stack([own - own.mean(0) for own in (words[0][rows], words[2][rows])], axis=2)
    moved, sample = planes[..., 0] @ operator.weights, Sample(family_of.values(), bootstrap)
    for name, own in {"own_noun": planes, "another_noun": np.roll(planes, len(rows) // 2, 0)}.items():
        within = squared(np.einsum("nd,ndk->nk", moved, np.linalg.qr(own)[0]))
        yield "edit_within_plane", name, sample.mean(within, squared(moved))


def measure(bench: Bench, bootstrap: BootstrapSettings, ridge: Settings) -> Measurements:
    """Fit the ridge operator for order, and yield the measurements that `examine` makes of it."""
    operator = order_operator(lab := open_lab(bench, "Q1"), ridge)[0]
    # The penalty is chosen for the edit's direction, but here its length counts too.
    pairs = lab.pairs("order", "validation")
    edits = operator(pairs.sources)
    gain = (edits * pairs.differences).sum() / squared(edits).sum()
    scaled = operator._replace(weights=gain * operator.weights, output_mean=gain * operator.output_mean)
    yield from examine(bench, scaled, bootstrap)


_AUTHORED = Settings(compute_seconds=3600.0, penalties=[0.001, 0.01, 0.1, 1.0], ranks=[])
STUDY = Study("Q1", measure, on_authored={"ridge": _AUTHORED})
