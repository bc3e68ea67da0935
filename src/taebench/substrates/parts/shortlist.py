"""Find, among all of a model's tokens, the few that a pooled vector may hold.

A pooled vector is roughly a sum with one term for each token, and that term is roughly a linear image of the
token's embedding: its atom. Finding the tokens is then a sparse recovery problem. Everything here is fitted
in closed form, so a word that no training sentence has is found as well as any other.
"""

from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from taebench.substrates.parts.linear import linear
from taebench.substrates.parts.model_tokens import SPECIAL
from taebench.substrates.parts.morphemes import PAD
from taebench.substrates.parts.network import MAX_TOKENS

# A shortlist has the commonest tokens, the best matches, and the best matches to what those leave over.
_ALWAYS, _FIRST_ROUND, _SECOND_ROUND = 24, 24, MAX_TOKENS
CANDIDATES = _ALWAYS + _FIRST_ROUND + _SECOND_ROUND
# The weight of a token's log count beside its match, which is in standard deviations of the noise.
_PRIOR_WEIGHT, _UNSEEN_COUNT = 0.3, 0.3
_RIDGE = 0.1
# This share of the median variance is added to each variance. Without it, whitening would blow up the
# directions that hold only rounding.
_VARIANCE_FLOOR = 0.02
_ROWS_AT_ONCE = 2048


def least_squares(atoms: Tensor, matches: Tensor) -> Tensor:
    """Return the coefficients that explain `matches` (items, atoms, k) by `atoms` (items, atoms, d_z)."""
    gram = atoms @ atoms.mT + _RIDGE * torch.eye(atoms.shape[1], device=atoms.device)
    return torch.linalg.solve(gram, matches)


def weighted_sums(table: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    """Return, for each row of `ids` (items, positions), its rows of `table` summed with `weights`."""
    return nn.functional.embedding_bag(ids, table, per_sample_weights=weights, mode="sum")


def regression(inputs: Tensor, outputs: Tensor) -> Tensor:
    """Return the matrix that maps the centred `inputs` to `outputs`, by lightly penalised regression."""
    gram = _products(inputs, inputs)
    penalty = 1e-4 * gram.diagonal().mean() * torch.eye(len(gram), device=gram.device)
    return torch.linalg.solve(gram + penalty, _products(inputs, outputs)).float()


def _products(left: Tensor, right: Tensor) -> Tensor:
    parts = zip(left.split(_ROWS_AT_ONCE), right.split(_ROWS_AT_ONCE), strict=True)
    return reduce(torch.add, ((own.T @ other).double() for own, other in parts)) / len(left)


class Shortlist(nn.Module):
    """Gives CANDIDATES tokens for each whitened vector. Call `fit` first, or load its state."""

    gains: Tensor
    to_atoms: Tensor
    counts: Tensor
    embeddings: Tensor
    atoms: Tensor
    prior: Tensor
    ranks: Tensor
    always: Tensor

    def __init__(self, embeddings: Tensor, d_z: int) -> None:
        super().__init__()
        # A whitened vector times `gains` has noise of unit variance in every direction.
        self.register_buffer("gains", torch.ones(d_z))
        self.register_buffer("to_atoms", torch.zeros(embeddings.shape[1], d_z, dtype=torch.float16))
        self.register_buffer("counts", torch.zeros(len(embeddings), dtype=torch.int32))
        self.register_buffer("embeddings", embeddings, persistent=False)
        for derived in ("atoms", "prior", "ranks", "always"):
            self.register_buffer(derived, None, persistent=False)
        self.register_load_state_dict_post_hook(_derive)

    @torch.no_grad()
    def fit(self, centred: Tensor, ids: Tensor) -> Tensor:
        """Fit to centred vectors (texts, d_z) and their texts' token IDs, and return the whitening.

        The whitening makes the covariance of the vectors and that of their noise diagonal at once.
        """
        present = ids != PAD
        bags = weighted_sums(self.embeddings, ids, present / present.sum(1, keepdim=True))
        bags -= bags.mean(0)
        image = regression(bags, centred)
        variances, axes = torch.linalg.eigh(_products(centred, centred))
        floor = _VARIANCE_FLOOR * variances.median()
        whitening = (axes / (variances + floor).sqrt()).float()
        noise = (centred - bags @ image) @ whitening
        left, turn = torch.linalg.eigh(_products(noise, noise) + torch.diag(floor / (variances + floor)))
        whitening = whitening @ turn.float()
        self.gains.copy_(left.rsqrt())
        to_atoms = image @ whitening * self.gains
        self.to_atoms.copy_(to_atoms / to_atoms.abs().max())
        self.counts.copy_(ids.flatten().bincount(minlength=len(self.counts)))
        _derive(self)
        return whitening

    @torch.no_grad()
    def forward(self, white: Tensor, including: Tensor | None = None) -> Tensor:
        """Return distinct token IDs (items, CANDIDATES) for whitened vectors (items, d_z).

        Each row's list also has the tokens in its row of `including`, in place of the weakest candidates.
        """
        signal, chosen = white * self.gains, self.always.expand(len(white), -1)
        for count in (_FIRST_ROUND, _SECOND_ROUND):
            atoms = self.atoms[chosen]
            explained = (least_squares(atoms, atoms @ signal[..., None]) * atoms).sum(1)
            scores = linear(signal - explained, self.atoms, self.prior)
            if including is not None and chosen.shape[1] + count == CANDIDATES:
                scores.scatter_(1, including, torch.inf)
            chosen = torch.cat([chosen, scores.scatter_(1, chosen, -torch.inf).topk(count).indices], 1)
        return chosen


def _derive(shortlist: Shortlist, _: object = None) -> None:
    """Work out what follows from a shortlist's state: each token's atom, its prior and its rank by count."""
    counts = shortlist.counts
    shortlist.atoms = normalize(shortlist.embeddings @ shortlist.to_atoms.float())
    shortlist.prior = _PRIOR_WEIGHT * (counts + _UNSEEN_COUNT).log()
    by_count = counts[SPECIAL:].argsort(descending=True, stable=True) + SPECIAL
    order = torch.cat([torch.arange(SPECIAL, device=counts.device), by_count])
    shortlist.ranks, shortlist.always = order.argsort(), order[:_ALWAYS]
