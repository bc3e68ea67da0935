"""Rung L1: codes whose mechanism is known, for calibrating the benchmark's own instruments."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import ortho_group

from taebench.base.arguments import checked_texts, checked_vectors
from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.base.seeds import stream
from taebench.language.grammar import Clause, parse_clauses, render_clauses
from taebench.substrates.parts.codebook import (
    SLOT_VALUES,
    Codebook,
    Floats,
    to_clauses,
    to_fillers,
    unit_rows,
)
from taebench.substrates.protocol import Vectors

# A vector may lie this far from a sentence's and still decode to it. The unit is one word vector's squared
# length, and a clause has one word for each slot.
_UNEXPLAINED_WORDS = 4.0
# A joined vector has twice a clause's squared length, so one under this multiple is not tried as two clauses.
_SHORTEST_JOINED = 4 / 3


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
        words = {
            values: unit_rows(rng.standard_normal((len(values), d_z)))
            for values in dict.fromkeys(slot_values)
        }
        *transforms, to_first, to_second = ortho_group.rvs(d_z, len(slot_values) + 2, random_state=rng)
        nouns, verbs = (unit_rows(rng.standard_normal((len(values), d_z))) for values in slot_values[:2])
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
                raise TaeBenchError(
                    f"An authored code encodes one or two clauses of the grammar, not {text!r}."
                )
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
        first, second = code.read_joined(z[rows])
        fits = code.explains(z[rows], code.join(code.write(first), code.write(second)))
        for row, *clauses in zip(rows[fits], to_clauses(first[fits]), to_clauses(second[fits]), strict=True):
            texts[row] = render_clauses(clauses)
        return texts
