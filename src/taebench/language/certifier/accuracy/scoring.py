"""Score the certifier against a labelled file, by phenomenon."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.language.certifier import Certifier
from taebench.language.certifier.accuracy.blind_sample import (
    LABELS,
    STRATA,
    find_header,
    read_labelled_sample,
    stratum,
)
from taebench.language.certifier.accuracy.cogs import looks_like_cogs, read_cogs
from taebench.language.certifier.accuracy.gold import Gold, Labelled
from taebench.language.certifier.accuracy.treebank import looks_like_conllu, read_treebank
from taebench.language.parses import Parse

_SCORED = (*LABELS, "patient_number")
METRICS = ("answered", "status", *_SCORED, "all_slots")


@dataclass(frozen=True)
class Audit:
    """The certifier's accuracy on one labelled file, with the sentences on which it disagrees.

    The metric `answered` is a share of all sentences. A slot's accuracy is a share of the answered ones.
    """

    kind: str
    summary: pd.DataFrame  # phenomenon, metric, value, ci_low, ci_high, n
    disagreements: pd.DataFrame  # line, text, phenomenon, slot, expected, found
    left_out: dict[str, int]
    labelled_by: dict[str, int]


def read_gold(path: Path) -> Gold:
    """Read labelled sentences from a CoNLL-U file, a labelled sample or a COGS-style file."""
    text = read_text(path)
    if path.suffix.lower() == ".conllu" or looks_like_conllu(text):
        return read_treebank(path, text)
    if header := find_header(text):
        return read_labelled_sample(path, text, *header)
    if looks_like_cogs(text):
        return read_cogs(path, text)
    raise TaeBenchError(
        f"{path}, line 1: not CoNLL-U, not COGS (a sentence, a tab, a logical form), "
        "and not a labelled sample (a header with the columns text and status)."
    )


def _compare(
    sentence: Labelled, parse: Parse | None, slots: Sequence[str]
) -> dict[str, tuple[str | None, str | None]]:
    """Return the expected and the found value of the status, and of each slot that can be compared."""
    pairs: dict[str, tuple[str | None, str | None]] = {
        "status": (sentence.slots.get("status", "parsed"), "parsed" if parse else "unparsable")
    }
    if parse:
        pairs |= {
            slot: (sentence.slots[slot], getattr(parse, slot)) for slot in slots if slot in sentence.slots
        }
    return pairs


def _summary(outcomes: dict[tuple[str, str], list[bool]]) -> pd.DataFrame:
    rows = []
    for phenomenon, metric in sorted(
        outcomes, key=lambda key: (key[0] != "all", key[0] not in STRATA, key[0], METRICS.index(key[1]))
    ):
        hits, n = sum(outcomes[phenomenon, metric]), len(outcomes[phenomenon, metric])
        low, high = binomtest(hits, n).proportion_ci(method="wilson")
        rows.append((phenomenon, metric, hits / n, low, high, n))
    return pd.DataFrame(rows, columns=["phenomenon", "metric", "value", "ci_low", "ci_high", "n"])


def audit(gold: Gold) -> Audit:
    """Parse the labelled sentences, and return the certifier's accuracy by phenomenon and slot."""
    outcomes: dict[tuple[str, str], list[bool]] = defaultdict(list)
    disagreements = []
    parses = Certifier().parse([sentence.text for sentence in gold.sentences])
    for sentence, parse in zip(gold.sentences, parses, strict=True):
        # A blind sample cannot record its strata, so they are worked out again here.
        phenomena = sentence.phenomena or (stratum(parse),)
        pairs = _compare(sentence, parse, _SCORED)
        right = {slot: expected == found for slot, (expected, found) in pairs.items()}
        scores = {"answered": parse is not None, **right}
        if parse:
            scores["all_slots"] = all(right.values())
        if "status" not in sentence.slots:
            # Every sentence of a corpus is parsable, so this would repeat `answered`.
            del scores["status"]
        for phenomenon in ("all", *phenomena):
            for metric, score in scores.items():
                outcomes[phenomenon, metric].append(score)
        disagreements += [
            (sentence.line, sentence.text, ", ".join(phenomena), slot, expected or "", found or "")
            for slot, (expected, found) in (pairs if parse else {"status": ("parsed", "abstained")}).items()
            if not right[slot]
        ]
    return Audit(
        gold.kind,
        _summary(outcomes),
        pd.DataFrame(disagreements, columns=["line", "text", "phenomenon", "slot", "expected", "found"]),
        dict(gold.left_out),
        dict(gold.labelled_by),
    )


def audit_file(path: Path) -> Audit:
    """Measure the certifier's accuracy on a COGS-style TSV, a CoNLL-U file or a labelled sample."""
    gold = read_gold(path)
    if not gold.sentences:
        reasons = "".join(f" Left out: {count}, {rule}." for rule, count in gold.left_out.items())
        raise TaeBenchError(f"{path}: no sentence to score.{reasons}")
    return audit(gold)
