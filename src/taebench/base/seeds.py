"""Random streams named by what they are for, so that adding one never shifts another."""

import hashlib
import json

import numpy as np


def stable_int(*names: str | int | float) -> int:
    """Return a 63-bit hash of `names` that is the same in every process and on every machine."""
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:8]) >> 1


def stream(*names: str | int | float) -> np.random.Generator:
    """Return a new random generator whose seed depends only on `names`."""
    return np.random.default_rng(stable_int(*names))
