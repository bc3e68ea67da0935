"""Stage: draw the final cohort from the reserved noun families, seeded by the frozen contract's hash."""

from pathlib import Path

from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.pipeline.contracts.terms import require_contract
from taebench.pipeline.kept import content_hash
from taebench.pipeline.stage import Stage
from taebench.provenance.records.contracts import contract_file


def run(profile: str) -> None:
    """Save and record the final cohort, if the contract admits the run."""
    contract = require_contract(Path(), profile)
    stage = Stage(profile, "cohorts", modules=[__name__])
    cohorts = build_cohorts(stage.settings("cohorts", CohortSettings), contract=contract.sha256)
    cohorts.save(stage.data)
    stage.record(
        stage.recipe(inputs=[contract_file(contract.number)]),
        metrics={f"items/{role}": count for role, count in cohorts.items.role.value_counts().items()},
        details={"contract_sha256": contract.sha256, "content_sha256": content_hash(cohorts)},
    )
