"""The best method, ranks and counts of premiums allow for their number. Run with -s to see the coverage."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import BOOTSTRAP

from taebench.protocol.uncertainty import Resampled
from taebench.provenance.register.database import rows_of
from taebench.provenance.register.register import create_schema, insert

TRIALS, METHODS, FAMILIES = 600, 8, 30


def view_of(name, scores, metric="fraction_of_ceiling"):
    """A view's rows, given (profile, method, value, ci_low, ci_high) for each score."""
    rows = pd.DataFrame(scores, columns=["profile", "method", "value", "ci_low", "ci_high"])
    rows["record_sha256"] = rows.index.astype(str)
    runs = rows[["record_sha256", "profile", "method"]].assign(is_current=True, substrate="s", rung="L2")
    cell = {
        "task": "I2",
        "factor": "order",
        "variant": "",
        "kind": "method",
        "split": "vocabulary",
        "dose": 1.0,
    }
    results = rows.drop(columns=["profile", "method"]).assign(**cell, metric=metric, status="measured")
    with duckdb.connect() as register:
        create_schema(register)
        insert(register, "stored.runs", pa.Table.from_pandas(runs))
        insert(register, "files.results", pa.Table.from_pandas(results))
        return register.execute(f"FROM {name} ORDER BY ALL").df()


def simulated(estimate):
    """Each trial is a profile, in which every method has the same true rate of a half."""
    rng = np.random.default_rng(0)

    def hits():
        return rng.binomial(10, rng.beta(2, 2, FAMILIES)).astype(float)

    return [
        (
            str(trial),
            str(method),
            *estimate(Resampled({"hits": hits(), "null": hits(), "n": np.full(FAMILIES, 10.0)}, BOOTSTRAP)),
        )
        for trial in range(TRIALS)
        for method in range(METHODS)
    ]


def test_the_best_of_equal_methods_and_each_rank_are_covered_92_to_98_percent_of_the_time():
    rows = view_of("rankings", simulated(lambda cell: cell.rate("hits", "n")))
    best = rows.loc[rows.groupby("profile").value.idxmax()]
    plain, allowing = (
        ((best[low] <= 0.5) & (best[high] >= 0.5)).mean()
        for low, high in (("ci_low", "ci_high"), ("simultaneous_low", "simultaneous_high"))
    )
    # Among equals, a method's rank may be any.
    ranks = ((rows.rank_low == 1) & (rows.rank_high == METHODS)).mean()
    print(f"the best: {allowing:.3f}, or {plain:.3f} with its own interval; a rank: {ranks:.3f}")
    assert plain < 0.85 and 0.92 <= allowing <= 0.98 and 0.92 <= ranks <= 0.98


def test_premiums_of_zero_are_seldom_counted_once_their_number_is_allowed_for():
    rows = view_of("resolved_premiums", simulated(lambda cell: cell.lead("hits", ["null"], "n")), "premium")
    assert (rows.uncorrected == 0).mean() < 0.85 and 0.92 <= (rows.corrected == 0).mean() <= 0.98


def test_methods_that_differ_clearly_get_ranks_of_their_own():
    values = {"a": 0.97, "b": 0.52, "c": 0.5, "d": 0.02}
    rows = view_of(
        "rankings", [("p", name, value, value - 0.02, value + 0.03) for name, value in values.items()]
    )
    assert list(zip(rows.rank_low, rows.rank_high, strict=True)) == [(1, 1), (2, 3), (2, 3), (4, 4)]
    assert (rows.simultaneous_high.max(), rows.simultaneous_low.min()) == pytest.approx((1, 0))


def test_eight_primary_comparisons_are_all_covered_92_to_98_percent_of_the_time():
    """Each trial is a contract, and each pair of its equal methods a comparison."""
    scores = simulated(lambda cell: cell.rate("hits", "n"))
    rows = pd.DataFrame(scores, columns=["trial", "method", "value", "ci_low", "ci_high"])
    rows["contract"], rows["record_sha256"] = rows.trial.astype(int) // 2, rows.index.astype(str)
    rows = rows.assign(method=rows.record_sha256, comparison=(rows.index // 2).astype(str), substrate="s")
    rows = rows.assign(task="I2", factor="order", split="vocabulary", variant="", is_outside=False)
    rows = rows.assign(side=np.resize(["first", "second"], len(rows)), metric="fraction_of_ceiling")
    with duckdb.connect() as register:
        create_schema(register)
        for table in ("stored.runs", "files.results", "stored.sides"):
            insert(register, table, rows.assign(is_ranked=True).to_dict("records"))
        found = register.execute("FROM primary_comparisons").df()
    covered = ((found.ci_low <= 0) & (found.ci_high >= 0)).groupby(found.contract).all().mean()
    print(f"all eight comparisons: {covered:.3f}")
    assert len(found) == len(rows) / 2 and 0.92 <= covered <= 0.98


def test_a_comparison_without_a_value_says_whether_a_gate_failed_or_nothing_ran():
    sides = pd.DataFrame(
        [(name, side, side) for name in ("absent", "gated", "measured") for side in ("first", "second")],
        columns=["substrate", "side", "method"],
    ).assign(contract=2, comparison="c", task="I2", factor="order", split="vocabulary", variant="")
    sides = sides.assign(place=sides.index, record_sha256=sides.index.astype(str), is_outside=False)
    scored = sides[2:].assign(metric="fraction_of_ceiling", value=[0.5, None, 0.5, 0.5], ci_low=0, ci_high=1)
    with duckdb.connect() as register:
        create_schema(register)
        for table, rows in (("stored.runs", scored), ("files.results", scored), ("stored.sides", sides)):
            insert(register, table, pa.Table.from_pandas(rows.assign(is_ranked=True)).to_pylist())
        reasons = [row["why_unmeasured"] for row in rows_of(register, "primary_comparisons")]
    assert reasons == ["not run", "a gate failed", None]
