"""Turn a user's sentence pairs into test items. The certifier decides which of them can be judged."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import Field

from taebench.base.files import sha256_of_json
from taebench.base.settings import Settings
from taebench.language.certifier import Certifier
from taebench.language.factors import FACTORS, counterfactual, proposition_factors
from taebench.language.pair_files import MAX_CHARACTERS, Pair, PairFile, read_pair_file
from taebench.language.parses import Parse
from taebench.language.propositions import SLOTS
from taebench.language.word_changes import reading_for, unexplained_words

_COLUMNS = ["item_id", "factor", "family", "target_value", *SLOTS, "source_text", "target_text"]
REPEATED = "it repeats an earlier pair"
TOO_LONG = f"a sentence has over {MAX_CHARACTERS:,} characters"
# What a sentence is typed with, and what a decoder writes in its place.
_UNTIDY: dict[str, Any] = {
    r" (?=[.,;:!?]+(?: |$))": "",
    r"(?<=[0-9A-Za-zÀ-ɏ])$": ".",
    r"^[a-z](?=[a-z'-]*\b)": lambda letter: letter[0].upper(),
}


class SentencesSettings(Settings):
    """The entry in params.yaml that names a user's file of sentence pairs, or a Python file with a factor."""

    file: str
    # With a judge, "exact" or a classifier, the pairs are a factor of their own.
    judge: str | None = Field(None, min_length=1)
    revision: str = Field("main", min_length=1)
    source_column: str = Field("source", min_length=1)
    target_column: str = Field("target", min_length=1)

    def read(self) -> PairFile:
        """Return the pairs in the file."""
        return read_pair_file(Path(self.file), source=self.source_column, target=self.target_column)

    @property
    def is_factor(self) -> bool:
        """Whether the pairs bring their own judge, in place of the certifier."""
        return self.judge is not None or self.file.endswith(".py")


class OwnCohort(NamedTuple):
    """The test items made from a user's pairs, and each pair that was left out, with the reason."""

    # The items are sorted by ID, so that the order of the file's rows does not matter.
    items: pd.DataFrame
    left_out: list[tuple[Pair, str]]

    @property
    def sha256(self) -> str:
        """The hash of the items' content."""
        return sha256_of_json(self.items.to_numpy().tolist())

    @property
    def reasons(self) -> Counter[str]:
        """How many pairs were left out for each reason."""
        return Counter(reason for _, reason in self.left_out)

    @property
    def pairs(self) -> int:
        """The number of distinct pairs that the user gave, whether kept or left out."""
        return len(self.items) + len(self.left_out) - self.reasons[REPEATED]

    @property
    def coverage(self) -> float:
        """The share of the distinct pairs that became items."""
        return len(self.items) / self.pairs


def tidied(pair: Pair, *, only_shared: bool = False) -> Pair:
    """Return the pair with a capital, a full stop and no space before a mark, as decoders write sentences.

    With `only_shared`, what just one of the two sentences lacks is left, since it may be the factor.
    """
    texts = [pair.source, pair.target]
    for untidy, mended in _UNTIDY.items():
        if not only_shared or all(re.search(untidy, text) for text in texts):
            texts = [re.sub(untidy, mended, text) for text in texts]
    return pair._replace(source=texts[0], target=texts[1])


def sifted(pairs: Iterable[Pair]) -> tuple[list[Pair], list[tuple[Pair, str]]]:
    """Return the pairs that are worth judging, and each of the others with the reason."""
    distinct, left_out = dict[tuple, Pair](), []
    for pair in pairs:
        read = reading_for(pair.source, pair.target)
        if max(len(pair.source), len(pair.target)) > MAX_CHARACTERS:
            left_out.append((pair, TOO_LONG))
        elif (key := (read(pair.source), read(pair.target))) in distinct:
            left_out.append((pair, REPEATED))
        else:
            distinct[key] = pair
    return list(distinct.values()), left_out


def _item(pair: Pair, source: Parse | None, target: Parse | None) -> dict[str, Any] | str:
    """Return the pair as a test item, or the reason that it is left out."""
    if source is None or target is None:
        return f"the certifier abstains on its {'target' if source else 'source'}"
    if (before := source.proposition) is None or (after := target.proposition) is None:
        return "a sentence lacks an agent or a patient"
    if source.voice != target.voice:
        return "the voice changes"
    values = {name: FACTORS[name].value_in(after) for name in proposition_factors()}
    factor = next((f for f, value in values.items() if counterfactual(before, f, value) == after), None)
    if factor is None or before == after:
        return "the sentences do not differ in exactly one factor"
    if unexplained_words(pair.source, pair.target, factor, before, after):
        return f"the sentences differ in other words as well as in {factor}"
    if pair.factor not in ("", factor):
        return f"the sentences differ in {factor}, which is not its `factor`"
    if {FACTORS[factor].value_in(before), values[factor]} != set(allowed := FACTORS[factor].values):
        return f"{factor} is edited only between {' and '.join(allowed)}"
    return {
        "item_id": sha256_of_json([pair.source, pair.target])[:16],
        "factor": factor,
        "family": pair.family or "+".join(sorted({before.agent, before.patient, after.patient})),
        "target_value": values[factor],
        **before._asdict(),
        "source_text": pair.source,
        "target_text": pair.target,
    }


def own_cohort(pairs: Sequence[Pair], certifier: Certifier) -> OwnCohort:
    """Make a test item of each pair that differs in exactly one factor, and say why others are left out."""
    pairs, left_out = sifted(map(tidied, pairs))
    sources, targets = certifier.parse([p.source for p in pairs]), certifier.parse([p.target for p in pairs])
    items = []
    for pair, source, target in zip(pairs, sources, targets, strict=True):
        if isinstance(found := _item(pair, source, target), str):
            left_out.append((pair, found))
        else:
            items.append(found)
    table = pd.DataFrame(items, columns=_COLUMNS).astype("str")
    return OwnCohort(table.sort_values("item_id", ignore_index=True), left_out)
