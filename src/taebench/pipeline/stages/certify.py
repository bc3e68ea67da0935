"""Stage: find the test items that a substrate's decoder can express."""

from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.pipeline.certified_items import record_certification
from taebench.pipeline.stage import Stage
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import load_substrate


def run(profile: str, name: str) -> None:
    """Save which test items survive a round trip through the substrate `name`, and record its coverage."""
    stage = Stage(profile, "certify", name, modules=[__name__])
    cohorts, encodings = Cohorts.load(stage.input("cohorts")), Encodings.load(stage.input("encode", name))
    substrate = load_substrate(stage.input("train", name))
    certified = certify(cohorts, substrate, encodings, Certifier())
    kept = certified.items.certified
    print(f"{name} certifies {kept.sum():,} of {len(kept):,} test items. Only those are scored.", flush=True)
    record_certification(
        stage, certified, stage.data, substrate=name, rung=substrate.config["rung"], details=substrate.details
    )
