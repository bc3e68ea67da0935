"""The training loop of every decoder that we train, with or without an encoder in front of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from torch import Tensor, nn
from tqdm import trange

from taebench.errors import TaeBenchError
from taebench.settings import Settings
from taebench.substrates.batching import single_threaded_kernels
from taebench.substrates.morphemes import PAD, padded, tokenize
from taebench.substrates.muon import Muon
from taebench.substrates.network import Decoder

LOG_EVERY = 25
_WARM_UP, _COOL_DOWN = 0.05, 0.6


class Recipe(Settings):
    seed: int = Field(ge=0)
    steps: int = Field(ge=1, le=1_000_000)
    sentences_per_step: int = Field(ge=2, le=4096)
    joined_per_step: int = Field(ge=2, le=4096)
    learning_rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(ge=0, le=1)
    # Added to z in training, in standard deviations of each coordinate.
    noise: float = Field(ge=0, le=10)


def token_table(texts: Iterable[str], device: torch.device) -> Tensor:
    return torch.tensor(padded([tokenize(text) for text in texts]), device=device)


def trimmed(ids: Tensor) -> Tensor:
    return ids[:, : int((ids != PAD).sum(1).max())]


def _optimizers(model: nn.Module, recipe: Recipe) -> tuple[list[Muon], torch.optim.AdamW]:
    hidden: dict[torch.Size, list[Tensor]] = defaultdict(list)
    others: list[Tensor] = []
    for name, weights in model.named_parameters():
        is_hidden = weights.ndim == 2 and "embedding" not in name and "to_logits" not in name
        (hidden[weights.shape] if is_hidden else others).append(weights)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True)
    return [Muon(matrices, recipe.weight_decay) for matrices in hidden.values()], adam


def _rate(step: int, recipe: Recipe) -> float:
    rising, falling = (step + 1) / _WARM_UP, (recipe.steps - step) / _COOL_DOWN
    return recipe.learning_rate * min(rising / recipe.steps, 1, falling / recipe.steps)


def train(
    model: nn.Module,
    decoder: Decoder,
    vectors_of: Callable[[Tensor], Tensor],
    targets: Tensor,
    joined: pd.Series,
    recipe: Recipe,
) -> pd.DataFrame:
    """Train `model`, which holds `decoder`, and return the loss curve. `vectors_of` maps corpus rows to z."""
    weights = list(model.parameters())
    muons, adam = _optimizers(model, recipe)
    # Short and joined sentences pass through apart, each on a thread, so that little of a batch is padding.
    pools = [
        (torch.tensor(np.flatnonzero(~joined)), recipe.sentences_per_step),
        (torch.tensor(np.flatnonzero(joined)), recipe.joined_per_step),
    ]

    def gradients(rows: Tensor, noise: Tensor) -> tuple[float, tuple[Tensor, ...]]:
        conditions = decoder.condition(vectors_of(rows.to(targets.device)), noise.to(targets.device))
        loss = -decoder.log_probability(conditions, trimmed(targets[rows])).sum() / sum(n for _, n in pools)
        return loss.item(), torch.autograd.grad(loss, weights)

    losses = []
    with single_threaded_kernels() as threads:
        for step in (progress := trange(recipe.steps, desc="training", unit="step", mininterval=5)):
            # Drawn here, because draws made on the threads would come in no fixed order.
            batches = [pool[torch.randint(len(pool), (size,))] for pool, size in pools]
            noises = [recipe.noise * torch.randn(size, len(decoder.mean)) for _, size in pools]
            (short_loss, short), (long_loss, long) = threads.map(gradients, batches, noises)
            losses.append(short_loss + long_loss)
            if not np.isfinite(losses[-1]):
                raise TaeBenchError(
                    f"Training diverged at step {step}. Lower its learning_rate in params.yaml."
                )
            for tensor, first, second in zip(weights, short, long, strict=True):
                tensor.grad = (first + second).contiguous()
            nn.utils.clip_grad_norm_(weights, 1.0)
            adam.param_groups[0]["lr"] = rate = _rate(step, recipe)
            updates = [threads.submit(muon.step, rate) for muon in muons]
            adam.step()
            for update in updates:
                update.result()
            progress.set_postfix(loss=f"{np.mean(losses[-LOG_EVERY:]):.3f}", refresh=False)
    curve = pd.DataFrame({"step": np.arange(1, recipe.steps + 1), "loss": losses})
    return curve.groupby(curve.index // LOG_EVERY).agg({"step": "max", "loss": "mean"})
