"""The method family of dictionaries: PCA, random atoms and a sparse autoencoder.

All three share their adapters, so only the dictionary differs.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from taebench.methods.access import Access
from taebench.methods.api import Editor, Lab, Method, Numbers, Reader
from taebench.methods.family import Family, FamilySettings
from taebench.methods.parts.editors import constant_editor
from taebench.methods.parts.readers import cautious, logistic, per_subject
from taebench.methods.parts.sparse_coding import (
    Dictionary,
    principal_components,
    random_atoms,
    topk_autoencoder,
)
from taebench.substrates.protocol import Vectors


class Settings(FamilySettings):
    """The section `methods.dictionaries` of params.yaml.

    A sparse dictionary has `features` atoms, of which `active` are used for one vector. An edit moves
    `edited_features` of them.
    """

    features: int = Field(ge=2, le=16384)
    active: int = Field(ge=1)
    edited_features: int = Field(ge=1)
    sae_steps: int = Field(ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _is_sparse(self) -> "Settings":
        if self.active >= self.features:
            raise ValueError(f"active ({self.active}) must be less than features ({self.features})")
        return self


class Adapters:
    """The codec, reader and editor of the dictionary that `learn` makes from the fitting vectors."""

    def __init__(self, learn: Callable[[Vectors], Dictionary], edited_features: int) -> None:
        self._learn, self._edited_features = learn, edited_features
        # Learning uses no supervision, so the refits on shuffled supervision get the same dictionary.
        self._learned: dict[bytes, Dictionary] = {}

    def _fit(self, lab: Lab) -> Dictionary:
        vectors = lab.vectors()
        if (key := hashlib.sha256(vectors.tobytes()).digest()) not in self._learned:
            self._learned[key] = self._learn(vectors)
        dictionary = self._learned[key]
        lab.report("dead_features", np.mean((dictionary.features(vectors) != 0).sum(0) == 0))
        lab.report("realised_sparsity", (dictionary.features(lab.vectors("validation")) != 0).sum(1).mean())
        return dictionary

    def dictionary(self, lab: Lab) -> Dictionary:
        """Return the dictionary, which is learned on first use and also serves as the codec."""
        return lab.once("dictionary", lambda: self._fit(lab))

    def reader(self, lab: Lab, topic: str) -> Reader:
        """Return a linear probe for `topic` on the dictionary's features."""
        dictionary, labels = self.dictionary(lab), lab.labels(topic)
        scale = np.sqrt(np.mean(dictionary.features(labels.questions.vectors).data ** 2))
        return per_subject(labels, lambda questions: dictionary.features(questions.vectors) / scale, logistic)

    def editor(self, lab: Lab, factor: str) -> Editor:
        """Return an editor that moves the features whose mean changes most, each by that change."""
        dictionary = self.dictionary(lab)

        def direction(sources: Vectors, counterfactuals: Vectors) -> Numbers:
            change = (dictionary.features(counterfactuals) - dictionary.features(sources)).mean(0)
            top = np.argsort(-np.abs(change), kind="stable")[: self._edited_features]
            return change[top] @ dictionary.atoms[top]

        return constant_editor(lab.pairs(factor), direction)


def methods(settings: Settings) -> list[Method]:
    """Return PCA, the random dictionary and the sparse autoencoder, with the same limit on code size."""
    size = 2 * settings.active
    access = Access(
        tasks=("R1", "R2", "C1", "I2", "A1"),
        training_data=("fitting", "validation"),
        supervision=("labels", "pairs"),
        representation_size=size,
        compute_seconds=settings.compute_seconds,
    )

    def method(
        name: str, learn: Callable[[Vectors], Dictionary], baseline_in: tuple[str, ...] = ()
    ) -> Method:
        adapters = Adapters(learn, settings.edited_features)
        return Method(
            name=name,
            access=access,
            reader=cautious(adapters.reader),
            editor=adapters.editor,
            codec=adapters.dictionary,
            baseline_in=baseline_in,
        )

    sparse: dict[str, Any] = {"features": settings.features, "active": settings.active}
    return [
        method("pca", partial(principal_components, size=size), ("C1",)),
        method("random_dictionary", partial(random_atoms, **sparse), ("C1",)),
        method("sae", partial(topk_autoencoder, **sparse, steps=settings.sae_steps)),
    ]


FAMILY = Family("dictionaries", Settings, methods, position=5)
