"""What a decode counts as. An abstention of the certifier fails everything."""

from collections import Counter
from typing import NamedTuple

from taebench.language.grammar import split_words
from taebench.language.parses import Parse
from taebench.language.propositions import SLOTS, TARGET_SLOTS, Proposition

_OTHER_SLOTS = {factor: [s for s in SLOTS if s not in slots] for factor, slots in TARGET_SLOTS.items()}


class EditOutcome(NamedTuple):
    target_success: bool
    preserved: bool
    success: bool


def says(parse: Parse | None, proposition: Proposition) -> bool:
    return parse is not None and parse.proposition == proposition


def judge_edit(parse: Parse | None, target: Proposition, factor: str, native: Parse | None) -> EditOutcome:
    """`parse` is of the edited decode and `native` of the unedited one, whose voice must be kept."""
    if parse is None:
        return EditOutcome(False, False, False)
    reached = all(getattr(parse, slot) == getattr(target, slot) for slot in TARGET_SLOTS[factor])
    preserved = all(getattr(parse, slot) == getattr(target, slot) for slot in _OTHER_SLOTS[factor])
    if factor == "order":
        # The nouns may have changed places or not, but neither may be lost.
        preserved = preserved and {parse.agent, parse.patient} == {target.agent, target.patient}
    preserved = preserved and native is not None and parse.voice == native.voice
    return EditOutcome(reached, preserved, reached and preserved)


def token_f1(text: str, reference: str) -> float:
    found, wanted = (Counter(word for word in split_words(t) if word.isalnum()) for t in (text, reference))
    total = found.total() + wanted.total()
    return 2 * (found & wanted).total() / total if total else 0.0
