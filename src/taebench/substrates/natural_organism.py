"""Rung L2 on natural text: an organism with word pieces, trained to copy.

It differs from the others in one way. Each position has a learned gain on every coordinate of z, before
pooling and again in the decoder, so that it keeps word order from the start and trains in minutes.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from pydantic import Field
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn

from taebench.base.files import digest_of_file
from taebench.substrates.checkpoints import read_config
from taebench.substrates.kind import Kind, Materials
from taebench.substrates.organism import AutoencoderSettings, Organism, train_to_say
from taebench.substrates.parts import network
from taebench.substrates.parts.batching import cut_to
from taebench.substrates.parts.morphemes import END, PAD, START, UNKNOWN
from taebench.substrates.parts.network import MAX_TOKENS, Architecture
from taebench.substrates.parts.training import PIECES_FILE, short_enough, train_pieces
from taebench.substrates.protocol import TokenStates


class NaturalOrganismSettings(AutoencoderSettings):
    """An entry under `natural_organisms` in params.yaml. `pieces` limits the size of its vocabulary."""

    pieces: int = Field(ge=100, le=32_000)


class _Encoder(network.Encoder):
    def __init__(self, shape: Architecture, d_z: int, vocabulary: int) -> None:
        super().__init__(shape, d_z, vocabulary)
        self.gains = nn.Parameter(torch.randn(MAX_TOKENS, d_z).sign())

    def pooled_states(self, ids: Tensor) -> Tensor:
        return self.to_z(self.states(ids)) * self.gains[: ids.shape[1]]

    def forward(self, ids: Tensor) -> Tensor:
        return network.mean_pooled(self.pooled_states(ids), ids != PAD)


class _Decoder(network.Decoder):
    def __init__(self, shape: Architecture, d_z: int, vocabulary: int) -> None:
        super().__init__(shape, d_z, vocabulary)
        del self.unpack
        self.gains = nn.Parameter(torch.ones(MAX_TOKENS, d_z))

    def condition(self, vectors: Tensor, noise: Tensor | None = None) -> Tensor:
        return network.with_noise(vectors, noise)

    def addends(self, conditions: Tensor, positions: slice) -> Tensor:
        return self.from_z(conditions[:, None] * self.gains[positions]).unflatten(-1, (len(self.layers), -1))


def _autoencoder(shape: Architecture, d_z: int, vocabulary: int) -> Any:
    parts = {"encoder": _Encoder(shape, d_z, vocabulary), "decoder": _Decoder(shape, d_z, vocabulary)}
    return nn.ModuleDict(parts)


@torch.no_grad()
def _start_as_a_copier(encoder: _Encoder, decoder: _Decoder) -> None:
    decoder.to_logits.weight = encoder.embedding.tokens
    decoder.norm.weight.mul_(0.2)
    decoder.gains.copy_(encoder.gains)
    nn.init.orthogonal_(encoder.to_z.weight)
    decoder.from_z.weight.copy_(2 * encoder.to_z.weight.T.repeat(len(decoder.layers), 1))


def train_natural_organism(given: Materials) -> pd.DataFrame:
    """Train word pieces and an organism on the corpus, write the checkpoint, and return the loss curve."""
    corpus, settings, folder = given.corpus, given.settings, given.folder
    train_pieces(corpus.text, settings.pieces, folder, pad_id=PAD, bos_id=START, eos_id=END, unk_id=UNKNOWN)
    pieces = SentencePieceProcessor(str(folder / PIECES_FILE))
    corpus, ids = short_enough(corpus.assign(joined=False), pieces.encode(corpus.text.tolist(), add_eos=True))
    torch.manual_seed(settings.training.seed)
    model = _autoencoder(settings.architecture, settings.d_z, len(pieces)).to(ids.device)
    _start_as_a_copier(model.encoder, model.decoder)
    config = {"kind": "natural", "objective": "copy", "pieces_sha256": digest_of_file(folder / PIECES_FILE)}
    return train_to_say(replace(given, corpus=corpus), model, ids, ids, config)


class NaturalOrganism(Organism):
    """An organism that was trained on natural text, opened from its checkpoint."""

    def __init__(self, folder: Path) -> None:
        config, pieces = read_config(folder), SentencePieceProcessor(str(folder / PIECES_FILE))
        model = _autoencoder(Architecture(**config["architecture"]), config["d_z"], len(pieces))
        super().__init__(folder, model)
        self.tokenize, self.spell = partial(pieces.encode, add_eos=True), pieces.decode

    @torch.inference_mode()
    def token_states(self, texts: Sequence[str]) -> list[TokenStates]:
        """Return each text's token IDs and the states whose mean is its z."""
        rows = cut_to(MAX_TOKENS, self.tokenize, texts)
        states = (self.encoder.pooled_states(torch.tensor([ids], device=self.device)) for ids in rows)
        return [TokenStates(ids, own[0].cpu().numpy()) for ids, own in zip(rows, states, strict=True)]


KIND = Kind(
    name="natural_organisms",
    stage="train-natural",
    settings=NaturalOrganismSettings,
    make=train_natural_organism,
    needs=("natural_text",),
    opens=lambda config: config["kind"] == "natural",
    load=NaturalOrganism,
    groups=("natural",),
    position=5,
)
