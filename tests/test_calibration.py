"""The smoke pipeline runs every control. These are the checks' own guards."""

import pandas as pd
import pytest
from support import BOOTSTRAP, scored

from taebench.language.grammar import render
from taebench.language.propositions import Proposition, Wording
from taebench.methods.controls import control, corrupted_explanation, equivalent_basis
from taebench.protocol.tasks import TASKS
from taebench.studies.calibration import additivity_check, control_checks
from taebench.studies.parts.additivity import structured_residual, tense_items
from taebench.substrates.authored import AuthoredCode


@pytest.mark.parametrize(
    ("explain", "outcome"), [(equivalent_basis, "passes"), (corrupted_explanation, "fails")]
)
def test_a_control_is_judged_on_all_seven_tasks(bench, explain, outcome):
    checks = pd.DataFrame(control_checks(scored(control(explain), bench), 0.9))
    assert dict(zip(checks.task, checks.outcome, strict=True)) == dict.fromkeys(TASKS, outcome)


def test_a_task_that_was_not_measured_neither_passes_nor_fails(bench):
    checks = pd.DataFrame(control_checks(scored(control(corrupted_explanation), bench, "C1"), 0.9))
    assert checks.outcome.value_counts().to_dict() == {"unmeasured": 6, "fails": 1}


@pytest.mark.parametrize(
    ("interaction", "noise", "outcome"),
    [(1.0, 0.3, "insufficient"), (0.0, 0.3, "sufficient"), (0.0, 1.0, "sufficient")],
)
def test_an_interaction_is_found_and_noise_is_not_taken_for_one(cohorts, interaction, noise, outcome):
    code = AuthoredCode(d_z=128, interaction=interaction, noise=noise, seed=0)
    assert (
        additivity_check(structured_residual(code, tense_items(cohorts), 3000, BOOTSTRAP), "")["outcome"]
        == outcome
    )


def test_an_authored_code_holds_nothing_of_the_wording(bench):
    proposition = Proposition("dog", "chase", "cat")
    plain, reworded = bench.substrate.encode(
        [render(proposition), render(proposition, Wording("passive", "in fact"))]
    )
    assert (plain == reworded).all()
