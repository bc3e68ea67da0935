"""The training loop of everything that we train. It goes on from its last snapshot after an interruption."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from sentencepiece import SentencePieceTrainer
from torch import Tensor, nn
from tqdm import trange

from taebench.base.errors import TaeBenchError
from taebench.base.files import replacing
from taebench.base.seeds import stable_int
from taebench.substrates.parts.batching import best_device, products_in, single_threaded_kernels
from taebench.substrates.parts.morphemes import PAD, padded, tokenize
from taebench.substrates.parts.muon import Muon
from taebench.substrates.parts.network import MAX_TOKENS, Decoder
from taebench.substrates.parts.schedule import Recipe, batches, cooling, learning_rate

LOG_EVERY = 25
SECONDS_BETWEEN = 30.0
PIECES_FILE = "pieces.model"
# A Loss returns the loss summed over some corpus rows. Its second argument draws noise of a given shape.
Loss = Callable[[Tensor, Callable[..., Tensor]], Tensor]


def train_pieces(texts: Iterable[str], size: int, folder: Path, **special_ids: Any) -> None:
    """Write a byte-pair model into `folder`, whose bytes depend only on `texts`.

    It has `size` pieces, or fewer where the texts need no more. `special_ids` are SentencePiece's options
    such as `pad_id`.
    """
    with replacing(folder / PIECES_FILE) as draft, draft.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=file,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **special_ids,
        )


def token_table(texts: Iterable[str], device: torch.device) -> Tensor:
    """Return the texts' token IDs as one padded tensor, (texts, positions)."""
    return torch.tensor(padded([tokenize(text) for text in texts]), device=device)


def short_enough(corpus: pd.DataFrame, rows: list[list[int]]) -> tuple[pd.DataFrame, Tensor]:
    """Return the sentences whose token IDs, `rows`, a decoder has positions for, and those IDs padded."""
    ids = torch.tensor(padded([row for row in rows if len(row) <= MAX_TOKENS]), device=best_device())
    return corpus[[len(row) <= MAX_TOKENS for row in rows]], ids


def trimmed(ids: Tensor) -> Tensor:
    """Return token IDs (items, positions) without the last columns that hold only padding."""
    return ids[:, : int((ids != PAD).sum(1).max())]


def lengths_of(ids: Tensor) -> NDArray[np.integer]:
    """Return how many tokens each row of `ids` (items, positions) has, not counting padding."""
    return (ids != PAD).sum(1).cpu().numpy()


class Snapshots:
    """Saves and restores `tensors`, Adam's state and the losses. It does nothing if `path` is None.

    The file's name must follow from the whole recipe, code included, so it needs no format version.
    """

    def __init__(self, path: Path | None, tensors: list[Tensor], adam: torch.optim.Optimizer) -> None:
        self.path, self.tensors, self.adam = path, tensors, adam
        self._saved = time.monotonic()

    def save_if_due(self, losses: list[float]) -> None:
        """Save the state with each step's loss, if SECONDS_BETWEEN have passed since the last save."""
        if self.path is None or time.monotonic() - self._saved < SECONDS_BETWEEN:
            return
        state = {f"tensor.{index}": tensor for index, tensor in enumerate(self.tensors)} | {
            f"adam.{index}.{name}": tensor
            for index, moments in self.adam.state_dict()["state"].items()
            for name, tensor in moments.items()
        }
        state["losses"] = torch.tensor(losses, dtype=torch.float64)
        with replacing(self.path) as draft:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in state.items()}, draft)
        self._saved = time.monotonic()

    @torch.no_grad()
    def restore(self) -> list[float]:
        """Load any saved state in place, and return the loss of each step that has been made."""
        if self.path is None or not self.path.exists():
            return []
        state, adam = load_file(self.path), self.adam.state_dict()
        for index, tensor in enumerate(self.tensors):
            tensor.copy_(state[f"tensor.{index}"])
        for key in (key for key in state if key.startswith("adam.")):
            _, number, name = key.split(".")
            adam["state"].setdefault(int(number), {})[name] = state[key]
        self.adam.load_state_dict(adam)
        print(f"Training goes on after step {len(state['losses'])}.", file=sys.stderr)
        return state["losses"].tolist()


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
    (plan, held_out), rule = batches(joined, recipe), recipe.stopping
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
    model: Any,
    vectors_of: Callable[[Tensor], Tensor],
    targets: Tensor,
    lengths: NDArray[np.integer],
    joined: pd.Series,
    recipe: Recipe,
    snapshot: Path | None,
) -> pd.DataFrame:
    """Train `model`, a decoder or its holder, and return the loss curve. `vectors_of` maps rows to z."""
    decoder: Decoder = getattr(model, "decoder", model)

    def loss_of(rows: Tensor, noise: Callable[..., Tensor]) -> Tensor:
        vectors, drawn = vectors_of(rows), noise(len(rows), len(decoder.mean))
        return -decoder.log_probability(vectors, trimmed(targets[rows]), drawn).sum()

    return optimise(model, loss_of, lengths, joined, recipe, snapshot)
