"""The edits whose effects I1 asks for."""

import numpy as np
import pandas as pd

from taebench.base.seeds import stream
from taebench.methods.api import Interventions
from taebench.protocol.encodings import Encodings

EDIT_KINDS = ("clean", "polluted", "random", "overdosed")
OVERDOSE = 3.0
RANDOM_DOSE = 2.0


def draw_interventions(
    items: pd.DataFrame, encodings: Encodings, name: str
) -> tuple[Interventions, np.ndarray]:
    """Draw one edit for each item, and return the edits with the kind of each. `name` seeds the draw.

    A clean edit is the item's true edit, and an overdosed one is a multiple of it. A polluted edit adds the
    true edit of another factor's item. A random edit is Gaussian noise.
    """
    rng = stream("interventions", name)
    z = encodings.under_test(items.source_text)
    clean = encodings.of(items.target_text) - encodings.of(items.source_text)
    factors = items.factor.to_numpy(dtype=str)
    pollution = np.empty_like(clean)
    for factor in np.unique(factors):
        own = factors == factor
        pollution[own] = clean[rng.choice(np.flatnonzero(~own), own.sum())]
    noise = rng.standard_normal(z.shape, dtype=np.float32)
    noise *= RANDOM_DOSE * (np.linalg.norm(clean, axis=1) / np.linalg.norm(noise, axis=1))[:, None]
    kinds = rng.permutation(len(items)) % len(EDIT_KINDS)
    edits = np.stack([clean, clean + pollution, noise, OVERDOSE * clean])[kinds, np.arange(len(items))]
    return Interventions(z, edits, factors), np.array(EDIT_KINDS)[kinds]
