"""Coordinates in which vectors have about unit variance in every direction."""

import numpy as np

from taebench.methods.api import Numbers


def whitening_matrix(vectors: Numbers, floor: float) -> Numbers:
    """Return the matrix, (d_z, d_z), that gives `vectors` about unit variance in every direction.

    `floor` times the mean variance is added to each variance, so that directions with almost none are not
    blown up.
    """
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    return axes / np.sqrt(variances + floor * variances.mean())
