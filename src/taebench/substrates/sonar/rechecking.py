"""Settle the close calls of a quick decode, with float32 in the layers.

An item is followed only as far as its last close call. If a call goes the other way, it is decoded
to its end.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from taebench.substrates.protocol import Vectors
from taebench.substrates.sonar.engine import Engine
from taebench.substrates.sonar.search import Decoded, Draft, Frame, items_at_once, until_end
from taebench.substrates.sonar.settings import Search


def _settled(
    exact: Engine, chooser: Engine, vectors: Tensor, drafts: Sequence[Draft], frame: Frame, limit: int
) -> list[list[int]]:
    """Return each item's tokens after the prefix, padded with the end token."""
    start, device = len(frame.prefix), exact.device
    tokens = torch.tensor(
        [[*frame.prefix, *own.decoded.tokens, *[frame.end] * limit][:limit] for own in drafts]
    )
    is_close = torch.tensor([[place - start in own.close_calls for place in range(limit)] for own in drafts])
    tokens, is_close = tokens.to(device), is_close.to(device)
    rows, items = exact.start(vectors, limit), torch.arange(len(drafts), device=device)
    for position in range(1, limit - 1):
        states = torch.cat(exact.advance(rows, tokens[items, position - 1]))
        if position < start:
            continue
        if (asked := is_close[items, position]).any():
            blocks, own = states[asked].split(chooser.block), items[asked]
            chosen = torch.cat([chooser.choose(block, frame.padding)[0] for block in blocks])
            # After another token, nothing of the draft holds.
            is_close[own[chosen != tokens[own, position]], position:] = True
            tokens[own, position] = chosen
        is_open = (tokens[items, position] != frame.end) & is_close[items, position + 1 :].any(1)
        if len(going := is_open.nonzero()[:, 0]) < len(items):
            if not len(items := items[going]):
                break
            rows.keep(going)
    return tokens[:, start:].tolist()


@torch.inference_mode()
def rechecked(
    exact: Engine, quick: Engine, vectors: Vectors, drafts: list[Draft], frame: Frame, settings: Search
) -> list[Decoded]:
    """Return the `drafts` that `quick` decoded from `vectors`, with each close call made again."""
    # The quick engine scores its best tokens in float32, so given exact states its choice is as good.
    chooser = exact if quick.precision == "int8-vocabulary" else quick
    # Items that are done at the same step share blocks.
    close = sorted(
        (row for row, own in enumerate(drafts) if own.close_calls), key=lambda r: drafts[r].close_calls[-1]
    )
    decoded, at_once = [own.decoded for own in drafts], items_at_once(exact, settings)
    for start in range(0, len(close), at_once):
        own = close[start : start + at_once]
        chunk = torch.from_numpy(np.ascontiguousarray(vectors[own], dtype=np.float32)).to(exact.device)
        found = _settled(exact, chooser, chunk, [drafts[row] for row in own], frame, settings.max_tokens)
        for row, ids in zip(own, found, strict=True):
            decoded[row] = Decoded(*until_end(ids, frame), decoded[row].lead)
    return decoded
