"""Forests that learn what edits do to the decode, and the baseline among them that knows nothing of z."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from taebench.methods.api import Effects, Interventions, Numbers, Predictor

# Turns edits into features, (items, features).
Describe = Callable[[Interventions], Numbers]
# No forest claims more certainty than this leaves.
_DOUBT = 1e-3
# With one number to go on, smaller leaves would only fit noise, and a weak baseline flatters every method.
_SIZE_LEAF = 20


def forest_predictor(
    observed: Effects, describe: Describe, *, trees: int = 100, min_leaf: int = 5, seed: int = 0
) -> Predictor:
    """Return a forest that sees what `describe` gives, and each edit's length and factor."""
    known = np.unique(observed.interventions.factors)

    def features(asked: Interventions) -> Numbers:
        aims = asked.factors[:, None] == known
        return np.column_stack([describe(asked), np.linalg.norm(asked.edits, axis=1), aims])

    # Least squares on events of 0 or 1 is the Brier score.
    forest = ExtraTreesRegressor(trees, min_samples_leaf=min_leaf, random_state=seed)
    forest.fit(features(observed.interventions), observed.happened)
    return lambda asked: np.clip(forest.predict(features(asked)), _DOUBT, 1 - _DOUBT)


def size_predictor(observed: Effects) -> Predictor:
    """Return the forest that sees nothing but each edit's length and factor."""
    return forest_predictor(observed, lambda asked: asked.edits[:, :0], min_leaf=_SIZE_LEAF)
