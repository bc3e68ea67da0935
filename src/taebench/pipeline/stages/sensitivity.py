"""Stage: measure the calibration's curves over noise and sample size."""

from taebench.language.cohorts import Cohorts
from taebench.pipeline.stage import Stage
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.studies.calibration import CodeSettings, SensitivitySettings, sensitivity_curves
from taebench.studies.parts.additivity import tense_items


def run(profile: str) -> None:
    """Record the sensitivity curves, which are measured on the cohort's tense items."""
    stage = Stage(profile, "sensitivity", modules=[__name__])
    curves = sensitivity_curves(
        stage.settings("authored", CodeSettings),
        stage.settings("sensitivity", SensitivitySettings),
        tense_items(Cohorts.load(stage.input("cohorts"))),
        stage.settings("bootstrap", BootstrapSettings),
    )
    stage.record(rung="L1", tables={"sensitivity": curves}, metrics={"points": len(curves)})
