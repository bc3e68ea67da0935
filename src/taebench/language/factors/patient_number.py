"""The patient's number: whether it is singular or plural."""

from taebench.language.factor import Factor

FACTOR = Factor(name="patient_number", slots=("patient_number",), values=("singular", "plural"), position=7)
