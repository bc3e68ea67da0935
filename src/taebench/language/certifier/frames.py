"""Parse clauses whose function words alone fix their structure.

An example is "A cat on the mat was given a bone by Ann." A statistical parser stumbles on odd pairings of
words, which a benchmark of swapped roles is full of.
"""

import re
from contextlib import suppress

from taebench.language.certifier.inflection import dictionary, noun_form, verb_forms
from taebench.language.certifier.predicates import AUXILIARIES, BE, NEGATORS, Argument, ClauseParts, assemble
from taebench.language.downloads import load_pipeline
from taebench.language.grammar import NOUN_FORMS, VERB_FORMS
from taebench.language.lexicon import CORE_NOUNS
from taebench.language.propositions import Parse

ARTICLES = frozenset({"the", "a", "an"})
PREPOSITIONS = frozenset(
    {"to", "by", "in", "on", "at", "beside", "behind", "near", "under", "with", "from", "for", "into"}
)
_CLOSED_CLASS = ARTICLES | PREPOSITIONS | AUXILIARIES | NEGATORS | {"and", "that", "it", "of"}
_CONTRACTED = {"ca": "can", "wo": "will", "sha": "shall"}


class _NoFrameError(Exception):
    pass


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        spelled_out = re.sub(r"\b(\w+?) ?n't\b", lambda m: f"{_CONTRACTED.get(m[1], m[1])} not", text)
        self.words = spelled_out.rstrip(".!? ").split()
        self.at = 0

    def peek(self) -> str:
        return self.words[self.at].lower() if self.at < len(self.words) else ""

    def take(self) -> str:
        word = self.peek()
        if not word.isalpha():
            raise _NoFrameError
        self.at += 1
        return word

    def _is_name(self, word: str) -> bool:
        if not self.words[self.at - 1].istitle() or word in CORE_NOUNS or load_pipeline().vocab[word].is_stop:
            return False
        # The first word has a capital whatever it is.
        if self.at > 1:
            return True
        if word in dictionary("adv"):
            return False
        if noun_form(word)[1] == "plural":
            return bool(load_pipeline()(self.text)[0].tag_ == "NNP")
        return not verb_forms(word).keys() - {"base"}

    def noun_phrase(self) -> Argument:
        first = self.take()
        if first in ARTICLES:
            word = self.take()
            lemma, number = noun_form(word)
            if word in _CLOSED_CLASS - {"can", "will"} or (first != "the" and number == "plural"):
                raise _NoFrameError
            if word in VERB_FORMS and word.endswith("ed"):
                raise _NoFrameError
            return Argument(lemma, number, self.at)
        if first in NOUN_FORMS and noun_form(first)[1] == "plural":
            return Argument(*noun_form(first), self.at)
        if self._is_name(first):
            return Argument(first, "singular", self.at)
        raise _NoFrameError

    def prepositional_phrases(self) -> list[tuple[str, Argument]]:
        phrases = []
        while self.peek() in PREPOSITIONS:
            phrases.append((self.take(), self.noun_phrase()))
        return phrases

    def verb_group(self) -> list[str]:
        """Read and return the auxiliaries and negators, up to and including the main verb."""
        group = []
        while self.peek() in AUXILIARIES | NEGATORS:
            group.append(self.take())
        if self.peek() and self.peek() not in _CLOSED_CLASS and self.words[self.at].islower():
            group.append(self.take())
        return group


def _read(text: str) -> Parse | None:
    reader = _Reader(text)
    group = []
    if text.endswith("?") and reader.peek() in AUXILIARIES:
        group.append(reader.take())
        if reader.peek() == "not":
            group.append(reader.take())
    subject = reader.noun_phrase()
    if any(preposition == "by" for preposition, _ in reader.prepositional_phrases()):
        return None
    group += reader.verb_group()
    verbs = [word for word in group if word not in NEGATORS]
    negators = [word for word in group if word in NEGATORS]
    if not verbs or len(negators) > 1 or ("not" in group and group.index("not") != 1):
        return None
    if verbs[-1] not in BE and not verb_forms(verbs[-1]):
        return None

    # A bare infinitive complement, as in "hoped to sleep", fills no slot.
    if reader.peek() == "to" and verbs[-1] not in VERB_FORMS:
        rest = reader.words[reader.at + 1 :]
        reader.at += 2 * (len(rest) == 1 and "base" in verb_forms(rest[0]))
    objects: list[Argument] = []
    phrases = reader.prepositional_phrases()
    while reader.peek() and (objects or not phrases):
        objects.append(reader.noun_phrase())
        phrases += reader.prepositional_phrases()
    by_phrases = [argument for preposition, argument in phrases if preposition == "by"]
    if reader.peek() or len(by_phrases) > 1 or (objects and verbs[-1] in ("do", "does", "did")):
        return None
    parse = assemble(ClauseParts(verbs, negators, subject, objects, by_phrases))
    if parse is None or (by_phrases and parse.voice == "active"):
        return None
    # It takes a tagger to tell whether "the phone calls" is a noun phrase, or "they put" is past.
    if len(verbs) == 1 and parse.tense == "present" and (not objects or "past" in verb_forms(verbs[0])):
        return None
    return parse


def parse_frame(text: str) -> Parse | None:
    """Parse one clause from its function words and word order, or return None if they do not settle it."""
    with suppress(_NoFrameError):
        return _read(text)
    return None
