"""sonar-space's own pipeline, as the reference that the engine is held to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from taebench.base.seeds import stream
from taebench.substrates.protocol import Vectors
from taebench.substrates.sonar.adapter import Sonar
from taebench.substrates.sonar.settings import LANGUAGE


class _KeepingTokens:
    """A stand-in tokenizer whose decoder returns token IDs in place of text.

    The pipeline returns whatever its tokenizer spells, so this is how to get its tokens.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.vocab_info, self.create_encoder = tokenizer.vocab_info, tokenizer.create_encoder

    def create_decoder(self, **_: Any) -> Callable[[torch.Tensor], list[int]]:
        return lambda tokens: tokens[:-1].tolist()


@contextmanager
def without_tf32(decoder: Any) -> Iterator[None]:
    """Make the stock pipeline multiply in true float32 during the block, as the engine does.

    It asks PyTorch for TF32 around each call, which a recent GPU grants, and afterwards restores the setting.
    """
    first_module = decoder.decoder_frontend
    with first_module.register_forward_pre_hook(lambda *_: torch.set_float32_matmul_precision("highest")):
        yield


def stock_tokens(sonar: Sonar, vectors: Vectors) -> list[list[int]]:
    """Return the tokens that the stock pipeline decodes under `sonar`'s search, without the end token."""
    from sonar.inference_pipelines.text import EmbeddingToTextModelPipeline

    pipeline = EmbeddingToTextModelPipeline(sonar.decoder, _KeepingTokens(sonar.tokenizer), sonar.device)
    search = {"beam_size": sonar.search.beam_size, "max_seq_len": sonar.search.max_tokens}
    with without_tf32(sonar.decoder):
        return pipeline.predict(torch.tensor(vectors), LANGUAGE, batch_size=100, **search)


def with_edits(vectors: Vectors) -> Vectors:
    """Return `vectors` (items, d_z) with edits of several sizes, on which to compare decoders.

    A fifth stay as they are. The rest move halfway to another vector or far beyond it, or at random.
    """
    difference = np.roll(vectors, 1, 0) - vectors
    noise = stream("edits").standard_normal(vectors.shape) * vectors.std(0)
    edits = np.stack([0 * difference, 0.5 * difference, 3 * difference, noise, 4 * noise])
    rows = np.arange(len(vectors))
    return (vectors + edits[rows % len(edits), rows]).astype(np.float32)
