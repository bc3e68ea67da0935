"""Read labelled sentences from public corpora: COGS for roles, and a treebank in CoNLL-U for the rest."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import conllu
from conllu.exceptions import ParseException

from taebench.base.errors import TaeBenchError

_ROLE = re.compile(r"(\w+)\.(agent|theme|recipient|ccomp|xcomp)\((\w+),(\w+)\)")
_NOUN = re.compile(r"(?<![\w.])(\w+)\((x_\d+)\)")
# A treebank has a line of ten columns for the first word of each sentence.
FIRST_WORD = re.compile(r"^1(\t[^\t\n]*){9}$", re.MULTILINE)
_CLAUSAL = {"csubj", "ccomp", "xcomp", "advcl", "acl", "parataxis"}
_VALUES = {"Past": "past", "Pres": "present", "Sing": "singular", "Plur": "plural"}


class Labelled(NamedTuple):
    """One sentence with its line in the file, its expected slots and the phenomena that it shows."""

    line: int
    text: str
    # This holds only the slots that the file labels. None says that the slot must be empty.
    slots: dict[str, str | None]
    phenomena: tuple[str, ...] = ()
    labelled_by: str = ""


def _compact(logical_form: str) -> str:
    return "".join(re.sub(r"\bAND\b", ";", logical_form).split())


def looks_like_cogs(text: str) -> bool:
    """Return whether some line of `text` has a tab and a role in the notation of COGS."""
    return any("\t" in line and _ROLE.search(_compact(line)) for line in text.split("\n"))


def _from_logical_form(line: int, sentence: str, form: str) -> Labelled | str:
    if "LAMBDA" in form or not (found := _ROLE.findall(form)):
        return "no event: a primitive or a header"
    if len({event for _, _, event, _ in found}) > 1:
        return "more than one event in the logical form"
    nouns = {variable: noun for noun, variable in _NOUN.findall(form)}
    roles = {role: nouns.get(filler, filler).lower() for _, role, _, filler in found}
    voice = "passive" if {"was", "were", "is", "are"} & set(sentence.lower().split()) else "active"
    phenomena = {
        "agentless passive" if voice == "passive" else "unaccusative": "agent" not in roles,
        "dative": "recipient" in roles,
        "no object": "theme" not in roles,
        "prepositional modifier": ".nmod." in form,
    }
    slots = {"agent": roles.get("agent"), "verb": found[0][0].lower(), "patient": roles.get("theme")}
    return Labelled(line, sentence, slots | {"voice": voice}, (voice, *filter(phenomena.get, phenomena)))


def read_cogs(path: Path, text: str) -> Iterator[Labelled | str]:
    """Yield each sentence with one event in `text`, the COGS file at `path`, or why it is left out."""
    for line, row in enumerate(text.split("\n"), 1):
        sentence, *others = (cell.strip().strip('"') for cell in row.split("\t"))
        if sentence and others:
            yield _from_logical_form(line, sentence, _compact(others[0]))
        elif row.strip():
            raise TaeBenchError(f"{path}, line {line}: expected a sentence, a tab and a logical form.")


def _feature(word: conllu.Token, name: str) -> str:
    return (word["feats"] or {}).get(name, "")


def _with_relation(words: list[conllu.Token], *relations: str) -> list[conllu.Token]:
    """Return the words that have one of `relations` to their head, or a subtype of one."""
    return [word for word in words if {word["deprel"], str(word["deprel"]).split(":")[0]} & {*relations}]


def _from_tree(line: int, sentence: conllu.TokenList) -> Labelled | str:
    words = [word for word in sentence if isinstance(word["id"], int)]
    if (root := next((word for word in words if word["head"] == 0), None)) is None:
        return "no dependency tree"
    dependents = [word for word in words if word["head"] == root["id"]]
    finite = [word for word in words if _feature(word, "VerbForm") == "Fin"]
    if not any(word in finite for word in (root, *_with_relation(dependents, "aux", "cop"))):
        return "no finite main verb"
    conjuncts = _with_relation(words, "conj")
    if finite[1:] or _with_relation(words, *_CLAUSAL) or {"VERB", "AUX"} & {own["upos"] for own in conjuncts}:
        return "a second clause: two finite verbs, a conjoined verb, or " + ", ".join(sorted(_CLAUSAL))

    negated = any(word["lemma"].lower() in ("not", "never") for word in _with_relation(dependents, "advmod"))
    voice = "passive" if _with_relation(dependents, "aux:pass") else "active"
    # Modals and imperatives have no tense in a treebank.
    tense, imperative = _VALUES.get(_feature(finite[0], "Tense")), _feature(finite[0], "Mood") == "Imp"
    slots = {"polarity": "negative" if negated else "positive", "tense": tense, "voice": voice}
    for patient in _with_relation(dependents, "obj", "nsubj:pass")[:1]:
        if all(word["head"] != patient["id"] for word in conjuncts):
            slots["patient_number"] = _VALUES.get(_feature(patient, "Number"))
    text = sentence.metadata.get("text") or " ".join(word["form"] for word in words)
    phenomena = {
        "copular": _with_relation(dependents, "cop"),
        "imperative": imperative,
        "modal": not tense and not imperative,
        "question": text.endswith("?"),
    }
    shown = ("negated" if negated else "not negated", voice, *filter(phenomena.get, phenomena))
    return Labelled(line, text, {slot: value for slot, value in slots.items() if value}, shown)


def read_treebank(path: Path, text: str) -> Iterator[Labelled | str]:
    """Yield each sentence with one finite clause in `text`, the treebank at `path`, or why it is left out."""
    blocks = groupby(enumerate(text.split("\n"), 1), key=lambda row: bool(row[1].strip()))
    for rows in (list(block) for is_filled, block in blocks if is_filled):
        for line, row in rows:
            if not row.startswith("#") and (count := len(row.strip().split("\t"))) != 10:
                raise TaeBenchError(f"{path}, line {line}: CoNLL-U has 10 columns with tabs, not {count}.")
        try:
            if sentence := conllu.parse_token_and_metadata("\n".join(row for _, row in rows)):
                yield _from_tree(rows[0][0], sentence)
        except ParseException as error:
            raise TaeBenchError(f"{path}, sentence at line {rows[0][0]}: {error}") from None
