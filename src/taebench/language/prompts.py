"""Prompts for a planner. The expected sentence is never in its prompt: it has to be worked out."""

from typing import NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.seeds import stable_int
from taebench.language.factors import FACTORS
from taebench.language.grammar import parse_clauses, render

OPERATIONS = ("order", "polarity", "tense")


class Prompt(NamedTuple):
    """A planner's prompt. Its `text` asks to change the factor `operation` in the sentence `premise`."""

    text: str
    operation: str
    premise: str


def prompt_for(answer: str) -> Prompt:
    """Return the prompt whose right answer is `answer`, a sentence of the grammar with one clause.

    The premise differs from the answer in one factor, so both have the same data role.
    """
    if len(clauses := parse_clauses(answer)) != 1:
        raise TaeBenchError(f"The planner is asked for one clause of the grammar, not {answer[:80]!r}.")
    ((proposition, wording),) = clauses
    # A premise in the past could not show that the answer's verb must disagree.
    possible = OPERATIONS if wording.agreement == "agrees" else OPERATIONS[:2]
    operation = possible[stable_int("operation", answer) % len(possible)]
    factor = FACTORS[operation]
    premise = render(factor.change(proposition, factor.other_value(proposition)), wording)
    instruction = f"Make it {value}" if (value := factor.value_in(proposition)) else "Swap the roles"
    return Prompt(f"{instruction}: {premise}", operation, premise)
