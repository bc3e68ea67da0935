"""The structured composer z_AB ≈ W_A z_A + W_B z_B + b, and its control with the rotations scrambled."""

from functools import partial

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.linalg import polar
from scipy.stats import ortho_group

from taebench.methods.access import Access
from taebench.methods.api import Composer, Lab, Method, Numbers
from taebench.methods.family import Family, FamilySettings
from taebench.methods.parts.regression import AffineMap, fit_ridge


class Settings(FamilySettings):
    """The section `methods.composition` of params.yaml, with the ridge penalties to choose from."""

    penalties: list[PositiveFloat] = Field(min_length=1)


def fit_map(lab: Lab, penalties: list[float]) -> AffineMap:
    """Fit the ridge map from two clauses' vectors side by side, (items, 2 * d_z), to their join's vector."""
    fitting, validation = (
        (np.hstack([first, second]), joined)
        for first, second, joined in (lab.compositions(), lab.compositions("validation"))
    )
    fitted, penalty = fit_ridge(fitting, validation, penalties)
    lab.report("penalty", penalty)
    return fitted


def _composer(fitted: AffineMap) -> Composer:
    return lambda request: fitted(np.hstack([request.first, request.second]))


def fit_composer(lab: Lab, *, penalties: list[float]) -> Composer:
    """Return a composer that applies the fitted ridge map to the two clauses' vectors."""
    return _composer(fit_map(lab, penalties))


def with_random_planes(weights: Numbers, rng: np.random.Generator) -> Numbers:
    """Return a square matrix like `weights` whose rotation turns in random planes.

    The matrix is split as stretch · rotation. The stretch and the rotation's angles are kept.
    """
    rotation, stretch = polar(weights, side="left")
    planes = ortho_group.rvs(len(weights), random_state=rng)
    return stretch @ planes @ rotation @ planes.T


def fit_random_rotation(lab: Lab, *, penalties: list[float]) -> Composer:
    """Return the structured composer with the rotation of each clause's matrix moved to random planes."""
    fitted = fit_map(lab, penalties)
    halves = [with_random_planes(half, lab.rng) for half in np.split(fitted.weights, 2)]
    return _composer(fitted._replace(weights=np.vstack(halves)))


def methods(settings: Settings) -> list[Method]:
    """Return the structured composer and its baseline with random rotations."""
    access = Access(
        tasks=("C2",),
        training_data=("fitting", "validation"),
        supervision=("compositions",),
        compute_seconds=settings.compute_seconds,
    )
    return [
        Method(
            name="structured_composer",
            access=access,
            composer=partial(fit_composer, penalties=settings.penalties),
            paired_reader="linear_probe",
        ),
        Method(
            name="random_rotation",
            kind="baseline",
            access=access,
            composer=partial(fit_random_rotation, penalties=settings.penalties),
        ),
    ]


FAMILY = Family("composition", Settings, methods, position=6)
