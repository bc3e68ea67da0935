"""One layer of any Transformers text model, as states or pooled into a vector."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

import torch
from torch import Tensor, nn

from taebench.base.arguments import checked_texts
from taebench.base.errors import TaeBenchError
from taebench.substrates.parts.batching import encode_in_blocks
from taebench.substrates.parts.hub import FrozenModel
from taebench.substrates.parts.model_checks import (
    PROBES,
    alike,
    poolers,
    refusing,
    require_distinct,
    require_weights,
)
from taebench.substrates.protocol import Vectors

PoolingName = Literal["mean", "max", "first", "last"]
# From (texts, tokens, width) to (texts, width). No text is ever padded, so none needs a mask.
_POOLINGS: dict[PoolingName, Callable[[Tensor], Tensor]] = {
    "mean": lambda states: states.mean(1),
    "max": lambda states: states.amax(1),
    "first": lambda states: states[:, 0],
    "last": lambda states: states[:, -1],
}
# Transformers collects hidden states by changing the model for the length of a pass.
_ONE_WHOLE_PASS = threading.Lock()


class _Reached(Exception):
    """Carries a layer's input out of the forward pass, so that the later layers cost nothing."""


def _stop(block: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    raise _Reached(arguments[0] if arguments else keywords.get("hidden_states"))


class ModelLayer(FrozenModel):
    """The states that Transformers calls `hidden_states[layer]`, or with None its `last_hidden_state`.

    Of an encoder-decoder, only the encoder runs. The pass stops at the layer if, on a trial, that gives what
    the library's whole pass does. `width` is the length of a state.
    """

    def __init__(self, name: str, revision: str, layer: int | None) -> None:
        super().__init__(name, revision)
        self._layer, self._stops = layer, False
        with refusing(f"{name}: gives no states for a text"), torch.no_grad():
            ids = torch.tensor(self.token_ids(PROBES[:1]), device=self.device)
            depth = len(self.run(ids, output_hidden_states=True).hidden_states) - 1
            if layer is not None and layer > depth:
                raise TaeBenchError(f"{name} has no layer {layer}. Its layers are 0 to {depth}.")
            lists = (own for own in self.model.modules() if isinstance(own, nn.ModuleList))
            blocks = next((list(own) for own in lists if len(own) == depth), [])
            later = [] if layer is None else blocks[layer:]
            # Two lengths, because some models pad to a multiple of their window.
            wanted = {own: self._library_states(own) for own in (ids, ids[:, 1:])}
            hook = later[0].register_forward_pre_hook(_stop, with_kwargs=True) if later else None
            with suppress(AttributeError):
                self._stops = all(alike(found, self._quick_states(own)) for own, found in wanted.items())
            if hook and not self._stops:
                hook.remove()
            require_weights(name, self.model, [*poolers(self.model), *(later if self._stops else ())])
            if any(found.shape[:-1] != own.shape for own, found in wanted.items()):
                raise TaeBenchError(f"{name}: this layer does not have one state for each token.")
        self.width: int = wanted[ids].shape[2]

    def _library_states(self, ids: Tensor) -> Tensor:
        with _ONE_WHOLE_PASS:
            output = self.run(ids, output_hidden_states=True)
        return output.last_hidden_state if self._layer is None else output.hidden_states[self._layer]

    def _quick_states(self, ids: Tensor) -> Tensor:
        try:
            return self.run(ids).last_hidden_state
        except _Reached as reached:
            return reached.args[0]

    def states(self, ids: Tensor) -> Tensor:
        """Return the states (texts, positions, width) for token IDs (texts, positions)."""
        return self._quick_states(ids) if self._stops else self._library_states(ids)


class LayerEncoder(ModelLayer):
    """Pools a layer's states. `prompt` goes in front of every text, and its tokens are pooled too."""

    def __init__(
        self, name: str, revision: str, layer: int | None, pooling: PoolingName, prompt: str = ""
    ) -> None:
        super().__init__(name, revision, layer)
        self._pool, self._prompt, self.d_z = _POOLINGS[pooling], prompt, self.width
        with torch.no_grad():
            vectors = [self._pooled(torch.tensor([row], device=self.device)) for row in self._rows(PROBES)]
        advice = f" Its {pooling} token has not seen the others at this layer, so use `pooling: mean`."
        require_distinct(name, torch.cat(vectors), advice if pooling in ("first", "last") else "")

    def _rows(self, texts: Sequence[str]) -> list[list[int]]:
        return self.token_ids([self._prompt + text for text in checked_texts(texts)])

    def _pooled(self, ids: Tensor) -> Tensor:
        return self._pool(self.states(ids))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the pooled states, (texts, d_z), each independent of the other texts."""
        return encode_in_blocks(self._rows(texts), self._pooled, self.d_z, self.device)
