"""How often the certifier is right, measured against labelled sentences.

They come from COGS for roles, from a treebank in CoNLL-U for the rest, or from a sample of decodes that
someone has labelled without seeing the certifier's answers.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import conllu
import pandas as pd
from conllu.exceptions import ParseException
from scipy.stats import binomtest

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.base.seeds import stable_int
from taebench.base.spreadsheets import as_text
from taebench.base.user_tables import READERS, UserTable, column_key, read_user_table
from taebench.language.certifier import Certifier
from taebench.language.propositions import GRAMMATICAL_VALUES, SLOTS, Parse

_ROLE = re.compile(r"(\w+)\.(agent|theme|recipient|ccomp|xcomp)\((\w+),(\w+)\)")
_NOUN = re.compile(r"(?<![\w.])(\w+)\((x_\d+)\)")
# A treebank has a line of ten columns for the first word of each sentence.
_FIRST_WORD = re.compile(r"^1(\t[^\t\n]*){9}$", re.MULTILINE)
_CLAUSAL = {"csubj", "ccomp", "xcomp", "advcl", "acl", "parataxis"}
_VALUES = {"Past": "past", "Pres": "present", "Sing": "singular", "Plur": "plural"}
STRATA = ("grammar", "spacy", "abstained")
LABELS = ("status", *SLOTS, "voice")
COLUMNS = ("id", "text", *LABELS, "labelled_by")
_ALLOWED = {"status": ("parsed", "unparsable"), "voice": ("active", "passive"), **GRAMMATICAL_VALUES}
METRICS = ("answered", *LABELS, "patient_number", "all_slots")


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


def stratum(parse: Parse | None) -> str:
    """Return the name of the parser that gave `parse`, or "abstained" if there is no parse."""
    return parse.parser if parse else "abstained"


def _draw(texts: set[str], size: int, seed: int) -> list[str]:
    """Draw texts in equal shares from the strata. A small stratum leaves its places to the others."""
    certifier, strata = Certifier(), {name: list[str]() for name in STRATA}
    for text in sorted(texts, key=lambda text: stable_int("blind sample", seed, text)):
        strata[stratum(*certifier.parse([text]))].append(text)
        if all(len(members) * len(STRATA) >= size for members in strata.values()):
            break
    return list(filter(None, chain.from_iterable(zip_longest(*strata.values()))))[:size]


def export_blind_sample(decodes: Sequence[str], path: Path, size: int, seed: int) -> int:
    """Write up to `size` distinct decodes with empty label columns, and return how many."""
    if not (delimiter := {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())):
        raise TaeBenchError(f"{path}: the name must end in .csv or .tsv.")
    if path.exists():
        raise TaeBenchError(f"{path} exists and may hold labels. Choose another name.")
    if not (texts := _draw({" ".join(decode.split()) for decode in decodes} - {""}, size, seed)):
        raise TaeBenchError("There are no decodes to sample. Run the pipeline first.")
    # Rows are sorted by id, so that a row's place says nothing of its stratum. The leading letter keeps a
    # spreadsheet from reading the id as a number.
    rows = sorted((f"s{stable_int('blind id', seed, text):016x}", as_text(text)) for text in texts)
    table = pd.DataFrame(rows, columns=COLUMNS[:2]).reindex(columns=COLUMNS)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Excel needs the byte-order mark to read UTF-8.
        table.to_csv(path, sep=delimiter, index=False, mode="x", encoding="utf-8-sig", lineterminator="\r\n")
    except OSError as error:
        raise TaeBenchError(f"{path}: {error.strerror}") from None
    return len(rows)


def _labels(place: str, row: dict[str, str]) -> dict[str, str | None]:
    labels = {name: row[name].lower().replace("unparseable", "unparsable") or None for name in LABELS}
    for name, allowed in _ALLOWED.items():
        if labels[name] not in (*allowed, None):
            raise TaeBenchError(f"{place}: {name} is {row[name]!r}. Use {' or '.join(allowed)}.")
    if not row["text"]:
        raise TaeBenchError(f"{place}: the row has labels but no text.")
    if labels["status"] is None:
        raise TaeBenchError(f"{place}: the row has labels but no status. Use parsed or unparsable.")
    if labels["status"] == "unparsable":
        return {"status": "unparsable"}
    if missing := [name for name in ("verb", "polarity", "tense", "voice") if labels[name] is None]:
        raise TaeBenchError(f"{place}: a parsed sentence needs its {', '.join(missing)}.")
    return labels


def read_labelled_sample(path: Path, table: UserTable) -> Iterator[Labelled | str]:
    """Yield each row of `table`, the blind sample at `path`, or why it is left out."""
    names, seen = [column_key(name).replace("-", "_") for name in table.names], dict[str, str]()
    if missing := [name for name in ("text", *LABELS) if name not in names]:
        raise TaeBenchError(f"{path}: a labelled sample needs the column `{missing[0]}`.")
    for place, cells in table.rows:
        row = dict.fromkeys(COLUMNS, "")
        row |= {name: " ".join(str(cell or "").split()) for name, cell in zip(names, cells, strict=False)}
        if not any(map(row.get, LABELS)):
            yield "not labelled"
            continue
        if row["id"] and seen.setdefault(row["id"], place) != place:
            raise TaeBenchError(f"{path}, {place}: id {row['id']} is also on {seen[row['id']]}.")
        text, labels = row["text"], _labels(f"{path}, {place}", row)
        text = text[1:] if text[1:] and text == as_text(text[1:]) else text
        yield Labelled(int(place.split()[-1]), text, labels, labelled_by=row["labelled_by"] or "not stated")


class Audit(NamedTuple):
    """The certifier's accuracy on one labelled file, with the sentences on which it disagrees.

    The metric `answered` is a share of all sentences. A slot's accuracy is a share of the answered ones.
    """

    kind: str
    left_out: dict[str, int]
    labelled_by: dict[str, int]
    summary: pd.DataFrame
    disagreements: pd.DataFrame


def read_gold(path: Path) -> tuple[str, list[Labelled], dict[str, int]]:
    """Return a labelled file's kind, its sentences, and how many others each rule left out."""
    text = "" if (suffix := path.suffix.lower()) == ".xlsx" else read_text(path)
    if suffix == ".conllu" or _FIRST_WORD.search(text):
        kind, rows = "CoNLL-U", list(read_treebank(path, text))
    elif any("\t" in line and _ROLE.search(_compact(line)) for line in text.split("\n")):
        kind, rows = "COGS", list(read_cogs(path, text))
    else:
        table = read_user_table(path, COLUMNS) if suffix in READERS else None
        if not (table and {"text", "status"} <= set(map(column_key, table.names))):
            raise TaeBenchError(
                f"{path}, line 1: not CoNLL-U, not COGS (a sentence, a tab, a logical form), "
                "and not a labelled sample (a .csv, .tsv or .xlsx file with the columns text and status)."
            )
        kind, rows = "labelled sample", list(read_labelled_sample(path, table))
    left_out = dict(Counter(row for row in rows if isinstance(row, str)))
    if not (sentences := [row for row in rows if not isinstance(row, str)]):
        reasons = "".join(f" Left out: {count}, {rule}." for rule, count in left_out.items())
        raise TaeBenchError(f"{path}: no sentence to score.{reasons}")
    return kind, sentences, left_out


def audit_file(path: Path) -> Audit:
    """Measure the certifier's accuracy, by phenomenon and slot, on a file that `read_gold` reads."""
    (kind, sentences, left_out), errors, rows = read_gold(path), [], []
    outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    parses = Certifier().parse([sentence.text for sentence in sentences])
    for (line, text, slots, phenomena, _), parse in zip(sentences, parses, strict=True):
        # A sample's labels have no slot for agreement, and call a verb that disagrees unparsable.
        if "status" in slots and parse and parse.agreement == "disagrees":
            parse = None
        # A blind sample cannot record its strata, so they are worked out again here.
        phenomena = phenomena or (stratum(parse),)
        found = parse._asdict() | {"status": "parsed"} if parse else {"status": "unparsable"}
        right = {slot: slots[slot] == found[slot] for slot in METRICS if slot in slots and slot in found}
        scores = {"answered": bool(parse), **right} | ({"all_slots": all(right.values())} if parse else {})
        for phenomenon in ("all", *phenomena):
            for metric, score in scores.items():
                outcomes[phenomenon][metric].append(score)
        wrong = [(slot, slots[slot] or "", found[slot] or "") for slot in right if not right[slot]]
        if not parse and slots.get("status") != "unparsable":
            wrong = [("status", "parsed", "abstained")]
        errors += [(line, text, ", ".join(phenomena), *error) for error in wrong]
    for phenomenon in sorted(outcomes, key=lambda own: (own != "all", own not in STRATA, own)):
        for metric in filter(outcomes[phenomenon].get, METRICS):
            test = binomtest(sum(hits := outcomes[phenomenon][metric]), len(hits))
            rows.append((phenomenon, metric, test.statistic, *test.proportion_ci(method="wilson"), test.n))
    summary = pd.DataFrame(rows, columns=["phenomenon", "metric", "value", "ci_low", "ci_high", "n"])
    labelled_by = dict(Counter(sentence.labelled_by for sentence in sentences if sentence.labelled_by))
    table = pd.DataFrame(errors, columns=["line", "text", "phenomenon", "slot", "expected", "found"])
    return Audit(kind, left_out, labelled_by, summary, table)
