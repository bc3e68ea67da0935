"""Linear models of z from the words of natural sentences, fitted and tested on different documents."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from taebench.language.grammar import split_words
from taebench.language.natural.sentences import LONGEST
from taebench.methods.api import Numbers

_FEATURES = 3000
_PENALTIES = (0.001, 0.03, 1.0)


class Parts(NamedTuple):
    """A table of natural sentences, with the numbers of its fitting, validation and test rows."""

    sentences: pd.DataFrame
    fitting: Numbers
    validation: Numbers
    test: Numbers

    @classmethod
    def of(cls, sentences: pd.DataFrame, fitting_sentences: int) -> "Parts":
        """Divide the short sentences by data role, keeping at most `fitting_sentences` for fitting.

        A model of z may learn from the substrate's training documents. It is never tested there.
        """
        short = sentences[sentences.text.str.count(" ") < LONGEST]
        fitting = pd.concat([short[short.role == "fitting"], short[short.role == "training"]])
        chosen = pd.concat([fitting[:fitting_sentences], short[short.role.isin(["validation", "pilot"])]])
        roles = chosen.role.replace("training", "fitting").to_numpy()
        return cls(chosen, *((roles == role).nonzero()[0] for role in ("fitting", "validation", "pilot")))

    @property
    def test_documents(self) -> pd.Series:
        """The document of each test sentence, which is the unit that intervals resample."""
        return self.sentences.document.iloc[self.test]

    def counts(self, words_in_a_feature: int) -> csr_array:
        """Return the counts (sentences, features) of the commonest words (1) or adjacent word pairs (2).

        Each count is divided by the sentence's length, since z is a mean.
        """
        texts, sizes = self.sentences.text, (words_in_a_feature, words_in_a_feature)
        counter = CountVectorizer(
            tokenizer=split_words, token_pattern=None, ngram_range=sizes, max_features=_FEATURES
        ).fit(texts.iloc[self.fitting])
        lengths = texts.map(split_words).str.len().to_numpy()
        return csr_array(counter.transform(texts).multiply(1 / lengths[:, None]))

    def predict(self, features: csr_array, wanted: Numbers) -> Numbers:
        """Predict every row of `wanted` by ridge regression, at the penalty that validates best."""
        inputs, outputs = features[self.fitting], wanted[self.fitting].astype(float)
        input_mean, output_mean = inputs.mean(0), outputs.mean(0)
        scatter = (inputs.T @ inputs).toarray() - inputs.shape[0] * np.outer(input_mean, input_mean)
        products, unit = inputs.T @ (outputs - output_mean), np.eye(len(scatter)) * scatter.diagonal().mean()
        fits = (cho_solve(cho_factor(scatter + penalty * unit), products) for penalty in _PENALTIES)
        predicted = (features @ weights - input_mean @ weights + output_mean for weights in fits)
        return min(predicted, key=lambda rows: ((rows - wanted)[self.validation] ** 2).sum())
