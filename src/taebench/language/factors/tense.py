"""Tense: whether the sentence is in the past or the present."""

from taebench.language.factor import Factor

FACTOR = Factor(name="tense", slots=("tense",), values=("past", "present"), position=3)
