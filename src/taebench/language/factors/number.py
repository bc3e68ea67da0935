"""Number: whether the agent is singular or plural."""

from taebench.language.factor import Factor
from taebench.language.propositions import GRAMMATICAL_VALUES

FACTOR = Factor(name="number", slots=("number",), values=GRAMMATICAL_VALUES["number"], position=4)
