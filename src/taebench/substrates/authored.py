"""Rung L1: codes whose mechanism is known, for calibration and for methods' positive controls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import ortho_group
from torch import Tensor

from taebench.base.arguments import checked_targets, checked_texts, checked_vectors
from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.base.seeds import stream
from taebench.language.grammar import Clause, parse_clauses
from taebench.language.lexicon import CONTENT_NOUNS, NOUNS
from taebench.substrates.parts.codebook import SLOT_VALUES, Codebook, Fillers, Floats, to_fillers
from taebench.substrates.protocol import Vectors

# A vector may lie this far from a sentence's and still decode to it. The unit is one word vector's squared
# length, and a clause has one word for each slot.
_UNEXPLAINED_WORDS = 4.0
# A joined vector has twice a clause's squared length, so one under this multiple is not tried as two clauses.
_SHORTEST_JOINED = 4 / 3
# Changing a slot with two values moves z by 1. A vector further than this from every sentence means nothing.
_TOLERANCE = 0.8


def _unit_vectors(rng: np.random.Generator, count: int, dimensions: int) -> Floats:
    rows = rng.standard_normal((count, dimensions))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class AuthoredCode:
    """A substrate that is written as a formula, with its true `Codebook` in `mechanism`.

    It encodes a clause's slots alone, so a sentence's lead-in is absent from z by construction.
    """

    omits = ("lead_in",)

    def __init__(self, *, d_z: int, interaction: float, noise: float, seed: int) -> None:
        """Draw the code's word vectors and rotations from `seed`.

        `interaction` and `noise` are the lengths of the agent–verb term and of the noise, relative to one
        word vector.
        """
        self.d_z, self.noise, self.seed = d_z, noise, seed
        settings = {"d_z": d_z, "interaction": interaction, "noise": noise, "seed": seed}
        self.identity = sha256_of_json(settings | {"language": "wide"})
        rng, slot_values = stream("authored", seed), tuple(SLOT_VALUES.values())
        # A noun has one vector in both of its slots. Only the rotations tell the slots apart.
        words = {values: _unit_vectors(rng, len(values), d_z) for values in dict.fromkeys(slot_values)}
        *transforms, to_first, to_second = ortho_group.rvs(d_z, len(slot_values) + 2, random_state=rng)
        nouns, verbs = (_unit_vectors(rng, len(values), d_z) for values in slot_values[:2])
        self.mechanism = Codebook(
            words=tuple(words[values] for values in slot_values),
            transforms=tuple(transforms),
            clause_transforms=(to_first, to_second),
            interaction=(interaction * nouns, np.sign(verbs)),
            tolerance=_UNEXPLAINED_WORDS + 1.5 * noise**2,
        )

    def _clause_vectors(self, clauses: Sequence[Clause]) -> Floats:
        parses = [clause.parse for clause in clauses]
        keys = ([getattr(parse, slot) for slot in SLOT_VALUES] for parse in parses)
        noise = [stream("noise", self.seed, *key).standard_normal(self.d_z) for key in keys]
        scale = self.noise / np.sqrt(self.d_z)
        return self.mechanism.write(to_fillers(parses)) + scale * np.reshape(noise, (-1, self.d_z))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors (texts, d_z) of texts that each hold one or two clauses of the grammar."""
        texts = checked_texts(texts)
        parsed = [parse_clauses(text) for text in texts]
        for text, clauses in zip(texts, parsed, strict=True):
            if len(clauses) not in (1, 2):
                wanted = "one or two clauses of the grammar"
                raise TaeBenchError(f"An authored code encodes {wanted}, not {text!r}.")
        vectors = self._clause_vectors([clauses[0] for clauses in parsed])
        joined = [row for row, clauses in enumerate(parsed) if len(clauses) == 2]
        second = self._clause_vectors([parsed[row][1] for row in joined])
        vectors[joined] = self.mechanism.join(vectors[joined], second)
        return vectors.astype(np.float32)

    def decode(self, vectors: Vectors) -> list[str]:
        """Return each vector's nearest sentence, or the empty string if it is far from every sentence."""
        code, z = self.mechanism, checked_vectors(vectors, self.d_z).astype(np.float64)
        texts, is_long = code.spell(z), (z**2).sum(1) > _SHORTEST_JOINED * len(SLOT_VALUES)
        rows = np.array([row for row in np.flatnonzero(is_long) if not texts[row]], int)
        for row, text in zip(rows, code.spell_joined(z[rows]), strict=True):
            texts[row] = text
        return texts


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
        noun_vectors = design.noun_length * _unit_vectors(rng, len(nouns), design.noun_dimensions)
        # The cat and the dog are placed like the two values of any other factor.
        cat, dog = map(nouns.index, CONTENT_NOUNS)
        length = np.linalg.norm(noun_vectors[[cat]], axis=1)
        noun_vectors[[cat, dog]] = noun_vectors[[cat]] / length * [[-0.5], [0.5]]
        verb_vectors = _unit_vectors(rng, len(verbs), design.verb_dimensions)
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
