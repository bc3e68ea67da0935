"""Stage: encode every sentence of the cohorts."""

from taebench.language.cohorts import Cohorts
from taebench.pipeline.stage import Stage
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import load_substrate


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "encode", name, modules=[__name__])
    texts = Cohorts.load(stage.input("cohorts")).texts()
    substrate = load_substrate(stage.input("train", name))
    Encodings(texts, substrate.encode(texts)).save(stage.data)
    stage.record(
        substrate=name,
        rung=substrate.config["rung"],
        metrics={"sentences": len(texts)},
        details=substrate.details,
    )
