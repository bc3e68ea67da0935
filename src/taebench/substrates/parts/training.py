"""The training loop of everything that we train. It goes on from its last snapshot after an interruption."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import trange

from taebench.base.errors import TaeBenchError
from taebench.base.seeds import stable_int
from taebench.substrates.parts.batching import products_in, single_threaded_kernels
from taebench.substrates.parts.morphemes import PAD, padded, tokenize
from taebench.substrates.parts.muon import Muon
from taebench.substrates.parts.network import Decoder
from taebench.substrates.parts.schedule import Recipe, batches, cooling, held_out_batches, learning_rate
from taebench.substrates.parts.snapshots import Snapshots

LOG_EVERY = 25
# A Loss returns the loss summed over some corpus rows. Its second argument draws noise of a given shape.
Loss = Callable[[Tensor, Callable[..., Tensor]], Tensor]


def token_table(texts: Iterable[str], device: torch.device) -> Tensor:
    """Return the texts' token IDs as one padded tensor, (texts, positions)."""
    return torch.tensor(padded([tokenize(text) for text in texts]), device=device)


def trimmed(ids: Tensor) -> Tensor:
    """Return token IDs (items, positions) without the last columns that hold only padding."""
    return ids[:, : int((ids != PAD).sum(1).max())]


def lengths_of(ids: Tensor) -> NDArray[np.integer]:
    """Return how many tokens each row of `ids` (items, positions) has, not counting padding."""
    return (ids != PAD).sum(1).cpu().numpy()


def _halves(rows: NDArray[np.integer], lengths: NDArray[np.integer]) -> list[NDArray[np.integer]]:
    """Split rows into short and long ones where both cost the same, so that little of either is padding."""
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    cuts = np.arange(2, len(rows) - 1)
    costs = np.maximum(cuts * lengths[rows[cuts - 1]], (len(rows) - cuts) * lengths[rows[-1]])
    return np.split(rows, [cuts[costs.argmin()]])


def _optimizers(model: nn.Module, recipe: Recipe) -> tuple[list[Muon], torch.optim.AdamW]:
    hidden: dict[torch.Size, list[Tensor]] = defaultdict(list)
    others: list[Tensor] = []
    for name, weights in model.named_parameters():
        is_hidden = weights.ndim == 2 and not any(part in name for part in ("embed", "to_logits", "gains"))
        (hidden[weights.shape] if is_hidden else others).append(weights)
    decay = recipe.weight_decay / recipe.embedding_rate
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    return [Muon(matrices, recipe.weight_decay) for matrices in hidden.values()], adam


def optimise(
    model: nn.Module,
    loss_of: Loss,
    lengths: NDArray[np.integer],
    joined: Iterable[bool],
    recipe: Recipe,
    snapshot: Path | None = None,
) -> pd.DataFrame:
    """Minimise `loss_of` over the weights of `model`, and return the mean loss of every LOG_EVERY steps.

    `lengths` and `joined` give each corpus row's number of tokens, and whether it has two clauses. A run that
    resumes from `snapshot` ends with the same weights as any other.
    """
    weights = list(model.parameters())
    device = weights[0].device
    muons, adam = _optimizers(model, recipe)
    joined, rule = list(joined), recipe.stopping
    plan, held_out = batches(joined, recipe), held_out_batches(joined, recipe)
    checked = torch.zeros(recipe.steps // rule.check_every if rule else 0, dtype=torch.float64)
    snapshots = Snapshots(snapshot, [*weights, *(muon.momentum for muon in muons), checked], adam)
    losses = snapshots.restore()

    @torch.no_grad()
    def held_out_loss(rows: NDArray[np.integer]) -> float:
        no_noise = partial(torch.zeros, device=device)
        return loss_of(torch.tensor(rows, device=device), no_noise).item() / held_out.size

    def gradients(rows: NDArray[np.integer], seed: int) -> tuple[float, tuple[Tensor, ...]]:
        # Each call has its own generator, because draws from a shared one would come in no fixed order.
        generator = torch.Generator().manual_seed(seed)

        def noise(*shape: int) -> Tensor:
            return recipe.noise * torch.randn(shape, generator=generator).to(device)

        loss = loss_of(torch.tensor(rows, device=device), noise) / plan.shape[1]
        return loss.item(), torch.autograd.grad(loss, weights)

    progress = trange(
        len(losses), recipe.steps, initial=len(losses), total=recipe.steps, desc="training", mininterval=5
    )
    with single_threaded_kernels() as threads, products_in(recipe.precision):
        for step in progress:
            checks = checked[: step // rule.check_every].tolist() if rule else []
            if rule and step >= cooling(recipe, checks)[1]:
                break
            seeds = [stable_int("noise", recipe.seed, step, half) for half in range(2)]
            (short_loss, short), (long_loss, long) = threads.map(
                gradients, _halves(plan[step], lengths), seeds
            )
            losses.append(short_loss + long_loss)
            if not np.isfinite(losses[-1]):
                raise TaeBenchError(
                    f"Training diverged at step {step}. Lower its learning_rate in params.yaml."
                )
            for tensor, first, second in zip(weights, short, long, strict=True):
                tensor.grad = (first + second).contiguous()
            nn.utils.clip_grad_norm_(weights, 1.0)
            rate = learning_rate(step, recipe, checks)
            adam.param_groups[0]["lr"] = rate * recipe.embedding_rate
            updates = [threads.submit(muon.step, rate) for muon in muons]
            adam.step()
            for update in updates:
                update.result()
            if rule and len(losses) % rule.check_every == 0:
                checked[len(checks)] = sum(threads.map(held_out_loss, held_out))
            snapshots.save_if_due(losses)
            shown = {"loss": np.mean(losses[-LOG_EVERY:])} | ({"held_out": checks[-1]} if checks else {})
            progress.set_postfix(shown, refresh=False)
    curve = pd.DataFrame({"step": np.arange(1, len(losses) + 1), "loss": np.array(losses, dtype=float)})
    return curve.groupby(curve.index // LOG_EVERY).agg({"step": "max", "loss": "mean"})


def train(
    model: nn.Module,
    decoder: Decoder,
    vectors_of: Callable[[Tensor], Tensor],
    targets: Tensor,
    joined: pd.Series,
    recipe: Recipe,
    snapshot: Path | None = None,
    lengths: NDArray[np.integer] | None = None,
) -> pd.DataFrame:
    """Train `model`, which holds `decoder`, and return the loss curve. `vectors_of` maps corpus rows to z."""

    def loss_of(rows: Tensor, noise: Callable[..., Tensor]) -> Tensor:
        vectors, drawn = vectors_of(rows), noise(len(rows), len(decoder.mean))
        return -decoder.log_probability_given(vectors, trimmed(targets[rows]), drawn).sum()

    return optimise(
        model, loss_of, lengths_of(targets) if lengths is None else lengths, joined, recipe, snapshot
    )
