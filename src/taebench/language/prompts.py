"""Prompts for a planner. The expected sentence is never in its prompt: it has to be worked out."""

from typing import NamedTuple

from taebench.errors import TaeBenchError
from taebench.language.grammar import parse_clauses, render
from taebench.language.propositions import GRAMMATICAL_VALUES, counterfactual
from taebench.seeds import stable_int

OPERATIONS = ("order", "polarity", "tense")
_INSTRUCTIONS = {
    "": "Swap the roles",
    "positive": "Make it positive",
    "negative": "Make it negative",
    "past": "Make it past",
    "present": "Make it present",
}


class Prompt(NamedTuple):
    text: str
    operation: str
    premise: str


def prompt_for(answer: str) -> Prompt:
    """The quoted sentence differs from the answer in one factor, so both have the same role in the data."""
    if len(clauses := parse_clauses(answer)) != 1:
        raise TaeBenchError(f"The planner is asked for one clause of the grammar, not {answer[:80]!r}.")
    ((proposition, wording),) = clauses
    operation = OPERATIONS[stable_int("operation", answer) % len(OPERATIONS)]
    wanted = proposition._asdict().get(operation, "")
    given = next((value for value in GRAMMATICAL_VALUES.get(operation, ()) if value != wanted), "")
    premise = render(counterfactual(proposition, operation, given), wording)
    return Prompt(f"{_INSTRUCTIONS[wanted]}: {premise}", operation, premise)
