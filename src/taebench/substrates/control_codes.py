"""Authored codes that each have what some methods assume. A method's positive control is one of these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import ortho_group
from torch import Tensor

from taebench.base.arguments import checked_targets, checked_texts, checked_vectors
from taebench.base.files import sha256_of_json
from taebench.base.seeds import stream
from taebench.language.grammar import parse_clauses
from taebench.language.lexicon import CONTENT_NOUNS, NOUNS
from taebench.substrates.parts.codebook import SLOT_VALUES, Codebook, Fillers, Floats, to_fillers, unit_rows
from taebench.substrates.protocol import Vectors

# Changing a slot with two values moves z by 1. A vector further than this from every sentence means nothing.
_TOLERANCE = 0.8


class Design(NamedTuple):
    """The shape of a control code, in which every slot has dimensions of its own."""

    noun_dimensions: int
    noun_length: float
    verb_dimensions: int
    # No sentence varies in these, so a subspace that is too large has room to be harmless.
    spare_dimensions: int = 0
    # With this, both nouns share their dimensions, and one sign says which of them is the agent.
    signed_order: bool = False


DESIGNS = {
    "slot-blocks": Design(64, 2.0, 24),
    # All of this one fits in 64 principal components.
    "narrow-blocks": Design(25, 1.0, 8),
    # A bilinear reader of rank 9 can tell these nouns apart.
    "tiny-blocks": Design(9, 1.5, 8),
    "signed-order": Design(64, 1.0, 24, 64, signed_order=True),
}


class _SignedOrder(Codebook):
    """A codebook with one more direction, which is positive where the agent comes earlier in the lexicon."""

    def _contextual(self, fillers: Fillers) -> Floats:
        return np.sign(fillers[:, [2]] - fillers[:, [0]]) * self.interaction[0][0]

    def read(self, vectors: Floats) -> Fillers:
        fillers = super().read(vectors)
        exchanged = (self._contextual(fillers) * vectors).sum(1) < 0
        fillers[np.ix_(exchanged, [0, 2])] = fillers[np.ix_(exchanged, [2, 0])]
        return fillers


class ControlCode:
    """A code for single clauses without noise, turned by a random rotation. It also encodes "The noun."."""

    def __init__(self, design: Design, seed: int) -> None:
        self.identity = sha256_of_json([design, seed, "wide"])
        rng, (nouns, verbs, _, *others) = stream("control code", seed), SLOT_VALUES.values()
        noun_vectors = design.noun_length * unit_rows(
            rng.standard_normal((len(nouns), design.noun_dimensions))
        )
        # The cat and the dog are placed like the two values of any other factor.
        cat, dog = map(nouns.index, CONTENT_NOUNS)
        noun_vectors[[cat, dog]] = unit_rows(noun_vectors[[cat]]) * [[-0.5], [0.5]]
        verb_vectors = unit_rows(rng.standard_normal((len(verbs), design.verb_dimensions)))
        words = (noun_vectors, verb_vectors, noun_vectors, *[np.array([[-0.5], [0.5]])] * len(others))
        widths = [own.shape[1] for own in words]
        widths[2] = 1 if design.signed_order else widths[2]
        self.d_z = d_z = sum(widths) + design.spare_dimensions
        blocks = np.split(ortho_group.rvs(d_z, random_state=rng), np.cumsum(widths))[:-1]
        sign = np.zeros((len(nouns), d_z))
        if design.signed_order:
            sign, blocks[2] = blocks[2] / 2, blocks[0]
        self.mechanism = (_SignedOrder if design.signed_order else Codebook)(
            words=words,
            transforms=tuple(blocks),
            clause_transforms=(np.eye(d_z), np.eye(d_z)),
            interaction=(sign, np.zeros((len(verbs), d_z))),
            tolerance=_TOLERANCE**2,
        )
        self._alone = dict(zip((f"The {noun}." for noun in NOUNS), noun_vectors @ blocks[0], strict=True))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors (texts, d_z). A text that is no single clause or noun gets the zero vector."""
        texts = checked_texts(texts)
        code, parsed = self.mechanism, [parse_clauses(text) for text in texts]
        vectors = np.zeros((len(texts), self.d_z), np.float32)
        single = [row for row, clauses in enumerate(parsed) if len(clauses) == 1]
        vectors[single] = code.write(to_fillers(parsed[row][0].parse for row in single))
        for row, text in enumerate(texts):
            vectors[row] = self._alone.get(text, vectors[row])
        return vectors

    def decode(self, vectors: Vectors) -> list[str]:
        """Return each vector's nearest sentence, or the empty string if it is far from every sentence."""
        return self.mechanism.spell(checked_vectors(vectors, self.d_z).astype(np.float64))

    def log_probability(self, vectors: Tensor, texts: Sequence[str]) -> Tensor:
        """Return minus the squared distance to each text's vector, (items,), as the decoder goes by that."""
        texts = checked_targets(vectors, texts, self.d_z)
        return -(vectors - torch.tensor(self.encode(texts))).square().sum(1)
