"""What a decode counts as. An abstention of the certifier fails everything."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from taebench.language.factors import FACTORS
from taebench.language.grammar import split_words
from taebench.language.parses import Parse
from taebench.language.propositions import SLOTS, WORDING_VALUES, Proposition


class EditOutcome(NamedTuple):
    """Whether an edited decode reached the target, whether it preserved the rest, and whether it did both."""

    target_success: bool
    preserved: bool
    success: bool


def says(parse: Parse | None, wanted: Proposition | Parse, also: Iterable[str] = ()) -> bool:
    """Return whether `parse` exists and has exactly the slots of `wanted`.

    If that is a parse, its patient's number and its agreement count where it has them. Its voice counts only
    if `also` names it, because some decoders turn every sentence into the active.
    """
    known = (slot for slot in ("patient_number", "agreement", *also) if getattr(wanted, slot, None))
    return bool(parse) and all(getattr(parse, slot) == getattr(wanted, slot) for slot in (*SLOTS, *known))


def judge_edit(
    parse: Parse | None, target: Proposition | Parse, factor: str, native: Parse | None
) -> EditOutcome:
    """Return the outcome of an edit of `factor` that should have given `target`.

    `parse` is the parse of the edited decode. `native` is that of the unedited one, whose voice, patient's
    number and agreement must be kept unless the factor is one of them. For those factors `target` is a parse.
    """
    if parse is None:
        return EditOutcome(False, False, False)
    own = FACTORS[factor].slots
    reached = all(getattr(parse, slot) == getattr(target, slot) for slot in own)
    wording = (slot for slot in WORDING_VALUES if slot not in own)
    same_wording = bool(native) and all(getattr(parse, slot) == getattr(native, slot) for slot in wording)
    preserved = FACTORS[factor].is_preserved(parse, target) and same_wording
    return EditOutcome(reached, preserved, reached and preserved)


def token_f1(text: str, reference: str) -> float:
    """Return the F1 score of the words of `text` against those of `reference`, in any order and case."""
    found, wanted = (Counter(word for word in split_words(t) if word.isalnum()) for t in (text, reference))
    total = found.total() + wanted.total()
    return 2 * (found & wanted).total() / total if total else 0.0
