"""A study's measurements: estimates over families, behind the same gate as the tasks' cells."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from taebench.methods.api import Numbers
from taebench.protocol.scoring import too_few
from taebench.protocol.uncertainty import BootstrapSettings, Estimate, Resampled

_EXAMPLES_OF_A_KIND = 3
_EXAMPLE_COLUMNS = ["source_text", "decoded_text", "success"]


class Found(NamedTuple):
    # None where the gate failed, and then `reason` says why.
    estimate: Estimate | None
    n_items: int = 0
    n_families: int = 0
    reason: str = ""
    # Sums by family, with the name of the estimator, from which `estimate_from` gets the estimate again.
    counts: pd.DataFrame | None = None
    examples: pd.DataFrame | None = None

    def showing(self, sources: Iterable[str], decodes: Iterable[str], successes: Iterable[bool]) -> "Found":
        """Keep the first few decodes that succeeded, and the first few that failed."""
        rows = pd.DataFrame(zip(sources, decodes, successes, strict=True), columns=_EXAMPLE_COLUMNS)
        return self._replace(examples=rows.groupby("success").head(_EXAMPLES_OF_A_KIND))


# (metric, condition, what was found). A condition "a - b" is a paired difference.
Measurement = tuple[str, str, Found]


def estimate_from(counts: pd.DataFrame, bootstrap: BootstrapSettings) -> Estimate:
    sums = counts.filter(regex="^(above|below|rival)").dropna(axis=1)
    cell = Resampled({name: sums[name].to_numpy() for name in sums}, bootstrap)
    if (estimator := counts.estimator.iloc[0]) == "lead":
        return cell.lead("above", list(sums.filter(like="rival")), "below")
    return {"rate": cell.rate, "mean": cell.mean}[estimator]("above", "below")


class Sample:
    """Items with their families. Every argument of an estimate holds one number for each item."""

    def __init__(self, families: Iterable[str], bootstrap: BootstrapSettings) -> None:
        self._names, self._family = np.unique(np.array(list(families), dtype=str), return_inverse=True)
        self._bootstrap = bootstrap

    def _found(self, estimator: str, **counters: ArrayLike) -> Found:
        sizes = len(self._family), len(self._names)
        if failure := too_few(*sizes):
            return Found(None, *sizes, failure)
        sums = {
            name: np.bincount(self._family, np.broadcast_to(np.asarray(values, dtype=float), sizes[0]))
            for name, values in counters.items()
        }
        if not sums["below"].any():
            return Found(None, *sizes, "its denominator is zero")
        counts = pd.DataFrame({"estimator": estimator, **sums})
        return Found(estimate_from(counts, self._bootstrap), *sizes, counts=counts)

    def rate(self, hits: ArrayLike, among: ArrayLike = 1) -> Found:
        return self._found("rate", above=hits, below=among)

    def mean(self, values: ArrayLike, over: ArrayLike = 1) -> Found:
        return self._found("mean", above=values, below=over)

    def lead(self, hits: ArrayLike, *rivals: ArrayLike, among: ArrayLike = 1) -> Found:
        """A rate minus the best of its rivals' rates."""
        named = {f"rival{index}": rival for index, rival in enumerate(rivals)}
        return self._found("lead", above=hits, below=among, **named)

    def exact(self, value: float) -> Found:
        """A fact about these very items, with no sampling error."""
        return Found(Estimate.exact(float(value)), len(self._family), len(self._names))

    def auc(self, scores: Numbers, positive: Numbers) -> Found:
        """Over the pairs of a positive and a negative item within a family."""
        scored, yes = pd.Series(scores), pd.Series(positive)
        wins = scored.groupby(self._family).rank() - scored.where(yes).groupby(self._family).rank()
        return self.rate(wins.fillna(0), yes * (~yes).groupby(self._family).transform("sum"))

    def explained(self, vectors: Numbers, predicted: Numbers) -> Found:
        """The share of the variance of `vectors`."""
        spread = squared(vectors - vectors.mean(0))
        return self.mean(spread - squared(vectors - predicted), spread)


def squared(rows: Numbers) -> Numbers:
    return np.square(rows, dtype=float).sum(-1)


def unit(rows: Numbers) -> Numbers:
    return rows / np.sqrt(squared(rows)).clip(1e-30)[..., None]


def cosines(first: Numbers, second: Numbers) -> Numbers:
    return (unit(first) * unit(second)).sum(-1)


def as_table(measurements: Iterable[Measurement]) -> pd.DataFrame:
    return pd.DataFrame(
        {"metric": metric, "condition": condition}
        | dict(zip(("value", "ci_low", "ci_high"), found.estimate or (np.nan,) * 3, strict=True))
        | {"n_items": found.n_items, "n_families": found.n_families}
        | {"status": "measured" if found.estimate else "gate_failed", "reason": found.reason}
        for metric, condition, found in measurements
    )
