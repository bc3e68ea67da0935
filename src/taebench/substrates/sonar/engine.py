"""One step of SONAR's decoder, from the stock module's own weights.

The decoder attends to a single vector, so each cross-attention is a constant for each layer and item.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from taebench.substrates.sonar.products import Format, Product, product
from taebench.substrates.sonar.settings import Precision

# Each precision has a number format for the layers, and one for the pass over the vocabulary.
FORMATS: dict[Precision, tuple[Format, Format]] = {
    "float32": ("float32", "float32"),
    "int8-vocabulary": ("float32", "int8"),
    "int8": ("int8", "int8"),
    "bfloat16": ("bfloat16", "bfloat16"),
}
# After a rough pass over the vocabulary, this many tokens are scored again in float32.
_RECHECKED = 8
_GROUP = 128
_BLOCK = 256
# This many tokens are scored at a time, so that their logits are still in the processor's cache when they are
# searched.
_SLICE = 16384


class _Layer(NamedTuple):
    stock: Any
    query_key_value: Product
    attention_out: Product
    widen: Product
    narrow: Product


@dataclass
class Rows:
    """The decoder's state for a batch of hypotheses, with one row for each."""

    # These are the outputs of each layer's cross-attention, (layers, rows, width).
    constants: Tensor
    # Its shape is (layers, positions, key and value, rows, heads, head width). Pages that are never written
    # cost nothing.
    cache: Tensor
    position: int = 0

    def keep(self, rows: Tensor) -> None:
        """Keep only the rows with these indices, which may repeat or reorder them."""
        kept = self.cache[:, : self.position, :, rows]
        if len(rows) > self.cache.shape[3]:
            self.cache = self.cache.new_empty(*self.cache.shape[:3], *kept.shape[3:])
        self.cache[:, : self.position, :, : len(rows)] = kept
        self.constants = self.constants[:, rows]


def _is_relu(layer: Any) -> bool:
    return isinstance(layer.ffn.inner_activation, torch.nn.ReLU)


def _top(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return each row's `count` highest logits and their indices, as `topk` does but many times faster.

    It searches only the groups whose maxima are best, since the best tokens lie there.
    """
    if logits.shape[1] % _GROUP or logits.shape[1] <= count * _GROUP:
        return tuple(logits.topk(min(count, logits.shape[1])))  # type: ignore[return-value]
    grouped = logits.unflatten(1, (-1, _GROUP))
    groups = grouped.amax(2).topk(count).indices
    rows = torch.arange(len(logits), device=logits.device)[:, None]
    values, places = grouped[rows, groups].flatten(1).topk(count)
    return values, groups.gather(1, places // _GROUP) * _GROUP + places % _GROUP


class Engine:
    """Runs a stock SONAR decoder one token at a time, at a chosen precision."""

    def __init__(self, decoder: Any, block: int | None = None, precision: Precision = "float32") -> None:
        """Prepare the decoder's weights for products of `block` rows.

        Every product has that many rows, so that an item's tokens do not depend on its batch.
        """
        self.stock, self.precision = decoder, precision
        self.embeddings: Tensor = decoder.decoder_frontend.embed.weight
        self.device = self.embeddings.device
        self.block = block or _BLOCK
        self.heads = decoder.decoder.layers[0].self_attn.num_heads
        in_layers, in_vocabulary = FORMATS[precision]

        def joint(*parts: Any, never_negative: bool = False) -> Product:
            weights, biases = zip(*((part.weight, part.bias) for part in parts), strict=True)
            weight = torch.cat(weights) if len(parts) > 1 else weights[0]
            return product(weight, torch.cat(biases), in_layers, self.block, never_negative=never_negative)

        self.layers = [
            _Layer(
                layer,
                joint(layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj),
                joint(layer.self_attn.output_proj),
                joint(layer.ffn.inner_proj),
                joint(layer.ffn.output_proj, never_negative=_is_relu(layer)),
            )
            for layer in decoder.decoder.layers
        ]
        self._slices = [
            product(weight, None, in_vocabulary, self.block, to_rank=True)
            for weight in decoder.final_proj.weight.split(_SLICE)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        # Packed weights suit one processor only, so an unpickled engine packs them again.
        return Engine, (self.stock, self.block, self.precision)

    def _filled(self, rows: Tensor) -> Tensor:
        return rows if len(rows) == self.block else pad(rows, (0, 0, 0, self.block - len(rows)))

    def bytes_per_row(self, positions: int) -> int:
        """Return the size of one hypothesis's key-value cache, with room for `positions` tokens."""
        return len(self.layers) * positions * 2 * self.embeddings[0].nbytes

    def start(self, vectors: Tensor, positions: int) -> Rows:
        """Return the state for decoding `vectors` (items, d_z), with room for `positions` tokens."""
        attentions = [layer.stock.encoder_decoder_attn for layer in self.layers]
        constants = [
            torch.stack([each.output_proj(each.v_proj(self._filled(part))) for each in attentions])[
                :, : len(part)
            ]
            for part in vectors.split(self.block)
        ]
        head_width = self.embeddings.shape[1] // self.heads
        cache = vectors.new_empty(len(self.layers), positions, 2, len(vectors), self.heads, head_width)
        return Rows(torch.cat(constants, 1), cache)

    def _block_states(self, rows: Rows, own: slice, tokens: Tensor) -> Tensor:
        frontend, count, position = self.stock.decoder_frontend, len(tokens), rows.position
        # Row 0 of the table is for padding.
        states = self._filled(
            self.embeddings[tokens] * frontend.scale + frontend.pos_encoder.freqs[position + 1]
        )
        for depth, layer in enumerate(self.layers):
            projected = layer.query_key_value(layer.stock.self_attn_layer_norm(states))[:count]
            projected = projected.unflatten(1, (3, self.heads, -1))
            cache = rows.cache[depth, : position + 1, :, own]
            cache[-1] = projected[:, 1:].transpose(0, 1)
            shares = ((cache[:, 0] * projected[:, 0]).sum(-1) / projected.shape[-1] ** 0.5).softmax(0)
            attended = (shares[..., None] * cache[:, 1]).sum(0).flatten(1)
            states += layer.attention_out(self._filled(attended))
            states[:count] += rows.constants[depth, own]
            hidden = layer.widen(layer.stock.ffn_layer_norm(states))
            hidden = hidden.relu_() if _is_relu(layer.stock) else layer.stock.ffn.inner_activation(hidden)
            states += layer.narrow(hidden)
        return self.stock.decoder.layer_norm(states)[:count]

    def advance(self, rows: Rows, tokens: Tensor) -> list[Tensor]:
        """Feed one token to each row, and return the last states block by block, each (rows, width)."""
        states = [
            self._block_states(rows, slice(start, start + len(own)), own)
            for start, own in zip(range(0, len(tokens), self.block), tokens.split(self.block), strict=True)
        ]
        rows.position += 1
        return states

    def step(self, rows: Rows, tokens: Tensor) -> list[Tensor]:
        """Feed one token to each row, and return the logits block by block, each (rows, vocabulary)."""
        return [
            torch.cat([scores(self._filled(states))[: len(states)] for scores in self._slices], 1)
            for states in self.advance(rows, tokens)
        ]

    def choose(self, states: Tensor, banned: int) -> tuple[Tensor, Tensor]:
        """Return each row's best token other than `banned`, and its lead in logits over the second.

        `states` is one of the blocks that `advance` returns.
        """
        exact = self.precision == "float32"
        count, filled, found = 2 if exact else _RECHECKED, self._filled(states), []
        for start, scores in enumerate(self._slices):
            logits = scores(filled)[: len(states)]
            if banned // _SLICE == start:
                logits[:, banned % _SLICE] = -torch.inf
            values, places = _top(logits, count)
            found.append((values, places + start * _SLICE))
        values, tokens = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
        if not exact:
            tokens = tokens.gather(1, values.topk(count).indices)
            values = (self.stock.final_proj.weight[tokens] * states[:, None]).sum(2)
        values, places = values.topk(2)
        return tokens.gather(1, places)[:, 0], values[:, 0] - values[:, 1]
