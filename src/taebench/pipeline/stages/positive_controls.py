"""Stage: run one method family on its positive controls. A failure is shown beside the method's scores."""

from taebench.language.cohorts import Cohorts
from taebench.methods.built_in import built_in
from taebench.methods.table import FAMILIES
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import EvaluationSettings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.studies.positive_controls import control_outcomes


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind each method family's stage, which depends on no other method family."""
    return {f"positive-controls-{name}": [__name__, FAMILIES.module_of(name)] for name in FAMILIES}


def run(profile: str, family: str) -> None:
    """Record the outcome of every cell that decides whether the family's methods pass their controls."""
    stage = Stage(profile, "positive-controls", family, modules=code_lists()[f"positive-controls-{family}"])
    outcomes = control_outcomes(
        list(built_in(stage.settings, [family]).values()),
        Cohorts.load(stage.input("cohorts")),
        stage.settings("authored", CodeSettings),
        stage.settings("calibration", CalibrationSettings),
        stage.settings("evaluation", EvaluationSettings),
        stage.settings("bootstrap", BootstrapSettings),
    )
    failed = outcomes[~outcomes.outcome.isin(["passes", "exempt"])]
    for method, rows in failed.groupby("method"):
        print(f"{method} does not pass its control in {', '.join(rows.task.unique())}.")
    stage.record(
        rung="L1",
        outputs=[],
        tables={"method_controls": outcomes},
        metrics={"cells": len(outcomes), "cells_not_passed": len(failed)},
    )
