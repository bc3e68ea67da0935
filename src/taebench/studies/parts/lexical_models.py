"""Linear models of z from the words of natural sentences, fitted and tested on different documents."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from taebench.language.grammar import split_words
from taebench.language.natural.sentences import LONGEST
from taebench.methods.api import Numbers
from taebench.methods.parts.regression import fit_sparse_ridge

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
        texts: Sequence[str] = self.sentences.text.tolist()
        counter = CountVectorizer(
            tokenizer=split_words,
            token_pattern=None,
            ngram_range=(words_in_a_feature,) * 2,
            max_features=_FEATURES,
        ).fit([texts[row] for row in self.fitting])
        lengths = self.sentences.text.map(split_words).str.len().to_numpy()
        return csr_array(counter.transform(texts).multiply(1 / lengths[:, None]))

    def predict(self, features: csr_array, wanted: Numbers) -> Numbers:
        """Fit ridge regression from `features` to `wanted` on the fitting rows, and predict every row."""
        data = [(features[rows], wanted[rows].astype(float)) for rows in (self.fitting, self.validation)]
        return fit_sparse_ridge(data[0], data[1], _PENALTIES)(features)
