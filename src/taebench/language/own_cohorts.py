"""Turn a user's sentence pairs into test items. The certifier decides which of them can be judged."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
from pydantic import Field

from taebench.base.files import sha256_of_json
from taebench.base.settings import Settings
from taebench.language.certifier import Certifier
from taebench.language.factors import FACTORS, counterfactual, factors_in
from taebench.language.pair_files import Pair
from taebench.language.parses import Parse
from taebench.language.propositions import SLOTS
from taebench.language.word_changes import unexplained_words, words_of

_COLUMNS = ["item_id", "factor", "family", "target_value", *SLOTS, "source_text", "target_text"]
REPEATED = "it repeats an earlier pair"


class SentencesSettings(Settings):
    """The entry in params.yaml that names a user's file of sentence pairs, or a Python file with a factor."""

    file: str
    # With a judge, "exact" or a classifier, the pairs are a factor of their own.
    judge: str | None = Field(None, min_length=1)
    revision: str = Field("main", min_length=1)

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


def _item(pair: Pair, source: Parse | None, target: Parse | None) -> dict[str, Any] | str:
    """Return the pair as a test item, or the reason that it is left out."""
    if source is None or target is None:
        return f"the certifier abstains on its {'target' if source else 'source'}"
    if (before := source.proposition) is None or (after := target.proposition) is None:
        return "a sentence lacks an agent or a patient"
    if source.voice != target.voice:
        return "the voice changes"
    values = {name: FACTORS[name].value_in(after) for name in factors_in("narrow")}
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
    sources, targets = certifier.parse([p.source for p in pairs]), certifier.parse([p.target for p in pairs])
    items, left_out, seen = [], [], set()
    for pair, source, target in zip(pairs, sources, targets, strict=True):
        words = words_of(pair.source), words_of(pair.target)
        found = REPEATED if words in seen else _item(pair, source, target)
        seen.add(words)
        if isinstance(found, str):
            left_out.append((pair, found))
        else:
            items.append(found)
    table = pd.DataFrame(items, columns=_COLUMNS).astype("str")
    return OwnCohort(table.sort_values("item_id", ignore_index=True), left_out)
