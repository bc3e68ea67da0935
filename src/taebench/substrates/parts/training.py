"""The training loop of everything that we train. It goes on from its last snapshot after an interruption."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pydantic import Field, model_validator
from torch import Tensor, nn
from tqdm import trange

from taebench.base.errors import TaeBenchError
from taebench.base.seeds import stable_int, stream
from taebench.base.settings import Settings
from taebench.language.lexicon import Language
from taebench.substrates.parts.batching import single_threaded_kernels
from taebench.substrates.parts.morphemes import PAD, padded, tokenize
from taebench.substrates.parts.muon import Muon
from taebench.substrates.parts.network import Decoder
from taebench.substrates.parts.snapshots import Snapshots

LOG_EVERY = 25
_WARM_UP, _COOL_DOWN = 0.05, 0.6
# A Loss returns the loss summed over some corpus rows. Its second argument draws noise of a given shape.
Loss = Callable[[Tensor, Callable[..., Tensor]], Tensor]


class Recipe(Settings):
    """The settings of training. A step takes both single sentences and joined ones, of two clauses."""

    seed: int = Field(ge=0)
    # With no steps, the model stays as it was initialised, which makes an untrained control.
    steps: int = Field(ge=0, le=1_000_000)
    sentences_per_step: int = Field(ge=2, le=4096)
    joined_per_step: int = Field(ge=0, le=4096)
    learning_rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(ge=0, le=1)
    # This much noise is added to z in training, in standard deviations of each coordinate.
    noise: float = Field(ge=0, le=10)
    # Embeddings, gains and biases learn at this multiple of `learning_rate`.
    embedding_rate: float = Field(1.0, gt=0, le=100)

    @model_validator(mode="after")
    def _fills_two_threads(self) -> "Recipe":
        if self.sentences_per_step + self.joined_per_step < 4:
            raise ValueError("a step needs at least 4 sentences")
        return self


def token_table(texts: Iterable[str], device: torch.device, language: Language = "narrow") -> Tensor:
    """Return the texts' token IDs as one padded tensor, (texts, positions)."""
    return torch.tensor(padded([tokenize(text, language) for text in texts]), device=device)


def trimmed(ids: Tensor) -> Tensor:
    """Return token IDs (items, positions) without the last columns that hold only padding."""
    return ids[:, : int((ids != PAD).sum(1).max())]


def lengths_of(ids: Tensor) -> NDArray[np.integer]:
    """Return how many tokens each row of `ids` (items, positions) has, not counting padding."""
    return (ids != PAD).sum(1).cpu().numpy()


def batches(joined: Iterable[bool], recipe: Recipe) -> NDArray[np.integer]:
    """Return the corpus rows of every step, (steps, rows). `joined` marks the rows with two clauses.

    Among the single rows, and among the joined ones, no row comes twice before every row has come once.
    """
    is_joined, parts = np.fromiter(joined, bool), []
    for kind, size in ((False, recipe.sentences_per_step), (True, recipe.joined_per_step)):
        pool, rng = np.flatnonzero(is_joined == kind), stream("batches", recipe.seed, kind)
        if size and not len(pool):
            raise TaeBenchError(f"The corpus has no {'joined' if kind else 'single'} sentences to train on.")
        epochs = [rng.permutation(pool) for _ in range(recipe.steps * size // max(len(pool), 1) + 1)]
        parts.append(np.concatenate(epochs)[: recipe.steps * size].reshape(recipe.steps, size))
    return np.hstack(parts)


def exposure(corpus: pd.DataFrame, lengths: NDArray[np.integer], recipe: Recipe) -> dict[str, int]:
    """Count the corpus's sentences, the input tokens seen in training, and those in a first showing.

    `lengths` holds the number of tokens in each corpus row.
    """
    seen = batches(corpus.joined, recipe).ravel()
    first = seen[~corpus.text.iloc[seen].duplicated().to_numpy()]
    return {
        "corpus_sentences": len(corpus),
        "tokens_seen": int(lengths[seen].sum()),
        "non_repeated_tokens": int(lengths[first].sum()),
    }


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


def _rate(step: int, recipe: Recipe) -> float:
    rising, falling = (step + 1) / _WARM_UP, (recipe.steps - step) / _COOL_DOWN
    return recipe.learning_rate * min(rising / recipe.steps, 1, falling / recipe.steps)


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
    plan = batches(joined, recipe)
    snapshots = Snapshots(snapshot, weights + [muon.momentum for muon in muons], adam)
    losses = snapshots.restore()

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
    with single_threaded_kernels() as threads:
        for step in progress:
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
            rate = _rate(step, recipe)
            adam.param_groups[0]["lr"] = rate * recipe.embedding_rate
            updates = [threads.submit(muon.step, rate) for muon in muons]
            adam.step()
            for update in updates:
                update.result()
            snapshots.save_if_due(losses)
            progress.set_postfix(loss=f"{np.mean(losses[-LOG_EVERY:]):.3f}", refresh=False)
    curve = pd.DataFrame({"step": np.arange(1, recipe.steps + 1), "loss": np.array(losses, dtype=float)})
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
        conditions = decoder.condition(vectors_of(rows), noise(len(rows), len(decoder.mean)))
        return -decoder.log_probability(conditions, trimmed(targets[rows])).sum()

    return optimise(
        model, loss_of, lengths_of(targets) if lengths is None else lengths, joined, recipe, snapshot
    )
