"""What an item set's judge does, and the certifier as the judge of the benchmark's own items."""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import factor_of, source_parses, target_parses
from taebench.language.parses import Parse
from taebench.protocol.outcomes import EditOutcome, judge_edit, says


class EditJudge(Protocol):
    """Decides what decodes count as. Each method takes one text of each kind for each item."""

    def expresses(self, items: pd.DataFrame, natives: list[str], of_targets: list[str]) -> Sequence[bool]:
        """Return whether the decodes of each item's source and of its target say what those do."""

    def outcomes(self, items: pd.DataFrame, decodes: list[str]) -> Sequence[EditOutcome | None]:
        """Return the outcome of each edited decode, or None to abstain. Items have their `native_decode`."""

    def succeeded(
        self, decodes: Sequence[str], sources: Sequence[str], targets: Sequence[str]
    ) -> list[bool | None]:
        """Return whether each decode edits its source to its target, or None if those are no edit."""


class CertifierJudge:
    """The `EditJudge` that compares parses."""

    def __init__(self, certifier: Certifier) -> None:
        self._parse = certifier.parse

    def expresses(self, items: pd.DataFrame, natives: list[str], of_targets: list[str]) -> list[bool]:
        """Return whether both decodes of each item parse as its two sentences do."""
        found = zip(self._parse(natives), self._parse(of_targets), strict=True)
        wanted = zip(source_parses(items), target_parses(items), strict=True)
        return [
            all(says(*pair, factor_of(cohort).slots) for pair in zip(parses, truths, strict=True))
            for parses, truths, cohort in zip(found, wanted, items.factor, strict=True)
        ]

    def outcomes(self, items: pd.DataFrame, decodes: list[str]) -> list[EditOutcome | None]:
        """Return the outcome of each edited decode, or None where the certifier abstains."""
        parses, natives = self._parse(decodes), self._parse(items.native_decode.tolist())
        factors = (factor_of(cohort).name for cohort in items.factor.tolist())
        edits = zip(parses, target_parses(items), factors, natives, strict=True)
        return [judge_edit(*edit) if edit[0] else None for edit in edits]

    def succeeded(
        self, decodes: Sequence[str], sources: Sequence[str], targets: Sequence[str]
    ) -> list[bool | None]:
        """Return whether each decode says what its target does, or None where the pair is no edit."""
        said = (map(_said, self._parse(texts)) for texts in (decodes, sources, targets))
        return [
            got == goal if old and goal and old != goal else None
            for got, old, goal in zip(*said, strict=True)
        ]


def _said(parse: Parse | None) -> tuple | None:
    if parse is None or parse.proposition is None:
        return None
    return parse.proposition, parse.voice, parse.patient_number, parse.agreement
