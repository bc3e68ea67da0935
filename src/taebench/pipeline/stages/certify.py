"""Stage: find the test items that a substrate's decoder can express."""

from pathlib import Path
from typing import Any

from taebench.base.tables import read_table
from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.language.factors import FACTORS
from taebench.pipeline.contracts.ground import ground_of
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import Stage
from taebench.protocol.certification import certify, coverage
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import load_substrate

_KEPT = ["item_id", "factor", "split", "family", "certified", "oracle_success"]
_TEXTS = ["source_text", "target_text", "native_decode", "oracle_decode"]


def record_certification(stage: Stage, test: Cohorts, folder: Path, name: str = "", **fields: Any) -> None:
    """Save the certified `test` items in `folder`, and record the run with its coverage.

    `name` is the run's name, by default the stage's own. `fields` are further fields of the record.
    """
    test.save(folder)
    primary = test.items[(test.items.split == PRIMARY_SPLIT) & test.items.factor.isin(list(FACTORS))]
    tables = {"items": primary[_KEPT + _TEXTS]}
    stage.record(stage.recipe(name), outputs=[folder], tables=tables, metrics=coverage(test), **fields)


def run(profile: str, name: str) -> None:
    """Save which test items survive a round trip through the substrate `name`, and record its coverage."""
    stage = Stage(profile, "certify", name, modules=[__name__])
    cohorts, encodings = Cohorts.load(stage.input("cohorts")), Encodings.load(stage.input("encode", name))
    substrate = load_substrate(stage.input("train", name))
    test = certify(cohorts, substrate, encodings, Certifier())
    if ground := ground_of(Plan(profile)):
        # Every entry is scored on the same items, whichever processor it runs on.
        items = test.items.set_index("item_id")
        items.update(read_table(stage.reads(ground.certified_file(name))).set_index("item_id"))
        test = test._replace(items=items.reset_index())
    kept = test.items.certified
    print(f"{name} certifies {kept.sum():,} of {len(kept):,} test items. Only those are scored.", flush=True)
    about = {"substrate": name, "rung": substrate.config["rung"], "details": substrate.details}
    record_certification(stage, test, stage.data, **about)
