"""Apply edits at an exact length. The evaluator sets it, so no method gains from a larger edit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taebench.substrates.protocol import Vectors

DOSES = (0.5, 1.0, 2.0)
TOLERANCE = 1e-5


class Edited(NamedTuple):
    """Edited vectors, (items, d_z), with whether each edit was valid and how long it was, each (items,)."""

    vectors: Vectors
    # False where the edit was zero or not finite, or where E(x′) is so close to E(x) that float32 cannot
    # hold the dose. Those vectors are unchanged and their items fail.
    valid: NDArray[np.bool_]
    # The lengths of the move that was made and of the edit as proposed, each divided by ‖E(x′) − E(x)‖.
    energy_ratio: NDArray[np.float64]
    proposed_ratio: NDArray[np.float64]


def apply_edits(sources: Vectors, edits: NDArray, counterfactuals: Vectors, dose: float | None) -> Edited:
    """Return z + δ for each source z, with its edit δ scaled so that ‖δ‖ = dose · ‖E(x′) − E(x)‖.

    That norm is the distance from the source to its counterfactual. All three arrays are (items, d_z). A dose
    of None leaves δ as it is, which is how references are scored.
    """
    z, edits = sources.astype(np.float64), edits.astype(np.float64)
    budget = np.linalg.norm(counterfactuals - z, axis=1)
    with np.errstate(all="ignore"):
        proposed = np.linalg.norm(edits, axis=1) / budget
        valid = np.isfinite(proposed) & (proposed > 0)
        scaled = edits if dose is None else edits * (dose / proposed)[:, None]
        vectors = (z + np.where(valid[:, None], scaled, 0)).astype(np.float32)
        # The length is measured on the float32 vector that the decoder reads.
        ratio = np.where(valid, np.linalg.norm(vectors - z, axis=1) / budget, np.nan)
    if dose is not None:
        valid &= np.abs(ratio - dose) <= TOLERANCE
        vectors[~valid], ratio[~valid] = sources[~valid], np.nan
    return Edited(vectors, valid, ratio, np.where(valid, proposed, np.nan))
