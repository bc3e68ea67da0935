"""Rung L4: a frozen language model reads a prompt, and a trained head writes the answer's vector."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from safetensors.torch import load_file
from torch import Tensor, nn

from taebench.base.settings import Settings
from taebench.language.prompts import prompt_for
from taebench.substrates.checkpoints import read_config, save_checkpoint
from taebench.substrates.kind import Kind, Materials
from taebench.substrates.parts.batching import encode_in_blocks
from taebench.substrates.parts.hub import ModelLayer, require_source
from taebench.substrates.parts.network import MAX_TOKENS, Architecture, Layer, perceptron
from taebench.substrates.parts.schedule import Recipe
from taebench.substrates.parts.training import optimise
from taebench.substrates.protocol import Vectors

_POOLS = 4


class PoolingShape(Settings):
    """The size of a pooling head. `memory` is the hidden width of the network that translates a word."""

    pools: int = Field(ge=1, le=16)
    width: int = Field(ge=8, le=2048)
    memory: int = Field(ge=8, le=16384)
    # With this, the head learns a vector for each position.
    positions: bool = False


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


def _pooled(scores: Tensor, values: Tensor, present: Tensor) -> Tensor:
    """Return (prompts, pools, width) from `scores` (prompts, positions, pools) and the tokens' `values`."""
    return scores.masked_fill(~present[..., None], -torch.inf).softmax(1).mT @ values


class Head(nn.Module):
    """Pools a language model's states into one vector in a substrate's space.

    An `Architecture` makes it a small transformer. With a `PoolingShape` it sums up the prompt, lets that
    summary pick a few states, and translates them. No token then attends to another, so which noun does what
    has to come from the language model.
    """

    def __init__(self, shape: Architecture | PoolingShape, model_width: int, d_z: int) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.mean, self.scale = nn.Buffer(torch.zeros(d_z)), nn.Buffer(torch.ones(()))
        self.narrow = nn.Linear(model_width, width)
        positions = MAX_TOKENS if isinstance(shape, Architecture) or shape.positions else 1
        self.position_embedding = nn.Parameter(torch.randn(positions, width) * 0.3)
        if isinstance(shape, Architecture):
            self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
            self.norm, gathered, hidden = nn.LayerNorm(width), _POOLS * width, 2 * shape.feedforward
        self.query_embedding = nn.Parameter(torch.randn(width, _POOLS) / width**0.5)
        if isinstance(shape, PoolingShape):
            self.summary = nn.Sequential(nn.Linear(_POOLS * width, 2 * width), nn.ReLU())
            self.queries = nn.Linear(2 * width, shape.pools * width)
            self.translate = perceptron(model_width, shape.memory, width)
            gathered, hidden = (shape.pools + 2) * width, 4 * width
        self.direct, self.deep = nn.Linear(gathered, d_z), perceptron(gathered, hidden, d_z)

    def forward(self, states: Tensor, present: Tensor | None = None) -> Tensor:
        """Return the vectors (prompts, d_z) for `states` (prompts, positions, the model's width).

        `present` (prompts, positions) is false at padding, if there is any.
        """
        present = torch.ones_like(states[..., 0], dtype=torch.bool) if present is None else present
        keys = self.narrow(states) + self.position_embedding[: states.shape[1]]
        if isinstance(self.shape, Architecture):
            for layer in self.layers:
                keys = layer(keys, present[:, None, None, :])
            keys = self.norm(keys)
            gathered = _pooled(keys @ self.query_embedding, keys, present).flatten(1)
        else:
            keys = keys.relu()
            summary = self.summary(_pooled(keys @ self.query_embedding, keys, present).flatten(1))
            queries = self.queries(summary).unflatten(1, (self.shape.pools, -1)) / keys.shape[2] ** 0.5
            words = self.translate(_pooled(keys @ queries.mT, states, present))
            gathered = torch.cat([words.flatten(1), summary], 1)
        return self.mean + self.scale * (self.direct(gathered) + self.deep(gathered))


def train_head(given: Materials) -> pd.DataFrame:
    """Train a planner's head, write its checkpoint, and return the loss curve.

    The loss is the squared error to the vector that the space encodes for the answer, with no decoder.
    """
    settings = given.settings
    corpus = given.corpus[~given.corpus.joined][: settings.prompts]
    model = LanguageModel(settings.model, settings.revision, settings.layer)
    ids = model.prompt_ids(answers := corpus.text.tolist())
    lengths = np.array([len(row) for row in ids])
    longest = int(lengths.max())

    def flat_states(block: Tensor) -> Tensor:
        return nn.functional.pad(model.states(block), (0, 0, 0, longest - block.shape[1])).flatten(1)

    states = torch.from_numpy(encode_in_blocks(ids, flat_states, longest * model.width, model.device))
    states = states.view(len(ids), longest, -1).to(model.device)
    present = torch.tensor(np.arange(longest) < lengths[:, None], device=model.device)
    wanted = torch.tensor(given.space.encode(answers), device=model.device)
    torch.manual_seed(settings.training.seed)
    head = Head(settings.head, model.width, wanted.shape[1]).to(model.device)
    head.mean.copy_(wanted.mean(0))
    head.scale.copy_(wanted.var(0).mean().sqrt())

    def loss_of(rows: Tensor, noise: Callable[..., Tensor]) -> Tensor:
        used = int(present[rows].sum(1).max())
        error = head(states[rows, :used], present[rows, :used]) - wanted[rows]
        return (error / head.scale).square().mean(1).sum()

    curve = optimise(head, loss_of, lengths, replace(given, corpus=corpus))
    config = {"kind": "planner", "rung": "L4", "space": settings.space, "d_z": wanted.shape[1]}
    config["language_model"] = model.source | {"layer": settings.layer}
    save_checkpoint(given, head, config | {"architecture": settings.head.model_dump()}, curve)
    return curve


def plan(folder: Path, answers: Sequence[str]) -> Vectors:
    """Return the vectors (answers, d_z) that the planner in `folder` writes when prompted for each answer."""
    config = read_config(folder)
    source = config["language_model"]
    model = LanguageModel(source["model"], source["revision"], source["layer"])
    require_source(model.source, source, "head")
    shape = PoolingShape if "pools" in config["architecture"] else Architecture
    head = Head(shape(**config["architecture"]), model.width, config["d_z"])
    head.load_state_dict(load_file(folder / "weights.safetensors"))
    head, prompts = head.to(model.device), model.prompt_ids(answers)
    return encode_in_blocks(prompts, lambda ids: head(model.states(ids)), config["d_z"], model.device)


KIND = Kind(
    name="planners",
    stage="train-planner",
    settings=PlannerSettings,
    make=train_head,
    needs=("corpus", "space"),
    opens=lambda config: config["kind"] == "planner" and "language_model" in config,
    plan=plan,
    groups=("planners",),
    position=8,
)
