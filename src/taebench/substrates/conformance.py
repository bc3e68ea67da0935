"""Check that a user's autoencoder keeps the promises that the benchmark relies on."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from taebench.base.errors import TaeBenchError
from taebench.base.user_code import LOADING_SECONDS, guarded
from taebench.substrates.protocol import Differentiable

SAMPLE = (
    "The dog chased the cat.",
    "Of course, the judge was not thanked by the bankers.",
    "The owls follow the poet and the nun did not help the fox.",
    "It is the king that warns the sailor.",
)


def _is_vectors(found: Any, count: int) -> bool:
    return isinstance(found, np.ndarray) and found.ndim == 2 and len(found) == count and found.shape[1] > 1


def _gradient_faults(substrate: Differentiable, z: np.ndarray, texts: list[str]) -> Iterator[str]:
    found = substrate.log_probability(vectors := torch.tensor(z, requires_grad=True), texts)
    if not torch.is_tensor(found) or found.shape != (len(z),) or not (found <= 0).all():
        yield "log_probability must return a tensor (items,) of numbers that are at most 0"
    elif not found.requires_grad or torch.autograd.grad(found.sum(), vectors, allow_unused=True)[0] is None:
        yield "log_probability has no gradient with respect to the vectors"


def _faults(substrate: Any) -> Iterator[str]:
    if not re.fullmatch("[0-9a-f]{64}", str(getattr(substrate, "identity", ""))):
        yield "identity must be a SHA-256, in hex, of its weights and settings; `identity_of` makes one"
    if missing := [name for name in ("encode", "decode") if not callable(getattr(substrate, name, None))]:
        yield f"it has no method {' or '.join(missing)}"
        return
    texts = list(SAMPLE)
    if not _is_vectors(z := substrate.encode(texts), len(texts)):
        shape = tuple(getattr(z, "shape", ()))
        yield f"encode must return a NumPy array (texts, d_z), not a {type(z).__name__} of shape {shape}"
        return
    if z.dtype != np.float32 or not np.isfinite(z).all():
        yield f"encode must return finite float32 numbers; these are {z.dtype}"
        return
    alone = np.concatenate([substrate.encode([text]) for text in texts])
    if alone.shape != z.shape or np.abs(alone - z).max() > 1e-3 * np.abs(z).max():
        yield "a text's vector depends on its batch, or on chance; check padding, dropout and batch norms"
    if not np.ptp(z, axis=0).any():
        yield "every text has the same vector"
    given = z.copy()
    decodes = substrate.decode(given)
    if not (isinstance(decodes, list) and list(map(type, decodes)) == [str] * len(z)):
        yield "decode must return a list with one str for each vector"
        return
    if not np.array_equal(given, z):
        yield "decode changes the vectors that it is given"
    if [text for row in z for text in substrate.decode(row[None].copy())] != decodes:
        yield "a vector's decode depends on its batch, or on chance; decode without sampling"
    # The decoder must accept vectors that no text has, because edits produce them.
    substrate.decode(np.stack([0 * z[0], 3 * z[0] - 2 * z[1]]))
    if isinstance(substrate, Differentiable):
        yield from _gradient_faults(substrate, z, texts)


def check_substrate(substrate: Any, name: str = "The substrate") -> None:
    """Try a substrate on a few sentences, and raise a TaeBenchError that lists what does not conform.

    `name` is what the message calls the substrate.
    """
    faults: list[str] = []
    try:
        with guarded("it", LOADING_SECONDS):
            faults.extend(_faults(substrate))
    except TaeBenchError as error:
        faults.append(str(error))
    if faults:
        raise TaeBenchError("\n- ".join([f"{name} does not conform:", *faults]))
