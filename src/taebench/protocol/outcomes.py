"""What a decode counts as. An abstention of the certifier fails everything."""

from collections import Counter
from typing import NamedTuple

from taebench.language.factors import FACTORS
from taebench.language.grammar import split_words
from taebench.language.parses import Parse
from taebench.language.propositions import Proposition


class EditOutcome(NamedTuple):
    """Whether an edited decode reached the target, whether it preserved the rest, and whether it did both."""

    target_success: bool
    preserved: bool
    success: bool


def says(parse: Parse | None, proposition: Proposition) -> bool:
    """Return whether `parse` exists and has exactly the slots of `proposition`."""
    return parse is not None and parse.proposition == proposition


def judge_edit(parse: Parse | None, target: Proposition, factor: str, native: Parse | None) -> EditOutcome:
    """Return the outcome of an edit of `factor` that should have given the proposition `target`.

    `parse` is the parse of the edited decode. `native` is that of the unedited one, whose voice must be kept.
    """
    if parse is None:
        return EditOutcome(False, False, False)
    reached = all(getattr(parse, slot) == getattr(target, slot) for slot in FACTORS[factor].slots)
    preserved = (
        FACTORS[factor].is_preserved(parse, target) and native is not None and parse.voice == native.voice
    )
    return EditOutcome(reached, preserved, reached and preserved)


def token_f1(text: str, reference: str) -> float:
    """Return the F1 score of the words of `text` against those of `reference`, in any order and case."""
    found, wanted = (Counter(word for word in split_words(t) if word.isalnum()) for t in (text, reference))
    total = found.total() + wanted.total()
    return 2 * (found & wanted).total() / total if total else 0.0
