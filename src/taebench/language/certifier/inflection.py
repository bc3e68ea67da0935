"""Find a word's lemma and form from its spelling.

A tagger would guess them from the context, which may be garbled.
"""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from taebench.language.downloads import load_pipeline
from taebench.language.grammar import NOUN_FORMS
from taebench.language.propositions import Number

Form = Literal["base", "-s", "past", "participle", "-ing"]

ENDINGS: dict[str, tuple[Form, ...]] = {"s": ("-s",), "ed": ("past", "participle"), "ing": ("-ing",)}
# Each has a base, a past and a participle. The regular forms stay valid, since many verbs have both.
_IRREGULAR = json.loads(Path(__file__).with_suffix(".json").read_bytes())["irregular_verbs"]
_PLURALS = {"people": "person", "men": "man", "women": "woman", "children": "child"}


@cache
def dictionary(part_of_speech: str) -> frozenset[str]:
    """Return the lemmas that spaCy's lemmatiser knows as a "noun", "verb", "adj" or "adv"."""
    return frozenset(load_pipeline().get_pipe("lemmatizer").lookups.get_table("lemma_index")[part_of_speech])


def _stems(word: str, ending: str) -> list[str]:
    """Return the stems that `word` may have without `ending`, the likeliest first."""
    stem = word.removesuffix(ending)
    if ending == "s":
        return [word[:-3] + "y"] * (word.endswith("ies") and len(word) > 4) + [stem, stem.removesuffix("e")]
    stems = [stem + "e", stem]
    if stem.endswith(("ss", "ng", "th")):
        stems.reverse()
    if stem[-1:] == stem[-2:-1]:
        stems.append(stem[:-1])
    if stem.endswith("i"):
        stems.append(stem[:-1] + "y")
    if stem.endswith("y") and ending == "ing":
        stems.insert(0, stem[:-1] + "ie")
    return stems


@lru_cache(maxsize=2**16)
def verb_forms(word: str) -> dict[Form, str]:
    """Return each verb form that a lower-case word can be, with its lemma. An unknown verb has none."""
    forms: dict[Form, str] = {"base": word} if word in dictionary("verb") else {}
    for base, past, participle in _IRREGULAR:
        if word == past:
            forms["past"] = base
        if word == participle:
            forms["participle"] = base
    if word == "has":
        return {"-s": "have"}
    for ending, names in ENDINGS.items():
        if word.endswith(ending) and not forms:
            lemma = next((stem for stem in _stems(word, ending) if stem in dictionary("verb")), None)
            forms = dict.fromkeys(names, lemma) if lemma else {}
    return forms


def irregular_singular(word: str) -> str | None:
    """Return the noun of which a lower-case word can be the irregular plural, such as "ox" for "oxen"."""
    irregular = load_pipeline().get_pipe("lemmatizer").lookups.get_table("lemma_exc")["noun"]
    return _PLURALS.get(word) or next(iter(irregular.get(word, ())), None)


@lru_cache(maxsize=2**16)
def noun_form(word: str) -> tuple[str, Number]:
    """Return the lemma and the number of a lower-case common noun."""
    if word in NOUN_FORMS:
        lemma, ending = NOUN_FORMS[word]
        return lemma, "plural" if ending else "singular"
    if word in _PLURALS:
        return _PLURALS[word], "plural"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        for stem in _stems(word, "s"):
            if stem in dictionary("noun") and len(stem) > 2:
                return stem, "plural"
    if word not in dictionary("noun") or word in ("teeth", "feet"):
        if singular := irregular_singular(word):
            return singular, "plural"
        if word.endswith("men"):
            return word[:-3] + "man", "plural"
    return word, "singular"
