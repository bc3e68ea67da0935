import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taebench.language.certifier import Certifier
from taebench.language.propositions import Proposition
from taebench.protocol.energy import DOSES, apply_edits
from taebench.protocol.judging import judge_edit, token_f1

SOURCE = "The dog chased the cat."


@pytest.mark.parametrize(
    ("decode", "target_success", "preserved"),
    [
        pytest.param("The dog chases the cat.", True, True, id="the edit"),
        pytest.param("Of course, it is the dog that chases the cat.", True, True, id="reworded"),
        pytest.param(SOURCE, False, True, id="nothing changed"),
        pytest.param("The cat chases the dog.", True, False, id="swapped role"),
        pytest.param("The dog chases the fox.", True, False, id="replaced noun"),
        pytest.param("The dog does not chase the cat.", True, False, id="flipped polarity"),
        pytest.param("The dogs chase the cat.", True, False, id="changed number"),
        pytest.param("The cat is chased by the dog.", True, False, id="changed voice"),
        pytest.param("The dog chases the the.", False, False, id="garbled"),
    ],
)
def test_a_tense_edit(decode, target_success, preserved):
    parse, native = Certifier().parse([decode, SOURCE])
    outcome = judge_edit(parse, Proposition("dog", "chase", "cat", tense="present"), "tense", native)
    assert outcome == (target_success, preserved, target_success and preserved)


@pytest.mark.parametrize(
    ("decode", "preserved", "success"),
    [
        ("The cat chased the dog.", True, True),
        (SOURCE, True, False),
        ("The cat chased the cat.", False, False),
        ("The cat chased the fox.", False, False),
        ("The cat chases the dog.", False, False),
        ("The cat chased.", False, False),
        ("The cat was chased by the dog.", False, False),
    ],
)
def test_an_order_edit_must_keep_both_nouns(decode, preserved, success):
    parse, native = Certifier().parse([decode, SOURCE])
    assert judge_edit(parse, Proposition("cat", "chase", "dog"), "order", native)[1:] == (preserved, success)


def test_an_order_edit_reaches_its_target_only_if_both_nouns_move():
    parse, native = Certifier().parse(["The cat chased the fox.", SOURCE])
    assert not judge_edit(parse, Proposition("cat", "chase", "dog"), "order", native).target_success


@given(st.integers(0, 1000), st.sampled_from(DOSES), st.sampled_from([1e-20, 1.0, 1e20]))
def test_an_edit_has_exactly_its_dose_and_keeps_its_direction(seed, dose, size):
    z, target, edit = np.random.default_rng(seed).standard_normal((3, 20, 64), dtype=np.float32)
    moved = apply_edits(z, size * edit, target, dose).vectors - z
    lengths = np.linalg.norm(moved, axis=1)
    assert np.allclose(lengths / np.linalg.norm(target - z, axis=1), dose, rtol=0, atol=1e-5)
    assert np.allclose(moved / lengths[:, None], edit / np.linalg.norm(edit, axis=1)[:, None], atol=1e-5)


def test_a_zero_or_non_finite_edit_is_invalid_and_moves_nothing():
    z = np.ones((4, 2), dtype=np.float32)
    edited = apply_edits(z, np.array([[0, 0], [np.nan, 1], [np.inf, 1], [1, 0]]), 2 * z, 1.0)
    assert edited.valid.tolist() == [False, False, False, True]
    assert (edited.vectors[:3] == 1).all()


def test_a_reference_is_not_rescaled():
    z = np.zeros((1, 2), dtype=np.float32)
    assert apply_edits(z, np.array([[3, 0]]), z + np.float32([0, 1]), None).energy_ratio == [3]


def test_a_dose_that_float32_cannot_hold_fails_its_item():
    z = np.full((1, 2), 1000, dtype=np.float32)
    edited = apply_edits(z, np.array([[1, 3]]), z + np.float32([0.001, 0]), 1.0)
    assert not edited.valid.any() and np.array_equal(edited.vectors, z)


def test_token_f1_counts_words_and_ignores_order():
    assert token_f1("The cat chased the dog.", SOURCE) == 1
    assert token_f1("The dog chased the fox.", SOURCE) == pytest.approx(0.8)
    assert token_f1("", SOURCE) == 0


def test_a_decode_with_a_non_word_or_a_missing_noun_does_not_parse():
    garbled = ["Thes chased the cat.", "The catses pushed thes.", "Apparently, the praised the monk."]
    *refused, natural = Certifier().parse([*garbled, "The teacher answered the question."])
    assert refused == [None] * 3 and natural.patient == "question"
