"""What the benchmark needs from a text autoencoder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Rung = Literal["L1", "L2", "L3", "L4"]
# Shape (items, d_z), unless a docstring says otherwise.
Vectors = NDArray[np.float32]
# Marks a decode that reached the length limit. No parser accepts it.
CUT_OFF = " […]"


class CutOffWarning(UserWarning):
    """A text was longer than the encoder reads, so its vector stands for its beginning only."""


class TokenStates(NamedTuple):
    tokens: list[int]
    # (tokens, d_z). Their mean is z.
    states: Vectors


@runtime_checkable
class Substrate(Protocol):
    """Neither `encode` nor `decode` may let an item's result depend on the rest of its batch."""

    @property
    def identity(self) -> str:
        """A SHA-256 over everything that decides the outputs: weights, vocabulary and settings."""

    def encode(self, texts: Sequence[str]) -> Vectors: ...

    def decode(self, vectors: Vectors) -> list[str]: ...


class Loaded(Substrate, Protocol):
    """A substrate that was opened from a checkpoint."""

    # The checkpoint's config.json.
    config: dict[str, Any]
    # What every record of a run on it says about it: at least its `identity` and its `decoding`.
    details: dict[str, Any]


@runtime_checkable
class Differentiable(Protocol):
    """A substrate that can serve methods which need the decoder's gradients."""

    def log_probability(self, vectors: "Tensor", texts: Sequence[str]) -> "Tensor":
        """log p(text | vector), (items,), differentiable in `vectors` (items, d_z)."""


@runtime_checkable
class Pooling(Protocol):
    """A substrate that shows the states which it pools."""

    def token_states(self, texts: Sequence[str]) -> list[TokenStates]: ...


@runtime_checkable
class Planning(Protocol):
    """Rung L4: another model produces the vectors under test, in this substrate's space."""

    def plan(self, texts: Sequence[str]) -> Vectors:
        """The planner's vector for each expected sentence. A row of NaN where it has none."""
