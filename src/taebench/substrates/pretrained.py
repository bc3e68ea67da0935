"""Rung L3, as an analogue: a frozen pretrained model as the encoder, and a decoder that we train to copy."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from taebench.base.files import sha256_of_json
from taebench.base.settings import Settings
from taebench.language.natural.sentences import NaturalSettings, documents_of, split_sentences
from taebench.language.natural.splicing import spliced
from taebench.substrates.checkpoints import (
    TrainedSubstrate,
    read_config,
    save_checkpoint,
)
from taebench.substrates.kind import Kind, trained_by
from taebench.substrates.parts.batching import best_device, products_in
from taebench.substrates.parts.hub import require_source
from taebench.substrates.parts.layer_encoder import LayerEncoder, PoolingName
from taebench.substrates.parts.model_tokens import ModelTokens
from taebench.substrates.parts.morphemes import TOKENS, padded
from taebench.substrates.parts.network import MAX_TOKENS, Architecture, Decoder
from taebench.substrates.parts.pointer import PointerDecoder
from taebench.substrates.parts.schedule import Recipe, how_it_stopped
from taebench.substrates.parts.sentence_encoder import SentenceEncoder
from taebench.substrates.parts.training import token_table, train
from taebench.substrates.protocol import Vectors

# The `kind` of a checkpoint with an open vocabulary. It differs so that an older release refuses to open one.
_OPEN = "pretrained-open"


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


class _Lesson(NamedTuple):
    """A new decoder, the sentences that it learns with their token IDs, and its part of the config."""

    decoder: Decoder
    corpus: pd.DataFrame
    targets: Tensor
    config: dict[str, Any]


def _closed_lesson(corpus: pd.DataFrame, settings: PretrainedSettings, d_z: int) -> _Lesson:
    decoder = Decoder(settings.architecture, d_z, len(TOKENS))
    return _Lesson(decoder, corpus, token_table(corpus.text, best_device()), {})


def _open_lesson(corpus: pd.DataFrame, settings: PretrainedSettings, d_z: int) -> _Lesson:
    own, seed = settings.open_vocabulary, settings.training.seed
    assert own is not None
    tokens = ModelTokens(settings.model, settings.revision)
    sentences = split_sentences(documents_of(own.natural), own.natural.per_document)
    natural = sentences.text[sentences.role == "training"][: own.natural_sentences].tolist()
    # A splice could, by chance, rebuild a held-out sentence.
    known = set(sentences.text)
    texts = natural + [text for text in spliced(natural, own.spliced_sentences, seed) if text not in known]
    corpus = pd.concat([corpus, pd.DataFrame({"text": texts, "joined": False})])
    # A stopping rule holds out the first rows, which must be of every sort.
    corpus = corpus.sample(frac=1, random_state=seed)
    rows = tokens.split(corpus.text.tolist())
    return _Lesson(
        PointerDecoder(settings.architecture, d_z, tokens.embeddings, own.readouts),
        corpus[[len(row) <= MAX_TOKENS for row in rows]],
        torch.tensor(padded([row for row in rows if len(row) <= MAX_TOKENS]), device=best_device()),
        {
            "kind": _OPEN,
            "vocabulary": tokens.source,
            "readouts": own.readouts,
            "natural_sha256": sha256_of_json(natural),
        },
    )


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
    encoder, recipe = _encoder(chosen), settings.training
    torch.manual_seed(recipe.seed)
    lesson = (_open_lesson if settings.open_vocabulary else _closed_lesson)(corpus, settings, encoder.d_z)
    with products_in(recipe.precision):
        vectors = torch.tensor(encoder.encode(lesson.corpus.text.tolist()), device=encoder.device)
    decoder = lesson.decoder.to(encoder.device)
    decoder.fit(vectors, lesson.targets)
    curve = train(
        decoder, decoder, lambda rows: vectors[rows], lesson.targets, lesson.corpus.joined, recipe, snapshot
    )
    config = {
        "kind": "pretrained",
        "rung": "L3",
        "encoder": chosen | encoder.source,
        "d_z": encoder.d_z,
        "architecture": settings.architecture.model_dump(),
        "trained_parameters": sum(weights.numel() for weights in decoder.parameters()),
        **how_it_stopped(curve, recipe),
    }
    save_checkpoint(folder, decoder, config | lesson.config, recipe.precision)
    return curve


class Pretrained(TrainedSubstrate):
    """A frozen sentence encoder with the decoder that we trained for it, opened from a checkpoint."""

    def __init__(self, folder: Path) -> None:
        decoder = self._new_decoder(read_config(folder))
        super().__init__(folder, decoder, decoder)

    def _new_decoder(self, config: dict[str, Any]) -> Decoder:
        return Decoder(Architecture(**config["architecture"]), config["d_z"], len(config["tokens"]))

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


class OpenPretrained(Pretrained):
    """The same with an open vocabulary. The model's tokens are not stored, so decoding needs the model."""

    def _new_decoder(self, config: dict[str, Any]) -> Decoder:
        source, shape = config["vocabulary"], Architecture(**config["architecture"])
        self.tokens = ModelTokens(source["model"], source["revision"])
        require_source(self.tokens.source, source, "decoder")
        return PointerDecoder(shape, config["d_z"], self.tokens.embeddings, config["readouts"])

    def tokenize(self, text: str) -> list[int]:
        """Return the IDs of the model's tokens for a text, closed by the end token."""
        return self.tokens.split([text])[0]

    def spell(self, ids: list[int]) -> str:
        """Return the text that the IDs of the model's tokens spell."""
        return self.tokens.spell(ids)


KIND = Kind(
    name="pretrained",
    stage="train-decoder",
    settings=PretrainedSettings,
    make=trained_by(train_decoder),
    opens=lambda config: config["kind"] in ("pretrained", _OPEN),
    load=lambda folder: (OpenPretrained if read_config(folder)["kind"] == _OPEN else Pretrained)(folder),
    position=3,
)
