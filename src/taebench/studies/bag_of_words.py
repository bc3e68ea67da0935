"""S03: how much of z on natural text does a linear bag of words explain?"""

import pandas as pd

from taebench.base.seeds import stream
from taebench.studies.parts.lexical_models import Parts
from taebench.studies.study import BootstrapSettings, Measurements, Sample, Study
from taebench.substrates.protocol import Substrate

FITTING_SENTENCES = 20_000


def measure(substrate: Substrate, sentences: pd.DataFrame, bootstrap: BootstrapSettings) -> Measurements:
    """Yield the share of z's variance that bags of words explain, and that shuffled bags explain."""
    parts = Parts.of(sentences, FITTING_SENTENCES)
    z, bags = substrate.encode(parts.sentences.text.tolist()), parts.counts(1)
    sample, shuffle = Sample(parts.test_documents, bootstrap), stream("S03").permutation(len(z))
    for name, features in {"bag_of_words": bags, "shuffled_bags": bags[shuffle]}.items():
        predicted = parts.predict(features, z)
        yield "variance_explained", name, sample.explained(z[parts.test], predicted[parts.test])


STUDY = Study("S03", measure, "natural")
