"""Number: whether the agent is singular or plural."""

from taebench.language.factor import Factor

FACTOR = Factor(name="number", slots=("number",), values=("singular", "plural"), position=4)
