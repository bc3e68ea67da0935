"""Read agents and patients from a COGS-style file, whose lines hold a sentence, a tab and a logical form."""

import re
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.language.certifier.accuracy.gold import Gold, Labelled

_ROLE = re.compile(r"(\w+)\.(agent|theme|recipient|ccomp|xcomp)\((\w+),(\w+)\)")
_NOUN = re.compile(r"(?<![\w.])(\w+)\((x_\d+)\)")


def _compact(logical_form: str) -> str:
    return "".join(re.sub(r"\bAND\b", ";", logical_form).split())


def looks_like_cogs(text: str) -> bool:
    """Return whether some line of `text` has a tab and a role in the notation of COGS."""
    return any("\t" in line and _ROLE.search(_compact(line)) for line in text.split("\n"))


def _labelled(line: int, sentence: str, form: str) -> Labelled:
    nouns = {variable: noun for noun, variable in _NOUN.findall(form)}
    found = _ROLE.findall(form)
    roles = {role: nouns.get(filler, filler).lower() for _, role, _, filler in found}
    passive = bool({"was", "were", "is", "are"} & set(sentence.lower().split()))
    phenomena = {
        "passive" if passive else "active": True,
        "agentless passive": passive and "agent" not in roles,
        "dative": "recipient" in roles,
        "unaccusative": not passive and "agent" not in roles,
        "no object": "theme" not in roles,
        "prepositional modifier": ".nmod." in form,
    }
    slots = {"agent": roles.get("agent"), "verb": found[0][0].lower(), "patient": roles.get("theme")}
    slots["voice"] = "passive" if passive else "active"
    return Labelled(line, sentence, slots, tuple(name for name, holds in phenomena.items() if holds))


def read_cogs(path: Path, text: str) -> Gold:
    """Return the sentences with exactly one event in `text`, the content of the COGS file at `path`."""
    gold = Gold("COGS")
    for line, row in enumerate(text.split("\n"), 1):
        if not row.strip():
            continue
        cells = [cell.strip().strip('"') for cell in row.split("\t")]
        if len(cells) < 2 or not cells[0]:
            raise TaeBenchError(f"{path}, line {line}: expected a sentence, a tab and a logical form.")
        form = _compact(cells[1])
        roles = _ROLE.findall(form)
        if "LAMBDA" in form or not roles:
            gold.left_out["no event: a primitive or a header"] += 1
        elif len({event for _, _, event, _ in roles}) > 1:
            gold.left_out["more than one event in the logical form"] += 1
        else:
            gold.sentences.append(_labelled(line, cells[0], form))
    return gold
