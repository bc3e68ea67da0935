"""x Wᵀ + b in float32, by the library that is quicker on this processor.

PyTorch always takes MKL, which on processors that are not Intel's can be three times slower than oneDNN.
"""

from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Model = TypeVar("Model", bound=nn.Module)


def has_onednn(device: torch.device) -> bool:
    """Return whether `device` is an x86 processor with AVX2 or AVX-512 on which PyTorch has oneDNN."""
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


@cache
def suits_mkl() -> bool:
    """Return whether MKL is available and the processor is Intel's. Timing it would not be repeatable."""
    about = Path("/proc/cpuinfo")
    return torch.backends.mkl.is_available() and about.exists() and "GenuineIntel" in about.read_text()


@cache
def _suits_onednn() -> bool:
    return has_onednn(torch.device("cpu")) and not suits_mkl()


def _by_onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight.contiguous(), bias, "none", [], "")


class _WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _by_onednn(x, weight)

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (of_x, of_weight) = context.saved_tensors, context.needs_input_grad
        for_x = _by_onednn(outer, weight.T) if of_x else None
        return for_x, _by_onednn(outer.flatten(0, -2).T, x.flatten(0, -2).T) if of_weight else None


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return what PyTorch's `linear` does, up to rounding. It has first derivatives only."""
    exact = x.dtype == weight.dtype == torch.float32 and torch.get_float32_matmul_precision() == "highest"
    if not (exact and x.is_cpu and x.dim() > 1 and x.numel() and _suits_onednn()):
        return nn.functional.linear(x, weight, bias)
    if not torch.is_grad_enabled():
        return _by_onednn(x, weight, bias)
    product = _WithGradients.apply(x, weight)
    return product if bias is None else product + bias


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def quickened(model: Model) -> Model:
    """Make every plain linear layer of `model` use `linear`, and return the model."""
    for layer in model.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = _Linear
    return model
