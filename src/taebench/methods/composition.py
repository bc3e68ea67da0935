"""The structured composer z_AB ≈ W_A z_A + W_B z_B + b, and its control with the rotations scrambled.

In C3 the composer fits a second such map, from z_AB and z_A to z_B.
"""

from functools import partial

import numpy as np
from scipy.linalg import polar
from scipy.stats import ortho_group

from taebench.methods.api import Composer, Lab, Method, Numbers, PositiveControl, Retriever
from taebench.methods.family import Family, FamilySettings, Grid, grid_ends
from taebench.methods.parts import algebra, tuning


class Settings(FamilySettings):
    """The section `methods.composition` of params.yaml, with the ridge penalties to choose from."""

    penalties: Grid


def fit_map(lab: Lab, penalties: Grid, retrieving: bool = False) -> algebra.AffineMap:
    """Fit the ridge map from A and B side by side, (items, 2 * d_z), to AB, or from AB and A to B.

    The penalty is chosen by how many validation items decode as their true vector does.
    """
    fitting, validation = (
        (np.hstack([joined, first]), second) if retrieving else (np.hstack([first, second]), joined)
        for first, second, joined in (lab.compositions(), lab.compositions("validation"))
    )
    inputs, wanted = (rows[: tuning.TRIAL_ITEMS] for rows in validation)
    natives = np.array(lab.decode(wanted))

    def score(fitted: algebra.AffineMap) -> tuning.Score:
        found = fitted(inputs)
        return float(np.mean(np.array(lab.decode(found)) == natives)), -float(((found - wanted) ** 2).sum())

    name = "penalty/retrieval" if retrieving else "penalty"
    return tuning.choose(lab, name, penalties, algebra.ridge_path(*fitting), score)


def with_random_planes(weights: Numbers, rng: np.random.Generator) -> Numbers:
    """Return a composer's `weights`, (2 * d_z, d_z), with each clause's rotation turning in random planes.

    Each clause's matrix is split as stretch · rotation. The stretch and the rotation's angles are kept.
    """
    halves = []
    for rotation, stretch in (polar(half, side="left") for half in np.split(weights, 2)):
        planes = ortho_group.rvs(len(rotation), random_state=rng)
        halves.append(stretch @ planes @ rotation @ planes.T)
    return np.vstack(halves)


def methods(settings: Settings) -> list[Method]:
    """Return the structured composer and its baseline with random rotations."""

    def composer(lab: Lab, scrambled: bool = False) -> Composer:
        fitted = fit_map(lab, settings.penalties)
        if scrambled:
            fitted = fitted._replace(weights=with_random_planes(fitted.weights, lab.rng))
        return lambda request: fitted(np.hstack([request.first, request.second]))

    def retriever(lab: Lab) -> Retriever:
        fitted = fit_map(lab, settings.penalties, retrieving=True)
        return lambda request: fitted(np.hstack([request.joined, request.first]))

    queries = 2 * tuning.TRIAL_ITEMS * (1 + tuning.most_tries(settings.penalties))
    access = partial(settings.access, supervision=("compositions",), decoder_queries=queries)
    scrambled = partial(composer, scrambled=True)
    return [
        Method(
            name="structured_composer",
            access=access("C2", "C3"),
            composer=composer,
            retriever=retriever,
            positive_controls=(PositiveControl("slot-sum"),),
            paired_reader="linear_probe",
        ),
        Method(name="random_rotation", kind="baseline", access=access("C2"), composer=scrambled),
    ]


FAMILY = Family("composition", Settings, methods, position=6, second_tries=grid_ends)
