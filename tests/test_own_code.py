"""A user's method, SAE and autoencoder: what conforms, and what is said about the rest."""

import os
import re
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import EVALUATION, write_sae

from taebench.api import (
    Access,
    Method,
    MethodError,
    Original,
    TaeBenchError,
    TrainedOn,
    check_method,
    check_substrate,
    identity_of,
    load_sae,
)
from taebench.base.files import digest_of_file, write_text
from taebench.base.jobs.running import run_jobs
from taebench.methods.existing_sae import load_dictionary
from taebench.methods.submissions import load_method
from taebench.pipeline.example_method import method as example
from taebench.protocol.evaluator import Cell, answer_and_judge
from taebench.substrates.loading import load_substrate
from taebench.substrates.plugins import PluginSettings, bring_plugin

ON_Z = TrainedOn(substrate="ours", vectors="z", text="none")


def editing(edit, name="mine", **fields):
    return Method(name=name, access=Access(tasks=("I2",)), editor=lambda lab, factor: edit, **fields)


def test_the_example_conforms():
    assert check_method(example) is None


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (editing(lambda request: request.vectors[:, :3]), r"with shape \(30, 3\), not \(30, 128\)"),
        (editing(lambda request: "left"), "no array of numbers"),
        (editing(lambda request: 1 / 0), r"raised ZeroDivisionError at .*test_own_code.py, line \d+"),
        (editing(lambda r: np.random.default_rng().random(r.vectors.shape)), "draw every random number"),
        (editing(lambda r: r.vectors, reader=lambda lab, topic: None), "its reader would never be used"),
        (replace(editing(None), editor={"shuffled-0": lambda lab, factor: None}), "`shuffled` is kept"),
        (editing(None), "it answers nothing"),
        (editing(lambda request: request.vectors * np.nan), "no edit is finite"),
        (editing(lambda request: request.vectors * 0), "no edit has a direction"),
        (replace(example, access=Access(tasks=("I2",))), "not in its declared supervision"),
    ],
)
def test_check_method_says_what_does_not_conform(method, cause):
    with pytest.raises(MethodError, match=cause):
        check_method(method)


@pytest.mark.parametrize(
    "forks", [pytest.param(True, marks=pytest.mark.integration), pytest.param(False, marks=pytest.mark.slow)]
)
def test_a_method_that_hangs_or_ends_its_process_costs_the_others_nothing(
    bench, tmp_path, monkeypatch, forks
):
    # On macOS, and once CUDA has started, a worker is a new process.
    monkeypatch.setattr("taebench.base.jobs.local.can_fork", lambda: forks)
    methods = [
        editing(lambda request: time.sleep(1000), "sleeps"),
        editing(lambda request: os._exit(1), "dies"),
        editing(lambda request: request.vectors, "works"),
    ]
    settings = EVALUATION.model_copy(update={"hang_seconds": 2})
    sleeps, dies, works = answer_and_judge(bench, methods, [Cell("I2", "vocabulary")], settings, tmp_path)
    assert re.search(r"gave no answer in 2 s, and was stopped at .*test_own_code.py", str(sleeps))
    assert "Method dies ended its process" in str(dies) and len(works.rows["I2"]) > 400


def test_a_job_that_cannot_be_sent_to_a_worker_still_runs(monkeypatch):
    monkeypatch.setattr("taebench.base.jobs.local.can_fork", lambda: False)
    with pytest.warns(UserWarning, match="a crash will end this run"):
        assert run_jobs([threading.Lock().locked], "unsendable", if_killed=True) == [False]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def fit(:\n", "SyntaxError at .*mine.py, line 1"),
        ("x = 1\n", "must end with `method ="),
        ("#" * 10**6 + "\n", "limit"),
    ],
    ids=["syntax", "no method", "too long"],
)
def test_a_file_that_gives_no_method_is_named(tmp_path, source, cause):
    write_text(tmp_path / "mine.py", source)
    with pytest.raises(MethodError, match=cause):
        load_method(tmp_path / "mine.py")


def top_eight(before):
    return np.where(before >= np.sort(before, 1)[:, -8:-7], before.clip(0), 0)


@pytest.mark.parametrize(
    ("layout", "config", "activation"),
    [
        ("sparsify", {}, top_eight),
        ("SAELens", {}, top_eight),
        (
            "SAELens",
            {"architecture": "standard", "activation_fn_str": "topk", "activation_fn_kwargs": {"k": 8}},
            top_eight,
        ),
        ("SAELens", {"architecture": "standard", "apply_b_dec_to_input": False}, lambda x: x.clip(0)),
        ("SAELens", {"architecture": "jumprelu"}, lambda x: x * (x > 0.5)),
    ],
)
def test_an_sae_gives_the_features_of_its_layouts_formula(tmp_path, layout, config, activation):
    w_enc, b_enc, _, b_dec = write_sae(tmp_path, layout, 32, **config)
    z = np.random.default_rng(1).standard_normal((20, 32)).astype(np.float32)
    wanted = activation((z - b_dec * config.get("apply_b_dec_to_input", True)) @ w_enc + b_enc)
    assert wanted.any() and np.allclose(
        load_dictionary(tmp_path, 8)[0].features(z).toarray(), wanted, atol=1e-5
    )


def test_an_sae_is_original_only_with_its_own_hash_and_a_broken_one_is_named(tmp_path):
    write_sae(tmp_path, "sparsify", 32)
    own = Original(name="theirs", sha256=digest_of_file(tmp_path / "sae.safetensors"))
    assert load_sae(tmp_path, name="a", trained_on=ON_Z, original=own).details["originals"] == {
        "dictionary": "theirs"
    }
    with pytest.raises(TaeBenchError, match="not the one declared"):
        load_sae(tmp_path, name="a", trained_on=ON_Z, original=Original(name="theirs", sha256="0" * 64))
    write_text(tmp_path / "cfg.json", "{}")
    with pytest.raises(TaeBenchError, match="'k' is missing"):
        load_sae(tmp_path, name="a", trained_on=ON_Z)


def substrate(**changes):
    parts = {
        "identity": identity_of(size=2),
        "encode": lambda texts: np.array([[len(text), 1] for text in texts], np.float32),
        "decode": lambda vectors: [str(row[0]) for row in vectors],
    }
    return SimpleNamespace(**parts | changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"identity": "v1"}, "identity must be a SHA-256"),
        ({"encode": lambda texts: [[1.0, 2.0]] * len(texts)}, "must return a NumPy array"),
        ({"encode": lambda texts: np.array([[len(t), 1.0] for t in texts])}, "float32"),
        (
            {"encode": lambda ts: np.array([[len(t), len(ts)] for t in ts], np.float32)},
            "depends on its batch",
        ),
        ({"encode": lambda texts: np.ones((len(texts), 2), np.float32)}, "every text has the same vector"),
        ({"decode": lambda vectors: [str(len(vectors))] * len(vectors)}, "decode depends on its batch"),
        ({"decode": lambda vectors: vectors.fill(0) or [""] * len(vectors)}, "changes the vectors"),
        ({"decode": lambda vectors: [][0]}, "raised IndexError"),
        ({"log_probability": lambda vectors, texts: -vectors.detach().sum(1)}, "has no gradient"),
    ],
)
def test_check_substrate_says_what_does_not_conform(changes, cause):
    check_substrate(substrate())
    with pytest.raises(TaeBenchError, match=cause):
        check_substrate(substrate(**changes))


def test_a_plugin_is_pinned_by_its_identity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(tmp_path / "weights", "first")
    write_text(
        tmp_path / "mine.py",
        "from test_own_code import identity_of, substrate\n\n"
        "load = lambda: substrate(identity=identity_of('weights'))\n",
    )
    original = Original(name="B_D_s0", sha256=identity_of("weights"))
    bring_plugin(PluginSettings(file="mine.py", original=original), folder := tmp_path / "checkpoint")
    assert load_substrate(folder).details["originals"] == {"substrate": "B_D_s0"}
    with pytest.raises(TaeBenchError, match="only a substrate under `sonar`"):
        bring_plugin(
            PluginSettings(file="mine.py", original=original.model_copy(update={"name": "SONAR"})), folder
        )
    write_text(tmp_path / "weights", "second")
    with pytest.raises(TaeBenchError, match="its identity is not the one that was recorded"):
        load_substrate(folder)


def test_a_dictionary_that_would_give_other_features_than_saelens_is_refused_with_the_cause(tmp_path):
    write_sae(tmp_path, "SAELens", 16, architecture="batchtopk")
    with pytest.raises(TaeBenchError, match="save_inference_model"):
        load_dictionary(tmp_path, 4)
    write_sae(tmp_path, "SAELens", 16)
    weights = load_file(path := tmp_path / "sae_weights.safetensors")
    save_file(weights | {"scaling_factor": np.ones(96, np.float32)}, path)
    assert load_dictionary(tmp_path, 4)[1]["features"] == 96
    save_file(weights | {"scaling_factor": np.full(96, 2, np.float32)}, path)
    with pytest.raises(TaeBenchError, match="fold `scaling_factor`"):
        load_dictionary(tmp_path, 4)
