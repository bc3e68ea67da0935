"""Edits that know nothing of the factor. A method's premium is what it gains over the best of them."""

import numpy as np

from taebench.methods.access import Access, learning
from taebench.methods.api import Editor, Lab, Method


def fit_isotropic(lab: Lab, factor: str) -> Editor:
    """Return an editor whose edits are Gaussian noise, equal in every direction."""
    return lambda request: lab.rng.standard_normal(request.vectors.shape)


def fit_covariance(lab: Lab, factor: str) -> Editor:
    """Return an editor whose edits are Gaussian noise with the covariance of the fitting vectors."""
    variances, axes = lab.once("covariance", lambda: np.linalg.eigh(np.cov(lab.vectors().T)))
    colouring = (axes * np.sqrt(variances.clip(0))).T
    return lambda request: lab.rng.standard_normal(request.vectors.shape) @ colouring


def fit_other_factor(lab: Lab, factor: str) -> Editor:
    """Return an editor whose edits are the true edits of random fitting pairs of other factors."""
    edits = np.concatenate([lab.pairs(other).differences for other in lab.factors if other != factor])
    return lambda request: edits[lab.rng.integers(len(edits), size=len(request.ids))]


def nulls(draws: int) -> list[Method]:
    """Return the three generic nulls, each with `draws` variants that are drawn independently."""
    variants = [f"draw-{draw}" for draw in range(draws)]
    return [
        Method(name=name, kind="null", access=access, editor=dict.fromkeys(variants, fit))
        for name, fit, access in (
            ("isotropic", fit_isotropic, Access(tasks=("I2",))),
            ("covariance", fit_covariance, learning("I2")),
            ("other_factor", fit_other_factor, learning("I2", supervision=("pairs",))),
        )
    ]
