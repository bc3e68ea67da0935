"""The method family of dictionaries: PCA, random atoms and a sparse autoencoder.

All three share their adapters, so only the dictionary differs.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy.sparse import csr_array, hstack

from taebench.methods.access import Access, DataRole
from taebench.methods.api import (
    Editor,
    Interventions,
    Lab,
    Method,
    Numbers,
    Predictor,
    Reader,
)
from taebench.methods.family import Family, TrainedFamilySettings, grid_ends, longer
from taebench.methods.parts.editors import FIXED_VECTOR_CONTROL, constant_editor
from taebench.methods.parts.effect_model import fit_effect_model
from taebench.methods.parts.readers import PENALTIES, cautious, tuned_reader
from taebench.methods.parts.sparse_coding import (
    Dictionary,
    principal_components,
    random_atoms,
    topk_autoencoder,
)
from taebench.methods.parts.trials import trial_queries
from taebench.substrates.protocol import Vectors


class Settings(TrainedFamilySettings):
    """The section `methods.dictionaries` of params.yaml.

    A sparse dictionary has `features` atoms, of which `active` are used for one vector. An edit moves
    `edited_features` of them.
    """

    features: int = Field(ge=2, le=16384)
    active: int = Field(ge=1)
    edited_features: int = Field(ge=1)
    # The most steps that the sparse autoencoder makes.
    sae_steps: int = Field(ge=1, le=1_000_000)
    # The probes on the features choose among these.
    penalties: list[PositiveFloat] = Field(list(PENALTIES), min_length=1)

    @model_validator(mode="after")
    def _is_sparse(self) -> "Settings":
        if self.active >= self.features:
            raise ValueError(f"active ({self.active}) must be less than features ({self.features})")
        return self


class Adapters:
    """The answers to each task from the dictionary that `learn` makes of the vectors of `role`."""

    def __init__(
        self,
        learn: Callable[[Vectors], Dictionary],
        edited_features: int,
        role: DataRole = "fitting",
        penalties: Sequence[float] = PENALTIES,
    ) -> None:
        self._learn, self._edited_features, self._role, self._penalties = (
            learn,
            edited_features,
            role,
            penalties,
        )
        # Learning uses no supervision, so the refits on shuffled supervision get the same dictionary.
        self._learned: dict[bytes, Dictionary] = {}

    def _fit(self, lab: Lab) -> Dictionary:
        vectors = lab.vectors(self._role)
        if (key := hashlib.sha256(vectors.tobytes()).digest()) not in self._learned:
            self._learned[key] = self._learn(vectors)
        dictionary = self._learned[key]
        if dictionary.stopped:
            dictionary.stopped.report(lab, "dictionary")
        lab.report("dead_features", np.mean((dictionary.features(vectors) != 0).sum(0) == 0))
        lab.report("realised_sparsity", (dictionary.features(lab.vectors("validation")) != 0).sum(1).mean())
        return dictionary

    def dictionary(self, lab: Lab) -> Dictionary:
        """Return the dictionary, which is learned on first use and also serves as the codec."""
        return lab.once("dictionary", lambda: self._fit(lab))

    def reader(self, lab: Lab, topic: str) -> Reader:
        """Return a linear probe for `topic` on the dictionary's features."""
        dictionary = self.dictionary(lab)
        scale = np.sqrt(np.mean(dictionary.features(lab.vectors("validation")).data ** 2))

        def features(vectors: Vectors) -> Any:
            own = dictionary.features(vectors) / scale
            # A few examples cannot weigh each of a thousand features. Their sums along the atoms help.
            return (
                own.toarray() if dictionary.dense else hstack([own, csr_array(own @ dictionary.atoms)], "csr")
            )

        return tuned_reader(lab, topic, features, self._penalties)

    def editor(self, lab: Lab, factor: str) -> Editor:
        """Return an editor that moves the features whose mean changes most, each by that change."""
        dictionary = self.dictionary(lab)

        def direction(sources: Vectors, counterfactuals: Vectors) -> Numbers:
            change = (dictionary.features(counterfactuals) - dictionary.features(sources)).mean(0)
            top = np.argsort(-np.abs(change), kind="stable")[: self._edited_features]
            return change[top] @ dictionary.atoms[top]

        return lab.once(f"editor/{factor}", lambda: constant_editor(lab.pairs(factor), direction))

    def predictor(self, lab: Lab) -> Predictor:
        """Return a predictor that sees the dictionary's own edits, its features' strength and its error."""
        dictionary = self.dictionary(lab)

        known = dictionary.features(lab.vectors())
        strongest = known.max(0).toarray().clip(known.data.mean())

        def in_features(asked: Interventions) -> Numbers:
            columns = []
            for z in (asked.vectors, asked.vectors + asked.edits):
                own = dictionary.features(z)
                missed = np.linalg.norm(z - dictionary.mean - own @ dictionary.atoms, axis=1)
                columns.append([missed, own.power(2).sum(1), own.multiply(1 / strongest).max(1).toarray()])
            before, after = np.array(columns)
            return np.vstack([after, after - before]).T

        return fit_effect_model(lab, fit=self.editor, also=in_features)


def methods(settings: Settings) -> list[Method]:
    """Return PCA, the random dictionary and the sparse autoencoder, with the same limit on code size."""
    size = 2 * settings.active
    access = Access(
        tasks=("R1", "R2", "C1", "I2", "A1"),
        training_data=("fitting", "validation", "corpus"),
        supervision=("labels", "pairs"),
        representation_size=size,
        compute_seconds=settings.compute_seconds,
    )
    predicting = {
        "tasks": (*access.tasks, "I1"),
        "supervision": (*access.supervision, "effects"),
        "decoder_queries": trial_queries(1),
    }

    def method(name: str, learn: Callable[[Vectors], Dictionary]) -> Method:
        adapters, is_sae = (
            Adapters(learn, settings.edited_features, "corpus", settings.penalties),
            name == "sae",
        )
        return Method(
            name=name,
            access=access.model_copy(update=predicting) if is_sae else access,
            reader=cautious(adapters.reader),
            editor=adapters.editor,
            codec=adapters.dictionary,
            predictor=adapters.predictor if is_sae else None,
            baseline_in=() if is_sae else ("C1",),
            positive_controls=(FIXED_VECTOR_CONTROL._replace(code="narrow-blocks"),),
        )

    sparse: dict[str, Any] = {"features": settings.features, "active": settings.active}
    trained = partial(topk_autoencoder, **sparse, steps=settings.sae_steps, patience=settings.patience)
    return [
        method("pca", partial(principal_components, size=size)),
        method("random_dictionary", partial(random_atoms, **sparse)),
        method("sae", trained),
    ]


FAMILY = Family(
    "dictionaries",
    Settings,
    methods,
    position=5,
    second_tries=lambda own: grid_ends(own.penalties) | longer(own, "sae_steps"),
)
