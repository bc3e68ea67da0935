"""Turn propositions into sentences and back.

The parser accepts what `render` writes, up to case and spacing.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from taebench.language.lexicon import LEAD_INS, NOUNS, VERBS, with_ed, with_s
from taebench.language.propositions import CONSTRUCTIONS, GRAMMATICAL_VALUES, Proposition, Wording

PLAIN = Wording()


class Clause(NamedTuple):
    """A proposition with the wording in which it is said."""

    proposition: Proposition
    wording: Wording = PLAIN


def _verb_phrase(proposition: Proposition) -> str:
    past, singular = proposition.tense == "past", proposition.number == "singular"
    if proposition.polarity == "negative":
        return f"{'did' if past else 'does' if singular else 'do'} not {proposition.verb}"
    if past:
        return with_ed(proposition.verb)
    return with_s(proposition.verb) if singular else proposition.verb


def _words(clause: Clause) -> str:
    proposition, wording = clause
    agent = f"the {with_s(proposition.agent) if proposition.number == 'plural' else proposition.agent}"
    patient = f"the {proposition.patient}"
    be = "was" if proposition.tense == "past" else "is"
    match wording.construction:
        case "active":
            body = f"{agent} {_verb_phrase(proposition)} {patient}"
        case "passive":
            negation = " not" if proposition.polarity == "negative" else ""
            body = f"{patient} {be}{negation} {with_ed(proposition.verb)} by {agent}"
        case "subject_cleft":
            body = f"it {be} {agent} that {_verb_phrase(proposition)} {patient}"
        case "object_cleft":
            body = f"it {be} {patient} that {agent} {_verb_phrase(proposition)}"
    return f"{wording.lead_in}, {body}" if wording.lead_in else body


def render_clauses(clauses: Iterable[Clause]) -> str:
    """Return the sentence that says one clause, or several joined by "and"."""
    return " and ".join(map(_words, clauses)).capitalize() + "."


def render(proposition: Proposition, wording: Wording = PLAIN) -> str:
    """Return the sentence that says `proposition` in `wording`."""
    return render_clauses([Clause(proposition, wording)])


def split_words(text: str) -> list[str]:
    """Return the words and punctuation marks of `text`, in lower case."""
    return re.findall(r"\w+|[^\w\s]", text.lower())


# These map each inflected form to its lemma and its ending.
NOUN_FORMS = {noun: (noun, "") for noun in NOUNS} | {with_s(noun): (noun, "-s") for noun in NOUNS}
VERB_FORMS = {
    form: (verb, ending)
    for verb in VERBS
    for form, ending in ((verb, ""), (with_s(verb), "-s"), (with_ed(verb), "-ed"))
}


def _skeleton(words: list[str]) -> tuple[tuple[str, ...], list[str], list[str]]:
    """Return the clause with its content words blanked out, then its nouns and its verbs."""
    shape, nouns, verbs = [], [], []
    for word in words:
        if word in NOUN_FORMS:
            nouns.append(NOUN_FORMS[word][0])
            shape.append("<noun>" + NOUN_FORMS[word][1])
        elif word in VERB_FORMS:
            verbs.append(VERB_FORMS[word][0])
            shape.append("<verb>" + VERB_FORMS[word][1])
        else:
            shape.append(word)
    return tuple(shape), nouns, verbs


@cache
def _clause_of_skeleton() -> dict[tuple[str, ...], Clause]:
    """Return an example clause for each skeleton that the grammar has.

    The table is built from the renderer, so that the parser and the renderer cannot drift apart.
    """
    clauses = (
        Clause(Proposition(NOUNS[0], VERBS[0], NOUNS[1], *values), Wording(construction, lead_in))  # type: ignore[arg-type]
        for values in product(*GRAMMATICAL_VALUES.values())
        for construction in CONSTRUCTIONS
        for lead_in in ("", *LEAD_INS)
    )
    return {_skeleton(split_words(_words(clause)))[0]: clause for clause in clauses}


@lru_cache(maxsize=2**17)
def parse_clauses(text: str) -> tuple[Clause, ...]:
    """Return a sentence's clauses in order, or an empty tuple if any part is outside the grammar."""
    clauses = []
    for part in " ".join(split_words(text)).removesuffix(" .").split(" and "):
        shape, nouns, verbs = _skeleton(part.split())
        if (template := _clause_of_skeleton().get(shape)) is None:
            return ()
        agent, patient = nouns if template.wording.agent_first else nouns[::-1]
        proposition = template.proposition._replace(agent=agent, verb=verbs[0], patient=patient)
        clauses.append(Clause(proposition, template.wording))
    return tuple(clauses)
