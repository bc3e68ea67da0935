"""A claim's row of the register in words, for the commands and the pages alike."""

from typing import Any

_AGES = {True: "older than its runs", False: "written or changed after a run", None: "of unknown age"}


def verdict_in_words(claim: dict[str, Any]) -> str:
    """Return the verdict. One that our own code ensures says so, and is thereby counted apart."""
    return claim["verdict"] + " by construction" * (claim["by_construction"] and claim["verdict"] == "agrees")


def rule_age(claim: dict[str, Any]) -> str:
    """Return what git says of the rule's age, or "" if the claim has no rule."""
    return "" if claim["rule"] == "[]" else _AGES[claim["rule_predates_runs"]]
