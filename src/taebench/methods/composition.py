"""The structured composer z_AB ≈ W_A z_A + W_B z_B + b, and its control with the rotations scrambled.

In C3 the composer fits a second such map, from z_AB and z_A to z_B.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.linalg import polar
from scipy.stats import ortho_group

from taebench.methods.access import Access
from taebench.methods.api import Composer, Compositions, Lab, Method, Numbers, PositiveControl, Retriever
from taebench.methods.family import Family, FamilySettings, grid_ends
from taebench.methods.parts.regression import AffineMap, ridge_path
from taebench.methods.parts.trials import TRIAL_ITEMS
from taebench.methods.parts.tuning import Score, choose, most_tries


class Settings(FamilySettings):
    """The section `methods.composition` of params.yaml, with the ridge penalties to choose from."""

    penalties: list[PositiveFloat] = Field(min_length=1)


def _tuned_map(
    lab: Lab,
    name: str,
    examples: Callable[[Compositions], tuple[Numbers, Numbers]],
    penalties: list[float],
    decoded: bool,
) -> AffineMap:
    inputs, wanted = (rows[:TRIAL_ITEMS] for rows in examples(lab.compositions("validation")))
    natives = lab.decode(wanted) if decoded else None

    def score(fitted: AffineMap) -> Score:
        closeness = -float(((fitted(inputs) - wanted) ** 2).sum())
        if natives is None:
            return closeness, 0.0
        return float(np.mean(np.array(lab.decode(fitted(inputs))) == np.array(natives))), closeness

    return choose(lab, name, penalties, ridge_path(*examples(lab.compositions())), score)


def fit_map(lab: Lab, penalties: list[float], decoded: bool = False) -> AffineMap:
    """Fit the ridge map from two clauses' vectors side by side, (items, 2 * d_z), to their join's vector.

    With `decoded`, the penalty is chosen by how many validation items decode as their true vector does.
    Otherwise it is chosen by squared error.
    """
    return _tuned_map(lab, "penalty", lambda own: (np.hstack(own[:2]), own.joined), penalties, decoded)


def fit_retriever(lab: Lab, *, penalties: list[float]) -> Retriever:
    """Return a retriever that is a ridge map from the vectors of the join and of its first clause."""
    fitted = _tuned_map(
        lab,
        "penalty/retrieval",
        lambda own: (np.hstack([own.joined, own.first]), own.second),
        penalties,
        True,
    )
    return lambda request: fitted(np.hstack([request.joined, request.first]))


def _composer(fitted: AffineMap) -> Composer:
    return lambda request: fitted(np.hstack([request.first, request.second]))


def fit_composer(lab: Lab, *, penalties: list[float], decoded: bool = False) -> Composer:
    """Return a composer that applies the fitted ridge map to the two clauses' vectors."""
    return _composer(fit_map(lab, penalties, decoded))


def with_random_planes(weights: Numbers, rng: np.random.Generator) -> Numbers:
    """Return a square matrix like `weights` whose rotation turns in random planes.

    The matrix is split as stretch · rotation. The stretch and the rotation's angles are kept.
    """
    rotation, stretch = polar(weights, side="left")
    planes = ortho_group.rvs(len(weights), random_state=rng)
    return stretch @ planes @ rotation @ planes.T


def fit_random_rotation(lab: Lab, *, penalties: list[float], decoded: bool = False) -> Composer:
    """Return the structured composer with the rotation of each clause's matrix moved to random planes."""
    fitted = fit_map(lab, penalties, decoded)
    halves = [with_random_planes(half, lab.rng) for half in np.split(fitted.weights, 2)]
    return _composer(fitted._replace(weights=np.vstack(halves)))


def methods(settings: Settings) -> list[Method]:
    """Return the structured composer and its baseline with random rotations."""
    access = Access(
        tasks=("C2",),
        training_data=("fitting", "validation"),
        supervision=("compositions",),
        decoder_queries=2 * TRIAL_ITEMS * (1 + most_tries(settings.penalties)),
        compute_seconds=settings.compute_seconds,
    )
    return [
        Method(
            name="structured_composer",
            access=access.model_copy(update={"tasks": ("C2", "C3")}),
            composer=partial(fit_composer, penalties=settings.penalties, decoded=True),
            retriever=partial(fit_retriever, penalties=settings.penalties),
            positive_controls=(PositiveControl("slot-sum"),),
            paired_reader="linear_probe",
        ),
        Method(
            name="random_rotation",
            kind="baseline",
            access=access,
            composer=partial(fit_random_rotation, penalties=settings.penalties, decoded=True),
        ),
    ]


FAMILY = Family(
    "composition", Settings, methods, position=6, second_tries=lambda own: grid_ends(own.penalties)
)
