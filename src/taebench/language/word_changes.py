"""Compare two sentences word by word, whatever their letter case and punctuation."""

import re
from collections import Counter
from collections.abc import Callable

from lemminflect import getAllInflections, getAllInflectionsOOV

from taebench.language.propositions import Proposition

_WORD = re.compile(r"\w+?(?=n't)|n't|'?\w+|[^\w\s.,;:!?'\"“”‘’()\[\]…–—]")
_HELPERS = {
    *("do", "does", "did", "am", "is", "are", "was", "were", "has", "have", "had", "'s", "'re", "'m", "'ve"),
    *("'d", "can", "ca", "cannot", "could", "will", "wo", "would"),
}
_NEGATORS = {"not", "n't", "never", "no"}
_PRONOUNS = {"i", "me", "he", "him", "she", "her", "it", "we", "us", "they", "them"}
_ARTICLES = {"a", "an", "some", "this", "these", "that", "those"}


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
    return {
        form
        for word in words_of(lemma)
        for table in (getAllInflections(word), getAllInflectionsOOV(word, part_of_speech), {"": (word,)})
        for forms in table.values()
        for form in forms
    }


def unexplained_words(
    source: str, target: str, factor: str, before: Proposition, after: Proposition
) -> list[str]:
    """Return the words that only one of two sentences has, and that the change of `factor` does not explain.

    `before` and `after` are the sentences' propositions, which say nothing of adjectives, places or times.
    """
    first, second = Counter(words_of(source)), Counter(words_of(target))
    agents, patients = (
        _forms(before[slot], "NOUN") | _forms(after[slot], "NOUN")
        for slot in map(Proposition._fields.index, ("agent", "patient"))
    )
    explained = _HELPERS | _forms(before.verb, "VERB")
    explained |= {
        "polarity": _NEGATORS,
        "tense": {"not", "n't"},
        "number": agents | _PRONOUNS | _ARTICLES,
        "content": patients | {"a", "an"},
        "order": agents | patients | _PRONOUNS | {"a", "an"},
    }.get(factor, set())
    return sorted(((first - second) + (second - first)).keys() - explained)
