"""Stage: run `controls` and `study_authored` as one, for a dvc.yaml that does not list them apart."""

from taebench.pipeline.stage import Stage
from taebench.pipeline.stages.controls import run_controls
from taebench.pipeline.stages.study_authored import run_studies


def run(profile: str) -> None:
    """Run the controls, and then the studies on the authored codes."""
    run_controls(stage := Stage(profile, "calibrate", modules=[__name__]))
    run_studies(stage)
