"""Stage: run a group of methods on their positive controls. A failure is shown beside the method's scores."""

from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.base.user_code import without_error_text
from taebench.language.cohorts import Cohorts
from taebench.methods.api import Method
from taebench.methods.table import FAMILIES
from taebench.pipeline.evaluation.groups import methods_in, modules_behind
from taebench.pipeline.plan import SUBMITTED, Plan
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import EvaluationSettings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.studies.fair_trials import control_outcomes


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind the stage, for each method family and for a submission."""
    families = {f"positive_controls-{own}": modules_behind(__name__, own) for own in FAMILIES}
    return {"positive_controls": [__name__]} | families


def _record(stage: Stage, methods: list[Method], group: str) -> None:
    cohorts, found = Cohorts.load(stage.input("cohorts")), dict[str, Any]()
    try:
        outcomes = control_outcomes(
            methods,
            cohorts,
            stage.settings("authored", CodeSettings),
            stage.settings("calibration", CalibrationSettings),
            stage.settings("evaluation", EvaluationSettings),
            stage.settings("bootstrap", BootstrapSettings),
        )
    except TaeBenchError as error:
        if not group.startswith(SUBMITTED):
            raise
        found = {"method": methods[0].name, "details": {"failure": without_error_text(str(error))}}
    else:
        failed = outcomes[~outcomes.outcome.isin(["passes", "exempt"])]
        for method, rows in failed.groupby("method"):
            print(f"{method} does not pass its control in {', '.join(rows.task.unique())}.")
        metrics = {"cells": len(outcomes), "cells_not_passed": len(failed)}
        found = {"tables": {"method_controls": outcomes}, "metrics": metrics}
    stage.runs_code(file for own in methods if own.outsider for file in own.outsider.files())
    recipe = stage.recipe(f"positive-controls.{group.removeprefix(SUBMITTED)}")
    stage.record(recipe, rung="L1", outputs=[], **found)


def run(profile: str, group: str) -> None:
    """Record the outcome of every cell that decides whether the group's methods pass their controls."""
    stage = Stage(profile, "positive-controls", group, modules=modules_behind(__name__, group))
    methods, _ = methods_in(stage, group)
    if any(own.positive_controls for own in methods) and Plan(profile).has("calibration"):
        _record(stage, methods, group)
    stage.note_what_was_read(stage.records)
