import pytest
import torch

from taebench.substrates.parts import linear as module
from taebench.substrates.parts.batching import single_threaded_kernels


@pytest.fixture(autouse=True)
def by_onednn(monkeypatch):
    if not module.has_onednn(torch.device("cpu")):
        pytest.skip("needs oneDNN on x86")
    monkeypatch.setattr(module, "_suits_onednn", lambda: True)


def drawn(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator).requires_grad_() for shape in shapes]


@pytest.mark.parametrize("rows", [(5,), (3, 7)])
def test_it_has_the_values_and_the_gradients_of_pytorchs_own(rows):
    inputs, found = drawn((*rows, 24), (10, 24), (10,)), []
    for function in (module.linear, torch.nn.functional.linear):
        found.append([output := function(*inputs), *torch.autograd.grad(output.sin().sum(), inputs)])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [(128, 128, 2000), (128, 384, 192), (768, 2048, 512)])
@torch.no_grad()
def test_only_the_rounding_of_the_last_rows_depends_on_their_place(shape):
    x, weight = drawn(shape[:2], shape[:0:-1])
    with single_threaded_kernels():
        ahead, back = module.linear(x, weight), module.linear(x.flip(0), weight).flip(0)
    # Without AVX-512, oneDNN takes six rows at a time, and sums those left over in another order.
    left_over = len(x) % 6 * (torch.backends.cpu.get_cpu_capability() == "AVX2")
    inner = slice(left_over, len(x) - left_over)
    assert torch.equal(ahead[inner], back[inner]) and (ahead - back).abs().max() < 1e-6 * ahead.abs().max()
