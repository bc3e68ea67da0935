"""Rung L3, as an analogue: a frozen pretrained model as the encoder, and a decoder that we train to copy."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from pydantic import Field

from taebench.base.settings import Settings
from taebench.language.language_column import language_of
from taebench.substrates.checkpoints import (
    TrainedSubstrate,
    language_entry,
    read_config,
    save_checkpoint,
    tokens_of,
)
from taebench.substrates.kind import Kind, trained_by
from taebench.substrates.parts.hub import require_source
from taebench.substrates.parts.layer_encoder import LayerEncoder, PoolingName
from taebench.substrates.parts.morphemes import TOKENS_IN
from taebench.substrates.parts.network import Architecture, Decoder
from taebench.substrates.parts.schedule import Recipe
from taebench.substrates.parts.sentence_encoder import SentenceEncoder
from taebench.substrates.parts.training import token_table, train
from taebench.substrates.protocol import Vectors

# This share of the mean variance is added to each variance. Without it, whitening would blow up the
# directions that hold only rounding.
_VARIANCE_FLOOR = 0.01


class PretrainedSettings(Settings):
    """An entry under `pretrained` in params.yaml, which names an encoder and describes its decoder."""

    # This is a model's name at huggingface.co, or a folder that holds one.
    model: str = Field(min_length=1)
    revision: str = Field("main", min_length=1)
    # With neither of these, a sentence-transformers model keeps its own. With one, the other is the last
    # layer, or the mean.
    layer: int | None = Field(None, ge=0)
    pooling: PoolingName | None = None
    # This goes in front of every text, such as "query: " for the e5 models.
    prompt: str | None = None
    # Only this much of the corpus is encoded, because encoding is a large part of the training time.
    # By default, all of it is.
    sentences: int | None = Field(None, ge=1)
    joined_sentences: int | None = Field(None, ge=1)
    architecture: Architecture = Architecture(width=128, layers=2, heads=4, feedforward=256)
    training: Recipe = Recipe(
        seed=0,
        steps=2000,
        sentences_per_step=84,
        joined_per_step=28,
        learning_rate=0.01,
        weight_decay=0.1,
        noise=0.2,
    )


def _encoder(source: dict[str, Any]) -> SentenceEncoder | LayerEncoder:
    """Open the encoder that a checkpoint's `encoder`, or an entry in params.yaml, describes."""
    name, revision, prompt = source["model"], source["revision"], source.get("prompt")
    if source.keys() & {"layer", "pooling"}:
        return LayerEncoder(name, revision, source.get("layer"), source.get("pooling", "mean"), prompt or "")
    return SentenceEncoder(name, revision, prompt)


def train_decoder(
    corpus: pd.DataFrame, settings: PretrainedSettings, folder: Path, snapshot: Path | None = None
) -> pd.DataFrame:
    """Train a decoder on a frozen encoder's vectors, write the checkpoint, and return the loss curve."""
    corpus = pd.concat(
        [corpus[~corpus.joined][: settings.sentences], corpus[corpus.joined][: settings.joined_sentences]]
    )
    chosen = settings.model_dump(
        include={"model", "revision", "layer", "pooling", "prompt"}, exclude_none=True
    )
    encoder = _encoder(chosen)
    vectors = torch.tensor(encoder.encode(corpus.text.tolist()))
    torch.manual_seed(settings.training.seed)
    language = language_of(corpus)
    decoder = Decoder(settings.architecture, vectors.shape[1], len(TOKENS_IN[language]))
    variances, axes = torch.linalg.eigh(vectors.double().T.cov())
    decoder.mean.copy_(vectors.mean(0))
    decoder.whitening.copy_(axes / (variances + _VARIANCE_FLOOR * variances.mean()).sqrt())
    decoder, vectors = decoder.to(encoder.device), vectors.to(encoder.device)
    targets = token_table(corpus.text, encoder.device, language)
    curve = train(
        decoder, decoder, lambda rows: vectors[rows], targets, corpus.joined, settings.training, snapshot
    )
    config = {
        "kind": "pretrained",
        "rung": "L3",
        "encoder": chosen | encoder.source,
        "d_z": vectors.shape[1],
        "architecture": settings.architecture.model_dump(),
        **language_entry(corpus),
        "trained_parameters": sum(weights.numel() for weights in decoder.parameters()),
    }
    save_checkpoint(folder, decoder, config)
    return curve


class Pretrained(TrainedSubstrate):
    """A frozen sentence encoder with the decoder that we trained for it, opened from a checkpoint."""

    def __init__(self, folder: Path) -> None:
        config = read_config(folder)
        decoder = Decoder(Architecture(**config["architecture"]), config["d_z"], len(tokens_of(config)))
        super().__init__(folder, decoder, decoder)

    @cached_property
    def encoder(self) -> SentenceEncoder | LayerEncoder:
        """The sentence encoder, which is loaded on first use because most stages only decode."""
        source = self.config["encoder"]
        encoder = _encoder(source)
        require_source(encoder.source, source, "decoder")
        return encoder

    def __getstate__(self) -> dict[str, Any]:
        # A worker on another machine may have no way to get the encoder.
        return vars(self) | {"encoder": self.encoder}

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the frozen encoder's vectors of the texts, (texts, d_z)."""
        return self.encoder.encode(texts)


KIND = Kind(
    name="pretrained",
    stage="train-decoder",
    settings=PretrainedSettings,
    make=trained_by(train_decoder),
    opens=lambda config: config["kind"] == "pretrained",
    load=Pretrained,
    position=3,
)
