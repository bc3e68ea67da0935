"""Check the texts and vectors that a user's code passes, where a wrong shape would give a wrong result."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from taebench.base.errors import TaeBenchError


def checked_texts(texts: Any, error: type[Exception] = TaeBenchError) -> list[str]:
    """Return `texts` as a list, or raise `error`. One string is refused: its letters would pass for texts."""
    if isinstance(texts, str):
        raise error(f"Expected a list of texts, not one string. Put it in a list: [{texts[:80]!r}].")
    if not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
        raise error(f"Expected a list of texts, not a value of type {type(texts).__name__}.")
    for position, text in enumerate(texts := list(texts)):
        if not isinstance(text, str):
            raise error(f"Expected a list of texts, but item {position} is {text!r:.80}.")
    return texts


def checked_vectors(vectors: Any, d_z: int, error: type[Exception] = TaeBenchError) -> np.ndarray:
    """Return `vectors` as an array (items, d_z), or raise `error`."""
    wanted = f"Expected an array of numbers with the shape (items, {d_z})"
    try:
        array = np.asarray(vectors)
    except (ValueError, TypeError, RuntimeError) as cause:
        raise error(f"{wanted}: {cause}") from None
    if array.shape == (0,):
        return array.reshape(0, d_z)
    if array.dtype.kind not in "fiu" or array.shape[1:] != (d_z,):
        advice = " For one vector z, pass z[None]." * (array.shape == (d_z,))
        raise error(f"{wanted}, not {array.dtype} values with the shape {array.shape}.{advice}")
    return array


def checked_targets(vectors: Any, texts: Any, d_z: int, error: type[Exception] = TaeBenchError) -> list[str]:
    """Return `texts` as a list, or raise `error` unless the tensor `vectors` has a row of d_z for each."""
    shape = (len(texts := checked_texts(texts, error)), d_z)
    if not hasattr(vectors, "requires_grad") or vectors.shape != shape:
        found = f"{type(vectors).__name__} with the shape {tuple(getattr(vectors, 'shape', ()))}"
        raise error(f"Expected a PyTorch tensor with the shape {shape}, a row for each text, not a {found}.")
    return texts
