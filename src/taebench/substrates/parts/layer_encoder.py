"""One layer of any Transformers text model, pooled into a vector."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from torch import Tensor, nn

from taebench.base.errors import TaeBenchError
from taebench.substrates.parts.batching import cut_to, encode_in_blocks
from taebench.substrates.parts.hub import FrozenModel
from taebench.substrates.protocol import Vectors

PoolingName = Literal["mean", "max", "first", "last"]
# From (texts, tokens, width) to (texts, width). No text is ever padded, so none needs a mask.
_POOLINGS: dict[PoolingName, Callable[[Tensor], Tensor]] = {
    "mean": lambda states: states.mean(1),
    "max": lambda states: states.amax(1),
    "first": lambda states: states[:, 0],
    "last": lambda states: states[:, -1],
}
_MOST_TOKENS = 512


class _Reached(Exception):
    """Carries a layer's input out of the forward pass, so that the later layers cost nothing."""


def _stop(block: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    raise _Reached(arguments[0] if arguments else keywords["hidden_states"])


class LayerEncoder(FrozenModel):
    """Pools the states after `layer` blocks, which are those that Transformers calls `hidden_states[layer]`.

    Layer 0 is the embeddings, and None is the last layer. Of an encoder-decoder, only the encoder runs.
    `prompt` goes in front of every text, and its tokens are pooled too.
    """

    def __init__(
        self, name: str, revision: str, layer: int | None, pooling: PoolingName, prompt: str = ""
    ) -> None:
        super().__init__(name, revision)
        self._pool, self._prompt, config = _POOLINGS[pooling], prompt, self.model.config
        if config.is_encoder_decoder:
            self.model = self.model.get_encoder()
        self.d_z: int = config.hidden_size
        self._limit = min(
            self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", _MOST_TOKENS)
        )
        depth = config.num_hidden_layers
        if layer is not None and layer > depth:
            raise TaeBenchError(f"{name} has no layer {layer}. Its layers are 0, the embeddings, to {depth}.")
        if layer is not None and layer < depth:
            lists = (
                own for own in self.model.modules() if isinstance(own, nn.ModuleList) and len(own) == depth
            )
            if (blocks := next(lists, None)) is None:
                raise TaeBenchError(
                    f"{name} has no list of {depth} blocks, so only its last layer can be used."
                )
            blocks[layer].register_forward_pre_hook(_stop, with_kwargs=True)

    def _states(self, ids: Tensor) -> Tensor:
        try:
            return self.model(input_ids=ids, attention_mask=ids.new_ones(ids.shape)).last_hidden_state
        except _Reached as reached:
            return reached.args[0]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the pooled states, (texts, d_z), each independent of the other texts."""
        # Some tokenizers give no token at all for an empty text.
        rows = [
            self.tokenizer(self._prompt + text)["input_ids"] or [self.tokenizer.eos_token_id]
            for text in texts
        ]
        return encode_in_blocks(
            cut_to(self._limit, rows, texts), lambda ids: self._pool(self._states(ids)), self.d_z, self.device
        )
