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
# A larger matrix is orthogonalised in bands of this many rows. Whole, it would cost more than its gradient.
_BAND, _LARGEST_WHOLE = 64, 256


def _orthogonalised(matrices: Tensor) -> Tensor:
    """(count, rows, columns), with every singular value pushed towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    if matrices.shape[1] > _LARGEST_WHOLE and matrices.shape[1] % _BAND == 0:
        return _orthogonalised(matrices.reshape(-1, _BAND, matrices.shape[2])).view(matrices.shape)
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices


class Muon:
    """For matrices of one shape, which are updated as one batch."""

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        self.matrices, self.weight_decay = matrices, weight_decay
        self.momentum = matrices[0].new_zeros(len(matrices), *matrices[0].shape)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        gradients = torch.stack([matrix.grad for matrix in self.matrices])  # type: ignore[misc]
        self.momentum.lerp_(gradients, 1 - MOMENTUM)
        updates = _orthogonalised(gradients.lerp(self.momentum, MOMENTUM))
        aspect = max(1, updates.shape[1] / updates.shape[2]) ** 0.5
        for matrix, update in zip(self.matrices, updates, strict=True):
            matrix.mul_(1 - rate * self.weight_decay).sub_(update, alpha=rate * aspect)
