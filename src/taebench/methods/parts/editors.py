"""What the editors share."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from taebench.language.factors import FACTORS
from taebench.language.lexicon import FEWER_NOUNS
from taebench.methods.api import Editor, EditRequest, FitEditor, Lab, Numbers, Pairs, PositiveControl
from taebench.methods.parts.algebra import AffineMap

# The true edit that exchanges two nouns is minus the one that puts them back, and both are items. So one
# fixed vector cannot edit order in any code.
FIXED_VECTOR_CONTROL = PositiveControl("slot-blocks", exempt=("order",))


def constant_editor(pairs: Pairs, direction: Callable[[Pairs], Numbers]) -> Editor:
    """Return an editor that adds the vector, (d_z,), that `direction` makes of each target value's pairs."""
    vectors = {target: direction(pairs.rows(pairs.targets == target)) for target in np.unique(pairs.targets)}
    return lambda request: np.stack([vectors[target] for target in request.targets])


def fit_difference_of_means(lab: Lab, factor: str) -> Editor:
    """Return an editor that adds the mean difference of the fitting pairs with the same target value."""
    return constant_editor(lab.pairs(factor), lambda pairs: pairs.differences.mean(0))


def towards(pairs: Pairs, target: str) -> tuple[Numbers, Numbers]:
    """Return the vectors z and the true edits Δ that lead towards the value `target`.

    A pair for the other value, read backwards, is such an edit too.
    """
    forwards = pairs.targets == target
    backwards = ~forwards if target else forwards
    vectors = np.concatenate([pairs.sources[forwards], pairs.counterfactuals[backwards]])
    return vectors, np.concatenate([pairs.differences[forwards], -pairs.differences[backwards]])


def by_target(maps: Mapping[str, AffineMap | Callable[[Numbers], Numbers]]) -> Editor:
    """Return an editor from one map for each target value, which takes vectors and gives their edits."""

    def edit(request: EditRequest) -> Numbers:
        edits = np.empty_like(request.vectors)
        for target, own in maps.items():
            edits[request.targets == target] = own(request.vectors[request.targets == target])
        return edits

    return edit


def is_left_out(factor: str, listed: list[str]) -> bool:
    """Return whether a list of factors leaves `factor` out. One that brings its own judge never is."""
    return factor in FACTORS and factor not in listed


def with_fewer_nouns(fit: FitEditor) -> dict[str, FitEditor]:
    """Return an editor's variants: itself, and for order itself fitted on each smaller set of nouns."""

    def limited(lab: Lab, factor: str, count: int) -> Editor | None:
        own = lab.with_nouns(count) if factor == "order" else None
        return None if own is None else fit(own, factor)

    return {"": fit} | {f"nouns-{count}": partial(limited, count=count) for count in FEWER_NOUNS}
