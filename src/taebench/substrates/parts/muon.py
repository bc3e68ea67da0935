"""The Muon optimizer (Jordan et al., 2024), in float32.

It trains these small networks in a fraction of AdamW's steps. PyTorch's own version works in bfloat16,
which most processors have to emulate.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
# A matrix larger than _LARGEST_WHOLE is orthogonalised in bands of _BAND rows. Orthogonalising it whole would
# cost more than its gradient.
_BAND, _LARGEST_WHOLE = 64, 256


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Return the matrices (count, rows, columns) with every singular value pushed towards 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if tall else matrices
    if wide.shape[1] > _LARGEST_WHOLE and wide.shape[1] % _BAND == 0:
        bands = _orthogonalised(wide.reshape(-1, _BAND, wide.shape[2])).view(wide.shape)
        return bands.mT if tall else bands
    # Every step multiplies from the left, so all of them can be made on the small Gram matrices.
    linear, cubic, quintic = _NEWTON_SCHULZ
    gram = wide @ wide.mT
    norms = gram.diagonal(0, 1, 2).sum(1).sqrt()[:, None, None] + 1e-7
    gram, product = gram / norms**2, torch.eye(gram.shape[1], device=gram.device) / norms
    for left in reversed(range(_ITERATIONS)):
        factor = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal(0, 1, 2).add_(linear)
        product = factor @ product
        if left:
            gram = factor @ gram @ factor
    return matrices @ product.mT if tall else product @ matrices


class Muon:
    """An optimizer for matrices of one shape, which it updates as one batch."""

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        self.matrices, self.weight_decay = matrices, weight_decay
        self.momentum = matrices[0].new_zeros(len(matrices), *matrices[0].shape)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the matrices in place from their gradients, at the learning rate `rate`."""
        gradients = torch.stack([matrix.grad for matrix in self.matrices])  # type: ignore[misc]
        self.momentum.lerp_(gradients, 1 - MOMENTUM)
        updates = _orthogonalised(gradients.lerp_(self.momentum, MOMENTUM))
        aspect = max(1, updates.shape[1] / updates.shape[2]) ** 0.5
        for matrix, update in zip(self.matrices, updates, strict=True):
            matrix.mul_(1 - rate * self.weight_decay).sub_(update, alpha=rate * aspect)
