"""Compute 95% intervals by resampling noun families.

Every score is a function of counts that are summed over noun families.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import ndtr, stdtrit

from taebench.base.seeds import stream
from taebench.base.settings import Settings

# (1 + resamples,): a quantity in the sample itself, then in each resample.
Draws = NDArray[np.float64]
# The weight, in noun families, of the worst case in `Resampled.rate`. It was chosen by simulation.
_DOUBT = 0.3


class BootstrapSettings(Settings):
    """The seed and the number of resamples of the bootstrap over noun families."""

    seed: int = Field(ge=0)
    resamples: int = Field(ge=200, le=100_000)


class Estimate(NamedTuple):
    """A value with the two ends of its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        """Return `value` with an interval of no width."""
        return cls(value, value, value)


@cache
def _weights(families: int, seed: int, resamples: int) -> NDArray[np.float64]:
    """Return how often each noun family is in the sample and in each resample, (1 + resamples, families).

    The weights are the same for every cell with this many noun families, which pairs their resamples.
    """
    drawn = stream("bootstrap", seed, families).multinomial(
        families, np.full(families, 1 / families), resamples
    )
    return np.vstack([np.ones(families), drawn])


def wilson(rate: float, n: float, quantile: float) -> tuple[float, float]:
    """Return Wilson's interval for a rate among `n` independent trials, at the critical value `quantile`."""
    pull = quantile**2 / n
    centre, half = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return float(max((centre - half) / (1 + pull), 0)), float(min((centre + half) / (1 + pull), 1))


class Resampled:
    """The counters of one cell, each (families,), under the bootstrap over noun families.

    Indexing it with a counter's name gives that counter's sum in the sample and in each resample.
    """

    def __init__(self, counts: Mapping[str, NDArray], settings: BootstrapSettings) -> None:
        self.counts, self._settings = counts, settings
        self.families = len(next(iter(counts.values())))
        self._weights = _weights(self.families, settings.seed, settings.resamples)
        self._quantile = float(stdtrit(max(self.families - 1, 1), 0.975))

    def __getitem__(self, counter: str) -> Draws:
        return self._weights @ self.counts[counter]

    def with_counter(self, name: str, values: NDArray) -> "Resampled":
        """Return the same cell with one more counter, (families,)."""
        return Resampled({**self.counts, name: values}, self._settings)

    def ratio(self, numerator: str, denominator: str) -> Draws:
        """Return the ratio of two counters' sums in the sample and in each resample.

        It is NaN where the denominator is zero.
        """
        below = self[denominator]
        return self[numerator] / np.where(below > 0, below, np.nan)

    def estimate(self, draws: Draws) -> Estimate:
        """Return the sample's value in `draws`, with a percentile interval from the resamples.

        The interval is widened for a small number of noun families (Hesterberg's expanded interval).
        """
        tail = ndtr(-self._quantile * np.sqrt(self.families / max(self.families - 1, 1)))
        low, high = np.quantile(draws[np.isfinite(draws)], [tail, 1 - tail])
        return Estimate(float(draws[0]), float(min(low, draws[0])), float(max(high, draws[0])))

    def exact(self, value: float) -> Estimate:
        """Return a value that has no sampling error, such as the level of chance."""
        return Estimate.exact(value)

    def mean(self, numerator: str, denominator: str) -> Estimate:
        """Return the ratio of two counters' sums, with a percentile interval."""
        return self.estimate(self.ratio(numerator, denominator))

    def rate(self, numerator: str, denominator: str) -> Estimate:
        """Return the rate of one counter among another, with Wilson's interval.

        The interval uses the number of independent items that the bootstrap's variance is worth. A ratio
        above 1 gets a percentile interval instead.
        """
        hits, trials = self.counts[numerator], self.counts[denominator]
        draws, total = self.ratio(numerator, denominator), trials.sum()
        rate = float(draws[0])
        if rate > 1 + 1e-9:
            return self.estimate(draws)
        rate, families = min(rate, 1.0), int((trials > 0).sum())
        independent = rate * (1 - rate) / total
        measured = (
            np.nanvar(draws[1:]) * families / max(families - 1, 1) / independent if independent else 1.0
        )
        # Near 0 or 1, few noun families show how alike their items are. The fewer do, the more we assume
        # the worst, that each is one observation. This is what gives a rate of exactly 0 or 1 its width.
        witnesses = min(int((hits > 0).sum()), int((hits < trials - 1e-9).sum()))
        design_effect = (witnesses * max(float(measured), 1.0) + _DOUBT * total / families) / (
            witnesses + _DOUBT
        )
        low, high = wilson(rate, total / design_effect, self._quantile)
        return Estimate(rate, min(low, rate), max(high, rate))

    def lead(self, numerator: str, rivals: Sequence[str], denominator: str) -> Estimate:
        """Return the rate of `numerator` minus that of the best of `rivals`, all among `denominator`.

        The resamples are paired, and the best rival is chosen again in each.
        """
        own = self.ratio(numerator, denominator)
        best = np.max([self.ratio(rival, denominator) for rival in rivals], axis=0)
        value, low, high = self.estimate(own - best)
        # Percentiles collapse near 0 and 1, so they are joined with Newcombe's interval from the two rates.
        first, second = self.rate(numerator, denominator), self.rate(self.best(rivals), denominator)
        finite = np.isfinite(own)
        varied = np.ptp(own[finite]) > 1e-12 and np.ptp(best[finite]) > 1e-12
        correlation = np.corrcoef(own[finite], best[finite])[0, 1] if varied else 0.0

        def combined(a: float, b: float) -> float:
            return float(np.sqrt(max(a**2 + b**2 - 2 * correlation * a * b, 0)))

        below = combined(first.value - first.low, second.high - second.value)
        above = combined(first.high - first.value, second.value - second.low)
        return Estimate(value, min(low, value - below), max(high, value + above))

    def best(self, counters: Sequence[str]) -> str:
        """Return the name of the counter with the largest sum among `counters`."""
        return max(counters, key=lambda counter: self.counts[counter].sum())
