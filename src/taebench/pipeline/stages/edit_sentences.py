"""Stage: run every editor on a user's sentences or factor, at dose 1, on each autoencoder."""

from contextlib import suppress
from pathlib import Path

from taebench.base.tables import read_table
from taebench.base.yaml_files import load_yaml
from taebench.language.cohorts import Cohorts
from taebench.language.factors import FACTORS
from taebench.language.own_cohorts import SentencesSettings
from taebench.methods.access import MethodError
from taebench.methods.built_in import built_in
from taebench.pipeline.evaluation.answering import Opened
from taebench.pipeline.evaluation.evaluate import evaluate
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.evaluation.judged import evaluate_judged
from taebench.pipeline.plan import ON_SENTENCES, Plan
from taebench.pipeline.stage import Stage, calibration_passed
from taebench.pipeline.stages.submit import submitted
from taebench.protocol.cells import main_cells
from taebench.protocol.own_factors.factor import files_behind, listed_factor
from taebench.protocol.own_factors.judges import judge_from
from taebench.protocol.own_items import editors_among, with_items

_PAIRS_OF_EACH_OTHER_FACTOR = 100


def run(profile: str, name: str) -> None:
    """Score the built-in and submitted editors on the pairs that are listed under `sentences.NAME`."""
    stage, plan = Stage(profile, "score", ON_SENTENCES, name, modules=[__name__]), Plan(profile)
    items, split = read_table(stage.input("sentences", name) / "items.parquet"), f"own-{name}"
    methods = list(built_in(stage.settings, plan.families).values())
    for submission in plan.names("submissions"):
        # Its own stage has recorded why it does not load.
        with suppress(MethodError):
            methods.append(submitted(stage, submission))
    if load_yaml(stage.params_file, SentencesSettings, key := f"sentences.{name}").is_factor:
        factor = listed_factor(name, settings := stage.settings(key, SentencesSettings))
        stage.runs_code(files_behind(factor, Path(settings.file)))
        fitting = Cohorts.load(stage.input("cohorts")).items.query("role == 'fitting'")
        others = (
            fitting[fitting.factor.isin(list(FACTORS))].groupby("factor").head(_PAIRS_OF_EACH_OTHER_FACTOR)
        )
        judge = judge_from(factor.judge, factor.revision)
        for substrate in plan.autoencoders:
            evaluate_judged(stage, substrate, methods, items, judge, others, split)
        return
    for substrate in plan.autoencoders:
        bench, about = open_bench(profile, substrate)
        bench, folder = with_items(bench, items), stage.data / substrate
        print(
            f"{substrate} certifies {bench.test.items.certified.sum()} of the {len(items)} items.", flush=True
        )
        editors = editors_among(method for method in methods if method.substrate in (None, substrate))
        inputs = [calibration_passed(profile)]
        evaluate(stage, Opened(bench, about), editors, main_cells(True), folder, inputs=inputs, split=split)
