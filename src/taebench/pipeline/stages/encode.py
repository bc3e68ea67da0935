"""Stage: encode every sentence of the cohorts."""

from taebench.language.cohorts import Cohorts
from taebench.pipeline.stage import Stage
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import load_substrate


def run(profile: str, name: str) -> None:
    """Save the cohort's vectors on the substrate `name`."""
    stage = Stage(profile, "encode", name, modules=[__name__])
    substrate = load_substrate(stage.input("train", name))
    (encodings := Encodings.of_cohorts(Cohorts.load(stage.input("cohorts")), substrate)).save(stage.data)
    metrics = {"sentences": len(encodings.vectors)}
    stage.record(substrate=name, rung=substrate.config["rung"], metrics=metrics, details=substrate.details)
