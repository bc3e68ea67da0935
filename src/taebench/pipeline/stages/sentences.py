"""Stage: make a user's sentence pairs a cohort, and show how many of them the certifier can judge."""

from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.tables import write_table
from taebench.language.certifier import Certifier
from taebench.language.own_cohorts import SentencesSettings, own_cohort
from taebench.language.pair_files import read_pairs
from taebench.pipeline.stage import Stage


def run(profile: str, name: str) -> None:
    """Save as test items those pairs under `sentences.NAME` that the certifier can judge."""
    stage = Stage(profile, "sentences", name, modules=[__name__])
    path = Path(stage.settings(f"sentences.{name}", SentencesSettings).file)
    cohort = own_cohort(read_pairs(path), Certifier())
    said = f"{path}: the certifier can judge {len(cohort.items)} of {cohort.pairs} pairs."
    if cohort.items.empty:
        raise TaeBenchError(f"{said} `taebench sentences` says why.")
    print(said)
    write_table(stage.data / "items.parquet", cohort.items)
    stage.record(
        stage.recipe(inputs=[path]),
        metrics={"pairs": cohort.pairs, "items": len(cohort.items), "certifier_coverage": cohort.coverage},
        details={"sha256": cohort.sha256, "left_out": dict(cohort.reasons)},
    )
