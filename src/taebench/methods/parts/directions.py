"""Editors that add one vector to every z, and the effect predictions of the probes behind them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from taebench.language.propositions import SLOTS
from taebench.methods.api import Editor, Interventions, Lab, Numbers, Predictor
from taebench.methods.parts.editors import constant_editor
from taebench.methods.parts.readers import FitClassifier, logistic
from taebench.methods.parts.trials import EditTrial
from taebench.methods.parts.tuning import Score, choose
from taebench.substrates.protocol import Vectors

# A probe knows nothing of decodes that break, so it never claims more certainty than this leaves.
DOUBT = 0.02


def fit_difference_of_means(lab: Lab, factor: str) -> Editor:
    """Return an editor that adds the mean difference of the fitting pairs with the same target value."""
    return constant_editor(
        lab.pairs(factor), lambda sources, counterfactuals: (counterfactuals - sources).mean(0)
    )


def _probe_weights(sources: Vectors, counterfactuals: Vectors, penalty: float) -> Numbers:
    both = np.concatenate([sources, counterfactuals])
    both = both - both.mean(0)
    # All coordinates share one scale, so that the weights are a direction in z's own space.
    return logistic(both / both.std(), np.repeat(["source", "target"], len(sources)), penalty).coef_[0]


def fit_probe_direction(lab: Lab, factor: str, penalties: Sequence[float] = (1.0,)) -> Editor:
    """Return an editor that adds the weights of a probe that tells counterfactuals from sources.

    A choice among several `penalties` needs validation pairs and decoder queries.
    """

    def fit(penalty: float) -> Editor:
        return constant_editor(lab.pairs(factor), partial(_probe_weights, penalty=penalty))

    def score(editor: Editor) -> Score:
        return EditTrial(lab, factor).by_success(editor)

    return lab.once(
        f"probe direction/{factor}", lambda: choose(lab, f"penalty/{factor}", penalties, fit, score)
    )


def fit_probe_predictor(lab: Lab, fit: FitClassifier) -> Predictor:
    """Return a predictor built from one probe for each slot, which `fit` makes.

    The probability that a slot changes is how far the edit moves its probe's output, in total variation.
    """
    labelled = [lab.labels(slot) for slot in SLOTS]
    mean, scale = labelled[0].questions.vectors.mean(0), labelled[0].questions.vectors.std(0) + 1e-12
    probes = [fit((questions.vectors - mean) / scale, answers) for questions, answers in labelled]

    def predict(asked: Interventions) -> Numbers:
        before, after = (asked.vectors - mean) / scale, (asked.vectors + asked.edits - mean) / scale
        moved = [
            np.abs(probe.predict_proba(after) - probe.predict_proba(before)).sum(1) / 2 for probe in probes
        ]
        return np.clip(np.stack([*moved, np.zeros(len(before))], axis=1), DOUBT, 1 - DOUBT)

    return predict
