"""Compute x Wᵀ + b for a frozen W in three number formats. No row's result depends on the other rows."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from taebench.base.errors import TaeBenchError
from taebench.substrates.parts.linear import has_onednn, suits_mkl

Format = Literal["float32", "bfloat16", "int8"]
Product = Callable[[Tensor], Tensor]
# For a matrix with fewer weights than this, laying them out ahead of time gains nothing.
_SMALLEST_PACKED = 2**20
# So many numbers are rounded at a time, which keeps them in the processor's cache.
_IN_CACHE = 2**17


def _floating(weight: Tensor, bias: Tensor | None, rows: int) -> Product:
    if weight.dtype != torch.float32 or not has_onednn(weight.device) or weight.numel() < _SMALLEST_PACKED:
        return lambda x: linear(x, weight, bias)
    # A plain product rearranges W for the processor's registers on every call.
    if suits_mkl():
        packed = torch.ops.mkl._mkl_reorder_linear_weight(weight, rows)
        return lambda x: torch.ops.mkl._mkl_linear(x, packed, weight, bias, rows)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, rows)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


def _scales(weight: Tensor) -> Tensor:
    """Return the scale by which each row of `weight` is divided before it is rounded to int8.

    Without VNNI, the processor adds two neighbours' products in 16 bits. With x up to 255, it follows that
    two neighbours of one sign may add up to 128 at most, after rounding.
    """
    pairs = pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
    largest = torch.maximum(pairs.sum(2).abs().amax(1), weight.abs().amax(1))
    return largest.clamp_min(1e-30) / 127


def _int8(weight: Tensor, bias: Tensor | None, rows: int, never_negative: bool, to_rank: bool) -> Product:
    """Return the product in 8-bit integers, where each row of W and each row of x has its own scale."""
    if not has_onednn(weight.device):
        raise TaeBenchError("decoding.precision: int8 needs an x86 processor, and no GPU in use.")
    scales = torch.cat([_scales(part) for part in weight.split(4096)])
    whole = torch.cat(
        [
            (part / own[:, None]).round_().to(torch.int8)
            for part, own in zip(weight.split(4096), scales.split(4096), strict=True)
        ]
    )
    packed = torch.ops.onednn.qlinear_prepack(whole, [rows, weight.shape[1]])
    no_offsets = torch.zeros(len(scales), dtype=torch.int64)
    zero = 0 if never_negative else 128
    rounding = torch.tensor(zero + 0.5)

    def product(x: Tensor) -> Tensor:
        steps = (x if never_negative else x.abs()).amax(1, keepdim=True).clamp_min_(1e-30) / (255 - zero)
        # The conversion goes through int32, because torch converts floats to bytes one at a time.
        levels, at_once = x.new_empty(x.shape, dtype=torch.uint8), max(_IN_CACHE // x.shape[1], 1)
        for part, scale, out in zip(*(own.split(at_once) for own in (x, 1 / steps, levels)), strict=True):
            out.copy_(torch.addcmul(rounding, part, scale).to(torch.int32))
        found = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, zero, packed, scales, no_offsets, None, 1.0, 0, torch.float32, "none", [], ""
        )
        if bias is None:
            return found if to_rank else found.mul_(steps)
        return torch.addcmul(bias, found, steps, out=found)

    return product


def product(
    weight: Tensor,
    bias: Tensor | None,
    form: Format,
    rows: int,
    *,
    never_negative: bool = False,
    to_rank: bool = False,
) -> Product:
    """Return a function that computes x Wᵀ + b in the number format `form`.

    The function takes and gives float32, `rows` rows at a time. `never_negative` promises that x has no
    negative entry. With `to_rank`, each row of the result may be off by a positive factor.
    """
    weight, bias = weight.detach(), None if bias is None else bias.detach()
    if form == "bfloat16":
        narrow = _floating(weight.bfloat16(), None if bias is None else bias.bfloat16(), rows)
        return lambda x: narrow(x.bfloat16()).float()
    return (
        _int8(weight, bias, rows, never_negative, to_rank)
        if form == "int8"
        else _floating(weight, bias, rows)
    )
