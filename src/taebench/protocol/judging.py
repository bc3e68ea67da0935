"""What an item set's judge does, and the certifier as the judge of the benchmark's own factors."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import factor_of
from taebench.language.parses import Parse
from taebench.language.propositions import ALL_SLOTS
from taebench.protocol.outcomes import EditOutcome, judge_edit, says


class EditJudge(Protocol):
    """Decides what decodes count as. Each method takes one text of each kind for each item."""

    def expresses(self, items: pd.DataFrame, natives: list[str], of_targets: list[str]) -> Sequence[bool]:
        """Return whether the decodes of each item's source and of its target say what those do."""

    def outcomes(self, items: pd.DataFrame, decodes: list[str]) -> Sequence[EditOutcome | None]:
        """Return the outcome of each edited decode, or None to abstain. Items have their `native_decode`."""

    def succeeded(self, decodes: list[str], sources: list[str], targets: list[str]) -> list[bool | None]:
        """Return whether each decode edits its source to its target, or None if those are no edit."""


def _outcome(cohort: str, found: Parse, native: Parse | None, source: Parse, target: Parse) -> EditOutcome:
    factor = factor_of(cohort)
    # A user's target may change other slots with the factor's, such as the numbers of two swapped nouns.
    # They are preserved if they go with the factor.
    others = (slot for slot in ALL_SLOTS if slot not in factor.slots)
    if along := [slot for slot in others if getattr(source, slot) != getattr(target, slot)]:
        shown = target if getattr(found, factor.slots[0]) == getattr(target, factor.slots[0]) else source
        values = {slot: getattr(shown, slot) for slot in along}
        target, native = target._replace(**values), native and native._replace(**values)
    return judge_edit(found, target, factor.name, native)


def _said(parse: Parse | None) -> tuple | None:
    return tuple(getattr(parse, slot) for slot in ALL_SLOTS) if parse and parse.proposition else None


class CertifierJudge:
    """The `EditJudge` that compares the parse of a decode with those of its item's two sentences."""

    def __init__(self, certifier: Certifier) -> None:
        self._certifier = certifier

    def _parses(self, *columns: Sequence[str]) -> list[tuple]:
        return list(zip(*(self._certifier.parse(list(texts)) for texts in columns), strict=True))

    def expresses(self, items: pd.DataFrame, natives: list[str], of_targets: list[str]) -> list[bool]:
        """Return whether both decodes of each item parse as its two sentences do."""
        slots = [factor_of(cohort).slots for cohort in items.factor]
        sides = self._parses(natives, items.source_text), self._parses(of_targets, items.target_text)
        return [
            all(says(found, wanted, own) for found, wanted in both)
            for own, *both in zip(slots, *sides, strict=True)
        ]

    def outcomes(self, items: pd.DataFrame, decodes: list[str]) -> list[EditOutcome | None]:
        """Return the outcome of each edited decode, or None where the certifier abstains."""
        parses = self._parses(decodes, items.native_decode, items.source_text, items.target_text)
        return [own[0] and _outcome(cohort, *own) for cohort, own in zip(items.factor, parses, strict=True)]

    def succeeded(self, decodes: list[str], sources: list[str], targets: list[str]) -> list[bool | None]:
        """Return whether each decode says what its target does, or None where the pair is no edit."""
        said = (map(_said, parses) for parses in self._parses(decodes, sources, targets))
        return [got == goal if old and goal and old != goal else None for got, old, goal in said]
