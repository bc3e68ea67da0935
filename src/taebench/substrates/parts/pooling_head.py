"""A planner's head that picks a few of a language model's states and translates them.

No token attends to another in it, and by default it is not told where a token stands. So which noun does what
has to come from the language model.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from taebench.base.settings import Settings
from taebench.substrates.parts.network import MAX_TOKENS

_SUMMARIES = 4


class PoolingShape(Settings):
    """The size of a pooling head. `memory` is the hidden width of the network that translates a word."""

    pools: int = Field(ge=1, le=16)
    width: int = Field(ge=8, le=2048)
    memory: int = Field(ge=8, le=16384)
    # With this, the head learns a vector for each position.
    positions: bool = False


def _pooled(scores: Tensor, values: Tensor, present: Tensor) -> Tensor:
    """Return (prompts, pools, width) from `scores` (prompts, positions, pools) and the tokens' `values`."""
    return scores.masked_fill(~present[..., None], -torch.inf).softmax(1).mT @ values


class PoolingHead(nn.Module):
    """Sums up the prompt, lets that summary choose some states, and maps them into a substrate's space."""

    mean: Tensor
    scale: Tensor

    def __init__(self, shape: PoolingShape, model_width: int, d_z: int) -> None:
        super().__init__()
        width, self._pools = shape.width, shape.pools
        self.register_buffer("mean", torch.zeros(d_z))
        self.register_buffer("scale", torch.ones(()))
        self.narrow = nn.Linear(model_width, width)
        self.position_embedding = nn.Parameter(torch.randn(MAX_TOKENS if shape.positions else 1, width) * 0.3)
        self.query_embedding = nn.Parameter(torch.randn(width, _SUMMARIES) / width**0.5)
        self.summary = nn.Sequential(nn.Linear(_SUMMARIES * width, 2 * width), nn.ReLU())
        self.queries = nn.Linear(2 * width, shape.pools * width)
        self.translate = nn.Sequential(
            nn.Linear(model_width, shape.memory), nn.ReLU(), nn.Linear(shape.memory, width)
        )
        self.direct = nn.Linear((shape.pools + 2) * width, d_z)
        self.deep = nn.Sequential(
            nn.Linear((shape.pools + 2) * width, 4 * width), nn.ReLU(), nn.Linear(4 * width, d_z)
        )

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        """Return the vectors (prompts, d_z) for `states` (prompts, positions, the model's width).

        `present` (prompts, positions) is false at padding.
        """
        keys = (self.narrow(states) + self.position_embedding[: states.shape[1]]).relu()
        summary = self.summary(_pooled(keys @ self.query_embedding, keys, present).flatten(1))
        queries = self.queries(summary).unflatten(1, (self._pools, -1)) / keys.shape[2] ** 0.5
        words = self.translate(_pooled(keys @ queries.mT, states, present))
        gathered = torch.cat([words.flatten(1), summary], 1)
        return self.mean + self.scale * (self.direct(gathered) + self.deep(gathered))
