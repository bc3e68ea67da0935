"""Compute 95% intervals by resampling noun families.

Every score is a function of counts that are summed over noun families.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import ndtr, ndtri, stdtrit

from taebench.base.seeds import stream
from taebench.base.settings import Settings

# (1 + resamples,): a quantity in the sample itself, then in each resample.
Draws = NDArray[np.float64]
# For rates: the mean weight of an unseen noun family, and the share of the draws that each end leaves out.
# The unseen family widens both ends, so 2.5% would cover too much. Both were chosen by simulation.
_DOUBT, _TAIL = 0.3, 0.035


class BootstrapSettings(Settings):
    """The seed and the number of resamples of the bootstrap over noun families."""

    seed: int = Field(ge=0)
    resamples: int = Field(ge=200, le=100_000)


class Estimate(NamedTuple):
    """A value with the two ends of its 95% interval."""

    value: float
    low: float
    high: float


@cache
def _weights(families: int, seed: int, resamples: int) -> NDArray[np.float64]:
    """Return how often each noun family is in the sample and in each resample, (1 + resamples, families).

    The weights are the same for every cell with this many noun families, which pairs their resamples.
    """
    rng, shares = stream("bootstrap", seed, families), np.full(families, 1 / families)
    return np.vstack([np.ones(families), rng.multinomial(families, shares, resamples)])


@cache
def _smooth_weights(families: int, seed: int, resamples: int) -> tuple[NDArray[np.float64], Draws]:
    """Return the Bayesian bootstrap's weights, shaped like `_weights`, and an unseen noun family's."""
    rng = stream("smooth bootstrap", seed, families)
    seen, unseen = rng.exponential(size=(resamples, families)), rng.gamma(_DOUBT, size=resamples)
    return np.vstack([np.ones(families), seen]), np.append(0, unseen)


def _between(value: float, lower: Sequence[Draws], upper: Sequence[Draws]) -> Estimate:
    low, high = np.quantile(lower, _TAIL, axis=1).min(), np.quantile(upper, 1 - _TAIL, axis=1).max()
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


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
        return Estimate(value, value, value)

    def mean(self, numerator: str, denominator: str) -> Estimate:
        """Return the ratio of two counters' sums, with a percentile interval."""
        return self.estimate(self.ratio(numerator, denominator))

    def _rates(self, numerator: str, denominator: str) -> tuple[Draws, Draws, Draws]:
        """Return a rate's draws: as it is, with an unseen noun family that fails, and one that succeeds."""
        weights, unseen = _smooth_weights(self.families, self._settings.seed, self._settings.resamples)
        trials = self.counts[denominator]
        above, below = weights @ self.counts[numerator], weights @ trials
        extra = unseen * trials[trials > 0].mean()
        return above / below, above / (below + extra), (above + extra) / (below + extra)

    def rate(self, numerator: str, denominator: str) -> Estimate:
        """Return the rate of one counter among another.

        Plain percentiles have no width at 0 and 1, so each end allows for a noun family that the sample
        missed. Every draw rises with the successes, and so both ends do. Noun families that happen to be
        alike never make the interval narrower than Wilson's for independent items.
        """
        plain, lower, upper = self._rates(numerator, denominator)
        value, low, high = _between(plain[0], [lower], [upper])
        floor, cap = wilson(min(value, 1), self.counts[denominator].sum(), ndtri(0.975))
        return Estimate(value, min(low, floor), max(high, cap))

    def lead(self, numerator: str, rivals: Sequence[str], denominator: str) -> Estimate:
        """Return the rate of `numerator` minus that of the best of `rivals`, all among `denominator`.

        The draws are paired, and the best rival is chosen again in each. Each end allows for an unseen noun
        family in either rate, as in `rate`.
        """
        own, own_lower, own_upper = self._rates(numerator, denominator)
        best, best_lower, best_upper = np.max([self._rates(rival, denominator) for rival in rivals], axis=0)
        lower, upper = [own_lower - best, own - best_upper], [own_upper - best, own - best_lower]
        return _between(own[0] - best[0], lower, upper)
