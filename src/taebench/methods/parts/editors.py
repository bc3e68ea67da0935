"""What the editors that add a fixed vector share."""

from collections.abc import Callable

import numpy as np

from taebench.methods.api import Editor, Numbers, Pairs
from taebench.substrates.protocol import Vectors


def constant_editor(pairs: Pairs, direction: Callable[[Vectors, Vectors], Numbers]) -> Editor:
    """Return an editor that adds one fixed vector for each target value.

    `direction(sources, counterfactuals)` gives that vector, (d_z,), from the pairs with that value.
    """
    by_target = {
        target: direction(
            pairs.sources[pairs.targets == target], pairs.counterfactuals[pairs.targets == target]
        )
        for target in np.unique(pairs.targets)
    }
    return lambda request: np.stack([by_target[target] for target in request.targets])
