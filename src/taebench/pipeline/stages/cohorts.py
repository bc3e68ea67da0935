"""Stage: draw the fitting, validation and test items. A contract's hash seeds those of a final cohort."""

from pathlib import Path

from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.pipeline.contracts.ground import content_hash, ground_of
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import Stage
from taebench.provenance.records.contracts import contract_file, read_contract


def run(profile: str) -> None:
    """Save the profile's cohort, and record how many items each data role has."""
    stage, plan = Stage(profile, "cohorts", modules=[__name__]), Plan(profile)
    settings, details = stage.settings("cohorts", CohortSettings), {}
    if stage.is_final:
        contract = read_contract(Path(), plan.document["contract"]["version"])
        stage.reads(contract_file(contract.number))
        ground = ground_of(plan)
        cohorts = ground.cohorts if ground else build_cohorts(settings, contract=contract.sha256)
        details = {"contract_sha256": contract.sha256, "content_sha256": content_hash(cohorts)}
    else:
        cohorts = build_cohorts(settings)
    cohorts.save(stage.data)
    counts = cohorts.items.role.value_counts()
    stage.record(metrics={f"items/{role}": count for role, count in counts.items()}, details=details)
