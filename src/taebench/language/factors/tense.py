"""Tense: whether the sentence is in the past or the present."""

from taebench.language.factor import Factor
from taebench.language.propositions import GRAMMATICAL_VALUES

FACTOR = Factor(name="tense", slots=("tense",), values=GRAMMATICAL_VALUES["tense"], position=3)
