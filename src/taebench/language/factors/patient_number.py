"""The patient's number: whether it is singular or plural."""

from taebench.language.factor import WordingFactor
from taebench.language.propositions import WORDING_VALUES

FACTOR = WordingFactor(
    name="patient_number", slots=("patient_number",), values=WORDING_VALUES["patient_number"], position=7
)
