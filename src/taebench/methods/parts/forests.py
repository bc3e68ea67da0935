"""Forests that learn what edits do to the decode, for I1. They differ in what they see of an edit."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from taebench.methods.api import EditRequest, Effects, FitEditor, Interventions, Lab, Numbers, Predictor
from taebench.methods.parts import algebra, tuning

# Turns edits into features, (items, features).
View = Callable[[Interventions], Numbers]
# No forest claims more certainty than this leaves.
_DOUBT = 1e-3


def forest_predictor(observed: Effects, *views: View, trees: int = 100, leaf: int, seed: int) -> Predictor:
    """Return a forest that sees what `views` give, and each edit's length and factor."""
    known = np.unique(observed.interventions.factors)

    def features(asked: Interventions) -> Numbers:
        lengths, aims = np.linalg.norm(asked.edits, axis=1), asked.factors[:, None] == known
        return np.column_stack([*(view(asked) for view in views), lengths, aims])

    # Least squares on events of 0 or 1 is the Brier score.
    forest = ExtraTreesRegressor(trees, min_samples_leaf=leaf, random_state=seed)
    forest.fit(features(observed.interventions), observed.happened)
    return lambda asked: np.clip(forest.predict(features(asked)), _DOUBT, 1 - _DOUBT)


def size_predictor(observed: Effects) -> Predictor:
    """Return the forest that sees nothing but each edit's length and factor."""
    # With one number to go on, smaller leaves would only fit noise, and a weak baseline flatters all methods.
    return forest_predictor(observed, leaf=20, seed=0)


def fit_effect_model(fit: FitEditor, lab: Lab, *views: View) -> Predictor:
    """Return a forest that sees `views`, and how an edit compares with those of the editors from `fit`.

    So a method predicts in its own terms. It learns from the lab's effects, and from a trial of each editor.
    """
    editors = {factor: editor for factor in lab.factors if (editor := fit(lab, factor)) is not None}
    parts = [lab.effects()]
    for factor, editor in editors.items():
        pairs, edits, (after, before, _) = tuning.trial(lab, factor, editor)
        asked = Interventions(pairs.sources, edits, np.full(len(edits), factor))
        parts.append(Effects.seen_in(asked, lab.parse(before), lab.parse(after)))
    tried, happened = zip(*(part for part in parts if len(part.happened)), strict=True)
    mean = lab.vectors().mean(0)
    aims = [(factor, target) for factor in editors for target in np.unique(lab.pairs(factor).targets)]

    def against_own_edits(asked: Interventions) -> Numbers:
        ids, rest, columns = np.full(len(asked.factors), ""), asked.edits.astype(float), []
        for factor, target in aims:
            own = algebra.unit(editors[factor](EditRequest(ids, asked.vectors, np.full(len(ids), target))))
            along, start = (asked.edits * own).sum(1), ((asked.vectors - mean) * own).sum(1)
            cosine = (algebra.unit(asked.edits) * own).sum(1)
            columns.append([along, cosine, start * np.sign(along), np.abs(start + along) - np.abs(start)])
            rest = rest - (rest * own).sum(1, keepdims=True) * own
        # This is (aims, measures, items). The largest of each measure lets one split serve every factor.
        table, aimed = np.array(columns), np.array([asked.factors == factor for factor, _ in aims])[:, None]
        largest = [np.where(rows, table, table.min()).max(0) for rows in (aimed, ~aimed)]
        return np.vstack([*table, *largest, np.linalg.norm(rest, axis=1)]).T

    # DAS has no editor at all on a narrow enough z.
    views = (against_own_edits, *views) if editors else views
    observed = Effects(Interventions(*map(np.concatenate, zip(*tried, strict=True))), np.vstack(happened))
    return forest_predictor(observed, *views, leaf=3, seed=int(lab.rng.integers(2**31)))
