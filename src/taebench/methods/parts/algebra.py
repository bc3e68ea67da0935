"""The linear algebra that methods and studies share: lengths, angles, whitening and ridge regression."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from taebench.methods.api import Numbers


def squared(rows: Numbers) -> Numbers:
    """Return the squared length of each vector along the last axis."""
    return np.square(rows, dtype=float).sum(-1)


def unit(rows: Numbers) -> Numbers:
    """Return each vector along the last axis scaled to length 1. A zero vector stays zero."""
    return rows / np.sqrt(squared(rows)).clip(1e-30)[..., None]


def cosines(first: Numbers, second: Numbers) -> Numbers:
    """Return the cosine between corresponding vectors along the last axis."""
    return (unit(first) * unit(second)).sum(-1)


def whitening_matrix(vectors: Numbers, floor: float) -> Numbers:
    """Return the matrix, (d_z, d_z), that gives `vectors` about unit variance in every direction.

    `floor` times the mean variance is added to each, so that directions with almost none are not blown up.
    """
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    return axes / np.sqrt(variances + floor * variances.mean())


class AffineMap(NamedTuple):
    """The map (inputs − input_mean) · weights + output_mean, whose weights are (inputs, outputs)."""

    input_mean: Numbers
    weights: Numbers
    output_mean: Numbers

    def __call__(self, inputs: Numbers) -> Numbers:
        """Apply the map to `inputs`, (items, inputs), and return (items, outputs)."""
        return (inputs - self.input_mean) @ self.weights + self.output_mean


def ridge_path(inputs: Numbers, outputs: Numbers) -> Callable[[float], AffineMap]:
    """Return what gives the ridge map at any penalty, which is relative to the inputs' variance."""
    inputs, outputs = inputs.astype(np.float64), outputs.astype(np.float64)
    centred, before, after = inputs - inputs.mean(0), inputs.mean(0), outputs.mean(0)
    # One decomposition serves every penalty.
    scatter, axes = np.linalg.eigh(centred.T @ centred)
    along_axes = axes.T @ (centred.T @ outputs)
    return lambda penalty: AffineMap(before, axes / (scatter + penalty * scatter.mean()) @ along_axes, after)
