"""S07: do token-level models explain what a bag of words leaves, and can word pairs find an interaction?"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.language.grammar import split_words
from taebench.methods.parts.algebra import squared
from taebench.studies.parts.lexical_models import Parts
from taebench.studies.study import BootstrapSettings, Found, Measurements, Numbers, Sample, Study
from taebench.substrates.protocol import Pooling

FITTING_SENTENCES = 12_000
_PLANTED_WIDTH = 64


def _group_means(keys: Numbers, values: Numbers, fitted_on: Numbers) -> Numbers:
    """Return for each row its key's mean over the fitting rows, shrunk by one row towards zero."""
    groups = pd.DataFrame(values[fitted_on]).groupby(keys[fitted_on])
    means = groups.sum().div(groups.size() + 1, axis=0).astype(np.float32)
    return means.reindex(keys, fill_value=0).to_numpy()


def planted_interaction(texts: Sequence[str]) -> Numbers:
    """Return a vector for each text that holds a known interaction of words, (texts, _PLANTED_WIDTH).

    It is the sum of u(a) ⊙ v(b) over every word a and later word b, divided by the number of words. The
    vectors u and v are random, so no word is special.
    """
    words = list(map(split_words, texts))
    vectors = {word: stream("S07", word).standard_normal((2, _PLANTED_WIDTH)) for word in set().union(*words)}
    rows = []
    for sentence in words:
        left, right = np.stack([vectors[word] for word in sentence], axis=1)
        rows.append((left[:-1].cumsum(0) * right[1:]).sum(0) / len(sentence))
    return np.array(rows)


def bigram_gain(parts: Parts, wanted: Numbers, sample: Sample) -> tuple[Found, Found]:
    """Estimate how much of `wanted` (sentences, width) adjacent word pairs explain beyond a bag of words.

    The first result is a share of all the variance, and the second a share of what the bag leaves.
    """
    left = wanted - parts.predict(parts.counts(1), wanted)
    still_left = left - parts.predict(parts.counts(2), left)
    before, after = squared(left[parts.test]), squared(still_left[parts.test])
    spread = squared(wanted[parts.test] - wanted[parts.test].mean(0))
    return sample.mean(before - after, spread), sample.mean(before - after, before)


def measure(substrate: Pooling, sentences: pd.DataFrame, bootstrap: BootstrapSettings) -> Measurements:
    """Yield the variance that each token-level model leaves, and the gain from adjacent word pairs."""
    parts = Parts.of(sentences, FITTING_SENTENCES)
    texts, sample = parts.sentences.text.tolist(), Sample(parts.test_documents, bootstrap)
    tokens, states = zip(*substrate.token_states(texts), strict=True)
    lengths = np.array(list(map(len, tokens)))
    starts, sentence_of = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(texts)), lengths)
    fitted_on, summed = np.isin(sentence_of, parts.fitting), partial(np.add.reduceat, indices=starts)

    def pooled(rows: Numbers) -> Numbers:
        return summed(rows) / lengths[:, None]

    left = np.concatenate(states)
    left -= left[fitted_on].mean(0)
    z, spread, positions = pooled(left), summed(squared(left)), np.arange(len(left)) - starts[sentence_of]
    # Each model is fitted to what the one before it leaves.
    models = {
        "token": lambda: _group_means(np.concatenate(tokens), left, fitted_on),
        "token_and_position": lambda: _group_means(positions, left, fitted_on),
        "broadcast": lambda: parts.predict(parts.counts(1), pooled(left)).astype(np.float32)[sentence_of],
    }
    for name, fit in models.items():
        left -= fit()
        yield "token_variance_left", name, sample.mean(summed(squared(left))[parts.test], spread[parts.test])
        yield "z_variance_left", name, sample.mean(squared(pooled(left)[parts.test]), squared(z[parts.test]))
    yield "bigram_gain", "z", bigram_gain(parts, z, sample)[0]
    yield "interaction_found", "planted_bilinear", bigram_gain(parts, planted_interaction(texts), sample)[1]


STUDY = Study("S07", measure, "natural")
