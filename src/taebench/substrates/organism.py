"""Rung L2: a miniature autoencoder. Any wording goes in, and the plain active sentence comes out."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch
from pydantic import Field
from torch import nn

from taebench.errors import TaeBenchError
from taebench.settings import Settings
from taebench.substrates.batching import best_device, encode_in_blocks
from taebench.substrates.checkpoints import TrainedSubstrate, read_config, save_checkpoint
from taebench.substrates.morphemes import tokenize
from taebench.substrates.network import MAX_TOKENS, Architecture, Decoder, Encoder
from taebench.substrates.protocol import Vectors
from taebench.substrates.training import Recipe, token_table, train, trimmed


class OrganismSettings(Settings):
    d_z: int = Field(ge=2, le=4096)
    architecture: Architecture
    training: Recipe


class _Autoencoder(nn.Module):
    def __init__(self, architecture: Architecture, d_z: int) -> None:
        super().__init__()
        self.encoder = Encoder(architecture, d_z)
        self.decoder = Decoder(architecture, d_z)


def train_organism(corpus: pd.DataFrame, settings: OrganismSettings, folder: Path) -> pd.DataFrame:
    torch.manual_seed(settings.training.seed)
    device = best_device()
    model = _Autoencoder(settings.architecture, settings.d_z).to(device)
    inputs, targets = token_table(corpus.text, device), token_table(corpus.canonical, device)
    curve = train(
        model,
        model.decoder,
        lambda rows: model.encoder(trimmed(inputs[rows])),
        targets,
        corpus.joined,
        settings.training,
    )
    config = {
        "kind": "organism",
        "rung": "L2",
        "d_z": settings.d_z,
        "architecture": settings.architecture.model_dump(),
    }
    save_checkpoint(
        folder, model, config | {"trained_parameters": sum(p.numel() for p in model.parameters())}
    )
    return curve


class Organism(TrainedSubstrate):
    def __init__(self, folder: Path) -> None:
        config = read_config(folder)
        model = _Autoencoder(Architecture(**config["architecture"]), config["d_z"])
        self.encoder = model.encoder
        super().__init__(folder, model, model.decoder)

    def encode(self, texts: Sequence[str]) -> Vectors:
        ids = [tokenize(text) for text in texts]
        for text, tokens in zip(texts, ids, strict=True):
            if len(tokens) > MAX_TOKENS:
                raise TaeBenchError(
                    f"An organism reads {MAX_TOKENS} tokens at most, not {len(tokens)}: {text[:80]!r}"
                )
        return encode_in_blocks(ids, self.encoder, self.config["d_z"], self.device)
