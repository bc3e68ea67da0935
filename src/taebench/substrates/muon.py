"""The Muon optimizer (Jordan et al., 2024), in float32.

It trains these small networks in a fraction of AdamW's steps. PyTorch's own version works in bfloat16,
which most processors have to emulate.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4


def _orthogonalised(matrices: Tensor) -> Tensor:
    """(count, rows, columns), with every singular value pushed towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], *, lr: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__(
            [{"params": same} for same in by_shape.values()], {"lr": lr, "weight_decay": weight_decay}
        )

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            gradients = torch.stack([matrix.grad for matrix in group["params"]])
            momentum = self.state[group["params"][0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - MOMENTUM)
            updates = _orthogonalised(gradients.lerp(momentum, MOMENTUM))
            rate = group["lr"] * max(1, updates.shape[1] / updates.shape[2]) ** 0.5
            for matrix, update in zip(group["params"], updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=rate)
