"""Stage: score every method on a subject against the ceiling and the nulls, and record each as a run."""

from pathlib import Path

from taebench.pipeline.contracts.ground import ground_of
from taebench.pipeline.evaluation.scoring import score_methods
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import Stage, data_folder


def run(profile: str, subject: str, *only: str) -> None:
    """Score and record the saved item rows of each group of methods on a subject, or of `only` those."""
    stage, plan = Stage(profile, "score", subject, modules=[__name__]), Plan(profile)
    name, _, item_set = subject.partition(".")
    groups = only or plan.evaluations.get(subject, ())
    folders = [own for group in groups for own in data_folder(profile, "decode", subject, group).glob("*/")]
    # Under a contract, its reference cases have checked the scorers in place of the controls.
    calibrated: list[Path] = [] if stage.is_final else [data_folder(profile, "calibrate") / "passed"]
    nulls = ground.nulls(name) if (ground := ground_of(plan)) else {}
    score_methods(stage, folders, calibrated, item_set=item_set, published_nulls=nulls)
