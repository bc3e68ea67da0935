"""Rung L4: prompts, the trained head, a planner brought as a file, and the protocol on planned vectors."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import EVALUATION, ROOT, command, one, scored

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file
from taebench.base.yaml_files import load_yaml
from taebench.language.grammar import parse_clauses
from taebench.language.prompts import OPERATIONS, prompt_for
from taebench.language.roles import CorpusSettings, build_corpus, role_of
from taebench.methods.access import Access
from taebench.methods.api import Method
from taebench.methods.parts.references import ORACLE
from taebench.pipeline.parameters import TrainingParams
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import _attempt, main_cells
from taebench.substrates import brought_plans, planner
from taebench.substrates.brought_plans import BroughtPlannerSettings, Original, bring_plans
from taebench.substrates.kind import Materials

ROW = {
    "agent": "dog",
    "verb": "chase",
    "patient": "cat",
    "polarity": "positive",
    "tense": "past",
    "number": "singular",
}
ROW |= {"vector": [1.0, 2.0]}


def planned_bench(bench, planned):
    texts = bench.cohorts.test_clauses()
    own = Encodings(texts, np.float32(planned(bench.encodings.of(texts))))
    encodings = Encodings(bench.cohorts.texts(), bench.encodings.vectors, own)
    test = certify(bench.cohorts, bench.substrate, encodings, bench.certifier)
    return replace(bench, encodings=encodings, test=test, _memo={})


def test_a_prompt_never_quotes_its_answer_and_stays_in_its_role(cohorts):
    prompts = {text: prompt_for(text) for text in cohorts.test_clauses()}
    assert {prompt.operation for prompt in prompts.values()} == set(OPERATIONS)
    for text, prompt in prompts.items():
        assert text not in prompt.text and role_of(parse_clauses(prompt.premise)[0].proposition) == "pilot"


@pytest.mark.slow
def test_the_head_learns_vectors_for_held_out_prompts(bench, tmp_path):
    settings = load_yaml(ROOT / "stages/reference/params.yaml", TrainingParams).planners["planner"]
    small = {"layer": 1, "prompts": 500, "training": settings.training.model_copy(update={"steps": 150})}
    corpus = build_corpus(CorpusSettings(seed=0, sentences=500, joined_sentences=1))
    settings = settings.model_copy(update=small)
    planner.train_head(Materials("planner", settings, tmp_path, corpus=corpus, space=bench.substrate))
    texts = bench.cohorts.test_clauses()[::60]
    wanted, written = bench.encodings.of(texts), planner.plan(tmp_path, texts)
    assert ((written - wanted) ** 2).sum() < 0.7 * ((written[::-1] - wanted) ** 2).sum()
    with pytest.raises(TaeBenchError, match="no layer 99"):
        planner.LanguageModel(settings.model, settings.revision, 99)


def test_methods_are_fitted_on_the_encoder_and_tested_on_the_planner(bench, tmp_path):
    shift, seen = 0.02, {}

    def fit(lab, factor):
        seen["fitting"] = lab.pairs("tense").sources

        def edit(request):
            seen.setdefault("test", request.vectors)
            return np.ones_like(request.vectors)

        return edit

    access = Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",))
    own = planned_bench(bench, lambda z: z + shift)
    oracle = scored(ORACLE, own, "I2")
    assert one(oracle, factor="order", split="vocabulary").value == 1
    assert one(oracle, factor="order", split="vocabulary", metric="proposed_energy").value == pytest.approx(1)
    _attempt(Method(name="spy", access=access, editor=fit), own, EVALUATION, tmp_path, None, main_cells(True))
    known = {vector.tobytes() for vector in bench.encodings.vectors}
    assert all(vector.tobytes() in known for vector in seen["fitting"])
    assert not any(vector.tobytes() in known for vector in seen["test"])


def test_a_wrong_or_missing_plan_is_not_certified(bench):
    assert planned_bench(bench, lambda z: z[::-1]).test.items.certified.mean() < 0.01
    halved = planned_bench(bench, lambda z: np.where(np.arange(len(z))[:, None] % 2, np.nan, z))
    assert 0.3 < halved.test.items.certified.mean() < 0.7
    assert np.isfinite(halved.encodings.under_test(bench.cohorts.test_clauses())).all()


def brought(tmp_path, rows, **settings):
    pd.DataFrame(rows).to_parquet(path := tmp_path / "plans.parquet")
    bring_plans(BroughtPlannerSettings(space="space", file=str(path), **settings), 2, tmp_path / "out")
    return path


def test_a_brought_file_gives_its_vectors_and_says_where_it_has_none(tmp_path):
    shouting = {f" {key.upper()}": value for key, value in (ROW | {"agent": "Dog "}).items()}
    path = brought(tmp_path, [shouting, shouting | {"construction": "passive", " VECTOR": [3.0, 4.0]}])
    texts = ["The cat was chased by the dog.", "The dog chased the cat.", "The cat chased the dog."]
    assert np.array_equal(
        brought_plans.plan(tmp_path / "out", texts), [[3, 4], [1, 2], [np.nan] * 2], equal_nan=True
    )
    with pytest.raises(TaeBenchError, match="not the one declared"):
        brought(tmp_path, [ROW], original=Original(name="theirs", sha256=digest_of_file(path)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, ROW | {"vector": [1.0]}], "row 2: vector must be a list of 2 finite numbers"),
        ([ROW | {"vector": [1.0, np.nan]}], "row 1: vector must be"),
        ([ROW, ROW], "row 2: a second vector for 'The dog chased the cat.'"),
        ([ROW | {"tense": "future"}], "row 1: tense is 'future', which is not one of 'past', 'present'"),
        ([ROW | {"agent": "qwerty"}], "row 1: agent is 'qwerty'"),
        ([{"agent": "dog"}], "has no column verb, patient"),
    ],
)
def test_a_faulty_file_is_named_with_its_row(tmp_path, rows, message):
    with pytest.raises(TaeBenchError, match=f"plans.parquet.*{message}"):
        brought(tmp_path, rows)


def test_the_requests_come_back_as_a_planner(tmp_path, cohorts):
    (tmp_path / "evidence").mkdir()
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    sizes = "seed: 0, fitting_items: 200, validation_items: 30, test_items: 90, test_joined: 45"
    (tmp_path / "params.yaml").write_text(f"cohorts: {{{sizes}, test_retrieved: 45}}\n")
    asking = ("taebench", "planner-requests", "asked.parquet", "--profile")
    assert "There is no profile 'snoar'" in command(*asking, "snoar", cwd=tmp_path, ok=False).stderr
    assert not (tmp_path / "asked.parquet").exists()
    command(*asking, "default", cwd=tmp_path)
    asked = pd.read_parquet(tmp_path / "asked.parquet")
    brought(tmp_path, asked.assign(vector=[[row, 0.0] for row in range(len(asked))]))
    assert brought_plans.plan(tmp_path / "out", cohorts.test_clauses())[:, 0].tolist() == list(
        range(len(asked))
    )
