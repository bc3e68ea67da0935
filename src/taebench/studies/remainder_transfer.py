"""Q2: does a matched sentence's remainder, E(x) − Ê(x), predict or change anything on an unseen one?"""

import pandas as pd

from taebench.base.seeds import stream
from taebench.language.cohorts import source_parses
from taebench.methods.parts.algebra import squared
from taebench.protocol.bench import Bench
from taebench.studies.parts import additivity, handles
from taebench.studies.study import BootstrapSettings, Measurements, Numbers, Sample, Study
from taebench.substrates.parts.codebook import to_fillers

# A donor is a fitting sentence that shares these slots with the item.
MATCHES = {
    "agent_and_verb": ["agent", "verb"],
    "verb_and_patient": ["verb", "patient"],
    "both_nouns": ["agent", "patient"],
}


def measure(bench: Bench, bootstrap: BootstrapSettings) -> Measurements:
    """Yield how much of an item's remainder a donor's explains, and whether adding it helps the decode.

    Ê(x) is a sum of one vector for each slot, fitted on the plainly worded fitting sentences.
    """
    fitting = additivity.plainly_worded(bench.items("fitting", "all"))
    code = additivity.additive_codebook(bench.encodings.of(fitting.source_text), source_parses(fitting))

    def predicted(items: pd.DataFrame) -> Numbers:
        return code.write(to_fillers(source_parses(items)))

    def remainder(items: pd.DataFrame) -> Numbers:
        return bench.encodings.of(items.source_text) - predicted(items)

    def with_donors(role: str, slots: list[str]) -> tuple[pd.DataFrame, Numbers]:
        """Return the items that have a matching fitting sentence, and that sentence's remainder."""
        donors = fitting.drop_duplicates(slots)[slots].reset_index(names="donor")
        matched = additivity.plainly_worded(bench.items(role, "combination")).merge(donors, on=slots)
        return matched, remainder(fitting.loc[matched.donor])

    for match, slots in MATCHES.items():
        tuning, given = with_donors("validation", slots)
        weight = (given * remainder(tuning)).sum() / max(squared(given).sum(), 1e-30)
        items, given = with_donors("pilot", slots)
        sample, own, base = Sample(items.family, bootstrap), remainder(items), predicted(items)
        without = handles.decode_to_sources(bench, items, base)
        for name, donated in {"matched": given, "unmatched": stream("Q2").permutation(given)}.items():
            explained = squared(own) - squared(own - weight * donated)
            yield "remainder_explained", f"{match}/{name}", sample.mean(explained, squared(own))
            said = handles.decode_to_sources(bench, items, base + weight * donated)
            yield "decodes_correctly", f"{match}/{name} - no_remainder", sample.lead(said, without)
        yield "decodes_correctly", f"{match}/no_remainder", sample.rate(without)


STUDY = Study("Q2", measure, on_authored={})
