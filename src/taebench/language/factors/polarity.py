"""Polarity: whether the sentence is negated."""

from taebench.language.factor import Factor
from taebench.language.propositions import GRAMMATICAL_VALUES

FACTOR = Factor(name="polarity", slots=("polarity",), values=GRAMMATICAL_VALUES["polarity"], position=2)
