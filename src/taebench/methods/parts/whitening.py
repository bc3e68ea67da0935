"""Coordinates in which vectors have about unit variance in every direction."""

import numpy as np

from taebench.methods.api import Numbers


def whitening_matrix(vectors: Numbers, floor: float) -> Numbers:
    """`floor`, relative to the mean variance, keeps directions with almost none from being blown up."""
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    return axes / np.sqrt(variances + floor * variances.mean())
