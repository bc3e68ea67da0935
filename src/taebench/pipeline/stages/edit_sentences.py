"""Stage: run every editor on a user's sentences, at dose 1, on each autoencoder."""

from contextlib import suppress

from taebench.base.tables import read_table
from taebench.methods.access import MethodError
from taebench.methods.built_in import built_in
from taebench.pipeline.evaluation.answering import Opened
from taebench.pipeline.evaluation.evaluate import evaluate
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.plan import ON_SENTENCES, Plan
from taebench.pipeline.stage import Stage, calibration_passed
from taebench.pipeline.stages.submit import submitted
from taebench.protocol.cells import main_cells
from taebench.protocol.own_items import editors_among, with_items


def run(profile: str, name: str) -> None:
    """Score the built-in and submitted editors on the pairs that are listed under `sentences.NAME`."""
    stage, plan = Stage(profile, "score", ON_SENTENCES, name, modules=[__name__]), Plan(profile)
    items = read_table(stage.input("sentences", name) / "items.parquet")
    methods = list(built_in(stage.settings, plan.families).values())
    for submission in plan.names("submissions"):
        # Its own stage has recorded why it does not load.
        with suppress(MethodError):
            methods.append(submitted(stage, submission))
    for substrate in plan.autoencoders:
        bench, about = open_bench(profile, substrate)
        bench, folder = with_items(bench, items), stage.data / substrate
        print(
            f"{substrate} certifies {bench.test.items.certified.sum()} of the {len(items)} items.", flush=True
        )
        editors = editors_among(method for method in methods if method.substrate in (None, substrate))
        inputs, split = [calibration_passed(profile)], f"own-{name}"
        evaluate(stage, Opened(bench, about), editors, main_cells(True), folder, inputs=inputs, split=split)
