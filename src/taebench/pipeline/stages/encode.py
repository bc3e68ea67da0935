"""Stage: encode every sentence of the cohorts."""

from taebench.language.cohorts import Cohorts
from taebench.pipeline.stage import Stage
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import load_substrate
from taebench.substrates.protocol import Planning


def run(profile: str, name: str) -> None:
    """Save the cohort's vectors on the substrate `name`. A planner also plans the test sentences."""
    stage = Stage(profile, "encode", name, modules=[__name__])
    cohorts = Cohorts.load(stage.input("cohorts"))
    substrate = load_substrate(stage.input("train", name))
    texts, planned = cohorts.texts(), None
    if isinstance(substrate, Planning):
        planned = Encodings(asked := cohorts.test_clauses(), substrate.plan(asked))
    Encodings(texts, substrate.encode(texts), planned).save(stage.data)
    stage.record(
        substrate=name,
        rung=substrate.config["rung"],
        metrics={"sentences": len(texts)},
        details=substrate.details,
    )
