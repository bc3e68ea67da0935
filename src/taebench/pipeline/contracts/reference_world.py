"""A made-up substrate and made-up methods, on which the reference cases run every task.

They share no code with a real substrate or method, so that only the protocol can change a case. They make
mistakes on purpose, so that every counter matters. Changing this file breaks every frozen contract.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from taebench.base.seeds import stable_int, stream
from taebench.language.grammar import Clause, parse_clauses, render_clauses
from taebench.language.lexicon import NOUNS, VERBS
from taebench.language.propositions import GRAMMATICAL_VALUES, WORDING_VALUES, Proposition, Wording, answer
from taebench.methods.access import Access
from taebench.methods.api import (
    EVENTS,
    Composer,
    Constituents,
    Editor,
    EditRequest,
    Lab,
    Method,
    Numbers,
    Predictor,
    Questions,
    Reader,
    Retriever,
    certain,
)
from taebench.substrates.protocol import Vectors

_BLOCK = 12
_VALUES = (NOUNS, VERBS, NOUNS, *GRAMMATICAL_VALUES.values(), *WORDING_VALUES.values())
_CLAUSE = _BLOCK * len(_VALUES)


@cache
def _word_vectors(values: tuple[str, ...]) -> Numbers:
    rows = np.array([stream("reference", value).standard_normal(_BLOCK) for value in values])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class BlockCode:
    """A made-up substrate in which each slot and each wording factor of two clauses has its own block of z.

    One text in eight is encoded wrongly.
    """

    identity = "reference"
    omits = ("lead_in",)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return (texts, d_z) vectors for sentences of the grammar."""
        vectors = np.zeros((len(texts), 2, _CLAUSE), np.float32)
        for row, text in enumerate(texts):
            for place, (said, wording) in enumerate(parse_clauses(text)):
                said = said if stable_int("wrong", text) % 8 else said._replace(verb="watch")
                slots = zip(_VALUES, (*said, *(getattr(wording, own) for own in WORDING_VALUES)), strict=True)
                vectors[row, place] = np.concatenate([_word_vectors(own)[own.index(v)] for own, v in slots])
        return vectors.reshape(len(texts), -1)

    def decode(self, vectors: Vectors) -> list[str]:
        """Return each vector's nearest words, or no text where a block is far too long."""
        blocks = vectors.astype(float).reshape(len(vectors), 2, len(_VALUES), _BLOCK)
        nearest = [(blocks[:, :, slot] @ _word_vectors(own).T).argmax(-1) for slot, own in enumerate(_VALUES)]
        texts = []
        for row, lengths in enumerate(np.linalg.norm(blocks, axis=-1)):
            clauses = []
            for place in range(1 + int(lengths[1].mean() > 0.7)):
                *slots, voice, number, agreement = (
                    own[index[row, place]] for own, index in zip(_VALUES, nearest, strict=True)
                )
                clauses.append(Clause(Proposition(*slots), Wording(voice, "", number, agreement)))
            texts.append(render_clauses(clauses) if lengths.max() < 2.6 else "")
        return texts


def _disturbed(lab: Lab, vectors: Numbers, most: float) -> Numbers:
    return vectors + most * lab.rng.random((len(vectors), 1)) * lab.rng.standard_normal(vectors.shape)


def _fit_reader(lab: Lab, topic: str) -> Reader | None:
    def read(asked: Questions) -> Numbers:
        parses = lab.parse(lab.decode(asked.vectors))
        answers = [answer(parse, topic, word) for parse, word in zip(parses, asked.subjects, strict=True)]
        # The weights are whole numbers, so that some choices tie.
        weights = 2 * certain(answers, asked.choices).round() + lab.rng.integers(
            1, 5, (len(answers), len(asked.choices))
        )
        return weights / weights.sum(1, keepdims=True)

    return None if topic == "verb_present" else read


def _fit_editor(lab: Lab, factor: str) -> Editor:
    pairs = lab.pairs(factor)

    def edit(request: EditRequest) -> Numbers:
        edits = np.array([pairs.differences[pairs.targets == target].mean(0) for target in request.targets])
        if factor == "order":
            gap = request.vectors[:, 2 * _BLOCK : 3 * _BLOCK] - request.vectors[:, :_BLOCK]
            edits[:, :_BLOCK], edits[:, 2 * _BLOCK : 3 * _BLOCK] = gap, -gap
        return _disturbed(lab, edits, 0.3) * (lab.rng.random((len(edits), 1)) > 0.05)

    return edit


class _Rounding:
    def compress(self, vectors: Vectors) -> Numbers:
        return np.round(1.7 * vectors)

    def expand(self, codes: Numbers) -> Numbers:
        return codes / 1.7


def _fit_composer(lab: Lab) -> Composer:
    def compose(request: Constituents) -> Numbers:
        first, second = request.first[:, :_CLAUSE], request.second[:, :_CLAUSE]
        swapped = lab.rng.random((len(first), 1)) < 0.2
        joined = np.where(swapped, np.hstack([second, first]), np.hstack([first, second]))
        return _disturbed(lab, joined, 0.25)

    return compose


def _fit_retriever(lab: Lab) -> Retriever:
    return lambda request: _disturbed(lab, np.roll(request.joined - request.first, _CLAUSE, axis=1), 0.25)


def _fit_predictor(lab: Lab) -> Predictor:
    return lambda asked: lab.rng.random((len(asked.factors), len(EVENTS))) ** 2


_PAIRS = Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",))
METHODS = (
    Method(
        name="all_round",
        access=Access(
            tasks=("R1", "R2", "C1", "C2", "C3", "I1", "I2", "A1"),
            training_data=("fitting",),
            supervision=("pairs",),
            decoder_queries=100_000,
            representation_size=2 * _CLAUSE,
        ),
        reader=_fit_reader,
        editor=_fit_editor,
        codec=lambda lab: _Rounding(),
        composer=_fit_composer,
        retriever=_fit_retriever,
        predictor=_fit_predictor,
    ),
    # This checks that a strong baseline is not used as a null, and that a method can borrow a reader.
    Method(
        name="strong_baseline", kind="baseline", access=_PAIRS, editor=_fit_editor, paired_reader="all_round"
    ),
    Method(name="text_reference", kind="reference", access=_PAIRS, editor=_fit_editor),
    Method(
        name="lucky_null",
        kind="null",
        access=_PAIRS,
        editor=lambda lab, factor: lambda request: _disturbed(lab, _fit_editor(lab, factor)(request), 0.8),
    ),
)
