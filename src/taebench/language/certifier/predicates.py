"""Build a Parse from a clause's verbs and arguments, if they make a well-formed English clause."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from taebench.language.certifier.inflection import ENDINGS, Form, dictionary, noun_form, verb_forms
from taebench.language.lexicon import CORE_NOUNS
from taebench.language.propositions import Number, Parse

_WORDS = json.loads(Path(__file__).with_suffix(".json").read_bytes())
# Without an object, the subject of these verbs undergoes the event: "the glacier melted".
UNACCUSATIVE = frozenset(_WORDS["unaccusative"])
# These verbs take a recipient or a beneficiary as a first object: "gave the cat a bone".
_DITRANSITIVE = frozenset(_WORDS["ditransitive"])
MODALS = frozenset(_WORDS["modals"])
BE: dict[str, Form] = _WORDS["be"]
AUXILIARIES = MODALS | set(BE) | {"do", "does", "did", "have", "has", "had"}
NEGATORS = frozenset({"not", "never"})
# The forms that may follow each auxiliary.
_GOVERNS: dict[str, list[Form]] = _WORDS["governs"]


class Argument(NamedTuple):
    """A noun phrase, given by its head's lemma, its number and its position among the clause's words."""

    lemma: str
    number: Number | None
    position: int
    # False where either verb form is English, as with "you" or "the staff".
    must_agree: bool = True


class ClauseParts(NamedTuple):
    """The verbs and noun phrases that a parser found in one clause, before they are given roles."""

    verbs: Sequence[str]  # the auxiliaries, then the main verb, in lower case
    negators: Sequence[str]
    subject: Argument | None
    objects: Sequence[Argument]
    by_phrases: Sequence[Argument]
    # Whether the tagger took the first verb for past. It decides forms such as "put" that have either tense.
    tagged_past: bool = False


def _forms(word: str) -> dict[Form, str]:
    if word in BE:
        return {BE[word]: "be"}
    if word in MODALS:
        return {"base": word, "-s": word}
    if forms := verb_forms(word):
        return forms
    if not word.isalpha() or noun_form(word)[0] in dictionary("noun") or word in dictionary("adj"):
        return {}
    # A coinage or a misspelling in a verb's place still shows its form by its ending.
    for ending, names in ENDINGS.items():
        if word.endswith(ending):
            return dict.fromkeys(names, word.removesuffix(ending))
    return {"base": word}


def _finite_form(parts: ClauseParts) -> Form | None:
    word, subject = parts.verbs[0], parts.subject
    forms = _forms(word)
    possible: list[Form] = [form for form in ("past", "-s", "base") if form in forms]
    if len(parts.verbs) == 1 and not parts.tagged_past and forms.get("base") == forms.get("past"):
        possible.reverse()
    if subject and word == "be":
        return None
    if subject and subject.must_agree:
        singular = subject.number == "singular"
        if word == ("were" if singular else "was"):
            return None
        possible = [form for form in possible if form != ("base" if singular else "-s")]
    if word == "lay" and parts.objects and "base" in possible:
        return "base"
    return possible[0] if possible else None


def _chain(parts: ClauseParts) -> list[tuple[str, Form]] | None:
    """Return each verb's lemma and form, or None if one lacks the form that the verb before it demands."""
    if (first := _finite_form(parts)) is None:
        return None
    chain = [(_forms(parts.verbs[0])[first], first)]
    for word in parts.verbs[1:]:
        forms = _forms(word)
        form = next((form for form in _GOVERNS.get(chain[-1][0], ()) if form in forms), None)
        if form is None or word in MODALS or word in ("am", "are"):
            return None
        chain.append((forms[form], form))
    return None if any(lemma == "do" for lemma, _ in chain[1:-1]) else chain


def assemble(parts: ClauseParts) -> Parse | None:
    """Return the Parse that `parts` make, or None if they are not a well-formed clause."""
    if (chain := _chain(parts)) is None:
        return None
    verb, form = chain[-1]
    subject, objects = parts.subject, parts.objects
    links = {(before, after) for (before, _), (_, after) in pairwise(chain)}
    passive = ("be", "participle") in links or ("get", "participle") in links
    # The subject of a passive is one of the verb's objects.
    if len(objects) + passive > (2 if verb in _DITRANSITIVE else 1):
        return None
    if "not" in parts.negators and len(chain) == 1 and verb not in {"be", "do", "have", *MODALS}:
        return None
    # Dictionaries list "dog" and "tutor" as verbs, but beside one of our nouns they are a slip.
    beside_our_noun = any(argument.lemma in CORE_NOUNS for argument in (subject, *objects) if argument)
    if verb in CORE_NOUNS and form in ("base", "-s") and beside_our_noun:
        return None

    agent, patient = subject, objects[-1] if objects else None
    if passive:
        agent, patient = next(iter(parts.by_phrases), None), patient or subject
    elif verb == "be":
        patient = None
    elif patient is None and verb in UNACCUSATIVE:
        agent, patient = None, subject
    modal_perfect = chain[0][0] in MODALS and len(chain) > 2 and chain[1][0] == "have"
    return Parse(
        agent=agent.lemma if agent else None,
        verb=verb,
        patient=patient.lemma if patient else None,
        polarity="negative" if parts.negators else "positive",
        tense="past" if chain[0][1] == "past" or modal_perfect else "present",
        number=agent.number if agent else None,
        voice="passive" if passive else "active",
        agent_first=agent.position < patient.position if agent and patient else None,
        parser="spacy",
        patient_number=patient.number if patient else None,
        # A verb that does not agree has already been refused, where the subject's number is certain.
        agreement="agrees" if subject and subject.must_agree else None,
    )
