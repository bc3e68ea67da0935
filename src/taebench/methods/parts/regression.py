"""Ridge regression between vectors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from taebench.methods.api import Numbers


class AffineMap(NamedTuple):
    """The map (inputs − input_mean) · weights + output_mean."""

    input_mean: Numbers
    # (inputs, outputs)
    weights: Numbers
    output_mean: Numbers

    def __call__(self, inputs: Numbers) -> Numbers:
        """Apply the map to `inputs`, (items, inputs), and return (items, outputs)."""
        return (inputs - self.input_mean) @ self.weights + self.output_mean


def fit_sparse_ridge(
    fitting: tuple[csr_array, Numbers], validation: tuple[csr_array, Numbers], penalties: Sequence[float]
) -> Callable[[csr_array], Numbers]:
    """Return a ridge map from thousands of sparse features, such as word counts.

    The arguments mean the same as in `fit_ridge`.
    """
    inputs, outputs = fitting
    input_mean, output_mean = inputs.mean(0), outputs.mean(0)
    scatter = (inputs.T @ inputs).toarray() - inputs.shape[0] * np.outer(input_mean, input_mean)
    products, unit = inputs.T @ (outputs - output_mean), np.eye(len(scatter)) * scatter.diagonal().mean()

    def fitted(penalty: float) -> Callable[[csr_array], Numbers]:
        weights = cho_solve(cho_factor(scatter + penalty * unit), products)
        return lambda rows: rows @ weights - input_mean @ weights + output_mean

    return min(map(fitted, penalties), key=lambda model: ((model(validation[0]) - validation[1]) ** 2).sum())


def ridge_path(inputs: Numbers, outputs: Numbers) -> Callable[[float], AffineMap]:
    """Return what gives the ridge map at any penalty, which is relative to the inputs' variance."""
    inputs, outputs = inputs.astype(np.float64), outputs.astype(np.float64)
    centred, means = inputs - inputs.mean(0), (inputs.mean(0), outputs.mean(0))
    # One decomposition serves every penalty.
    scatter, axes = np.linalg.eigh(centred.T @ centred)
    along_axes = axes.T @ (centred.T @ outputs)
    return lambda penalty: AffineMap(
        means[0], axes / (scatter + penalty * scatter.mean()) @ along_axes, means[1]
    )


def fit_ridge(
    fitting: tuple[Numbers, Numbers], validation: tuple[Numbers, Numbers], penalties: Sequence[float]
) -> tuple[AffineMap, float]:
    """Return the ridge map with the least squared error on `validation`, and its penalty.

    `fitting` and `validation` each hold inputs and outputs, with one row for each item. Penalties are
    relative to the inputs' variance, so that they suit any scale.
    """
    maps = dict(zip(penalties, map(ridge_path(*fitting), penalties), strict=True))
    best = min(maps, key=lambda penalty: ((maps[penalty](validation[0]) - validation[1]) ** 2).sum())
    return maps[best], best
