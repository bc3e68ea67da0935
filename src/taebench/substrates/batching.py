"""Batches of one fixed shape.

A matrix product rounds differently at different batch sizes, enough to change a close greedy choice.
Every forward pass therefore sees a full block, filled up with copies where items run out.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from taebench.substrates.protocol import Vectors

ENCODING_BLOCK = 64


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # So that two builds on one GPU give the same bytes.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")


def filled(rows: Tensor, block: int) -> Tensor:
    """`rows`, with the last repeated until their number is a multiple of `block`."""
    missing = -len(rows) % block
    return torch.cat([rows, rows[-1:].expand(missing, *rows.shape[1:])]) if missing else rows


@torch.no_grad()
def encode_in_blocks(
    token_ids: Sequence[Sequence[int]], encode: Callable[[Tensor], Tensor], d_z: int, device: torch.device
) -> Vectors:
    """Texts of equal length go together, so no padding token is ever computed."""
    rows_of_length = defaultdict(list)
    for row, ids in enumerate(token_ids):
        rows_of_length[len(ids)].append(row)
    vectors = np.empty((len(token_ids), d_z), dtype=np.float32)
    with tqdm(total=len(token_ids), desc="encoding", unit="text", delay=3, mininterval=2) as progress:
        for same_length in rows_of_length.values():
            for start in range(0, len(same_length), ENCODING_BLOCK):
                rows = same_length[start : start + ENCODING_BLOCK]
                block = filled(torch.tensor([token_ids[row] for row in rows], device=device), ENCODING_BLOCK)
                vectors[rows] = encode(block)[: len(rows)].cpu().numpy()
                progress.update(len(rows))
    return vectors
