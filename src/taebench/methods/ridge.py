"""The ridge operator Δ̂ = Wz + b, an edit that depends on z, and its rank truncations."""

from functools import partial

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from taebench.methods.access import Access
from taebench.methods.api import Editor, EditRequest, Lab, Method, Numbers, Pairs
from taebench.methods.family import Family, FamilySettings
from taebench.methods.parts.regression import AffineMap, fit_ridge


class Settings(FamilySettings):
    """The section `methods.ridge` of params.yaml: the penalties to choose from, and the variants' ranks."""

    penalties: list[PositiveFloat] = Field(min_length=1)
    ranks: list[PositiveInt]


def _towards(pairs: Pairs, target: str) -> tuple[Numbers, Numbers]:
    """Return the vectors z and the true edits Δ that lead towards the value `target`.

    A pair for the other value, read backwards, is such an edit too.
    """
    forwards = pairs.targets == target
    backwards = ~forwards if target else forwards
    return (
        np.concatenate([pairs.sources[forwards], pairs.counterfactuals[backwards]]),
        np.concatenate([pairs.differences[forwards], -pairs.differences[backwards]]),
    )


def fit_operators(lab: Lab, factor: str, penalties: list[float]) -> dict[str, tuple[AffineMap, Numbers]]:
    """Fit a ridge operator for each target value of `factor`, and return each with its output axes.

    The axes are the columns of a (d_z, d_z) matrix, in falling order of the outputs' variance along them.
    """
    fitting, validation = lab.pairs(factor), lab.pairs(factor, "validation")
    operators = {}
    for target in np.unique(fitting.targets):
        examples = _towards(fitting, target)
        operator, penalty = fit_ridge(examples, _towards(validation, target), penalties)
        lab.report("/".join(filter(None, ("penalty", factor, target))), penalty)
        operators[target] = operator, np.linalg.eigh(np.cov(operator(examples[0]).T))[1][:, ::-1]
    return operators


def fit_operator(lab: Lab, factor: str, *, penalties: list[float], rank: int | None = None) -> Editor:
    """Return an editor that applies the ridge operator, with its weights cut to `rank` if one is given."""
    operators = {
        target: operator._replace(weights=operator.weights @ axes[:, :rank] @ axes[:, :rank].T)
        for target, (operator, axes) in lab.once(
            factor, lambda: fit_operators(lab, factor, penalties)
        ).items()
    }

    def edit(request: EditRequest) -> Numbers:
        edits = np.empty_like(request.vectors)
        for target, operator in operators.items():
            edits[request.targets == target] = operator(request.vectors[request.targets == target])
        return edits

    return edit


def methods(settings: Settings) -> list[Method]:
    """Return the ridge operator, with a variant at full rank and one for each of the settings' ranks."""
    fit = partial(fit_operator, penalties=settings.penalties)
    access = Access(
        tasks=("I2",),
        training_data=("fitting", "validation"),
        supervision=("pairs",),
        compute_seconds=settings.compute_seconds,
    )
    editors = {"": fit} | {f"rank-{rank}": partial(fit, rank=rank) for rank in settings.ranks}
    return [Method(name="ridge", access=access, editor=editors, paired_reader="linear_probe")]


FAMILY = Family("ridge", Settings, methods, position=3)
