"""Whole-sentence passes through the stock encoder and decoder, for training and for gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from taebench.substrates.sonar.settings import LANGUAGE

# NLLB's tokenizer pads with 0, which no text is ever given.
_PAD = 0


def token_table(tokenizer: Any, texts: Iterable[str], mode: str) -> Tensor:
    """Return the texts' padded token IDs, (texts, positions).

    `mode` is "source" or "target", which open with different tokens.
    """
    tokenize = tokenizer.create_encoder(lang=LANGUAGE, mode=mode)
    return pad_sequence([tokenize(text) for text in texts], batch_first=True, padding_value=_PAD)


def _layout(ids: Tensor) -> Any:
    from fairseq2.nn import BatchLayout

    return BatchLayout(tuple(ids.shape), (ids != _PAD).sum(1).tolist(), device=ids.device)


def encoded(encoder: Any, ids: Tensor) -> Any:
    """Return the stock encoder's output for padded token IDs (texts, positions).

    It has `sentence_embeddings`, (texts, d_z), and `encoded_seqs`, (texts, positions, d_z).
    """
    return encoder(ids, _layout(ids))


def log_probability(decoder: Any, vectors: Tensor, targets: Tensor) -> Tensor:
    """Return the log-probability of each row of `targets` after its two opening tokens, as (texts,).

    `vectors` is (texts, d_z), and `targets` holds padded token IDs (texts, positions).
    """
    from fairseq2.nn import BatchLayout

    # Padding comes last and attention is causal, so it needs no mask.
    given, sources = targets[:, :-1], vectors[:, None]
    states = decoder.decode(given, BatchLayout.of(given), sources, BatchLayout.of(sources))
    wanted = targets[:, 2:]
    losses = functional.cross_entropy(
        decoder.project(states[:, 1:]).flatten(0, 1), wanted.flatten(), ignore_index=_PAD, reduction="none"
    )
    return -torch.sum(losses.view_as(wanted), 1)
