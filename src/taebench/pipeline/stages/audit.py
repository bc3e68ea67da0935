"""Stage: score the certifier on a labelled sample of edited decodes."""

from pathlib import Path

from taebench.language.certifier.accuracy import audit_file
from taebench.pipeline.measurements import record_measurements
from taebench.pipeline.stage import Stage
from taebench.protocol.uncertainty import Estimate
from taebench.studies.parts.measuring import Found


def run(profile: str) -> None:
    """Record the certifier's accuracy on the labelled sample, and its agreement as the study B1."""
    stage = Stage(profile, "audit", modules=[__name__])
    audit = audit_file(sample := Path(stage.setting("audit")))
    stage.record(
        stage.recipe(inputs=[sample]),
        tables={"certifier_audit": audit.summary, "disagreements": audit.disagreements},
        metrics={f"{row.phenomenon}/{row.metric}": row.value for row in audit.summary.itertuples()},
        details={"labelled_by": audit.labelled_by},
    )
    agreement = [
        ("agrees_with_labels", row.phenomenon, Found(Estimate(row.value, row.ci_low, row.ci_high), row.n))
        for row in audit.summary.query("metric == 'status'").itertuples()
    ]
    recipe, details = stage.recipe("study.B1.certifier", [sample]), {"labelled_by": audit.labelled_by}
    record_measurements(stage, recipe, "B1", agreement, substrate="certifier", details=details)
