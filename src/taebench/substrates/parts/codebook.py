"""A closed-form code for propositions: a sum of one vector for each slot, and optionally an interaction."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taebench.language.lexicon import NOUNS, VERBS
from taebench.language.propositions import GRAMMATICAL_VALUES, SLOTS, Proposition

Floats = NDArray[np.floating]
# (items, SLOTS): which of its values fills each slot.
Fillers = NDArray[np.integer]

SLOT_VALUES = tuple({"agent": NOUNS, "verb": VERBS, "patient": NOUNS, **GRAMMATICAL_VALUES}[s] for s in SLOTS)
_INDEX_OF_VALUE = [{value: index for index, value in enumerate(values)} for values in SLOT_VALUES]
_SWEEPS = 2
_ROWS_IN_CACHE = 512


def to_fillers(propositions: Iterable[Proposition]) -> Fillers:
    rows = [[index[value] for index, value in zip(_INDEX_OF_VALUE, p, strict=True)] for p in propositions]
    return np.array(rows, dtype=int).reshape(-1, len(SLOTS))


def to_propositions(fillers: Fillers) -> list[Proposition]:
    columns = (
        np.array(values)[column].tolist() for values, column in zip(SLOT_VALUES, fillers.T, strict=True)
    )
    return [Proposition(*slots) for slots in zip(*columns, strict=True)]


@dataclass(frozen=True)
class Codebook:
    """z = Σ_slot e(word) R_slot + u(agent) ⊙ v(verb), and z_AB = z_A T_A + z_B T_B."""

    # For each slot: e, (values, d_z), and R, (d_z, d_z).
    words: tuple[Floats, ...]
    transforms: tuple[Floats, ...]
    clause_transforms: tuple[Floats, Floats]
    # u, (nouns, d_z), and v, (verbs, d_z). Zero in an additive code.
    interaction: tuple[Floats, Floats]
    # The squared distance from the nearest sentence at which a vector stops meaning anything.
    tolerance: float

    @cached_property
    def _tables(self) -> list[Floats]:
        return [words @ transform for words, transform in zip(self.words, self.transforms, strict=True)]

    def _contextual(self, fillers: Fillers) -> Floats:
        return self.interaction[0][fillers[:, 0]] * self.interaction[1][fillers[:, 1]]

    def write(self, fillers: Fillers) -> Floats:
        return sum(
            (table[column] for table, column in zip(self._tables, fillers.T, strict=True)),
            self._contextual(fillers),
        )

    def join(self, first: Floats, second: Floats) -> Floats:
        return first @ self.clause_transforms[0] + second @ self.clause_transforms[1]

    def read(self, vectors: Floats) -> Fillers:
        """The best match for each slot in turn, after taking away what the other slots explain."""
        if len(vectors) > _ROWS_IN_CACHE:
            starts = range(0, len(vectors), _ROWS_IN_CACHE)
            return np.concatenate([self.read(vectors[start : start + _ROWS_IN_CACHE]) for start in starts])
        left = vectors - sum(table.mean(0) for table in self._tables)
        tables = [table - table.mean(0) for table in self._tables]
        fillers = np.zeros((len(vectors), len(SLOTS)), dtype=int)
        for sweep in range(_SWEEPS):
            if sweep == 1:
                left -= self._contextual(fillers)
            for slot, table in enumerate(tables):
                if sweep:
                    left += table[fillers[:, slot]]
                fillers[:, slot] = (left @ table.T - (table**2).sum(1) / 2).argmax(1)
                left -= table[fillers[:, slot]]
        return fillers

    def read_joined(self, vectors: Floats) -> tuple[Fillers, Fillers]:
        to_first, to_second = self.clause_transforms
        explained: Floats = np.zeros_like(vectors)
        for _ in range(_SWEEPS):
            first = self.read((vectors - explained) @ to_first.T)
            second = self.read((vectors - self.write(first) @ to_first) @ to_second.T)
            explained = self.write(second) @ to_second
        return first, second

    def explains(self, vectors: Floats, written: Floats) -> NDArray[np.bool_]:
        return ((vectors - written) ** 2).sum(1) <= self.tolerance
