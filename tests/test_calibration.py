"""The smoke pipeline runs every control. These are the checks' own guards."""

import pandas as pd
import pytest
from support import BOOTSTRAP, scored

from taebench.language.grammar import render
from taebench.language.propositions import Proposition, Wording
from taebench.language.roles import familiar_nouns
from taebench.methods.controls import control, corrupted_explanation, equivalent_basis
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import Estimate
from taebench.studies.calibration import CalibrationSettings, additivity_check, control_checks
from taebench.studies.parts.additivity import structured_residual, tense_items
from taebench.substrates.authored import AuthoredCode


@pytest.mark.integration
@pytest.mark.parametrize(
    ("explain", "outcome"), [(equivalent_basis, "passes"), (corrupted_explanation, "fails")]
)
def test_a_control_is_judged_on_all_seven_tasks(bench, explain, outcome):
    checks = pd.DataFrame(control_checks(scored(control(explain), bench), 0.9))
    assert dict(zip(checks.task, checks.outcome, strict=True)) == dict.fromkeys(TASKS, outcome)


def test_a_task_that_was_not_measured_neither_passes_nor_fails(bench):
    checks = pd.DataFrame(control_checks(scored(control(corrupted_explanation), bench, "C1"), 0.9))
    assert checks.outcome.value_counts().to_dict() == {"unmeasured": 6, "fails": 1}


def outcome_in(task, *cells):
    keys = {"task": task, "factor": "tense", "split": "vocabulary", "metric": TASKS[task].headline}
    results = pd.DataFrame(keys | {"dose": 1.0, "status": "measured"} | cell for cell in cells)
    results = results.assign(ci_low=results.value - 0.05, ci_high=results.value + 0.05)
    return next(check["outcome"] for check in control_checks(results, 0.9) if check["task"] == task)


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [
        pytest.param({"value": 0.9}, "passes", id="at the mark"),
        pytest.param({"value": 0.88}, "undecided", id="near the mark"),
        pytest.param({"value": 0.8}, "fails", id="below the mark"),
        pytest.param({"value": 0.0, "dose": 0.5}, "passes", id="another dose"),
        pytest.param({"value": 0.0, "split": "construction"}, "passes", id="another split"),
        pytest.param({"status": "gate_failed"}, "unmeasured", id="gated"),
    ],
)
def test_a_control_is_as_good_as_its_worst_headline_cell(cell, outcome):
    assert outcome_in("I2", {"value": 1.0, "factor": "order"}, cell) == outcome


@pytest.mark.parametrize(("won", "outcome"), [(1.0, "passes"), (0.0, "fails")])
def test_a_control_that_abstains_everywhere_fails_absence(won, outcome):
    present = {"factor": "present/role", "metric": "stake_won", "value": won}
    absent = {"factor": "absent/coin", "metric": "stake_won", "value": 0.0}
    assert outcome_in("A1", {"factor": "all", "value": 0.0}, present, absent) == outcome


@pytest.mark.parametrize("value", [0.005, 0.015])
def test_a_residual_whose_interval_holds_the_threshold_decides_nothing(value):
    assert additivity_check(Estimate(value, 0.0, 0.02), "interaction")["outcome"] == "undecided"


@pytest.mark.parametrize(
    ("interaction", "noise", "outcome"),
    [(1.0, 0.3, "insufficient"), (0.0, 0.3, "sufficient"), (0.0, 1.0, "sufficient")],
)
def test_an_interaction_is_found_and_noise_is_not_taken_for_one(cohorts, interaction, noise, outcome):
    code = AuthoredCode(d_z=128, interaction=interaction, noise=noise, seed=0)
    residual = structured_residual(code, tense_items(cohorts), 3000, BOOTSTRAP, familiar_nouns())
    assert additivity_check(residual, "")["outcome"] == outcome


@pytest.mark.integration
def test_the_additive_fit_grows_with_the_nouns_so_that_they_do_not_look_like_structure(cohorts):
    settings = CalibrationSettings(noise=0.3, pass_mark=0.9, null_draws=1, additive_fit_sentences=1000)
    code = AuthoredCode(d_z=64, interaction=0.0, noise=0.3, seed=0)
    few, enough = (
        additivity_check(structured_residual(code, tense_items(cohorts), size, BOOTSTRAP), "")["outcome"]
        for size in (settings.additive_fit_sentences, settings.sentences)
    )
    assert (few, enough) == ("insufficient", "sufficient")


def test_an_authored_code_holds_nothing_of_a_cleft_or_a_lead_in(bench):
    proposition = Proposition("dog", "chase", "cat")
    plain, reworded = bench.substrate.encode(
        [render(proposition), render(proposition, Wording("subject_cleft", "in fact"))]
    )
    assert (plain == reworded).all()
