"""Run methods on their positive controls, and record the outcomes."""

from collections.abc import Sequence
from pathlib import Path

from taebench.base.source import source_hash
from taebench.language.cohorts import Cohorts
from taebench.methods.api import Method
from taebench.pipeline.evaluation.answering import Fingerprint, with_files
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import EvaluationSettings
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.studies.positive_controls import control_outcomes


def record_controls(
    stage: Stage,
    methods: Sequence[Method],
    cohorts: Cohorts,
    name: str = "",
    root: Path = Path(),
    fingerprint: Fingerprint = source_hash,
) -> None:
    """Record the outcome of every cell that decides whether `methods` pass their controls, as one run.

    A user's files are named from `root`.
    """
    outcomes = control_outcomes(
        methods,
        cohorts,
        stage.settings("authored", CodeSettings),
        stage.settings("calibration", CalibrationSettings),
        stage.settings("evaluation", EvaluationSettings),
        stage.settings("bootstrap", BootstrapSettings),
    )
    failed = outcomes[~outcomes.outcome.isin(["passes", "exempt"])]
    for method, rows in failed.groupby("method"):
        print(f"{method} does not pass its control in {', '.join(rows.task.unique())}.")
    stage.record(
        with_files(
            stage.recipe(name),
            [file for own in methods if own.outsider for file in own.outsider.files()],
            root,
            fingerprint,
        ),
        stage="positive-controls",
        rung="L1",
        outputs=[],
        tables={"method_controls": outcomes},
        metrics={"cells": len(outcomes), "cells_not_passed": len(failed)},
    )
