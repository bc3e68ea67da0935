"""An effect predictor that learns from observed edits, using only the geometry of z and δ."""

from functools import partial

import numpy as np
from pydantic import Field

from taebench.methods.api import Interventions, Lab, Method, Numbers, PositiveControl, Predictor
from taebench.methods.family import Family, FamilySettings
from taebench.methods.parts.algebra import whitening_matrix
from taebench.methods.parts.forests import forest_predictor


class Settings(FamilySettings):
    """The section `methods.effects` of params.yaml, with the size of the forest and of its leaves."""

    trees: int = Field(ge=1, le=10_000)
    min_leaf: int = Field(ge=1)


def fit_effect_forest(lab: Lab, *, settings: Settings) -> Predictor:
    """Return a predictor that is a forest of extremely randomised trees, fitted to observed edits."""
    vectors = lab.vectors()
    mean, whitening = vectors.mean(0), whitening_matrix(vectors, floor=1e-3)
    pairs = map(lab.pairs, lab.factors)
    along = np.stack([own.differences[own.targets == own.targets[0]].mean(0) @ whitening for own in pairs], 1)
    scales = np.abs((vectors - mean) @ whitening @ along).max(0).clip(1e-30)

    def features(asked: Interventions) -> Numbers:
        """Return where z and z + δ lie along each factor's mean edit, and how long and unusual δ is."""
        z, edit = (asked.vectors - mean) @ whitening, asked.edits @ whitening
        before, after = z @ along, (z + edit) @ along
        lengths = [np.linalg.norm(rows, axis=1) for rows in (edit, z + edit)]
        inward = (z * edit).sum(1) / np.maximum(lengths[0] ** 2, 1e-30)
        furthest = np.abs(after / scales).max(1)
        return np.column_stack([after * np.sign(before), np.abs(after - before), furthest, *lengths, inward])

    seed = int(lab.rng.integers(2**31))
    return forest_predictor(lab.effects(), features, trees=settings.trees, leaf=settings.min_leaf, seed=seed)


def methods(settings: Settings) -> list[Method]:
    """Return the effect forest, which enters I1."""
    method = Method(
        name="effect_forest",
        access=settings.access("I1", training_data=("fitting",), supervision=("pairs", "effects")),
        predictor=partial(fit_effect_forest, settings=settings),
        paired_reader="linear_probe",
        positive_controls=(PositiveControl("slot-blocks"),),
    )
    return [method]


FAMILY = Family("effects", Settings, methods, position=7)
