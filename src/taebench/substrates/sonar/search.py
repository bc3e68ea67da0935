"""Greedy and beam search over the engine. Both choose the tokens that fairseq2's generator chooses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.substrates.parts.batching import free_bytes
from taebench.substrates.protocol import Vectors
from taebench.substrates.sonar.engine import Engine
from taebench.substrates.sonar.settings import Search

_BLOCKS_AT_ONCE = 4
# `Rows.keep` holds a second copy of the cache, and the logits need room too.
_SHARE_FOR_CACHE = 0.4


class Frame(NamedTuple):
    """The tokens that open a decode, the one that ends it, and the one that it may never hold."""

    prefix: Sequence[int]
    end: int
    padding: int


class Decoded(NamedTuple):
    """The result of decoding one vector, as token IDs."""

    # The prefix and the end token are left out.
    tokens: list[int]
    # This is true if the decode reached the length limit, where the end is forced.
    cut_off: bool
    # In greedy search, this is the least by which a chosen token's logit was ahead of the next best.
    lead: float = float("inf")


class Draft(NamedTuple):
    """A decode, with the places among its tokens and its end at which the lead was below `recheck_below`."""

    decoded: Decoded
    close_calls: tuple[int, ...]


def until_end(ids: list[int], frame: Frame) -> tuple[list[int], bool]:
    """Return the tokens before the end token, and whether that stands in the last place."""
    length = ids.index(frame.end)
    return ids[:length], length == len(ids) - 1


def _greedy(engine: Engine, vectors: Tensor, frame: Frame, limit: int) -> tuple[Tensor, Tensor]:
    """Return the greedy tokens (items, limit), padded with the end token, and each token's lead."""
    rows, items = engine.start(vectors, limit), torch.arange(len(vectors), device=engine.device)
    tokens = torch.full((len(items), limit), frame.end, device=engine.device)
    tokens[:, : len(frame.prefix)] = tokens.new_tensor(frame.prefix)
    leads = vectors.new_full(tokens.shape, torch.inf)
    for position in range(1, limit - 1):
        blocks = engine.advance(rows, tokens[items, position - 1])
        if position < len(frame.prefix):
            continue
        choices = [engine.choose(states, frame.padding) for states in blocks]
        chosen, leads[items, position] = (torch.cat(parts) for parts in zip(*choices, strict=True))
        tokens[items, position] = chosen
        if len(going := (chosen != frame.end).nonzero()[:, 0]) < len(items):
            if not len(items := items[going]):
                break
            rows.keep(going)
    return tokens, leads


def _candidates(blocks: list[Tensor], frame: Frame, count: int, must_end: bool) -> tuple[Tensor, Tensor]:
    """Return the log-probabilities and the tokens of each row's best continuations, each (rows, count)."""
    found = []
    for logits in blocks:
        chances = logits.log_softmax(1)
        chances[:, frame.padding] = -torch.inf
        if must_end:
            chances[:, : frame.end] = chances[:, frame.end + 1 :] = -torch.inf
        found.append(chances.topk(count))
    return torch.cat([top.values for top in found]), torch.cat([top.indices for top in found])


def _beam(engine: Engine, vectors: Tensor, frame: Frame, limit: int, size: int) -> Tensor:
    """Return the tokens (items, limit) that beam search finds, padded with the end token.

    An item is done when `size` hypotheses have ended. The best mean log-probability among them wins.
    """
    rows, items = engine.start(vectors, limit), torch.arange(len(vectors), device=engine.device)
    best = torch.full((len(items), limit), frame.end, device=engine.device)
    best_scores, ended = vectors.new_full((len(items),), -torch.inf), torch.zeros_like(items)
    tokens, scores = best.clone(), vectors.new_zeros(len(items))
    tokens[:, : len(frame.prefix)] = tokens.new_tensor(frame.prefix)
    for position in range(1, limit):
        blocks = engine.step(rows, tokens[:, position - 1])
        if position < len(frame.prefix):
            scores += torch.cat([logits.log_softmax(1)[:, frame.prefix[position]] for logits in blocks])
            continue
        chances, choices = _candidates(blocks, frame, 2 * size, position == limit - 1)
        # Each of these is (items, 2 · size), the best first.
        totals, places = (chances + scores[:, None]).view(len(items), -1).topk(2 * size)
        choices = choices.view(len(items), -1).gather(1, places)
        first_rows = torch.arange(0, len(tokens), len(tokens) // len(items), device=engine.device)
        parents = first_rows[:, None] + places // (2 * size)
        ends = choices == frame.end

        # Only an item's best ending of this step can win, because all of them have one length.
        winner = ends[:, :size].int().argmax(1, keepdim=True)
        means = totals.gather(1, winner)[:, 0] / position
        better = ends[:, :size].any(1) & (means > best_scores[items])
        best[items[better]] = tokens[parents.gather(1, winner)[better, 0]]
        best_scores[items[better]] = means[better]
        ended[items] += ends[:, :size].sum(1)

        going = ended[items] < size
        if position == limit - 1 or not len(items := items[going]):
            break
        open_ones = ends[going].int().argsort(dim=1, stable=True)[:, :size]
        parents, choices, scores = (
            table[going].gather(1, open_ones).flatten() for table in (parents, choices, totals)
        )
        rows.keep(parents)
        tokens = tokens[parents]
        tokens[:, position] = choices
    return best


def items_at_once(engine: Engine, settings: Search) -> int:
    """Return how many vectors to decode together, so that their cache fits into the free memory.

    The tokens do not depend on this number.
    """
    free, each = free_bytes(engine.device), engine.bytes_per_row(settings.max_tokens)
    if (rows := int(_SHARE_FOR_CACHE * free / each)) < settings.beam_size:
        needed = settings.beam_size * each / _SHARE_FOR_CACHE
        raise TaeBenchError(
            f"Decoding one vector needs {needed / 1e6:.0f} MB on the {engine.device.type} device, and "
            f"{free / 1e6:.0f} MB are free. Free some, or lower `max_tokens` or `beam_size`."
        )
    # A block that is part full costs as much as a full one.
    rows = engine.block * min(rows // engine.block, _BLOCKS_AT_ONCE) or rows
    return max(rows // settings.beam_size, 1)


@torch.inference_mode()
def draft(engine: Engine, vectors: Vectors, frame: Frame, settings: Search) -> list[Draft]:
    """Decode each row of `vectors` (items, d_z) by greedy or beam search, as `settings` say.

    A vector that comes more than once is decoded once.
    """
    vectors = np.ascontiguousarray(vectors, dtype=np.float32)
    first_row: dict[bytes, int] = {}
    firsts = [first_row.setdefault(vector.tobytes(), row) for row, vector in enumerate(vectors)]
    distinct, limit = list(first_row.values()), settings.max_tokens
    at_once, decoded = items_at_once(engine, settings), {}
    with tqdm(total=len(distinct), desc="decoding", unit="vector", delay=10, mininterval=5) as progress:
        for start in range(0, len(distinct), at_once):
            own = distinct[start : start + at_once]
            chunk = torch.from_numpy(vectors[own]).to(engine.device)
            if settings.beam_size == 1:
                tokens, leads = _greedy(engine, chunk, frame, limit)
            else:
                tokens = _beam(engine, chunk, frame, limit, settings.beam_size)
                leads = torch.full(tokens.shape, torch.inf)
            written = (table[:, len(frame.prefix) :].tolist() for table in (tokens, leads))
            for row, ids, by in zip(own, *written, strict=True):
                close = tuple(place for place, lead in enumerate(by) if lead < settings.recheck_below)
                decoded[row] = Draft(Decoded(*until_end(ids, frame), min(by)), close)
            progress.update(len(own))
    return [decoded[row] for row in firsts]


def search(engine: Engine, vectors: Vectors, frame: Frame, settings: Search) -> list[Decoded]:
    """Return the decodes that `draft` gives, without their close calls."""
    return [own.decoded for own in draft(engine, vectors, frame, settings)]
