"""Compare two sentences word by word, whatever their letter case and punctuation."""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from lemminflect import getAllInflections, getAllInflectionsOOV

from taebench.language.factor import Factor
from taebench.language.propositions import Parse

_WORD = re.compile(r"\w+?(?=n't)|n't|'?\w+|[^\w\s.,;:!?'\"“”‘’()\[\]…–—]")
# The function words that may come or go with each factor, and with "any".
_EXPLAINED = json.loads(Path(__file__).with_suffix(".json").read_bytes())
_INFLECTED_NOUNS = {"number": "agent", "patient_number": "patient"}


def words_of(text: str) -> tuple[str, ...]:
    """Return a text's words, numbers and signs, in lower case and without punctuation."""
    return tuple(_WORD.findall(text.replace("’", "'").casefold()))


def _with_marks(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+|\S", text.replace("’", "'")))


def reading_for(source: str, target: str) -> Callable[[str], tuple[str, ...]]:
    """Return the most lenient way to read a text that still tells `source` from `target`.

    That is by its words, or else with its punctuation too, or else with its letter case as well.
    """
    lenient = (words_of, lambda text: _with_marks(text.casefold()))
    return next((read for read in lenient if read(source) != read(target)), _with_marks)


def _forms(lemma: str, part_of_speech: str) -> set[str]:
    words = words_of(lemma)
    tables = [*map(getAllInflections, words), *(getAllInflectionsOOV(word, part_of_speech) for word in words)]
    return {*words, *(form for table in tables for forms in table.values() for form in forms)}


def unexplained_words(source: str, target: str, factor: Factor, before: Parse, after: Parse) -> set[str]:
    """Return the words that only one of two sentences has, and that the change of `factor` does not explain.

    `before` and `after` are the sentences' parses, which say nothing of adjectives, places or times.
    """
    explained = {*_EXPLAINED["any"], *_EXPLAINED.get(factor.name, ()), *_forms(before.verb, "VERB")}
    for slot in {"agent", "patient"} & {_INFLECTED_NOUNS.get(slot, slot) for slot in factor.slots}:
        explained |= _forms(getattr(before, slot), "NOUN") | _forms(getattr(after, slot), "NOUN")
    first, second = Counter(words_of(source)), Counter(words_of(target))
    return ((first - second) + (second - first)).keys() - explained
