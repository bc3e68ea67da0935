"""What the editors share."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from taebench.language.lexicon import FEWER_NOUNS
from taebench.methods.api import Editor, EditRequest, FitEditor, Lab, Numbers, Pairs, PositiveControl
from taebench.methods.parts.regression import AffineMap
from taebench.substrates.protocol import Vectors

# The true edit that exchanges two nouns is minus the one that puts them back, and both are items. So one
# fixed vector cannot edit order in any code.
FIXED_VECTOR_CONTROL = PositiveControl("slot-blocks", exempt=("order",))


def constant_editor(pairs: Pairs, direction: Callable[[Vectors, Vectors], Numbers]) -> Editor:
    """Return an editor that adds one fixed vector for each target value.

    `direction(sources, counterfactuals)` gives that vector, (d_z,), from the pairs with that value.
    """
    vectors = {
        target: direction(
            pairs.sources[pairs.targets == target], pairs.counterfactuals[pairs.targets == target]
        )
        for target in np.unique(pairs.targets)
    }
    return lambda request: np.stack([vectors[target] for target in request.targets])


def towards(pairs: Pairs, target: str) -> tuple[Numbers, Numbers]:
    """Return the vectors z and the true edits Δ that lead towards the value `target`.

    A pair for the other value, read backwards, is such an edit too.
    """
    forwards = pairs.targets == target
    backwards = ~forwards if target else forwards
    return (
        np.concatenate([pairs.sources[forwards], pairs.counterfactuals[backwards]]),
        np.concatenate([pairs.differences[forwards], -pairs.differences[backwards]]),
    )


def by_target(maps: Mapping[str, AffineMap | Callable[[Numbers], Numbers]]) -> Editor:
    """Return an editor from one map for each target value, which takes vectors and gives their edits."""

    def edit(request: EditRequest) -> Numbers:
        edits = np.empty_like(request.vectors)
        for target, own in maps.items():
            edits[request.targets == target] = own(request.vectors[request.targets == target])
        return edits

    return edit


def with_fewer_nouns(fit: FitEditor) -> dict[str, FitEditor]:
    """Return an editor's variants: itself, and for order itself fitted on each smaller set of nouns."""

    def limited(lab: Lab, factor: str, count: int) -> Editor | None:
        own = lab.with_nouns(count) if factor == "order" else None
        return None if own is None else fit(own, factor)

    return {"": fit} | {f"nouns-{count}": partial(limited, count=count) for count in FEWER_NOUNS}
