"""Rung L3, as an analogue: a frozen pretrained model as the encoder, and a decoder that we train to copy."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from pydantic import Field

from taebench.base.files import sha256_of_json
from taebench.base.settings import Settings
from taebench.language.natural.sentences import NaturalSettings, documents_of, spliced, split_sentences
from taebench.substrates.checkpoints import TrainedSubstrate, read_config, save_checkpoint
from taebench.substrates.kind import Kind, trained_by
from taebench.substrates.parts.batching import products_in
from taebench.substrates.parts.encoders import LayerEncoder, PoolingName, SentenceEncoder
from taebench.substrates.parts.hub import require_source
from taebench.substrates.parts.network import Architecture, Decoder
from taebench.substrates.parts.pointer import ModelTokens, PointerDecoder
from taebench.substrates.parts.schedule import Recipe
from taebench.substrates.parts.training import lengths_of, short_enough, token_table, train
from taebench.substrates.protocol import Vectors

# The `kind` of a checkpoint with an open vocabulary. It differs so that an older release refuses to open one.
_OPEN = "pretrained-open"
_OF_THE_ENCODER = {"model", "revision", "layer", "pooling", "prompt"}


class OpenVocabulary(Settings):
    """The settings of a decoder that can write any text."""

    natural: NaturalSettings = NaturalSettings(per_document=40)
    # At most this many natural sentences are used. By default, all of the training role are.
    natural_sentences: int | None = Field(None, ge=1)
    # This many more are made by splicing those.
    spliced_sentences: int = Field(0, ge=0, le=5_000_000)
    # Each readout is a matrix of d_z by d_z, which tells where in the sentence a token stands.
    readouts: int = Field(6, ge=1, le=32)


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
    # With this section, the decoder writes in the model's own tokens, and learns from natural text as well.
    # Without it, the decoder knows only the words of the templated language.
    open_vocabulary: OpenVocabulary | None = None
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


def _with_natural_text(corpus: pd.DataFrame, own: OpenVocabulary, seed: int) -> tuple[pd.DataFrame, str]:
    """Return `corpus` mixed with natural and spliced sentences, and the hash of the natural ones."""
    sentences = split_sentences(documents_of(own.natural), own.natural.per_document)
    natural = sentences.text[sentences.role == "training"][: own.natural_sentences].tolist()
    # A splice could, by chance, rebuild a held-out sentence.
    known = set(sentences.text)
    texts = natural + [text for text in spliced(natural, own.spliced_sentences, seed) if text not in known]
    corpus = pd.concat([corpus, pd.DataFrame({"text": texts, "joined": False})])
    # A stopping rule holds out the first rows, which must be of every sort.
    return corpus.sample(frac=1, random_state=seed), sha256_of_json(natural)


def train_decoder(
    corpus: pd.DataFrame, settings: PretrainedSettings, folder: Path, snapshot: Path | None = None
) -> pd.DataFrame:
    """Train a decoder on a frozen encoder's vectors, write the checkpoint, and return the loss curve."""
    single, joined = corpus[~corpus.joined], corpus[corpus.joined]
    corpus = pd.concat([single[: settings.sentences], joined[: settings.joined_sentences]])
    chosen = settings.model_dump(include=_OF_THE_ENCODER, exclude_none=True)
    encoder, recipe, shape = _encoder(chosen), settings.training, settings.architecture
    config = {"kind": "pretrained", "rung": "L3", "d_z": encoder.d_z, "architecture": shape.model_dump()}
    torch.manual_seed(recipe.seed)
    if own := settings.open_vocabulary:
        tokens = ModelTokens(settings.model, settings.revision)
        corpus, config["natural_sha256"] = _with_natural_text(corpus, own, recipe.seed)
        corpus, targets = short_enough(corpus, tokens.split(corpus.text.tolist()))
        decoder: Decoder = PointerDecoder(shape, encoder.d_z, tokens.embeddings, own.readouts)
        config |= {"kind": _OPEN, "vocabulary": tokens.source, "readouts": own.readouts}
    else:
        decoder, targets = Decoder(shape, encoder.d_z), token_table(corpus.text, encoder.device)
    with products_in(recipe.precision):
        vectors = torch.tensor(encoder.encode(corpus.text.tolist()), device=encoder.device)
    decoder.to(encoder.device).fit(vectors, targets)
    curve = train(decoder, vectors.__getitem__, targets, lengths_of(targets), corpus.joined, recipe, snapshot)
    save_checkpoint(folder, decoder, config | {"encoder": chosen | encoder.source}, recipe, curve)
    return curve


class Pretrained(TrainedSubstrate):
    """A frozen encoder with the decoder that we trained for it, opened from a checkpoint.

    A model's tokens are not stored, so a decoder with an open vocabulary needs the model even to decode.
    """

    def __init__(self, folder: Path) -> None:
        config = read_config(folder)
        shape, d_z = Architecture(**config["architecture"]), config["d_z"]
        if source := config.get("vocabulary"):
            tokens = ModelTokens(source["model"], source["revision"])
            require_source(tokens.source, source, "decoder")
            super().__init__(folder, PointerDecoder(shape, d_z, tokens.embeddings, config["readouts"]))
            self.tokenize, self.spell = lambda text: tokens.split([text])[0], tokens.spell
        else:
            super().__init__(folder, Decoder(shape, d_z, len(config["tokens"])))

    @cached_property
    def encoder(self) -> SentenceEncoder | LayerEncoder:
        """The sentence encoder, which is loaded on first use because most stages only decode."""
        encoder = _encoder(source := self.config["encoder"])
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
    opens=lambda config: config["kind"] in ("pretrained", _OPEN),
    load=Pretrained,
    position=3,
)
