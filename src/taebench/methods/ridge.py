"""The ridge operator Δ̂ = Wz + b, an edit that depends on z, and its rank truncations."""

from functools import partial

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from taebench.methods.access import Access
from taebench.methods.api import Editor, Lab, Method, Numbers, PositiveControl
from taebench.methods.family import Family, FamilySettings, grid_ends
from taebench.methods.parts.editors import by_target, towards, with_fewer_nouns
from taebench.methods.parts.effect_model import fit_effect_model
from taebench.methods.parts.regression import AffineMap, ridge_path
from taebench.methods.parts.trials import EditTrial, trial_queries
from taebench.methods.parts.tuning import choose, most_tries, setting

# For each target value: the operator, and its output axes.
Operators = dict[str, tuple[AffineMap, Numbers]]


class Settings(FamilySettings):
    """The section `methods.ridge` of params.yaml: the penalties to choose from, and the variants' ranks."""

    penalties: list[PositiveFloat] = Field(min_length=1)
    ranks: list[PositiveInt]


def _editor(operators: Operators, rank: int | None) -> Editor:
    return by_target(
        {
            target: operator._replace(weights=operator.weights @ axes[:, :rank] @ axes[:, :rank].T)
            for target, (operator, axes) in operators.items()
        }
    )


def fit_operators(
    lab: Lab, factor: str, penalties: list[float], *, rank: int | None = None, decoded: bool = False
) -> Operators:
    """Fit a ridge operator for each target value of `factor`, and return each with its output axes.

    The axes are the columns of a (d_z, d_z) matrix, in falling order of the outputs' variance along them. The
    penalty is the one that validates best at `rank`: by success if `decoded`, and otherwise by cosine.
    """
    pairs = lab.pairs(factor)
    examples = {target: towards(pairs, target) for target in np.unique(pairs.targets)}
    paths = {target: (ridge_path(*own), np.cov(own[0].T)) for target, own in examples.items()}

    def fit(penalty: float) -> Operators:
        maps = {target: (path(penalty), spread) for target, (path, spread) in paths.items()}
        return {
            target: (own, np.linalg.eigh(own.weights.T @ spread @ own.weights)[1][:, ::-1])
            for target, (own, spread) in maps.items()
        }

    trial = EditTrial(lab, factor)
    score = trial.by_success if decoded else trial.by_cosine
    name = setting("penalty", factor, f"rank-{rank}" if rank else "")
    return choose(lab, name, penalties, fit, lambda operators: score(_editor(operators, rank)))


def fit_operator(
    lab: Lab, factor: str, *, penalties: list[float], rank: int | None = None, decoded: bool = False
) -> Editor:
    """Return an editor that applies the ridge operator, with its weights cut to `rank` if one is given."""
    return lab.once(
        f"ridge/{factor}/{rank}",
        lambda: _editor(fit_operators(lab, factor, penalties, rank=rank, decoded=decoded), rank),
    )


def methods(settings: Settings) -> list[Method]:
    """Return the ridge operator: at full rank, at each of the settings' ranks, and with fewer nouns."""
    fit = partial(fit_operator, penalties=settings.penalties, decoded=True)
    editors = with_fewer_nouns(fit) | {f"rank-{rank}": partial(fit, rank=rank) for rank in settings.ranks}
    access = Access(
        tasks=("I1", "I2"),
        training_data=("fitting", "validation"),
        supervision=("pairs", "effects"),
        decoder_queries=trial_queries(len(editors) * most_tries(settings.penalties) + 1),
        compute_seconds=settings.compute_seconds,
    )
    return [
        Method(
            name="ridge",
            access=access,
            editor=editors,
            predictor=partial(fit_effect_model, fit=fit),
            paired_reader="linear_probe",
            positive_controls=(PositiveControl("signed-order"), PositiveControl("slot-sum", ("I2",), ("",))),
        )
    ]


FAMILY = Family("ridge", Settings, methods, position=3, second_tries=lambda own: grid_ends(own.penalties))
