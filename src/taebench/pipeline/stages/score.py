"""Stage: score every method on a substrate against the ceiling and the nulls."""

from taebench.pipeline.evaluation.scoring import score_methods
from taebench.pipeline.stage import Stage, calibration_passed, data_folder


def run(profile: str, name: str, *families: str) -> None:
    """Score and record the saved item rows of these method families on the substrate `name`."""
    stage = Stage(profile, "score", name, modules=[__name__])
    folders = [
        folder for family in families for folder in data_folder(profile, "decode", name, family).iterdir()
    ]
    score_methods(stage, folders, [calibration_passed(profile)])
