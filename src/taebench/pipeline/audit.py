"""Stage: score the certifier on a labelled sample of edited decodes."""

from pathlib import Path

from taebench.audit.scoring import audit_file
from taebench.pipeline.stage import Stage

SAMPLE = Path("evidence/audit/decodes.csv")


def run(profile: str) -> None:
    stage = Stage(profile, "audit", modules=[__name__])
    audit = audit_file(SAMPLE)
    stage.record(
        stage.recipe(inputs=[SAMPLE]),
        tables={"certifier_audit": audit.summary, "disagreements": audit.disagreements},
        metrics={f"{row.phenomenon}/{row.metric}": row.value for row in audit.summary.itertuples()},
        details={"labelled_by": audit.labelled_by},
    )
