"""Three dictionaries, z ≈ mean + features · atoms: principal components, random atoms and a TopK SAE."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from torch import Tensor

from taebench.base.seeds import stream
from taebench.methods.api import Numbers
from taebench.methods.parts.descent import Rule, Stopped, descend
from taebench.substrates.parts.linear import linear
from taebench.substrates.protocol import Vectors

SAE_BATCH = 256
_HELD_OUT, _CHECK_EVERY = 1024, 100


@dataclass(frozen=True)
class Dictionary:
    """A set of atoms that describes a vector as z ≈ mean + features · atoms. It is also a codec."""

    mean: Numbers
    # (features, d_z)
    atoms: Numbers
    # Takes centred vectors, and returns the values and indices of the active features, each (items, active).
    select: Callable[[Numbers], tuple[Numbers, Numbers]]
    # How its training ended, if it was trained here.
    stopped: Stopped | None = field(default=None, kw_only=True)

    def _spread(self, values: Numbers, indices: Numbers) -> csr_array:
        starts = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        return csr_array(
            (values.flatten(), indices.flatten().astype(np.int32), starts), (len(values), len(self.atoms))
        )

    @property
    def dense(self) -> bool:
        """Whether every feature is active in every vector, so that a code needs no indices."""
        return self.select(self.atoms[:1])[0].shape[1] == len(self.atoms)

    def features(self, vectors: Vectors) -> csr_array:
        """Return the value of each feature in each vector, as a sparse array, (items, features)."""
        return self._spread(*self.select(vectors - self.mean))

    def compress(self, vectors: Vectors) -> Numbers:
        """Return the values of each vector's active features, followed by their indices unless dense.

        The indices of a sparse code count towards its size, as its values do.
        """
        values, indices = self.select(vectors - self.mean)
        return values if self.dense else np.concatenate([values, indices], axis=1)

    def expand(self, codes: Numbers) -> Vectors:
        """Rebuild vectors, (items, d_z), from the codes that `compress` gave."""
        return self.mean + (codes if self.dense else self._spread(*np.split(codes, 2, axis=1))) @ self.atoms


def principal_components(vectors: Vectors, size: int) -> Dictionary:
    """Return the dense dictionary of the first `size` principal components, or of all if there are fewer."""
    pca = PCA(min(size, vectors.shape[1]), svd_solver="covariance_eigh").fit(vectors)
    atoms = pca.components_
    return Dictionary(pca.mean_, atoms, lambda z: (z @ atoms.T, np.tile(np.arange(len(atoms)), (len(z), 1))))


def random_atoms(vectors: Vectors, features: int, active: int) -> Dictionary:
    """Return a dictionary of `features` random unit atoms.

    A vector is described by the `active` atoms that match it best, with least-squares coefficients.
    """
    atoms = stream("random atoms").standard_normal((features, vectors.shape[1]), dtype=np.float32)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    overlaps = atoms @ atoms.T + 1e-4 * np.eye(features, dtype=np.float32)

    def select(z: Numbers) -> tuple[Numbers, Numbers]:
        matches, indices = (part.numpy() for part in torch.tensor(z @ atoms.T).topk(active))
        among_chosen = overlaps[indices[:, :, None], indices[:, None, :]]
        return np.linalg.solve(among_chosen, matches[..., None])[..., 0], indices

    return Dictionary(vectors.mean(0), atoms, select)


def topk_autoencoder(
    vectors: Vectors, features: int, active: int, steps: int, patience: int = 2
) -> Dictionary:
    """Train a TopK sparse autoencoder with `features` atoms, of which each vector uses `active`.

    It stops when its error on some held-out `vectors` levels off, or after `steps`.
    """
    rng, mean = stream("sparse autoencoder"), vectors.mean(0)
    scale = float(np.sqrt(vectors.var(0).sum()))
    shuffled = torch.tensor((rng.permutation(vectors) - mean) / scale)
    held_out, data = shuffled.tensor_split([min(_HELD_OUT, len(shuffled) // 10 + 1)])
    start = torch.nn.functional.normalize(
        torch.tensor(rng.standard_normal((features, len(mean)), dtype=np.float32))
    )
    atoms, detectors = start.clone().requires_grad_(), (0.5 * start).requires_grad_()
    bias = torch.zeros(features, requires_grad=True)

    def top(z: Tensor) -> tuple[Tensor, Tensor]:
        # Only the chosen features get a gradient, so the product with all the others needs none.
        with torch.no_grad():
            indices = linear(z, detectors, bias).topk(active, sorted=False).indices
        chosen = torch.nn.functional.embedding(indices, detectors)
        return ((chosen @ z[..., None])[..., 0] + bias[indices]).relu(), indices

    def error(z: Tensor) -> Tensor:
        values, indices = top(z)
        rebuilt = torch.nn.functional.embedding_bag(indices, atoms, per_sample_weights=values, mode="sum")
        return ((rebuilt - z) ** 2).sum(1).mean()

    def loss() -> Tensor:
        with torch.no_grad():
            atoms.div_(atoms.norm(dim=1, keepdim=True))
        return error(data[rng.integers(len(data), size=SAE_BATCH)])

    rule = Rule(steps, _CHECK_EVERY, patience)
    stopped = descend([atoms, detectors, bias], loss, lambda: error(held_out), rule, rate=3e-3)

    @torch.no_grad()
    def select(z: Numbers) -> tuple[Numbers, Numbers]:
        values, indices = linear(torch.tensor(z / scale, dtype=torch.float32), detectors, bias).topk(active)
        return scale * values.relu().numpy(), indices.numpy()

    return Dictionary(mean, atoms.detach().numpy(), select, stopped=stopped)
