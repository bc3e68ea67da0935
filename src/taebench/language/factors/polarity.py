"""Polarity: whether the sentence is negated."""

from taebench.language.factor import Factor

FACTOR = Factor(name="polarity", slots=("polarity",), values=("positive", "negative"), position=2)
