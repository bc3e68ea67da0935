"""The lengths of vectors."""

import numpy as np

from taebench.methods.api import Numbers


def squared(rows: Numbers) -> Numbers:
    """Return the squared length of each vector along the last axis."""
    return np.square(rows, dtype=float).sum(-1)


def unit(rows: Numbers) -> Numbers:
    """Return each vector along the last axis scaled to length 1. A zero vector stays zero."""
    return rows / np.sqrt(squared(rows)).clip(1e-30)[..., None]
