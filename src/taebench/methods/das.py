"""Distributed alignment search: learn a subspace in which z takes a donor's coordinates."""

from functools import partial

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from taebench.language.factors import proposition_factors
from taebench.methods.access import Access
from taebench.methods.api import Editor, EditRequest, Lab, Method, Numbers, Pairs, PositiveControl, Strings
from taebench.methods.family import FactorNames, Family, TrainedFamilySettings, grid_ends, is_left_out, longer
from taebench.methods.parts.descent import Rule, Stopped, descend
from taebench.methods.parts.effect_model import fit_effect_model
from taebench.methods.parts.trials import EditTrial, trial_queries
from taebench.methods.parts.tuning import choose, most_tries
from taebench.substrates.protocol import Vectors

FITTING_PAIRS = 1000
VALIDATION_PAIRS = 64
_CHECK_EVERY = 25


class Settings(TrainedFamilySettings):
    """The section `methods.das` of params.yaml. Each of `dimensions` is the size of a variant's subspace."""

    dimensions: list[PositiveInt] = Field(min_length=1)
    learning_rates: list[PositiveFloat] = Field(min_length=1)
    # The most steps that one search makes.
    steps: int = Field(ge=1, le=100_000)
    batch_size: int = Field(ge=1, le=4096)
    # Each factor costs a search of its own, and the declared budgets grow with their number.
    factors: FactorNames = Field(default_factory=proposition_factors)

    @property
    def rule(self) -> Rule:
        """When a search ends."""
        return Rule(self.steps, _CHECK_EVERY, self.patience)


def _donors(lab: Lab, pairs: Pairs, vectors: Vectors, targets: Strings) -> Vectors:
    """Return a donor for each of `vectors`: a random fitting vector that has the target value.

    For order, no other sentence has the right nouns. There the donor is z's mirror image about the mean,
    because exchanging two roles reverses whatever tells them apart.
    """
    donors = np.empty_like(vectors)
    for target in np.unique(targets):
        own = targets == target
        if target:
            donors[own] = pairs.counterfactuals[
                lab.rng.choice(np.flatnonzero(pairs.targets == target), own.sum())
            ]
        else:
            donors[own] = pairs.sources.mean(0) + pairs.counterfactuals.mean(0) - vectors[own]
    return donors


def _editor(lab: Lab, pairs: Pairs, basis: Numbers) -> Editor:
    def edit(request: EditRequest) -> Numbers:
        return (_donors(lab, pairs, request.vectors, request.targets) - request.vectors) @ basis @ basis.T

    return edit


def _main_axes(pairs: Pairs, k: int) -> Numbers:
    """Return the `k` directions in which the pairs differ most, (d_z, k). A search starts from them."""
    return np.linalg.eigh(pairs.differences.T @ pairs.differences)[1][:, ::-1][:, :k].copy()


def _fitting_pairs(lab: Lab, factor: str) -> Pairs:
    return Pairs._make(column[:FITTING_PAIRS] for column in lab.pairs(factor))


def _search(lab: Lab, factor: str, k: int, settings: Settings) -> Editor:
    """Learn an orthonormal basis, (d_z, k), at each learning rate, and return the best one's editor."""
    fitting = _fitting_pairs(lab, factor)
    validation = Pairs._make(column[:VALIDATION_PAIRS] for column in lab.pairs(factor, "validation"))
    # The texts to aim for are the decoder's own, so the method needs no source text.
    wanted, held_out = lab.once(
        f"aims/{factor}", lambda: [np.array(lab.decode(own.counterfactuals)) for own in (fitting, validation)]
    )
    # The same donors serve every check, so that only learning moves the held-out loss.
    held_out_donors = _donors(lab, fitting, validation.sources, validation.targets)

    def loss(span: Tensor, pairs: Pairs, donors: Vectors, texts: Strings) -> Tensor:
        z, basis = torch.tensor(pairs.sources), torch.linalg.qr(span)[0]
        # Each edit gets the length that the evaluator will give it. Otherwise the search finds edits that
        # work only when they are tiny.
        lengths = torch.tensor(pairs.differences).norm(dim=1, keepdim=True)
        edited = z + lengths * normalize((torch.tensor(donors) - z) @ basis @ basis.T)
        return -lab.log_probability(edited, texts.tolist()).mean()

    def fit(rate: float) -> tuple[Editor, Stopped]:
        span = torch.tensor(_main_axes(fitting, k), requires_grad=True)

        def on_a_batch() -> Tensor:
            rows = lab.rng.integers(len(wanted), size=settings.batch_size)
            batch = Pairs._make(column[rows] for column in fitting)
            return loss(span, batch, _donors(lab, fitting, batch.sources, batch.targets), wanted[rows])

        stopped = descend(
            [span], on_a_batch, lambda: loss(span, validation, held_out_donors, held_out), settings.rule, rate
        )
        return _editor(lab, fitting, torch.linalg.qr(span.detach())[0].numpy()), stopped

    name, trial = f"{factor}/k-{k}", EditTrial(lab, factor)
    editor, stopped = choose(
        lab, f"learning_rate/{name}", settings.learning_rates, fit, lambda own: trial.by_success(own[0])
    )
    stopped.report(lab, name)
    return editor


def fit_das(lab: Lab, factor: str, *, k: int, settings: Settings) -> Editor | None:
    """Return an editor that moves z towards a donor within a learned subspace of `k` dimensions.

    There is none if the subspace is all of z, where the edit would only copy the donor.
    """
    if is_left_out(factor, settings.factors) or k >= lab.d_z:
        return None
    return lab.once(f"{factor}/k-{k}", lambda: _search(lab, factor, k, settings))


def _searched_or_started(lab: Lab, factor: str, *, settings: Settings) -> Editor | None:
    """Return the first variant's editor, or for a factor without a search, the one that it would start from.

    I1 asks about every factor's edits, and a predictor with no subspace for a factor is blind to them.
    """
    k = settings.dimensions[0]
    if k >= lab.d_z or not is_left_out(factor, settings.factors):
        return fit_das(lab, factor, k=k, settings=settings)
    fitting = _fitting_pairs(lab, factor)
    return _editor(lab, fitting, _main_axes(fitting, k))


def methods(settings: Settings) -> list[Method]:
    """Return distributed alignment search, with one variant for each size of subspace."""
    factors, tries = len(settings.factors), len(settings.dimensions) * most_tries(settings.learning_rates)
    one_search = settings.steps * settings.batch_size + settings.rule.most_checks * VALIDATION_PAIRS
    searching = factors * (FITTING_PAIRS + VALIDATION_PAIRS) + trial_queries(tries, factors)
    access = Access(
        tasks=("I1", "I2"),
        training_data=("fitting", "validation"),
        supervision=("pairs", "effects"),
        decoder_queries=searching + trial_queries(1),
        decoder_gradients=factors * tries * one_search,
        compute_seconds=settings.compute_seconds,
    )
    editors = {f"k-{k}": partial(fit_das, k=k, settings=settings) for k in settings.dimensions}
    return [
        Method(
            name="das",
            access=access,
            editor=editors,
            predictor=partial(fit_effect_model, fit=partial(_searched_or_started, settings=settings)),
            paired_reader="linear_probe",
            positive_controls=(PositiveControl("signed-order"),),
        )
    ]


FAMILY = Family(
    "das",
    Settings,
    methods,
    position=4,
    second_tries=lambda own: grid_ends(own.learning_rates, "learning_rates", "learning_rate") | longer(own),
)
