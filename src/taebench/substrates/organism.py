"""Rung L2: a miniature autoencoder. Any wording goes in, and the plain active sentence comes out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor, nn

from taebench.base.arguments import checked_texts
from taebench.base.settings import Settings
from taebench.language.grammar import without_lead_in
from taebench.substrates.checkpoints import TrainedSubstrate, read_config, save_checkpoint
from taebench.substrates.kind import Kind, Materials
from taebench.substrates.parts.batching import best_device, cut_to, encode_in_blocks
from taebench.substrates.parts.morphemes import TOKENS
from taebench.substrates.parts.network import MAX_TOKENS, Architecture, Decoder, Encoder
from taebench.substrates.parts.schedule import Recipe, exposure
from taebench.substrates.parts.training import decoding_loss, lengths_of, optimise, token_table, trimmed
from taebench.substrates.protocol import Vectors


class AutoencoderSettings(Settings):
    """The size and the training of an autoencoder that we train from nothing."""

    d_z: int = Field(ge=2, le=4096)
    architecture: Architecture
    training: Recipe


class OrganismSettings(AutoencoderSettings):
    """An entry under `organisms` in params.yaml."""

    # The decoder learns to give either the plain active sentence, or the input as it is worded.
    objective: Literal["canonical", "copy"] = "canonical"
    # If set, the encoder, the decoder and its output share one token table. The organism then learns in a
    # third of the steps.
    shared_tokens: bool = False
    # If set, z has rank d_z. Otherwise its rank is below the architecture's width, whatever d_z is.
    full_rank: bool = False
    # If set, a lead-in is cut off before the encoder sees the text, so z provably holds nothing of it.
    drops_lead_in: bool = False


def _autoencoder(shape: Architecture, d_z: int, vocabulary: int, full_rank: bool) -> Any:
    encoder = Encoder(shape, d_z, vocabulary, full_rank)
    return nn.ModuleDict({"encoder": encoder, "decoder": Decoder(shape, d_z, vocabulary)})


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


def train_to_say(given: Materials, model: Any, inputs: Tensor, targets: Tensor, config: dict) -> pd.DataFrame:
    """Train `model` to turn the token IDs `inputs` into `targets`, save it, and return the loss curve."""
    loss_of = decoding_loss(model.decoder, lambda rows: model.encoder(trimmed(inputs[rows])), targets)
    curve = optimise(model, loss_of, lengths := lengths_of(inputs), given)
    common = {"rung": "L2", **given.settings.model_dump(include={"d_z", "architecture"})}
    common |= exposure(given.corpus, lengths, given.settings.training, curve)
    save_checkpoint(given, model, config | common, curve)
    return curve


def train_organism(given: Materials) -> pd.DataFrame:
    """Train an organism on the corpus, write its checkpoint, and return the loss curve."""
    corpus, settings, device = given.corpus, given.settings, best_device()
    torch.manual_seed(settings.training.seed)
    model = _autoencoder(settings.architecture, settings.d_z, len(TOKENS), settings.full_rank).to(device)
    if settings.shared_tokens:
        _share_tokens(model.encoder, model.decoder)
    inputs = token_table(corpus.text.map(without_lead_in) if settings.drops_lead_in else corpus.text, device)
    targets = inputs if settings.objective == "copy" else token_table(corpus.canonical, device)
    config = {"kind": "organism", "objective": settings.objective}
    config |= {"full_rank": True} if settings.full_rank else {}
    config |= {"omits": ["lead_in"]} if settings.drops_lead_in else {}
    return train_to_say(given, model, inputs, targets, config)


class Organism(TrainedSubstrate):
    """An autoencoder that we trained, opened from its checkpoint. By default it is one of templated text."""

    def __init__(self, folder: Path, model: Any = None) -> None:
        config = read_config(folder)
        shape, full_rank = Architecture(**config["architecture"]), config.get("full_rank", False)
        model = model or _autoencoder(shape, config["d_z"], len(config["tokens"]), full_rank)
        super().__init__(folder, model)
        self.encoder = model.encoder

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of the texts, (texts, d_z)."""
        if "lead_in" in self.config.get("omits", ()):
            texts = list(map(without_lead_in, checked_texts(texts)))
        ids = cut_to(MAX_TOKENS, self.tokenize, texts)
        return encode_in_blocks(ids, self.encoder, self.config["d_z"], self.device)


KIND = Kind(
    name="organisms",
    stage="train-organism",
    settings=OrganismSettings,
    make=train_organism,
    opens=lambda config: config["kind"] == "organism",
    load=Organism,
    groups=("organisms",),
    position=2,
)
