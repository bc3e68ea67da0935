"""Rung L2 on natural text: an organism with word pieces, trained to copy.

It differs from the others in one way. Each position has a learned gain on every coordinate of z, before
pooling and again in the decoder, so that it keeps word order from the start and trains in minutes.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch
from pydantic import Field
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn

from taebench.base.files import digest_of_file
from taebench.base.settings import Settings
from taebench.substrates.checkpoints import TrainedSubstrate, read_config, save_checkpoint
from taebench.substrates.kind import Kind, trained_by
from taebench.substrates.parts.batching import best_device, encode_in_blocks
from taebench.substrates.parts.morphemes import END, PAD, START, UNKNOWN, padded
from taebench.substrates.parts.network import (
    MAX_TOKENS,
    Architecture,
    Decoder,
    Encoder,
    mean_pooled,
    with_noise,
)
from taebench.substrates.parts.pieces import train_pieces
from taebench.substrates.parts.schedule import Recipe, exposure
from taebench.substrates.parts.training import lengths_of, train, trimmed
from taebench.substrates.protocol import TokenStates, Vectors

_PIECES_FILE = "pieces.model"


class NaturalOrganismSettings(Settings):
    """An entry under `natural_organisms` in params.yaml. `pieces` limits the size of its vocabulary."""

    d_z: int = Field(ge=2, le=4096)
    pieces: int = Field(ge=100, le=32_000)
    architecture: Architecture
    training: Recipe


class _Encoder(Encoder):
    def __init__(self, shape: Architecture, d_z: int, vocabulary: int) -> None:
        super().__init__(shape, d_z, vocabulary)
        self.gains = nn.Parameter(torch.randn(MAX_TOKENS, d_z).sign())

    def pooled_states(self, ids: Tensor) -> Tensor:
        return self.to_z(self.states(ids)) * self.gains[: ids.shape[1]]

    def forward(self, ids: Tensor) -> Tensor:
        return mean_pooled(self.pooled_states(ids), ids != PAD)


class _Decoder(Decoder):
    def __init__(self, shape: Architecture, d_z: int, vocabulary: int) -> None:
        super().__init__(shape, d_z, vocabulary)
        del self.unpack
        self.gains = nn.Parameter(torch.ones(MAX_TOKENS, d_z))

    def condition(self, vectors: Tensor, noise: Tensor | None = None) -> Tensor:
        return with_noise(vectors, noise)

    def addends(self, conditions: Tensor, positions: slice) -> Tensor:
        return self.from_z(conditions[:, None] * self.gains[positions]).unflatten(-1, (len(self.layers), -1))


class _Autoencoder(nn.Module):
    def __init__(self, shape: Architecture, d_z: int, vocabulary: int) -> None:
        super().__init__()
        self.encoder, self.decoder = _Encoder(shape, d_z, vocabulary), _Decoder(shape, d_z, vocabulary)

    @torch.no_grad()
    def start_as_a_copier(self) -> None:
        encoder, decoder = self.encoder, self.decoder
        decoder.to_logits.weight = encoder.embedding.tokens
        decoder.norm.weight.mul_(0.2)
        decoder.gains.copy_(encoder.gains)
        nn.init.orthogonal_(encoder.to_z.weight)
        decoder.from_z.weight.copy_(2 * encoder.to_z.weight.T.repeat(len(decoder.layers), 1))


def train_natural_organism(
    corpus: pd.DataFrame, settings: NaturalOrganismSettings, folder: Path, snapshot: Path | None = None
) -> pd.DataFrame:
    """Train word pieces and an organism on `corpus`, write the checkpoint, and return the loss curve."""
    special = {"pad_id": PAD, "bos_id": START, "eos_id": END, "unk_id": UNKNOWN}
    train_pieces(corpus.text, settings.pieces, folder / _PIECES_FILE, **special)
    pieces = SentencePieceProcessor(str(folder / _PIECES_FILE))
    rows = pieces.encode(corpus.text.tolist(), add_eos=True)
    corpus = corpus[[len(row) <= MAX_TOKENS for row in rows]].assign(joined=False)
    torch.manual_seed(settings.training.seed)
    device = best_device()
    model = _Autoencoder(settings.architecture, settings.d_z, len(pieces)).to(device)
    model.start_as_a_copier()
    ids = torch.tensor(padded([row for row in rows if len(row) <= MAX_TOKENS]), device=device)
    curve = train(
        model,
        model.decoder,
        lambda own: model.encoder(trimmed(ids[own])),
        ids,
        corpus.joined,
        settings.training,
        snapshot,
    )
    config = {
        "kind": "natural",
        "rung": "L2",
        "d_z": settings.d_z,
        "architecture": settings.architecture.model_dump(),
        "objective": "copy",
        "seed": settings.training.seed,
        "pieces_sha256": digest_of_file(folder / _PIECES_FILE),
        "trained_parameters": sum(weights.numel() for weights in model.parameters()),
        **exposure(corpus, lengths_of(ids), settings.training, curve),
    }
    save_checkpoint(folder, model, config, settings.training.precision)
    return curve


class NaturalOrganism(TrainedSubstrate):
    """An organism that was trained on natural text, opened from its checkpoint."""

    def __init__(self, folder: Path) -> None:
        config, self.pieces = read_config(folder), SentencePieceProcessor(str(folder / _PIECES_FILE))
        model = _Autoencoder(Architecture(**config["architecture"]), config["d_z"], len(self.pieces))
        self.encoder = model.encoder
        super().__init__(folder, model, model.decoder)

    def tokenize(self, text: str) -> list[int]:
        """Return the IDs of a text's word pieces, closed by the end token."""
        return self.pieces.encode(text, add_eos=True)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of the texts, (texts, d_z)."""
        return encode_in_blocks(self.token_ids(texts), self.encoder, self.config["d_z"], self.device)

    @torch.inference_mode()
    def token_states(self, texts: Sequence[str]) -> list[TokenStates]:
        """Return each text's token IDs and the states whose mean is its z."""
        return [
            TokenStates(
                ids, self.encoder.pooled_states(torch.tensor([ids], device=self.device))[0].cpu().numpy()
            )
            for ids in self.token_ids(texts)
        ]

    def spell(self, ids: list[int]) -> str:
        """Return the text that the IDs of word pieces spell."""
        return self.pieces.decode(ids)


KIND = Kind(
    name="natural_organisms",
    stage="train-natural",
    settings=NaturalOrganismSettings,
    make=trained_by(train_natural_organism),
    needs=("natural_text",),
    opens=lambda config: config["kind"] == "natural",
    load=NaturalOrganism,
    groups=("natural",),
    position=5,
)
