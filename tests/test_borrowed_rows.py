"""Whose rows a method's scores rest on: the nulls', and its paired reader's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import one

from taebench.base.files import write_text
from taebench.base.tables import write_table
from taebench.pipeline.evaluation.scoring import score_methods
from taebench.pipeline.evaluation.summary import Summary, rows_file
from taebench.pipeline.stage import Stage

INDEX = np.arange(80)
ITEMS = {"item_id": INDEX.astype(str), "family": (INDEX % 10).astype(str), "certified": True, "variant": ""}


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(Path("params.yaml"), "bootstrap: {seed: 0, resamples: 200}\n")
    return Stage("toy", "score", modules=())


def edits(share):
    outcomes = dict.fromkeys(("success", "target_success"), share * len(INDEX) > INDEX)
    outcomes |= {"preserved": True, "oracle_success": True, "invalid": False, "abstained": False}
    outcomes |= {"energy_ratio": 1.0, "proposed_ratio": 1.0, "decoded_text": "", "same_as": ""}
    return {"factor": "tense", "split": "vocabulary", "dose": 1.0} | outcomes


def stakes(stake):
    return {"factor": "absent/coin", "split": "combination", "stake": stake, "won": 0.0}


def answered(stage, name, kind="method", paired_reader=None, **tasks):
    for task, columns in tasks.items():
        write_table(rows_file(Path(name), task), pd.DataFrame(ITEMS | columns).assign(task=task, kind=kind))
    Summary(
        recipe=stage.recipe(name),
        substrate="ours",
        rung="L1",
        method=name,
        kind=kind,
        paired_reader=paired_reader,
        declared_access={"tasks": list(tasks)},
        details={},
    ).save(Path(name))
    return Path(name)


def test_a_premium_is_over_the_best_null_and_not_over_a_baseline(stage):
    others = [
        answered(stage, name, kind, I2=edits(share))
        for name, kind, share in (
            ("weak", "null", 0.1),
            ("strong", "null", 0.25),
            ("simple", "baseline", 0.5),
        )
    ]
    found = score_methods(stage, [answered(stage, "mine", I2=edits(0.75)), *others])["mine"]
    assert one(found, metric="best_null").value == 0.25
    assert one(found, metric="premium").value == 0.5


@pytest.mark.parametrize(("own", "penalty"), [({}, -0.25), ({"A1": stakes(0.5)}, -0.5)], ids=["none", "own"])
def test_a_paired_reader_stands_in_only_for_a_method_without_stakes(stage, own, penalty):
    others = [answered(stage, "noise", "null", I2=edits(0)), answered(stage, "probe", A1=stakes(0.25))]
    mine = answered(stage, "mine", paired_reader="probe", I2=edits(1), **own)
    found = score_methods(stage, [mine, *others])["mine"]
    assert one(found, factor="all", metric="absence_penalty").value == penalty


@pytest.mark.parametrize("reader", ["noise", "unknown"])
def test_a_method_whose_paired_reader_has_no_stakes_has_none(stage, reader):
    mine = answered(stage, "mine", paired_reader=reader, I2=edits(1))
    found = score_methods(stage, [mine, answered(stage, "noise", "null", I2=edits(0))])["mine"]
    assert set(found.status[found.task == "A1"]) == {"not_applicable"}
