"""Stage: draw the fitting, validation and test items."""

from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.pipeline.stage import Stage


def run(profile: str) -> None:
    """Save the profile's cohort, and record how many items each data role has."""
    stage = Stage(profile, "cohorts", modules=[__name__])
    cohorts = build_cohorts(stage.settings("cohorts", CohortSettings))
    cohorts.save(stage.data)
    stage.record(
        metrics={f"items/{role}": count for role, count in cohorts.items.role.value_counts().items()}
    )
