"""Greedy decoding with a key-value cache. Finished rows are dropped."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import torch
from torch import Tensor
from torch.nn.functional import pad

from taebench.substrates.parts.batching import single_threaded_kernels
from taebench.substrates.parts.morphemes import END, PAD, START, detokenize
from taebench.substrates.parts.network import MAX_TOKENS, Decoder
from taebench.substrates.protocol import CUT_OFF, Vectors

# Every pass has this many rows; see batching.py for why.
BLOCK = 128
BLOCKS_AT_ONCE = 16


@dataclass
class _Block:
    """The state of BLOCK rows during decoding. A row numbered -1 only fills the block, or has finished."""

    rows: Tensor
    conditions: Tensor
    last: Tensor
    cache: Tensor


def _merged(blocks: list[_Block], position: int) -> list[_Block]:
    """Empty the sparsest block into the others' free rows, for as long as it fits."""
    while True:
        blocks = sorted(blocks, key=lambda block: int((block.rows >= 0).sum()))
        if not blocks or sum(int((block.rows >= 0).sum()) for block in blocks) > BLOCK * (len(blocks) - 1):
            return blocks
        source, *blocks = blocks
        moving = (source.rows >= 0).nonzero()[:, 0]
        for block in blocks:
            free = (block.rows < 0).nonzero()[: len(moving), 0]
            moved, moving = moving[: len(free)], moving[len(free) :]
            block.rows[free], block.last[free] = source.rows[moved], source.last[moved]
            block.conditions[free] = source.conditions[moved]
            block.cache[:, : position + 1, :, free] = source.cache[:, : position + 1, :, moved]


def _greedy_tokens(decoder: Decoder, vectors: Tensor) -> Tensor:
    """Return the greedy tokens (items, MAX_TOKENS) for `vectors` (items, d_z).

    What follows a row's END is PAD.
    """
    tokens = torch.full((len(vectors) + 1, MAX_TOKENS), PAD, device=vectors.device)
    rows = pad(torch.arange(len(vectors), device=vectors.device), (0, -len(vectors) % BLOCK), value=-1)
    blocks = [
        _Block(own, decoder.condition(vectors[own]), torch.full_like(own, START), decoder.empty_cache(BLOCK))
        for own in rows.split(BLOCK)
    ]
    for position in range(MAX_TOKENS):
        for block in blocks:
            best = decoder.step(block.conditions, block.last, block.cache, position).argmax(-1)
            block.last = decoder.tokens_at(block.conditions, best)
            # Rows of -1 write to the spare row at the end.
            tokens[block.rows, position] = block.last
            block.rows[block.last == END] = -1
        if not (blocks := _merged(blocks, position)):
            break
    return tokens[:-1]


def decode_greedily(
    decoder: Decoder, vectors: Vectors, spell: Callable[[list[int]], str] = detokenize
) -> list[str]:
    """Return the greedy decode of each row of `vectors` (items, d_z).

    `spell` turns token IDs into text. A decode that reaches the length limit ends in CUT_OFF.
    """
    device = decoder.mean.device
    shares = torch.get_num_threads() if device.type == "cpu" else 1
    size = BLOCK * min(BLOCKS_AT_ONCE, ceil(max(len(vectors), 1) / BLOCK / shares))

    @torch.inference_mode()
    def tokens_from(start: int) -> list[list[int]]:
        chunk = torch.tensor(vectors[start : start + size], dtype=torch.float32, device=device)
        return _greedy_tokens(decoder, chunk).tolist()

    # A product that is split between threads may round in another way.
    with single_threaded_kernels() as pool:
        starts = range(0, len(vectors), size)
        chunks = list((pool.map if shares > 1 else map)(tokens_from, starts))
    return [
        spell(ids[: ids.index(END)]) if END in ids else spell(ids) + CUT_OFF
        for chunk in chunks
        for ids in chunk
    ]
