"""Distributed alignment search: learn a subspace in which z takes a donor's coordinates."""

from functools import partial
from itertools import product

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from torch import Tensor
from torch.nn.functional import normalize

from taebench.language.factors import FACTORS, factors_in
from taebench.methods.access import Access
from taebench.methods.api import Editor, EditRequest, Lab, Method, Numbers, Pairs, Strings
from taebench.methods.family import Family, FamilySettings
from taebench.substrates.protocol import Vectors

FITTING_PAIRS = 1000
VALIDATION_PAIRS = 64


class Settings(FamilySettings):
    """The section `methods.das` of params.yaml. Each of `dimensions` is the size of a variant's subspace."""

    dimensions: list[PositiveInt] = Field(min_length=1)
    learning_rates: list[PositiveFloat] = Field(min_length=1)
    steps: int = Field(ge=1, le=100_000)
    batch_size: int = Field(ge=1, le=4096)
    # Each factor costs a search of its own, and the declared budgets grow with their number.
    factors: list[str] = Field(default_factory=lambda: list(factors_in("narrow")), min_length=1)

    @field_validator("factors")
    @classmethod
    def _are_known(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if name not in FACTORS]:
            raise ValueError(f"there is no factor {unknown[0]!r}. The factors are {', '.join(FACTORS)}")
        return names


def _donors(lab: Lab, pairs: Pairs, targets: Strings) -> Vectors:
    """Draw a donor for each of `targets`: a fitting vector that has that value.

    Order has no target value, so there any fitting vector is a donor.
    """
    donors = np.empty((len(targets), lab.d_z), dtype=np.float32)
    for target in np.unique(targets):
        rows = lab.rng.choice(np.flatnonzero(pairs.targets == target), (targets == target).sum())
        donors[targets == target] = pairs.counterfactuals[rows]
    return donors


def _search(lab: Lab, factor: str, settings: Settings) -> dict[int, Numbers]:
    """Learn an orthonormal basis, (d_z, k), for each subspace size k.

    All candidates share each pass through the decoder.
    """
    fitting = Pairs._make(column[:FITTING_PAIRS] for column in lab.pairs(factor))
    validation = Pairs._make(column[:VALIDATION_PAIRS] for column in lab.pairs(factor, "validation"))
    candidates = list(product(settings.dimensions, settings.learning_rates))
    # The search is short, so it starts from the directions in which the pairs differ most.
    axes = np.linalg.eigh(fitting.differences.T @ fitting.differences)[1][:, ::-1]
    spans = [torch.tensor(axes[:, :k].copy(), requires_grad=True) for k, _ in candidates]

    def losses(pairs: Pairs, wanted: Strings, rows: Numbers) -> Tensor:
        z, donors = (
            torch.tensor(pairs.sources[rows]),
            torch.tensor(_donors(lab, fitting, pairs.targets[rows])),
        )
        bases = [torch.linalg.qr(span)[0] for span in spans]
        # Each edit gets the length that the evaluator will give it. Otherwise the search finds edits that
        # work only when they are tiny.
        lengths = torch.tensor(pairs.counterfactuals[rows]).sub(z).norm(dim=1, keepdim=True)
        edited = torch.cat([z + lengths * normalize((donors - z) @ basis @ basis.T) for basis in bases])
        return -lab.log_probability(edited, wanted[rows].tolist() * len(spans)).view(len(spans), -1).mean(1)

    # The texts to aim for are the decoder's own, so the method needs no source text.
    wanted, held_out = (np.array(lab.decode(pairs.counterfactuals)) for pairs in (fitting, validation))
    groups = [{"params": [span], "lr": rate} for span, (_, rate) in zip(spans, candidates, strict=True)]
    optimizer = torch.optim.Adam(groups)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, settings.steps)
    for _ in range(settings.steps):
        optimizer.zero_grad()
        losses(fitting, wanted, lab.rng.integers(len(wanted), size=settings.batch_size)).sum().backward()
        optimizer.step()
        schedule.step()

    best: dict[int, Numbers] = {}
    with torch.no_grad():
        for index in losses(validation, held_out, np.arange(len(held_out))).argsort(stable=True).tolist():
            k, rate = candidates[index]
            if k not in best:
                best[k] = torch.linalg.qr(spans[index])[0].numpy()
                lab.report(f"learning_rate/{factor}/k-{k}", rate)
    return best


def fit_das(lab: Lab, factor: str, *, k: int, settings: Settings) -> Editor | None:
    """Return an editor that moves z towards a donor within a learned subspace of `k` dimensions."""
    if factor not in settings.factors:
        return None
    basis, pairs = lab.once(factor, lambda: _search(lab, factor, settings))[k], lab.pairs(factor)

    def edit(request: EditRequest) -> Numbers:
        return (_donors(lab, pairs, request.targets) - request.vectors) @ basis @ basis.T

    return edit


def methods(settings: Settings) -> list[Method]:
    """Return distributed alignment search, with one variant for each size of subspace."""
    searches = len(settings.factors) * len(settings.dimensions) * len(settings.learning_rates)
    access = Access(
        tasks=("I2",),
        training_data=("fitting", "validation"),
        supervision=("pairs",),
        decoder_queries=len(settings.factors) * (FITTING_PAIRS + VALIDATION_PAIRS),
        decoder_gradients=searches * (settings.steps * settings.batch_size + VALIDATION_PAIRS),
        compute_seconds=settings.compute_seconds,
    )
    editors = {f"k-{k}": partial(fit_das, k=k, settings=settings) for k in settings.dimensions}
    return [Method(name="das", access=access, editor=editors, paired_reader="linear_probe")]


FAMILY = Family("das", Settings, methods, position=4)
