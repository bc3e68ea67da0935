"""Score the certifier against a labelled file, by phenomenon."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from scipy.stats import binomtest

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.base.user_tables import READERS, column_key, read_user_table
from taebench.language.certifier import Certifier
from taebench.language.certifier.accuracy import blind_sample, corpora

METRICS = ("answered", *blind_sample.LABELS, "patient_number", "all_slots")


class Gold(NamedTuple):
    """The labelled sentences of a file of some `kind`, and how many others each rule left out."""

    kind: str
    sentences: list[corpora.Labelled]
    left_out: dict[str, int]


class Audit(NamedTuple):
    """The certifier's accuracy on one labelled file, with the sentences on which it disagrees.

    The metric `answered` is a share of all sentences. A slot's accuracy is a share of the answered ones.
    """

    kind: str
    left_out: dict[str, int]
    labelled_by: dict[str, int]
    summary: pd.DataFrame
    disagreements: pd.DataFrame


def _read(path: Path) -> tuple[str, Iterator[corpora.Labelled | str]]:
    text = "" if (suffix := path.suffix.lower()) == ".xlsx" else read_text(path)
    if suffix == ".conllu" or corpora.FIRST_WORD.search(text):
        return "CoNLL-U", corpora.read_treebank(path, text)
    if corpora.looks_like_cogs(text):
        return "COGS", corpora.read_cogs(path, text)
    table = read_user_table(path, blind_sample.COLUMNS) if suffix in READERS else None
    if table and {"text", "status"} <= set(map(column_key, table.names)):
        return "labelled sample", blind_sample.read_labelled_sample(path, table)
    raise TaeBenchError(
        f"{path}, line 1: not CoNLL-U, not COGS (a sentence, a tab, a logical form), "
        "and not a labelled sample (a .csv, .tsv or .xlsx file with the columns text and status)."
    )


def read_gold(path: Path) -> Gold:
    """Read labelled sentences from a CoNLL-U file, a COGS-style file or a labelled sample."""
    kind, reader = _read(path)
    rows = list(reader)
    left_out = dict(Counter(row for row in rows if isinstance(row, str)))
    if not (sentences := [row for row in rows if not isinstance(row, str)]):
        reasons = "".join(f" Left out: {count}, {rule}." for rule, count in left_out.items())
        raise TaeBenchError(f"{path}: no sentence to score.{reasons}")
    return Gold(kind, sentences, left_out)


def _summary(outcomes: dict[str, dict[str, list[bool]]]) -> pd.DataFrame:
    rows = []
    for phenomenon in sorted(outcomes, key=lambda own: (own != "all", own not in blind_sample.STRATA, own)):
        for metric in filter(outcomes[phenomenon].get, METRICS):
            test = binomtest(sum(scores := outcomes[phenomenon][metric]), len(scores))
            rows.append((phenomenon, metric, test.statistic, *test.proportion_ci(method="wilson"), test.n))
    return pd.DataFrame(rows, columns=["phenomenon", "metric", "value", "ci_low", "ci_high", "n"])


def audit_file(path: Path) -> Audit:
    """Measure the certifier's accuracy, by phenomenon and slot, on a file that `read_gold` reads."""
    (kind, sentences, left_out), errors = read_gold(path), []
    outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    parses = Certifier().parse([sentence.text for sentence in sentences])
    for (line, text, slots, phenomena, _), parse in zip(sentences, parses, strict=True):
        # A blind sample cannot record its strata, so they are worked out again here.
        phenomena = phenomena or (blind_sample.stratum(parse),)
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
    labelled_by = dict(Counter(sentence.labelled_by for sentence in sentences if sentence.labelled_by))
    table = pd.DataFrame(errors, columns=["line", "text", "phenomenon", "slot", "expected", "found"])
    return Audit(kind, left_out, labelled_by, _summary(outcomes), table)
