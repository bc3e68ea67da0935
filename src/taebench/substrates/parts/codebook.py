"""A closed-form code for propositions: a sum of one vector for each slot, and optionally an interaction."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taebench.language.grammar import Clause, render, render_clauses
from taebench.language.lexicon import NOUNS, VERBS
from taebench.language.propositions import GRAMMATICAL_VALUES, WORDING_VALUES, Parse, Proposition, Wording

Floats = NDArray[np.floating]
# An array (items, slots) holds the index of the value that fills each slot.
Fillers = NDArray[np.integer]

# The slots of a clause, with their values. Each wording factor has one too.
SLOT_VALUES = {"agent": NOUNS, "verb": VERBS, "patient": NOUNS, **GRAMMATICAL_VALUES, **WORDING_VALUES}
_INDEX = {slot: {value: at for at, value in enumerate(values)} for slot, values in SLOT_VALUES.items()}
_SWEEPS = 2
_ROWS_IN_CACHE = 512


def to_fillers(propositions: Iterable[Proposition | Parse]) -> Fillers:
    """Return the index of each slot's value in each proposition or parse, as (items, slots).

    A slot that it does not have counts as plain.
    """
    first = {slot: values[0] for slot, values in SLOT_VALUES.items()}
    rows = [[_INDEX[slot][getattr(own, slot, None) or first[slot]] for slot in first] for own in propositions]
    return np.array(rows, dtype=int).reshape(-1, len(SLOT_VALUES))


def to_clauses(fillers: Fillers) -> list[Clause]:
    """Return the clauses for an array (items, slots) of the indices of their values."""
    columns = zip(SLOT_VALUES.values(), fillers.T, strict=True)
    rows = zip(*(np.array(values)[column].tolist() for values, column in columns), strict=True)
    return [
        Clause(Proposition(*slots), Wording(voice, "", patient_number, agreement))
        for *slots, voice, patient_number, agreement in rows
    ]


@dataclass(frozen=True)
class Codebook:
    """The vectors and matrices of a code, which write propositions into z and read them back.

    A clause is z = Σ_slot e(word) R_slot + u(agent) ⊙ v(verb), and two clauses are z_AB = z_A T_A + z_B T_B.
    """

    # Each slot has its word vectors e, (values, d_z), and its transform R, (d_z, d_z).
    words: tuple[Floats, ...]
    transforms: tuple[Floats, ...]
    clause_transforms: tuple[Floats, Floats]
    # These are u, (nouns, d_z), and v, (verbs, d_z). Their product is zero in an additive code.
    interaction: tuple[Floats, Floats]
    # A vector stops meaning anything beyond this squared distance from the nearest sentence.
    tolerance: float

    @cached_property
    def _tables(self) -> list[Floats]:
        return [words @ transform for words, transform in zip(self.words, self.transforms, strict=True)]

    @cached_property
    def _centred(self) -> tuple[Floats, list[tuple[Floats, Floats]]]:
        """The mean vector, and for each slot its centred table and half of each row's squared length."""
        tables = [(table - table.mean(0)).astype(np.float32) for table in self._tables]
        mean = np.sum([table.mean(0) for table in self._tables], 0)
        return mean, [(own, (own**2).sum(1) / 2) for own in tables]

    def _contextual(self, fillers: Fillers) -> Floats:
        return self.interaction[0][fillers[:, 0]] * self.interaction[1][fillers[:, 1]]

    def write(self, fillers: Fillers) -> Floats:
        """Return the vectors (items, d_z) of the propositions in `fillers` (items, slots)."""
        words = (table[column] for table, column in zip(self._tables, fillers.T, strict=True))
        return sum(words, self._contextual(fillers))

    def join(self, first: Floats, second: Floats) -> Floats:
        """Return the vectors of two joined clauses from those of each clause, all (items, d_z)."""
        return first @ self.clause_transforms[0] + second @ self.clause_transforms[1]

    def read(self, vectors: Floats) -> Fillers:
        """Return the fillers (items, slots) that best explain `vectors` (items, d_z).

        Each slot in turn takes its best match, after what the other slots explain is taken away.
        """
        if len(vectors) > _ROWS_IN_CACHE:
            starts = range(0, len(vectors), _ROWS_IN_CACHE)
            return np.concatenate([self.read(vectors[start : start + _ROWS_IN_CACHE]) for start in starts])
        mean, tables = self._centred
        left, fillers = (vectors - mean).astype(np.float32), np.zeros((len(vectors), len(tables)), dtype=int)
        for sweep in range(_SWEEPS):
            if sweep == 1:
                left -= self._contextual(fillers)
            for slot, (table, offsets) in enumerate(tables):
                if sweep:
                    left += table[fillers[:, slot]]
                matches = left @ table.T
                fillers[:, slot] = np.subtract(matches, offsets, out=matches).argmax(1)
                left -= table[fillers[:, slot]]
        return fillers

    def spell(self, vectors: Floats) -> list[str]:
        """Return each vector's nearest clause, or the empty string if it is far from every clause."""
        near = self.explains(vectors, self.write(fillers := self.read(vectors)))
        return [render(*own) if fits else "" for own, fits in zip(to_clauses(fillers), near, strict=True)]

    def spell_joined(self, vectors: Floats) -> list[str]:
        """Return each vector's nearest sentence of two clauses, or the empty string if none is near."""
        to_first, to_second = self.clause_transforms
        explained: Floats = np.zeros_like(vectors)
        for _ in range(_SWEEPS):
            first = self.read((vectors - explained) @ to_first.T)
            second = self.read((vectors - self.write(first) @ to_first) @ to_second.T)
            explained = self.write(second) @ to_second
        near = self.explains(vectors, self.join(self.write(first), self.write(second)))
        sentences = zip(to_clauses(first), to_clauses(second), near, strict=True)
        return [render_clauses(clauses) if fits else "" for *clauses, fits in sentences]

    def explains(self, vectors: Floats, written: Floats) -> NDArray[np.bool_]:
        """Return whether each vector lies within the tolerance of the same row of `written`."""
        return ((vectors - written) ** 2).sum(1) <= self.tolerance
