"""x Wᵀ + b for a frozen W, in three number formats. A row's result never depends on the other rows."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import linear

from taebench.errors import TaeBenchError

Format = Literal["float32", "bfloat16", "int8"]
Product = Callable[[Tensor], Tensor]
# Below this, laying the weights out ahead of time gains nothing.
_SMALLEST_PACKED = 2**20


def has_onednn(device: torch.device) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


def _floating(weight: Tensor, bias: Tensor | None, rows: int) -> Product:
    if weight.dtype == torch.float32 and has_onednn(weight.device) and weight.numel() >= _SMALLEST_PACKED:
        # A plain product rearranges W for the processor's registers on every call.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, rows)
        return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return lambda x: linear(x, weight, bias)


def _int8(weight: Tensor, bias: Tensor | None, rows: int) -> Product:
    """Each row of W and each row of x has a scale of its own."""
    if not has_onednn(weight.device):
        raise TaeBenchError("decoding.precision: int8 needs an x86 processor, and no GPU in use.")
    scales = weight.abs().amax(1).clamp_min(1e-30) / 127
    whole = torch.cat(
        [
            (part / own[:, None]).round_().to(torch.int8)
            for part, own in zip(weight.split(4096), scales.split(4096), strict=True)
        ]
    )
    packed = torch.ops.onednn.qlinear_prepack(whole, [rows, weight.shape[1]])
    no_offsets = torch.zeros(len(scales), dtype=torch.int64)
    # Seven bits for x: without VNNI, the processor adds two products in 16 bits, which eight would overflow.
    zero = 64

    def product(x: Tensor) -> Tensor:
        steps = x.abs().amax(1, keepdim=True).clamp_min_(1e-30) / (zero - 1)
        levels = (x / steps).add_(zero + 0.5).to(torch.uint8)
        found = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, zero, packed, scales, no_offsets, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(steps)
        return found if bias is None else found.add_(bias)

    return product


def product(weight: Tensor, bias: Tensor | None, form: Format, rows: int) -> Product:
    """It takes and gives float32, `rows` at a time."""
    weight, bias = weight.detach(), None if bias is None else bias.detach()
    if form == "bfloat16":
        narrow = _floating(weight.bfloat16(), None if bias is None else bias.bfloat16(), rows)
        return lambda x: narrow(x.bfloat16()).float()
    return (_int8 if form == "int8" else _floating)(weight, bias, rows)
