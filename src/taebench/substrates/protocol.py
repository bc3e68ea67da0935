"""What the benchmark needs from a text autoencoder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Rung = Literal["L1", "L2", "L3", "L4"]
# Shape (items, d_z), unless a docstring says otherwise.
Vectors = NDArray[np.float32]


@runtime_checkable
class Substrate(Protocol):
    """Neither `encode` nor `decode` may let an item's result depend on the rest of its batch."""

    @property
    def identity(self) -> str:
        """A SHA-256 over everything that decides the outputs: weights, vocabulary and settings."""

    def encode(self, texts: Sequence[str]) -> Vectors: ...

    def decode(self, vectors: Vectors) -> list[str]: ...


@runtime_checkable
class Differentiable(Protocol):
    """A substrate that can serve methods which need the decoder's gradients."""

    def log_probability(self, vectors: "Tensor", texts: Sequence[str]) -> "Tensor":
        """log p(text | vector), (items,), differentiable in `vectors` (items, d_z)."""
