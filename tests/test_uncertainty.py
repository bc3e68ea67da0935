"""Run with -s to see the simulation's coverage."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from taebench.protocol.uncertainty import BootstrapSettings, Resampled, wilson

BOOTSTRAP = BootstrapSettings(seed=0, resamples=2000)
FAMILIES, ITEMS, TRIALS = 30, 10, 1500


def cell(**counts):
    return Resampled({name: np.array(values, dtype=float) for name, values in counts.items()}, BOOTSTRAP)


def family_rates(rng, rate, correlation):
    concentration = 1 / correlation - 1
    return rng.beta(rate * concentration, (1 - rate) * concentration, FAMILIES)


def coverage(label, truth, interval):
    rng = np.random.default_rng(0)
    bounds = np.array([interval(rng, rng.binomial(ITEMS, 0.9, FAMILIES)) for _ in range(TRIALS)])
    covered = np.mean((bounds[:, -2] <= truth) & (truth <= bounds[:, -1]))
    print(f"{label}: {covered:.3f}")
    return covered


@pytest.mark.parametrize("correlation", [0.05, 0.3, 0.6])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.95])
def test_a_rate_is_covered_92_to_98_percent_of_the_time(rate, correlation):
    def interval(rng, n):
        return cell(hits=rng.binomial(n, family_rates(rng, rate, correlation)), n=n).rate("hits", "n")

    assert 0.92 <= coverage(f"rate {rate}, correlation {correlation}", rate, interval) <= 0.98


@pytest.mark.parametrize("rate", [0.3, 0.9])
def test_a_premium_is_covered_92_to_98_percent_of_the_time(rate):
    def interval(rng, n):
        rates = family_rates(rng, rate, 0.3)
        counts = cell(
            hits=rng.binomial(n, rates), near=rng.binomial(n, rates / 3), far=rng.binomial(n, 0.02), n=n
        )
        return counts.lead("hits", ["near", "far"], "n")

    assert 0.92 <= coverage(f"premium at rate {rate}", rate * 2 / 3, interval) <= 0.98


def test_a_mean_is_covered_92_to_98_percent_of_the_time():
    def interval(rng, n):
        return cell(total=n * rng.normal(0.4, 0.2, FAMILIES) + rng.normal(0, 0.3 * np.sqrt(n)), n=n).mean(
            "total", "n"
        )

    assert 0.92 <= coverage("mean", 0.4, interval) <= 0.98


def test_the_interval_of_a_mean_over_few_families_is_as_wide_as_students():
    totals = stats.norm.ppf(np.linspace(0.05, 0.95, 10))
    few = Resampled({"total": totals, "n": np.ones(10)}, BootstrapSettings(seed=0, resamples=50_000))
    assert few.mean("total", "n")[1:] == pytest.approx(
        stats.t.interval(0.95, 9, 0, stats.sem(totals)), rel=0.025
    )


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_wilsons_interval_is_that_of_scipy(hits):
    expected = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert wilson(hits / 40, 40, stats.norm.ppf(0.975)) == pytest.approx(tuple(expected))


def test_the_simulation_fails_an_interval_that_ignores_families():
    def interval(rng, n):
        return wilson(rng.binomial(n, family_rates(rng, 0.5, 0.3)).sum() / n.sum(), n.sum(), 1.96)

    assert coverage("items taken as independent", 0.5, interval) < 0.85


@given(st.lists(st.sampled_from([0, 0, 3, 10, 10]), min_size=10, max_size=40))
def test_an_interval_holds_its_rate_and_has_width(hits):
    value, low, high = cell(hits=hits, n=[10] * len(hits)).rate("hits", "n")
    assert 0 <= low <= value <= high <= 1
    assert value == pytest.approx(sum(hits) / (10 * len(hits)))
    assert high - low > 0.01


@given(st.lists(st.integers(0, 10), min_size=10, max_size=40), st.data())
def test_one_more_success_lowers_neither_end_of_a_rate_or_a_premium(hits, data):
    more, null = hits.copy(), data.draw(st.permutations(hits))
    more[data.draw(st.integers(0, len(hits) - 1))] += 1
    before, after = (cell(hits=own, null=null, n=[11] * len(hits)) for own in (hits, more))
    assert np.all(np.array(after.rate("hits", "n")) >= before.rate("hits", "n"))
    assert np.all(np.array(after.lead("hits", ["null"], "n")) >= before.lead("hits", ["null"], "n"))


def test_a_perfect_score_has_the_highest_lower_bound():
    lows = [cell(hits=[9] * k + [10] * (30 - k), n=[10] * 30).rate("hits", "n").low for k in (20, 1, 0)]
    assert lows == sorted(lows) and lows[-1] < 0.96


def test_one_item_does_not_put_a_ratio_above_one():
    value, low, _ = cell(hits=[10] * 30, ceiling=[9] + [10] * 29).rate("hits", "ceiling")
    assert low < 0.97 < 1 < value


@pytest.mark.parametrize("hits", [0, 10])
def test_a_premium_between_certain_rates_has_width(hits):
    value, low, high = cell(hits=[hits] * 30, null=[0] * 30, n=[10] * 30).lead("hits", ["null"], "n")
    assert low < value <= high <= 1


def test_differences_are_paired():
    hits = np.arange(30) % 8 + 1
    _, low, high = cell(hits=hits + 1, null=hits, n=[10] * 30).lead("hits", ["null"], "n")
    assert 0.05 < low <= high < 0.15


def test_the_best_null_is_chosen_again_in_each_resample():
    left, right = [6] * 15 + [0] * 15, [0] * 15 + [6] * 15
    counts = cell(hits=np.array(left) + 2, left=left, right=right, n=[10] * 30)
    assert counts.lead("hits", ["left", "right"], "n").low < counts.lead("hits", ["left"], "n").low - 0.1
