"""The training loop of every decoder that we train, with or without an encoder in front of it."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from torch import Tensor, nn
from tqdm import trange

from taebench.errors import TaeBenchError
from taebench.settings import Settings
from taebench.substrates.morphemes import PAD, padded, tokenize
from taebench.substrates.muon import Muon
from taebench.substrates.network import Decoder

LOG_EVERY = 25
_WARM_UP, _COOL_DOWN = 0.05, 0.6


class Recipe(Settings):
    seed: int = Field(ge=0)
    steps: int = Field(ge=1, le=1_000_000)
    sentences_per_step: int = Field(ge=1, le=4096)
    joined_per_step: int = Field(ge=1, le=4096)
    learning_rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(ge=0, le=1)
    # Added to z in training, in standard deviations of each coordinate.
    noise: float = Field(ge=0, le=10)


def token_table(texts: Iterable[str], device: torch.device) -> Tensor:
    return torch.tensor(padded([tokenize(text) for text in texts]), device=device)


def trimmed(ids: Tensor) -> Tensor:
    return ids[:, : int((ids != PAD).sum(1).max())]


def _optimizers(model: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, weights in model.named_parameters():
        hidden = weights.ndim == 2 and "embedding" not in name and "to_logits" not in name
        (matrices if hidden else others).append(weights)
    rate, decay = recipe.learning_rate, recipe.weight_decay
    return [
        Muon(matrices, lr=rate, weight_decay=decay),
        torch.optim.AdamW(others, lr=rate, betas=(0.9, 0.98), weight_decay=decay, fused=True),
    ]


def train(
    model: nn.Module,
    decoder: Decoder,
    vectors_of: Callable[[Tensor], Tensor],
    targets: Tensor,
    joined: pd.Series,
    recipe: Recipe,
) -> pd.DataFrame:
    """Train `model`, which holds `decoder`, and return the loss curve. `vectors_of` maps corpus rows to z."""
    optimizers = _optimizers(model, recipe)
    # Short and joined sentences pass through apart, so that little of a batch is padding.
    pools = [
        (torch.tensor(np.flatnonzero(~joined)), recipe.sentences_per_step),
        (torch.tensor(np.flatnonzero(joined)), recipe.joined_per_step),
    ]
    losses = []
    for step in (progress := trange(recipe.steps, desc="training", unit="step", mininterval=5)):
        share = min(
            (step + 1) / (_WARM_UP * recipe.steps), 1, (recipe.steps - step) / (_COOL_DOWN * recipe.steps)
        )
        batches = [pool[torch.randint(len(pool), (size,))].to(targets.device) for pool, size in pools]
        loss = -torch.cat(
            [
                decoder.log_probability(
                    decoder.condition(vectors_of(rows), recipe.noise), trimmed(targets[rows])
                )
                for rows in batches
            ]
        ).mean()
        if not loss.isfinite():
            raise TaeBenchError(f"Training diverged at step {step}. Lower its learning_rate in params.yaml.")
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = recipe.learning_rate * share
            optimizer.step()
        losses.append(loss.item())
        progress.set_postfix(loss=f"{np.mean(losses[-LOG_EVERY:]):.3f}", refresh=False)
    curve = pd.DataFrame({"step": np.arange(1, recipe.steps + 1), "loss": losses})
    return curve.groupby(curve.index // LOG_EVERY).agg({"step": "max", "loss": "mean"})
