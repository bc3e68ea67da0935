"""Run models on batches of one fixed shape.

A matrix product rounds differently at different batch sizes, enough to change a close greedy choice. Every
forward pass therefore sees a full block, filled up with copies where items run out.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import psutil
import torch
from torch import Tensor
from tqdm import tqdm

from taebench.base.arguments import checked_texts
from taebench.substrates.protocol import CutOffWarning, Vectors

ENCODING_BLOCK = 64
Precision = Literal["float32", "mixed"]


def best_device() -> torch.device:
    """Return the GPU, with deterministic kernels switched on, or the CPU if there is no GPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # These settings make two builds on one GPU give the same bytes.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")


def free_bytes(device: torch.device) -> int:
    """Return how much more memory can be had on `device`."""
    if device.type != "cuda":
        return psutil.virtual_memory().available
    held_for_reuse = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + held_for_reuse


@contextmanager
def single_threaded_kernels() -> Iterator[ThreadPoolExecutor]:
    """Limit PyTorch's kernels to one thread, and yield a pool whose threads each take a whole piece of work.

    Matrices this small gain little from being split between threads.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


@contextmanager
def products_in(precision: Precision) -> Iterator[None]:
    """With "mixed", let matrix products round to bfloat16 in the block, where the hardware gains by it."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium" if precision == "mixed" else before)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def in_parts(rows: Any, size: int) -> list[Any]:
    """Return `rows`, a list or an array, as consecutive slices of at most `size` rows. None is empty."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def warn_of_cuts(limit: int, lengths: Sequence[int], texts: Sequence[str]) -> None:
    """Give a CutOffWarning if any of the texts, whose tokens `lengths` counts, has more than `limit`."""
    if cut := [text for text, length in zip(texts, lengths, strict=True) if length > limit]:
        message = f"{len(cut)} of the texts were cut to {limit} tokens. The first: {cut[0][:80]!r}"
        warnings.warn(message, CutOffWarning, stacklevel=5)


def cut_to(limit: int, tokenize: Callable[[str], list[int]], texts: Sequence[str]) -> list[list[int]]:
    """Return each text's token IDs cut to `limit`, with a CutOffWarning if any text was longer."""
    token_ids = list(map(tokenize, texts := checked_texts(texts)))
    warn_of_cuts(limit, list(map(len, token_ids)), texts)
    return [ids[:limit] for ids in token_ids]


def encode_in_blocks(rows: list[list[int]], encode: Callable, d_z: int, device: torch.device) -> Vectors:
    """Return the vectors (texts, d_z) of `rows` of token IDs, encoded in full blocks of equal length.

    `encode` maps token IDs (ENCODING_BLOCK, positions) to vectors (ENCODING_BLOCK, d_z).
    """
    return by_length(rows, list(map(len, rows)), lambda ids: encode(torch.tensor(ids, device=device)), d_z)


def by_length(texts: Sequence, lengths: Sequence[int], encode: Callable[[list], Tensor], d_z: int) -> Vectors:
    """Return the vectors (texts, d_z), calling `encode` on full blocks of `texts`.

    `lengths` counts each text's tokens. Texts of equal length go together, so no padding token is ever
    computed.
    """
    rows_of_length = defaultdict(list)
    for row, length in enumerate(lengths):
        rows_of_length[length].append(row)
    blocks = [block for rows in rows_of_length.values() for block in in_parts(rows, ENCODING_BLOCK)]
    vectors = np.empty((len(lengths), d_z), dtype=np.float32)

    @torch.inference_mode()
    def encode_block(rows: list[int]) -> int:
        encoded = encode([texts[row] for row in rows + rows[-1:] * (ENCODING_BLOCK - len(rows))])
        vectors[rows] = encoded[: len(rows)].cpu().numpy()
        return len(rows)

    progress = tqdm(total=len(lengths), desc="encoding", unit="text", delay=3, mininterval=2)
    with progress, single_threaded_kernels() as pool:
        for count in pool.map(encode_block, blocks):
            progress.update(count)
    return vectors
