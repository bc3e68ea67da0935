"""Turn an editor into a predictor for I1, so that a method predicts effects in its own terms."""

import numpy as np

from taebench.methods.api import (
    Editor,
    EditRequest,
    Effects,
    FitEditor,
    Interventions,
    Lab,
    Numbers,
    Predictor,
)
from taebench.methods.parts.forests import Describe, forest_predictor
from taebench.methods.parts.lengths import unit
from taebench.methods.parts.trials import EditTrial


def _against_own_edits(lab: Lab, editors: dict[str, Editor]) -> Describe:
    """Describe an edit by how it compares with each edit that the method itself would make of the same z."""
    mean = lab.vectors().mean(0)
    aims = [(factor, target) for factor in editors for target in np.unique(lab.pairs(factor).targets)]

    def describe(asked: Interventions) -> Numbers:
        ids, rest, columns = np.full(len(asked.factors), ""), asked.edits.astype(float), []
        for factor, target in aims:
            own = unit(editors[factor](EditRequest(ids, asked.vectors, np.full(len(ids), target))))
            along, start = (asked.edits * own).sum(1), ((asked.vectors - mean) * own).sum(1)
            cosine = (unit(asked.edits) * own).sum(1)
            columns.append([along, cosine, start * np.sign(along), np.abs(start + along) - np.abs(start)])
            rest = rest - (rest * own).sum(1, keepdims=True) * own
        # This is (aims, measures, items). The largest of each measure lets one split serve every factor.
        table, aimed = np.array(columns), np.array([asked.factors == factor for factor, _ in aims])[:, None]
        largest = [np.where(rows, table, table.min()).max(0) for rows in (aimed, ~aimed)]
        return np.vstack([*table, *largest, np.linalg.norm(rest, axis=1)]).T

    return describe


def fit_effect_model(lab: Lab, *, fit: FitEditor, also: Describe | None = None) -> Predictor:
    """Return a forest that sees an edit as the editors from `fit` do, and also sees what `also` gives.

    It learns from the lab's effects, and from one trial of each editor on validation items.
    """
    editors = {factor: editor for factor in lab.factors if (editor := fit(lab, factor)) is not None}
    parts = [lab.effects(), *(EditTrial(lab, factor).effects(editor) for factor, editor in editors.items())]
    parts = [part for part in parts if len(part.happened)]
    observed = Effects(
        Interventions(*map(np.concatenate, zip(*(part.interventions for part in parts), strict=True))),
        np.concatenate([part.happened for part in parts]),
    )
    # DAS has no editor at all on a narrow enough z.
    views = [view for view in (editors and _against_own_edits(lab, editors), also) if view]
    return forest_predictor(
        observed,
        lambda asked: np.hstack([asked.edits[:, :0], *(view(asked) for view in views)]),
        min_leaf=3,
        seed=int(lab.rng.integers(2**31)),
    )
