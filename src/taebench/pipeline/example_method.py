"""An example: edit z as the most similar fitting pair with the same target value was edited."""

import numpy as np

from taebench.api import Access, Editor, EditRequest, Lab, Method, Numbers


def fit(lab: Lab, factor: str) -> Editor:
    """Return an editor for `factor` that copies the difference of the nearest fitting pair."""
    pairs = lab.pairs(factor)
    centre = pairs.sources.mean(0)

    def edit(request: EditRequest) -> Numbers:
        similarity = (request.vectors - centre) @ (pairs.sources - centre).T
        similarity[request.targets[:, None] != pairs.targets] = -np.inf
        return pairs.differences[similarity.argmax(1)]

    return edit


method = Method(
    name="nearest_pair",
    access=Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",)),
    editor=fit,
    paired_reader="linear_probe",
)
