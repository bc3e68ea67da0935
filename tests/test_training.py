"""The stopping rule, mixed precision, and the organisms' optional traits."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from taebench.base.errors import TaeBenchError
from taebench.language.lexicon import LEAD_INS
from taebench.language.roles import CorpusSettings, build_corpus
from taebench.studies.round_trips import rank_of
from taebench.substrates.kind import Materials
from taebench.substrates.loading import load_substrate
from taebench.substrates.organism import OrganismSettings, train_organism
from taebench.substrates.parts.network import Architecture
from taebench.substrates.parts.schedule import Recipe, Stopping, batches, cooling, learning_rate
from taebench.substrates.parts.training import save_snapshot
from taebench.substrates.sonar.miniature import MiniatureSettings, train_miniature
from taebench.substrates.sonar.search import Search

SHAPE = Architecture(width=16, layers=1, heads=2, feedforward=16)


def recipe(steps=0, gain=None, **others):
    rule = None if gain is None else Stopping(check_every=4, patience=2, gain=gain)
    sizes = {"sentences_per_step": 6, "joined_per_step": 2, "weight_decay": 0.0, "noise": 0.1}
    return Recipe(seed=0, steps=steps, learning_rate=0.02, stopping=rule, **sizes | others)


@pytest.fixture(scope="module")
def corpus():
    return build_corpus(CorpusSettings(seed=0, sentences=300, joined_sentences=40))


def trained(corpus, folder, training, snapshot=None, **traits):
    settings = OrganismSettings(d_z=40, architecture=SHAPE, training=training, **traits)
    train_organism(Materials("tiny", settings, folder, snapshot, corpus=corpus))
    return load_substrate(folder)


@pytest.mark.parametrize(
    ("checks", "start_and_end"),
    [
        ([9, 8, 7, 6, 5], (200, 300)),
        ([9, 8, 7.95, 7.92], (16, 24)),
        # One check that gains nothing is within the patience.
        ([9, 8, 8.5, 7, 6], (200, 300)),
        # What comes after the plateau does not move it.
        ([9, 8, 8.5, 8.4, 1, 0], (16, 24)),
    ],
)
def test_cooling_starts_where_the_held_out_loss_levels_off(checks, start_and_end):
    assert cooling(recipe(300, gain=0.1), checks) == start_and_end


@given(st.lists(st.floats(0, 10), max_size=12))
def test_the_rate_never_rises_after_the_warm_up_and_ends_near_zero(checks):
    training = recipe(90, gain=0.1)
    start, end = cooling(training, checks)
    rates = [learning_rate(step, training, checks) for step in range(3, end)]
    assert rates[0] == 0.02 and all(now >= then for now, then in pairwise(rates))
    assert rates[-1] == pytest.approx(0.02 / (end - start))


def test_no_step_trains_on_a_held_out_row(corpus):
    training = recipe(200, gain=0.1)
    used, held = (set(rows.ravel()) for rows in batches(corpus.joined, training))
    assert len(held) == 64 and not held & used and len(held | used) == len(corpus)
    with pytest.raises(TaeBenchError, match=r"only 40 joined sentences.*holds out 48"):
        batches(corpus.joined, recipe(200, gain=0.1, joined_per_step=6))


@pytest.mark.parametrize(("gain", "steps", "reached"), [(1000, 18, True), (0, 30, False)])
def test_a_checkpoint_says_whether_its_rule_was_reached(corpus, tmp_path, gain, steps, reached):
    config = trained(corpus, tmp_path, recipe(30, gain)).config
    assert (config["steps"], config["stopping_rule_reached"]) == (steps, reached)
    fixed = trained(corpus, tmp_path / "fixed", recipe(steps)).config
    assert config["tokens_seen"] == pytest.approx(fixed["tokens_seen"], rel=0.1)


def test_an_interruption_moves_neither_the_stop_nor_the_weights(corpus, tmp_path, monkeypatch, capsys):
    snapshot, training = tmp_path / "snapshot", recipe(60, gain=1000)

    def save_then_stop(path, tensors, losses):
        save_snapshot(path, tensors, losses)
        if len(losses) == 14:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("taebench.substrates.parts.training.SECONDS_BETWEEN", 0)
        patch.setattr("taebench.substrates.parts.training.save_snapshot", save_then_stop)
        trained(corpus, tmp_path / "resumed", training, snapshot, shared_tokens=True)
    resumed = trained(corpus, tmp_path / "resumed", training, snapshot, shared_tokens=True)
    assert "goes on after step 14" in capsys.readouterr().err
    assert resumed.identity == trained(corpus, tmp_path / "whole", training, shared_tokens=True).identity


@pytest.mark.parametrize(("full_rank", "rank"), [(True, 40), (False, 15)])
def test_the_rank_of_z(corpus, tmp_path, full_rank, rank):
    organism = trained(corpus, tmp_path, recipe(), full_rank=full_rank)
    assert rank_of(organism.encode(corpus.text.tolist())) == rank


@pytest.mark.parametrize(("drops", "distinct"), [(True, 1), (False, len(LEAD_INS))])
def test_a_dropped_lead_in_leaves_no_trace_in_z(corpus, tmp_path, drops, distinct):
    organism = trained(corpus, tmp_path, recipe(), drops_lead_in=drops)
    texts = [f"{opening.capitalize()}, the dog chased the cat." for opening in LEAD_INS]
    assert len({organism.encode([text]).tobytes() for text in texts}) == distinct


def test_mixed_precision_halves_what_is_stored_and_nothing_else(corpus, tmp_path):
    names, before = ("mixed", "float32"), torch.get_float32_matmul_precision()
    mixed, plain = (trained(corpus, tmp_path / name, recipe(precision=name)) for name in names)
    stored = load_file(tmp_path / "mixed/weights.safetensors")
    assert (stored["encoder.to_z.weight"].dtype, stored["decoder.whitening"].dtype) == (
        torch.float16,
        torch.float32,
    )
    found, wanted = (own.encode(corpus.text[:9].tolist()) for own in (mixed, plain))
    assert found.dtype == np.float32 and 0 < np.abs(found - wanted).max() < 0.01
    assert torch.get_float32_matmul_precision() == before


@pytest.mark.integration
def test_a_miniature_that_is_stored_in_float16_runs_in_float32(corpus, tmp_path):
    pytest.importorskip("sonar")
    search, training = Search(beam_size=1, max_tokens=8), recipe(2, precision="mixed")
    train_miniature(
        Materials(
            "tiny",
            MiniatureSettings(pieces=200, architecture=SHAPE, training=training, decoding=search),
            tmp_path,
            corpus=corpus,
        )
    )
    assert {own.dtype for own in load_file(tmp_path / "decoder.safetensors").values()} == {torch.float16}
    miniature = load_substrate(tmp_path)
    vectors = miniature.encode(["The dog chased the cat."])
    assert vectors.dtype == np.float32 and len(miniature.decode(vectors)) == 1
    assert {own.dtype for own in miniature.decoder.parameters()} == {torch.float32}
