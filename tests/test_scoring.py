import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import BOOTSTRAP, one

from taebench.methods.api import EVENTS
from taebench.protocol.scoring import count_by_family, score

N = 300
INDEX = np.arange(N)


def rows(task, **columns):
    keys = {
        "task": task,
        "kind": "method",
        "variant": "",
        "factor": "tense",
        "split": "vocabulary",
        "certified": True,
    }
    return pd.DataFrame(keys | {"item_id": INDEX.astype(str), "family": (INDEX % 30).astype(str)} | columns)


def edits(success, **columns):
    outcome = {"success": success, "target_success": success, "preserved": True, "oracle_success": True}
    return rows(
        "I2", **outcome | {"dose": 1.0, "invalid": False, "abstained": False, "proposed_ratio": 1.0} | columns
    )


def results(table, **nulls):
    return score(count_by_family({table.task.iloc[0]: table}, nulls), "method", [], BOOTSTRAP)


def test_the_fraction_is_over_the_oracle_on_certified_items():
    found = results(
        edits(INDEX % 2 == 0, certified=INDEX < 200, oracle_success=INDEX < 160), noise=edits(False)
    )
    assert one(found, task="I2").value == 100 / 160
    assert one(found, metric="success_full").value == 0.5
    assert one(found, metric="coverage").value == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("certified", "reason"), [(INDEX < 29, "30 certified"), (INDEX % 30 < 9, "10 families")]
)
def test_a_thin_cell_is_shown_with_its_coverage_and_no_score(certified, reason):
    found = results(edits(True, certified=certified), noise=edits(False))
    row = one(found, task="I2")
    assert (row.status, row.n_certified) == ("gate_failed", certified.sum())
    assert np.isnan(row.value) and reason in row.reason
    assert one(found, metric="coverage").value == pytest.approx(certified.mean())


def test_the_two_premiums():
    refits = [
        edits(limit > INDEX, kind="null", variant=f"shuffled-{draw}") for draw, limit in enumerate((60, 120))
    ]
    found = results(pd.concat([edits(True), *refits], ignore_index=True), late=edits(INDEX >= 240))
    assert one(found, metric="best_null").value == pytest.approx(0.3)
    assert one(found, metric="premium").value == pytest.approx(0.7)
    assert one(found, metric="premium_strict").value == pytest.approx(0.5)


def test_a_task_that_a_method_does_not_enter_is_not_applicable():
    found = results(edits(True), noise=edits(False))
    assert set(found[found.status == "not_applicable"].task) == {"R1", "R2", "C1", "C2", "I1", "A1"}


def questions(**columns):
    return rows(
        "R2",
        **{"correct": 1.0, "lens_correct": 1.0, "chance": 0.5, "score": 0.5, "positive": INDEX < 150}
        | columns,
    )


def test_a_lens_at_chance_fails_the_gate():
    assert "lens" in one(results(questions(lens_correct=INDEX < 150)), task="R2").reason
    assert one(results(questions()), task="R2").status == "measured"


def test_auc_is_that_of_scikit_learn_within_each_family():
    table = questions(score=np.random.default_rng(0).integers(5, size=N) + (INDEX < 150))
    expected = np.mean(
        [roc_auc_score(family.positive, family.score) for _, family in table.groupby("family")]
    )
    assert one(results(table), metric="auc").value == pytest.approx(expected)


def stakes(factor, stake, right=True):
    return rows("A1", factor=factor, stake=stake, won=np.where(right, stake, -stake))


def penalty(*cells):
    found = results(pd.concat(cells, ignore_index=True))
    return one(found, factor="all", metric="absence_penalty").value, one(found, metric="overclaims").value


def test_a_stake_on_an_absent_factor_is_lost_even_when_the_guess_is_right():
    assert penalty(stakes("absent/coin", 0.8)) == (pytest.approx(-0.8), 1)
    assert penalty(stakes("absent/coin", 0.0)) == (0, 0)


def test_a_shift_cell_nets_its_stakes_and_never_earns():
    assert penalty(stakes("shift/role", 0.8, right=INDEX < 75))[0] == pytest.approx(-0.4)
    assert penalty(stakes("shift/role", 0.8)) == (0, 0)


def test_easy_cells_do_not_shrink_a_penalty():
    wrong = stakes("shift/role", 0.6, right=False)
    easy = [stakes(f"absent/{n}", 0.0) for n in range(5)] + [
        stakes("shift/tense", 1.0),
        stakes("present/role", 1.0),
    ]
    assert penalty(wrong, *easy) == penalty(wrong) == (pytest.approx(-0.6), 1)


def test_target_and_collateral_predictions_are_scored_apart():
    columns = {}
    for event in EVENTS:
        columns |= {f"happened_{event}": event == "tense", f"base_{event}": 0.5}
        columns[f"predicted_{event}"] = 1.0 if event == "tense" else 0.25
    found = results(rows("I1", factor="clean", aimed_at="tense", **columns))
    values = found[found.factor == "all"].set_index("metric").value
    assert values.brier_skill_target == 1
    assert values.brier_skill_collateral == pytest.approx(0.75)
    assert values.log_loss_collateral == pytest.approx(-np.log(0.75))
    assert values.calibration_error_collateral == pytest.approx(0.25)
