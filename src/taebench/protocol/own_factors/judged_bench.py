"""The editing task on a factor that has its own pairs and its own judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.language.word_changes import words_of
from taebench.protocol.bench import Bench
from taebench.protocol.encodings import Encodings
from taebench.protocol.energy import apply_edits
from taebench.protocol.outcomes import EditOutcome
from taebench.protocol.own_factors.judges import Judge
from taebench.substrates.protocol import Substrate, Vectors

_NO_JOINED = pd.DataFrame(columns=["item_id", "role", "split"], dtype="str")


@dataclass
class JudgedBench(Bench):
    """The inputs of an evaluation in which methods learn from one factor's pairs, and its judge decides."""

    judge: Judge = field(default_factory=Judge)
    # Fitting pairs of other factors, which only the null of that name draws on.
    others: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def factors(self) -> tuple[str, ...]:
        """The factor, and then those whose edits serve as a null."""
        return (self.test.items.factor.iloc[0], *self.others.factor.unique())

    def pairs(self, factor: str, role: str) -> pd.DataFrame:
        """Return the fitting or validation items of one factor."""
        return (
            super().pairs(factor, role)
            if factor == self.factors[0]
            else self.others[self.others.factor == factor]
        )

    def corpus_vectors(self) -> Vectors:
        """Return the fitting sentences' vectors, since the grammar's corpus may be nothing like them."""
        items = self.items("fitting", "all")
        return self.encodings.of(sorted({*items.source_text, *items.target_text}))

    def outcomes(self, items: pd.DataFrame, decodes: list[str]) -> list[EditOutcome | None]:
        """Return the judge's outcome for each test item's edited decode."""
        return list(self.judge(decodes, items.source_text.tolist(), items.target_text.tolist()))

    def succeeded(
        self, factor: str, decodes: Sequence[str], sources: Sequence[str], targets: Sequence[str]
    ) -> list[bool | None]:
        """Return whether the judge accepts each decode, or None where it cannot tell source from target."""
        judged = (self.judge(texts, sources, targets) for texts in (decodes, sources, targets))
        return [
            got.success if goal.success and not old.success else None
            for got, old, goal in zip(*judged, strict=True)
        ]


def _certified(items: pd.DataFrame, substrate: Substrate, encodings: Encodings, judge: Judge) -> pd.DataFrame:
    """Return the test items with their decodes, and whether the decoder can express both sentences."""
    sources, targets = items.source_text.tolist(), items.target_text.tolist()
    z, ideal = encodings.of(sources), encodings.of(targets)
    oracle = apply_edits(z, ideal - z, ideal, 1.0)
    natives, of_targets, of_oracles = (substrate.decode(vectors) for vectors in (z, ideal, oracle.vectors))

    def accepted(texts: list[str], before: list[str] = sources, after: list[str] = targets) -> np.ndarray:
        return np.array([own.success for own in judge(texts, before, after)], dtype=bool)

    # A judge need not know the way back from the target, so the source's own words count as well.
    verbatim = np.array(
        [words_of(own) == words_of(source) for own, source in zip(natives, sources, strict=True)]
    )
    return items.assign(
        native_decode=natives,
        oracle_decode=of_oracles,
        certified=(verbatim | accepted(natives, targets, sources))
        & ~accepted(natives)
        & accepted(of_targets),
        oracle_success=oracle.valid & accepted(of_oracles),
    )


def judged_bench(
    substrate: Substrate, items: pd.DataFrame, judge: Judge, others: pd.DataFrame
) -> JudgedBench:
    """Encode and certify one factor's `items`, which have data roles, and return the evaluation's inputs.

    `others` holds fitting pairs of other factors.
    """
    items = items.assign(split=PRIMARY_SPLIT).sort_values(
        "role", key=lambda own: own == "pilot", kind="stable"
    )
    texts = sorted({text for table in (items, others) for text in (*table.source_text, *table.target_text)})
    items.loc[items.role == "fitting", "split"] = "all"
    encodings = Encodings(texts, substrate.encode(texts))
    test = _certified(items[items.role == "pilot"].reset_index(drop=True), substrate, encodings, judge)
    cohorts = Cohorts(items, _NO_JOINED)
    return JudgedBench(
        substrate, cohorts, encodings, Cohorts(test, _NO_JOINED), Certifier(), judge=judge, others=others
    )
