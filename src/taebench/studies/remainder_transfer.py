"""Q2: does a matched sentence's remainder, E(x) − Ê(x), predict or change anything on an unseen one?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.cohorts import sources
from taebench.methods.api import Numbers
from taebench.methods.parts.lengths import squared
from taebench.protocol.bench import Bench
from taebench.protocol.outcomes import says
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.parts.measuring import Measurement, Sample
from taebench.studies.parts.slot_model import SlotModel, plainly_worded
from taebench.studies.study import Study

# A donor is a fitting sentence that shares these slots with the item.
MATCHES = {
    "agent_and_verb": ["agent", "verb"],
    "verb_and_patient": ["verb", "patient"],
    "both_nouns": ["agent", "patient"],
}


def _with_donors(model: SlotModel, items: pd.DataFrame, slots: list[str]) -> tuple[pd.DataFrame, Numbers]:
    """Return the items that have a matching fitting sentence, and that sentence's remainder."""
    donors = model.items.drop_duplicates(slots)[slots].reset_index(names="donor")
    matched = plainly_worded(items).merge(donors, on=slots)
    return matched, model.remainder(model.items.loc[matched.donor])


def measure(bench: Bench, bootstrap: BootstrapSettings) -> Iterator[Measurement]:
    """Yield how much of an item's remainder a donor's explains, and whether adding it helps the decode."""
    model = SlotModel(bench)
    for match, slots in MATCHES.items():
        tuning, given = _with_donors(model, bench.items("validation", "combination"), slots)
        weight = (given * model.remainder(tuning)).sum() / max(squared(given).sum(), 1e-30)
        items, given = _with_donors(model, bench.items("pilot", "combination"), slots)
        sample, own, base = Sample(items.family, bootstrap), model.remainder(items), model.predicted(items)
        carried = {
            "no_remainder": 0 * given,
            "matched": weight * given,
            "unmatched": weight * stream("Q2").permutation(given),
        }
        said = {
            name: np.array(list(map(says, bench.certifier.parse(bench.decode(base + part)), sources(items))))
            for name, part in carried.items()
        }
        for name in ("matched", "unmatched"):
            yield (
                "remainder_explained",
                f"{match}/{name}",
                sample.mean(squared(own) - squared(own - carried[name]), squared(own)),
            )
            yield (
                "decodes_correctly",
                f"{match}/{name} - no_remainder",
                sample.lead(said[name], said["no_remainder"]),
            )
        yield "decodes_correctly", f"{match}/no_remainder", sample.rate(said["no_remainder"])


STUDY = Study("Q2", measure, on_authored={})
