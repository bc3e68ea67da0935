"""One step of SONAR's decoder, from the stock module's own weights.

The decoder attends to a single vector, so each cross-attention is a constant for each layer and item.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear, pad


class _Layer(NamedTuple):
    stock: Any
    # Query, key and value as one product.
    weight: Tensor
    bias: Tensor


@dataclass
class Rows:
    """Hypotheses on their way through the decoder."""

    # Each layer's cross-attention, (layers, rows, width).
    constants: Tensor
    # (layers, positions, key and value, rows, heads, head width). Pages that are never written cost nothing.
    cache: Tensor
    position: int = 0

    def keep(self, rows: Tensor) -> None:
        """Drop, repeat or reorder rows."""
        kept = self.cache[:, : self.position, :, rows]
        if len(rows) > self.cache.shape[3]:
            self.cache = self.cache.new_empty(*self.cache.shape[:3], *kept.shape[3:])
        self.cache[:, : self.position, :, : len(rows)] = kept
        self.constants = self.constants[:, rows]


class Engine:
    def __init__(self, decoder: Any, block: int | None = None) -> None:
        """Every product has `block` rows, so that an item's tokens do not depend on its batch."""
        self.stock = decoder
        self.embeddings: Tensor = self.stock.decoder_frontend.embed.weight
        self.device, width = self.embeddings.device, self.embeddings.shape[1]
        self.block = block or (256 if width <= 256 or self.device.type == "cuda" else 64)
        self.heads = self.stock.decoder.layers[0].self_attn.num_heads
        self.layers = []
        for layer in self.stock.decoder.layers:
            parts = (layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj)
            self.layers.append(
                _Layer(layer, torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))
            )

    def _filled(self, rows: Tensor) -> Tensor:
        return pad(rows, (0, 0, 0, self.block - len(rows)))

    def start(self, vectors: Tensor, positions: int) -> Rows:
        """`vectors` is (items, d_z)."""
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

    def _block_logits(self, rows: Rows, own: slice, tokens: Tensor) -> Tensor:
        frontend, count, position = self.stock.decoder_frontend, len(tokens), rows.position
        # Row 0 of the table is for padding.
        states = self._filled(
            self.embeddings[tokens] * frontend.scale + frontend.pos_encoder.freqs[position + 1]
        )
        for depth, (layer, weight, bias) in enumerate(self.layers):
            projected = linear(layer.self_attn_layer_norm(states), weight, bias)[:count]
            projected = projected.unflatten(1, (3, self.heads, -1))
            cache = rows.cache[depth, : position + 1, :, own]
            cache[-1] = projected[:, 1:].transpose(0, 1)
            shares = ((cache[:, 0] * projected[:, 0]).sum(-1) / projected.shape[-1] ** 0.5).softmax(0)
            attended = (shares[..., None] * cache[:, 1]).sum(0).flatten(1)
            states = states + layer.self_attn.output_proj(self._filled(attended))
            states[:count] += rows.constants[depth, own]
            states = states + layer.ffn(layer.ffn_layer_norm(states))
        return self.stock.final_proj(self.stock.decoder.layer_norm(states))[:count]

    def step(self, rows: Rows, tokens: Tensor) -> list[Tensor]:
        """Feed one token to each row. Returns the logits block by block, each (rows, vocabulary)."""
        logits = [
            self._block_logits(rows, slice(start, start + len(own)), own)
            for start, own in zip(range(0, len(tokens), self.block), tokens.split(self.block), strict=True)
        ]
        rows.position += 1
        return logits
