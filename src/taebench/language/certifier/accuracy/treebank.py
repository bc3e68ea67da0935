"""Read polarity, tense, voice and the patient's number from a Universal Dependencies treebank in CoNLL-U."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import conllu
from conllu.exceptions import ParseException

from taebench.base.errors import TaeBenchError
from taebench.language.certifier.accuracy.gold import Gold, Labelled

_CLAUSAL = {"csubj", "ccomp", "xcomp", "advcl", "acl", "parataxis"}
_TENSES = {"Past": "past", "Pres": "present"}
_NUMBERS = {"Sing": "singular", "Plur": "plural"}


def looks_like_conllu(text: str) -> bool:
    """Return whether `text` has a line of ten tab-separated columns for a sentence's first word."""
    return re.search(r"^1(\t[^\t\n]*){9}$", text, re.MULTILINE) is not None


def _sentences(path: Path, text: str) -> Iterator[tuple[int, conllu.TokenList]]:
    for filled, group in groupby(enumerate(text.split("\n"), 1), key=lambda row: bool(row[1].strip())):
        if not filled:
            continue
        rows = list(group)
        for line, row in rows:
            if not row.startswith("#") and (count := len(row.strip().split("\t"))) != 10:
                raise TaeBenchError(
                    f"{path}, line {line}: CoNLL-U has 10 tab-separated columns, not {count}."
                )
        try:
            sentence = conllu.parse_token_and_metadata("\n".join(row for _, row in rows))
        except ParseException as error:
            raise TaeBenchError(f"{path}, sentence at line {rows[0][0]}: {error}") from None
        if sentence:
            yield rows[0][0], sentence


def _feature(word: conllu.Token, name: str) -> str | None:
    return (word["feats"] or {}).get(name)


def _relation(word: conllu.Token) -> str:
    return str(word["deprel"]).split(":")[0]


def _patient_number(dependents: list[conllu.Token], words: list[conllu.Token]) -> str | None:
    """Return the number of the object, or of a passive's subject, if it is one word that shows it."""
    patient = next((word for word in dependents if word["deprel"] in ("obj", "nsubj:pass")), None)
    if patient is None or any(word["head"] == patient["id"] and _relation(word) == "conj" for word in words):
        return None
    return _NUMBERS.get(_feature(patient, "Number") or "")


def _labelled(line: int, sentence: conllu.TokenList) -> Labelled | str:
    """Return the sentence with its labels, or the rule that leaves it out."""
    words = [word for word in sentence if isinstance(word["id"], int)]
    root = next((word for word in words if word["head"] == 0), None)
    if root is None:
        return "no dependency tree"
    dependents = [word for word in words if word["head"] == root["id"]]
    group = [root, *(word for word in dependents if _relation(word) in ("aux", "cop"))]
    finite = [word for word in words if _feature(word, "VerbForm") == "Fin"]
    if not any(word in group for word in finite):
        return "no finite main verb"
    if len(finite) > 1 or any(
        _relation(word) in _CLAUSAL or (_relation(word) == "conj" and word["upos"] in ("VERB", "AUX"))
        for word in words
    ):
        return "a second clause: two finite verbs, a conjoined verb, or " + ", ".join(sorted(_CLAUSAL))

    negated = any(w["lemma"].lower() in ("not", "never") and _relation(w) == "advmod" for w in dependents)
    slots: dict[str, str | None] = {"polarity": "negative" if negated else "positive"}
    # Modals and imperatives have no tense in a treebank.
    if tense := _TENSES.get(_feature(finite[0], "Tense") or ""):
        slots["tense"] = tense
    slots["voice"] = voice = (
        "passive" if any(word["deprel"] == "aux:pass" for word in dependents) else "active"
    )
    if number := _patient_number(dependents, words):
        slots["patient_number"] = number
    imperative = _feature(finite[0], "Mood") == "Imp"
    text = sentence.metadata.get("text") or " ".join(word["form"] for word in words)
    phenomena = {
        "negated" if negated else "not negated": True,
        voice: True,
        "copular": any(_relation(word) == "cop" for word in dependents),
        "imperative": imperative,
        "modal": not tense and not imperative,
        "question": text.endswith("?"),
    }
    return Labelled(line, text, slots, tuple(name for name, holds in phenomena.items() if holds))


def read_treebank(path: Path, text: str) -> Gold:
    """Return the sentences with one finite clause in `text`, the content of the treebank at `path`."""
    gold = Gold("CoNLL-U")
    for line, sentence in _sentences(path, text):
        labelled = _labelled(line, sentence)
        if isinstance(labelled, str):
            gold.left_out[labelled] += 1
        else:
            gold.sentences.append(labelled)
    return gold
