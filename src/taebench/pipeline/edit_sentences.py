"""Stage: run every editor on a user's sentences, at dose 1, on each autoencoder."""

from contextlib import suppress

from taebench.methods.access import MethodError
from taebench.methods.built_in import built_in
from taebench.pipeline.benches import open_bench
from taebench.pipeline.catalogue import ON_SENTENCES, Plan
from taebench.pipeline.evaluating import evaluate_methods
from taebench.pipeline.scoring import score_methods
from taebench.pipeline.stage import Stage, data_folder
from taebench.pipeline.submit import submitted
from taebench.protocol.own_items import editors_among, with_items
from taebench.tables import read_table


def run(profile: str, name: str) -> None:
    stage, plan = Stage(profile, "score", ON_SENTENCES, name, modules=[__name__]), Plan(profile)
    items = read_table(stage.input("sentences", name) / "items.parquet")
    methods = list(built_in(stage.settings).values())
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
        evaluate_methods(stage, editors, bench, folder, primary_only=True, **about)
        calibrated = data_folder(profile, "calibrate") / "passed"
        score_methods(stage, folder.iterdir(), [calibrated], split=f"own-{name}")
