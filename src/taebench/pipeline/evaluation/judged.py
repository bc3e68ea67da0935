"""Evaluate editors on a factor that has its own pairs and its own judge."""

from collections.abc import Sequence

import pandas as pd

from taebench.methods.api import Method
from taebench.pipeline.evaluation.answering import Opened, answer
from taebench.pipeline.evaluation.inputs import about_substrate
from taebench.pipeline.evaluation.scoring import score_methods
from taebench.pipeline.stage import Stage, calibration_passed, data_folder
from taebench.protocol.cells import main_cells
from taebench.protocol.own_factors.judges import Judge
from taebench.protocol.own_items import editors_among, judged_bench
from taebench.protocol.scoring import too_few
from taebench.substrates.loading import load_substrate


def evaluate_judged(
    stage: Stage,
    name: str,
    methods: Sequence[Method],
    items: pd.DataFrame,
    judge: Judge,
    others: pd.DataFrame,
    split: str,
) -> None:
    """Fit and score the editors among `methods` on one factor's `items`, on the substrate `name`.

    `others` holds the pairs that the other-factor null draws on. The results go under `split`.
    """
    substrate = load_substrate(checkpoint := data_folder(stage.profile, "train", name))
    bench, factor = judged_bench(substrate, items, judge, others), items.factor.iloc[0]
    certified = bench.test.items[bench.test.items.certified]
    print(
        f"{name} certifies {len(certified)} of the {len(bench.test.items)} test items of {factor}.",
        flush=True,
    )
    editors = editors_among(method for method in methods if method.substrate in (None, name))
    # No editor could get a score, so only the oracle runs, to put the failed gate on record.
    if too_few(len(certified), certified.family.nunique()):
        editors = [method for method in editors if method.kind == "control"]
    about = about_substrate(name, substrate, [checkpoint])
    about["details"] = about["details"] | {"judge": judge.details}
    answered = answer(stage, Opened(bench, about), editors, main_cells(True), stage.data / f"{name}.{factor}")
    suffix = split if split.startswith("own-") else factor
    score_methods(stage, answered, [calibration_passed(stage.profile)], split=split, suffix=suffix)
