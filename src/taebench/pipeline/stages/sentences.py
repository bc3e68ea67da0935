"""Stage: make a user's sentence pairs a cohort, and show how many of them can be judged."""

from pathlib import Path
from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.base.tables import write_table
from taebench.language.certifier import Certifier
from taebench.language.own_cohorts import SentencesSettings, own_cohort
from taebench.pipeline.stage import Stage
from taebench.protocol.own_factors.checking import check_factor
from taebench.protocol.own_factors.factor import files_behind, listed_factor
from taebench.provenance.records.record import metric_name


def run(profile: str, name: str) -> None:
    """Save as items those pairs under `sentences.NAME` that the certifier, or their own judge, can judge."""
    stage = Stage(profile, "sentences", name, modules=[__name__])
    path = Path((settings := stage.settings(f"sentences.{name}", SentencesSettings)).file)
    details: dict[str, Any] = {}
    if settings.is_factor:
        judge, cohort, shares, warning = check_factor(factor := listed_factor(name, settings))
        stage.runs_code(files_behind(factor, path))
        who, details = "its judge", {"judge": judge.details}
        metrics = {metric_name("judge", trial): share for trial, share in shares.items()}
    else:
        stage.reads(path)
        cohort = own_cohort((read := settings.read()).pairs, Certifier())
        who, warning, metrics = "the certifier", read.warning, {"certifier_coverage": cohort.coverage}
    said = f"{path}: {who} can judge {len(cohort.items)} of {cohort.pairs} pairs."
    if cohort.items.empty:
        raise TaeBenchError(f"{said} `taebench sentences` says why.")
    print(f"{said} {warning}".strip())
    write_table(stage.data / "items.parquet", cohort.items)
    stage.record(
        metrics={"pairs": cohort.pairs, "items": len(cohort.items)} | metrics,
        details={"sha256": cohort.sha256, "left_out": dict(cohort.reasons)} | details,
    )
    stage.note_what_was_read()
