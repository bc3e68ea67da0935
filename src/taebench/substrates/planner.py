"""Rung L4: a frozen language model reads a prompt, and a trained head writes the answer's vector."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from safetensors.torch import load_file
from torch import Tensor, nn

from taebench.base.settings import Settings
from taebench.language.prompts import prompt_for
from taebench.substrates.checkpoints import read_config, save_checkpoint
from taebench.substrates.kind import Kind
from taebench.substrates.parts.batching import encode_in_blocks
from taebench.substrates.parts.hub import require_source
from taebench.substrates.parts.layer_encoder import ModelLayer
from taebench.substrates.parts.network import MAX_TOKENS, Architecture, Layer
from taebench.substrates.parts.pooling_head import PoolingHead, PoolingShape
from taebench.substrates.parts.schedule import Recipe, how_it_stopped
from taebench.substrates.parts.training import optimise
from taebench.substrates.protocol import Substrate, Vectors

_POOLS = 4


class PlannerSettings(Settings):
    """An entry under `planners` in params.yaml, which names a language model and describes its head."""

    # The planner writes its vectors in this substrate's space.
    space: str
    model: str = Field(min_length=1)
    revision: str = Field(min_length=1)
    # This many of the model's layers run. With 0 the head gets bare token embeddings, as a control.
    layer: int = Field(ge=0)
    prompts: int = Field(ge=8)
    # A head with `pools` only picks and translates states. One with `layers` is a small transformer.
    head: Architecture | PoolingShape
    training: Recipe


class LanguageModel(ModelLayer):
    """One layer of a frozen language model, which reads prompts."""

    def prompt_ids(self, answers: Sequence[str]) -> list[list[int]]:
        """Return the token IDs of the prompt that asks for each answer."""
        return self.token_ids([prompt_for(answer).text for answer in answers])

    def states(self, ids: Tensor) -> Tensor:
        """Return the layer's states (prompts, positions, width) for token IDs (prompts, positions).

        They are normalised to one length, because a few states are a hundred times as long as the others.
        """
        return nn.functional.layer_norm(super().states(ids), (self.width,))


class Head(nn.Module):
    """A small transformer that pools a language model's states into one vector in a substrate's space."""

    mean: Tensor
    scale: Tensor

    def __init__(self, shape: Architecture, model_width: int, d_z: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(d_z))
        self.register_buffer("scale", torch.ones(()))
        self.narrow = nn.Linear(model_width, shape.width)
        self.position_embedding = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.3)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        self.query_embedding = nn.Parameter(torch.randn(shape.width, _POOLS) / shape.width**0.5)
        self.direct = nn.Linear(_POOLS * shape.width, d_z)
        self.deep = nn.Sequential(
            nn.Linear(_POOLS * shape.width, 2 * shape.feedforward),
            nn.ReLU(),
            nn.Linear(2 * shape.feedforward, d_z),
        )

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        """Return the vectors (prompts, d_z) for `states` (prompts, positions, the model's width).

        `present` (prompts, positions) is false at padding.
        """
        states = self.narrow(states) + self.position_embedding[: states.shape[1]]
        for layer in self.layers:
            states = layer(states, present[:, None, None, :])
        states = self.norm(states)
        shares = (states @ self.query_embedding).masked_fill(~present[..., None], -torch.inf).softmax(1)
        pooled = (shares.mT @ states).flatten(1)
        return self.mean + self.scale * (self.direct(pooled) + self.deep(pooled))


def _head(shape: dict[str, Any], model_width: int, d_z: int) -> Head | PoolingHead:
    if "pools" in shape:
        return PoolingHead(PoolingShape(**shape), model_width, d_z)
    return Head(Architecture(**shape), model_width, d_z)


def train_head(
    corpus: pd.DataFrame,
    settings: PlannerSettings,
    space: Substrate,
    folder: Path,
    snapshot: Path | None = None,
) -> pd.DataFrame:
    """Train a planner's head, write its checkpoint into `folder`, and return the loss curve.

    The loss is the squared error to the vector that `space` encodes for the answer. The decoder has no part
    in it.
    """
    answers = corpus.text[~corpus.joined][: settings.prompts].tolist()
    model = LanguageModel(settings.model, settings.revision, settings.layer)
    ids = model.prompt_ids(answers)
    lengths = np.array([len(row) for row in ids])
    longest = int(lengths.max())

    def flat_states(block: Tensor) -> Tensor:
        return nn.functional.pad(model.states(block), (0, 0, 0, longest - block.shape[1])).flatten(1)

    states = torch.from_numpy(encode_in_blocks(ids, flat_states, longest * model.width, model.device))
    states = states.view(len(ids), longest, -1).to(model.device)
    present = torch.tensor(np.arange(longest) < lengths[:, None], device=model.device)
    wanted = torch.tensor(space.encode(answers), device=model.device)
    torch.manual_seed(settings.training.seed)
    head = _head(settings.head.model_dump(), model.width, wanted.shape[1]).to(model.device)
    head.mean.copy_(wanted.mean(0))
    head.scale.copy_(wanted.var(0).mean().sqrt())

    def loss_of(rows: Tensor, noise: Callable[..., Tensor]) -> Tensor:
        used = int(present[rows].sum(1).max())
        error = head(states[rows, :used], present[rows, :used]) - wanted[rows]
        return (error / head.scale).square().mean(1).sum()

    curve = optimise(head, loss_of, lengths, [False] * len(ids), settings.training, snapshot)
    config = {
        "kind": "planner",
        "rung": "L4",
        "space": settings.space,
        "d_z": wanted.shape[1],
        "language_model": model.source | {"layer": settings.layer},
        "architecture": settings.head.model_dump(),
        "trained_parameters": sum(weights.numel() for weights in head.parameters()),
        **how_it_stopped(curve, settings.training),
    }
    save_checkpoint(folder, head, config, settings.training.precision)
    return curve


def plan(folder: Path, answers: Sequence[str]) -> Vectors:
    """Return the vectors (answers, d_z) that the planner in `folder` writes when prompted for each answer."""
    config = read_config(folder)
    source = config["language_model"]
    model = LanguageModel(source["model"], source["revision"], source["layer"])
    require_source(model.source, source, "head")
    head = _head(config["architecture"], model.width, config["d_z"])
    head.load_state_dict(load_file(folder / "weights.safetensors"))
    head.to(model.device)
    return encode_in_blocks(
        model.prompt_ids(answers),
        lambda ids: head(model.states(ids), torch.ones_like(ids, dtype=torch.bool)),
        config["d_z"],
        model.device,
    )


KIND = Kind(
    name="planners",
    stage="train-planner",
    settings=PlannerSettings,
    make=lambda given: train_head(given.corpus, given.settings, given.space, given.folder, given.snapshot),
    needs=("corpus", "space"),
    opens=lambda config: config["kind"] == "planner" and "language_model" in config,
    plan=plan,
    groups=("planners",),
    position=8,
)
