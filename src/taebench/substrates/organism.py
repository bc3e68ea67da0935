"""Rung L2: a miniature autoencoder. Any wording goes in, and the plain active sentence comes out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
import torch
from pydantic import Field
from torch import nn

from taebench.base.arguments import checked_texts
from taebench.base.settings import Settings
from taebench.language.grammar import without_lead_in
from taebench.substrates.checkpoints import (
    TrainedSubstrate,
    read_config,
    save_checkpoint,
)
from taebench.substrates.kind import Kind, trained_by
from taebench.substrates.parts.batching import best_device, encode_in_blocks
from taebench.substrates.parts.morphemes import TOKENS
from taebench.substrates.parts.network import Architecture, Decoder, Encoder
from taebench.substrates.parts.schedule import Recipe, exposure
from taebench.substrates.parts.training import lengths_of, token_table, train, trimmed
from taebench.substrates.protocol import Vectors


class OrganismSettings(Settings):
    """An entry under `organisms` in params.yaml, which gives an organism's size and its training."""

    d_z: int = Field(ge=2, le=4096)
    architecture: Architecture
    training: Recipe
    # The decoder learns to give either the plain active sentence, or the input as it is worded.
    objective: Literal["canonical", "copy"] = "canonical"
    # If set, the encoder, the decoder and its output share one token table. The organism then learns in a
    # third of the steps.
    shared_tokens: bool = False
    # If set, z has rank d_z. Otherwise its rank is below the architecture's width, whatever d_z is.
    full_rank: bool = False
    # If set, a lead-in is cut off before the encoder sees the text, so z provably holds nothing of it.
    drops_lead_in: bool = False


class _Autoencoder(nn.Module):
    def __init__(self, architecture: Architecture, d_z: int, vocabulary: int, full_rank: bool) -> None:
        super().__init__()
        self.encoder = Encoder(architecture, d_z, vocabulary, full_rank)
        self.decoder = Decoder(architecture, d_z, vocabulary)


@torch.no_grad()
def _share_tokens(encoder: Encoder, decoder: Decoder) -> None:
    """Make the encoder, the decoder and its output use one token table, and rescale the embeddings.

    The scales, chosen on validation data, keep a word from drowning in a deeper network's layers.
    """
    decoder.to_logits.weight = decoder.embedding.tokens = encoder.embedding.tokens
    scale = decoder.shape.layers / 2
    for table in (encoder.embedding.tokens, encoder.embedding.positions, decoder.embedding.positions):
        table.mul_(scale)
    decoder.norm.weight.mul_(2.3 / (scale * decoder.shape.width**0.5))


def train_organism(
    corpus: pd.DataFrame, settings: OrganismSettings, folder: Path, snapshot: Path | None = None
) -> pd.DataFrame:
    """Train an organism on `corpus`, write its checkpoint into `folder`, and return the loss curve."""
    torch.manual_seed(settings.training.seed)
    device = best_device()
    vocabulary = len(TOKENS)
    model = _Autoencoder(settings.architecture, settings.d_z, vocabulary, settings.full_rank).to(device)
    if settings.shared_tokens:
        _share_tokens(model.encoder, model.decoder)
    texts = corpus.text.map(without_lead_in) if settings.drops_lead_in else corpus.text
    inputs = token_table(texts, device)
    targets = inputs if settings.objective == "copy" else token_table(corpus.canonical, device)
    curve = train(
        model,
        model.decoder,
        lambda rows: model.encoder(trimmed(inputs[rows])),
        targets,
        corpus.joined,
        settings.training,
        snapshot,
        lengths_of(inputs),
    )
    config = {
        "kind": "organism",
        "rung": "L2",
        "d_z": settings.d_z,
        "architecture": settings.architecture.model_dump(),
        "objective": settings.objective,
        "seed": settings.training.seed,
        **({"full_rank": True} if settings.full_rank else {}),
        **({"omits": ["lead_in"]} if settings.drops_lead_in else {}),
        **exposure(corpus, lengths_of(inputs), settings.training, curve),
    }
    config["trained_parameters"] = sum(weights.numel() for weights in model.parameters())
    save_checkpoint(folder, model, config, settings.training.precision)
    return curve


class Organism(TrainedSubstrate):
    """An autoencoder that was trained on templated sentences, opened from its checkpoint."""

    def __init__(self, folder: Path) -> None:
        config = read_config(folder)
        shape, full_rank = Architecture(**config["architecture"]), config.get("full_rank", False)
        model = _Autoencoder(shape, config["d_z"], len(config["tokens"]), full_rank)
        self.encoder = model.encoder
        super().__init__(folder, model, model.decoder)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of the texts, (texts, d_z)."""
        if "lead_in" in self.config.get("omits", ()):
            texts = list(map(without_lead_in, checked_texts(texts)))
        return encode_in_blocks(self.token_ids(texts), self.encoder, self.config["d_z"], self.device)


KIND = Kind(
    name="organisms",
    stage="train-organism",
    settings=OrganismSettings,
    make=trained_by(train_organism),
    opens=lambda config: config["kind"] == "organism",
    load=Organism,
    groups=("organisms",),
    position=2,
)
