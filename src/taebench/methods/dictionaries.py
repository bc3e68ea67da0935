"""The method family of dictionaries: PCA, random atoms and a sparse autoencoder, with the same adapters."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field, model_validator
from scipy.sparse import csr_array, hstack
from sklearn.decomposition import PCA
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from taebench.base.seeds import stream
from taebench.methods.access import DataRole
from taebench.methods.api import Editor, Interventions, Lab, Method, Numbers, Pairs, Predictor, Reader
from taebench.methods.family import Family, Grid, TrainedFamilySettings, grid_ends, longer
from taebench.methods.parts import algebra, descent, editors, forests, tuning
from taebench.methods.parts.readers import PENALTIES, cautious, tuned_reader
from taebench.substrates.parts.linear import linear
from taebench.substrates.protocol import Vectors

DICTIONARY_TASKS = ("R1", "R2", "C1", "I2", "A1")
_HELD_OUT, _CHECK_EVERY = 1024, 100
# Both kinds of coordinates are tried for this many steps, and judged on this many validation vectors.
_TRIAL_STEPS, _TRIAL_VECTORS = 400, 256
_WHITENING_FLOOR = 0.5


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
    penalties: Grid = Field(list(PENALTIES))

    @model_validator(mode="after")
    def _is_sparse(self) -> "Settings":
        if self.active >= self.features:
            raise ValueError(f"active ({self.active}) must be less than features ({self.features})")
        return self


def _spread(values: Numbers, indices: Numbers, features: int) -> csr_array:
    starts = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    return csr_array((values.flatten(), indices.flatten().astype(np.int32), starts), (len(values), features))


@dataclass(frozen=True)
class Dictionary:
    """A set of atoms that describes a vector as z ≈ mean + features · atoms. It is also a codec."""

    mean: Numbers
    # (features, d_z)
    atoms: Numbers
    # Takes centred vectors, and returns the values and indices of the active features, each (items, active).
    select: Callable[[Numbers], tuple[Numbers, Numbers]]
    # Whether every feature is active in every vector, so that a code needs no indices.
    dense: bool = field(default=False, kw_only=True)
    # How its training ended, if it was trained here.
    stopped: descent.Stopped | None = field(default=None, kw_only=True)

    def features(self, vectors: Vectors) -> csr_array:
        """Return the value of each feature in each vector, as a sparse array, (items, features)."""
        return _spread(*self.select(vectors - self.mean), len(self.atoms))

    def compress(self, vectors: Vectors) -> Numbers:
        """Return the values of each vector's active features, followed by their indices unless dense.

        The indices of a sparse code count towards its size, as its values do.
        """
        values, indices = self.select(vectors - self.mean)
        return values if self.dense else np.concatenate([values, indices], axis=1)

    def expand(self, codes: Numbers) -> Vectors:
        """Rebuild vectors, (items, d_z), from the codes that `compress` gave."""
        if self.dense:
            return self.mean + codes @ self.atoms
        values, indices = np.split(codes, 2, axis=1)
        return self.mean + _spread(values, indices, len(self.atoms)) @ self.atoms


def principal_components(settings: Settings, vectors: Vectors) -> Dictionary:
    """Return the dense dictionary of as many principal components as a sparse code has numbers, or of all."""
    pca = PCA(min(2 * settings.active, vectors.shape[1]), svd_solver="covariance_eigh").fit(vectors)
    atoms, every = pca.components_, np.arange(pca.n_components_)
    return Dictionary(pca.mean_, atoms, lambda z: (z @ atoms.T, np.tile(every, (len(z), 1))), dense=True)


def random_atoms(settings: Settings, vectors: Vectors) -> Dictionary:
    """Return random unit atoms. A vector gets least-squares coefficients for those that match it best."""
    features, active = settings.features, settings.active
    atoms = stream("random atoms").standard_normal((features, vectors.shape[1]), dtype=np.float32)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    overlaps = atoms @ atoms.T + 1e-4 * np.eye(features, dtype=np.float32)

    def select(z: Numbers) -> tuple[Numbers, Numbers]:
        matches, indices = (part.numpy() for part in torch.tensor(z @ atoms.T).topk(active))
        among_chosen = overlaps[indices[:, :, None], indices[:, None, :]]
        return np.linalg.solve(among_chosen, matches[..., None])[..., 0], indices

    return Dictionary(vectors.mean(0), atoms, select)


class _BestMatches(torch.autograd.Function):
    """The largest entries in each row of z Wᵀ + b, and their columns. PyTorch's gradient would be dense."""

    @staticmethod
    def forward(context: Any, z: Tensor, weights: Tensor, bias: Tensor, count: int) -> tuple[Tensor, Tensor]:
        matches = linear(z, weights, bias)
        indices = torch.tensor(np.argpartition(matches.numpy(), -count)[:, -count:])
        context.save_for_backward(z, indices, bias)
        return matches.gather(1, indices), indices

    @staticmethod
    def backward(context: Any, outer: Tensor, _: Tensor) -> tuple[None, Tensor, Tensor, None]:
        z, indices, bias = context.saved_tensors
        spread = _spread(outer.numpy(), indices.numpy(), len(bias)).T
        return None, torch.from_numpy(spread @ z.numpy()), torch.from_numpy(spread.sum(1)), None


def topk_autoencoder(settings: Settings, vectors: Vectors) -> Dictionary:
    """Train a TopK sparse autoencoder until its error on some held-out `vectors` levels off."""
    features, active = settings.features, settings.active
    rng, mean = stream("sparse autoencoder"), vectors.mean(0)
    scale = float(np.sqrt(vectors.var(0).sum()))
    shuffled = torch.tensor((rng.permutation(vectors) - mean) / scale)
    held_out, data = shuffled.tensor_split([min(_HELD_OUT, len(shuffled) // 10 + 1)])
    start = normalize(torch.tensor(rng.standard_normal((features, len(mean)), dtype=np.float32)))
    atoms, detectors = start.clone().requires_grad_(), (0.5 * start).requires_grad_()
    bias = torch.zeros(features, requires_grad=True)

    def error(z: Tensor) -> Tensor:
        values, indices = _BestMatches.apply(z, detectors, bias, active)
        rebuilt = embedding_bag(indices, atoms, per_sample_weights=values.relu(), mode="sum")
        return ((rebuilt - z) ** 2).sum(1).mean()

    def loss() -> Tensor:
        with torch.no_grad():
            atoms.div_(atoms.norm(dim=1, keepdim=True))
        return error(data[rng.integers(len(data), size=descent.BATCH)])

    rule = descent.Rule(settings.sae_steps, _CHECK_EVERY, settings.patience)
    stopped = descent.descend([atoms, detectors, bias], loss, lambda: error(held_out), rule, rate=3e-3)

    @torch.no_grad()
    def select(z: Numbers) -> tuple[Numbers, Numbers]:
        values, indices = _BestMatches.apply(torch.tensor(z / scale).float(), detectors, bias, active)
        return scale * values.relu().numpy(), indices.numpy()

    return Dictionary(mean, atoms.detach().numpy(), select, stopped=stopped)


def in_whitened_coordinates(learn: Callable[[Vectors], Dictionary], vectors: Vectors) -> Dictionary:
    """Return what `learn` makes of whitened `vectors`, as a dictionary of the vectors themselves."""
    matrix = algebra.whitening_matrix(vectors, _WHITENING_FLOOR)
    matrix = (matrix * np.sqrt(vectors.var(0).sum() / (vectors @ matrix).var(0).sum())).astype(np.float32)
    inner = learn(vectors @ matrix)
    back = np.linalg.inv(matrix)
    mean, atoms = inner.mean @ back, inner.atoms @ back
    return replace(inner, mean=mean, atoms=atoms, select=lambda z: inner.select(z @ matrix))


def _prefers_whitening(lab: Lab, learn: Callable[[Vectors], Dictionary], vectors: Vectors) -> bool:
    """Return whether more validation vectors keep their decode through a whitened dictionary."""
    held_out = lab.rng.permutation(lab.vectors("validation"))[:_TRIAL_VECTORS]
    natives, both = np.array(lab.decode(held_out)), (learn(vectors), in_whitened_coordinates(learn, vectors))
    plain, whitened = ((natives == lab.decode(own.expand(own.compress(held_out)))).sum() for own in both)
    return whitened > plain


@dataclass(frozen=True)
class Adapters:
    """The answers to each task from the dictionary that `learn` makes of the vectors of `role`."""

    learn: Callable[[Vectors], Dictionary]
    edited_features: int
    role: DataRole = "fitting"
    penalties: Sequence[float] = PENALTIES
    # With this quick form of `learn`, validation chooses between plain and whitened coordinates.
    learn_briefly: Callable[[Vectors], Dictionary] | None = None
    # Learning uses no supervision, so the refits on shuffled supervision get the same dictionary.
    _learned: dict[bytes, tuple[Dictionary, bool, float]] = field(default_factory=dict)

    def method(self, **fields: Any) -> Method:
        """Return the method that reads, edits and rebuilds vectors, with `fields` as its other fields."""
        return Method(reader=cautious(self.reader), editor=self.editor, codec=self.dictionary, **fields)

    def _fit(self, lab: Lab) -> Dictionary:
        vectors = lab.vectors(self.role)
        if (key := hashlib.sha256(vectors.tobytes()).digest()) not in self._learned:
            whiten = bool(self.learn_briefly and _prefers_whitening(lab, self.learn_briefly, vectors))
            found = in_whitened_coordinates(self.learn, vectors) if whiten else self.learn(vectors)
            self._learned[key] = found, whiten, np.mean((found.features(vectors) != 0).sum(0) == 0)
        dictionary, is_whitened, dead = self._learned[key]
        lab.report("is_whitened", is_whitened)
        if dictionary.stopped:
            dictionary.stopped.report(lab, "dictionary")
        lab.report("dead_features", dead)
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
            if dictionary.dense:
                return own.toarray()
            # A few examples cannot weigh each of a thousand features. Their sums along the atoms help.
            return hstack([own, csr_array(own @ dictionary.atoms)], "csr")

        return tuned_reader(lab, topic, features, self.penalties)

    def editor(self, lab: Lab, factor: str) -> Editor:
        """Return an editor that moves the features whose mean changes most, each by that change."""
        dictionary = self.dictionary(lab)

        def direction(pairs: Pairs) -> Numbers:
            change = (dictionary.features(pairs.counterfactuals) - dictionary.features(pairs.sources)).mean(0)
            top = np.argsort(-np.abs(change), kind="stable")[: self.edited_features]
            return change[top] @ dictionary.atoms[top]

        return lab.once(f"editor/{factor}", lambda: editors.constant_editor(lab.pairs(factor), direction))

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

        return forests.fit_effect_model(self.editor, lab, in_features)


def methods(settings: Settings) -> list[Method]:
    """Return PCA, the random dictionary and the sparse autoencoder, with the same limit on code size."""
    size, taught = 2 * settings.active, ("labels", "pairs")
    roles = ("fitting", "validation", "corpus")
    access = partial(settings.access, *DICTIONARY_TASKS, training_data=roles, representation_size=size)
    brief = settings.model_copy(update={"sae_steps": min(settings.sae_steps, _TRIAL_STEPS)})
    shared: tuple[int, DataRole, Grid] = settings.edited_features, "corpus", settings.penalties
    # Whitening leaves the principal components as they are.
    pca = Adapters(partial(principal_components, settings), *shared)
    random, sae = (
        Adapters(partial(learn, settings), *shared, partial(learn, brief))
        for learn in (random_atoms, topk_autoencoder)
    )
    controls = (editors.FIXED_VECTOR_CONTROL._replace(code="narrow-blocks"),)
    simple = {"baseline_in": ("C1",), "positive_controls": controls}
    trying = access(supervision=taught, decoder_queries=3 * _TRIAL_VECTORS)
    queries = trying.decoder_queries + tuning.trial_queries(1)
    predicting = access("I1", supervision=(*taught, "effects"), decoder_queries=queries)
    return [
        pca.method(name="pca", access=access(supervision=taught), **simple),
        random.method(name="random_dictionary", access=trying, **simple),
        sae.method(name="sae", access=predicting, predictor=sae.predictor, positive_controls=controls),
    ]


FAMILY = Family("dictionaries", Settings, methods, 5, lambda own: grid_ends(own) | longer(own, "sae_steps"))
