"""An analogue of SONAR: its own classes and tokenizer format at a small size, trained by us to copy."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch
from jinja2 import Template
from pydantic import Field
from torch import Tensor, nn

from taebench.base.files import read_text, write_json, write_text
from taebench.base.settings import Settings
from taebench.substrates.checkpoints import save_weights, training_facts
from taebench.substrates.kind import Kind, Materials
from taebench.substrates.parts.batching import best_device
from taebench.substrates.parts.network import Architecture, with_noise
from taebench.substrates.parts.schedule import Recipe, exposure
from taebench.substrates.parts.training import PIECES_FILE, lengths_of, optimise, train_pieces, trimmed
from taebench.substrates.sonar import assets
from taebench.substrates.sonar.adapter import encoded, log_probability, token_table
from taebench.substrates.sonar.assets import CARD_NAMES, CARDS_FILE, SonarSettings, hubs, locate
from taebench.substrates.sonar.search import Search


class MiniatureSettings(Settings):
    """An entry under `miniatures` in params.yaml, which gives the model's size, training and search."""

    # The SentencePiece model has at most this many pieces. The language tokens come on top.
    pieces: int = Field(ge=100, le=32_000)
    architecture: Architecture
    training: Recipe
    decoding: Search


def train_miniature(given: Materials) -> pd.DataFrame:
    """Train a small model of SONAR's architecture, write its checkpoint, and return the loss curve."""
    corpus, settings, folder = given.corpus, given.settings, given.folder
    assets.require_sonar()
    from fairseq2.assets import get_asset_store
    from fairseq2.models.nllb import get_nllb_tokenizer_hub

    # In NLLB's layout, the loader adds the padding token in front, and the languages at the end.
    train_pieces(corpus.text, settings.pieces, folder, unk_id=0, bos_id=1, eos_id=2, pad_id=-1)
    tokenizers = get_nllb_tokenizer_hub()
    languages = tokenizers.get_tokenizer_config(get_asset_store().retrieve_card(f"{CARD_NAMES['decoder']}@"))
    tokenizer = tokenizers.load_custom_tokenizer(folder / PIECES_FILE, languages)
    template = Template(read_text(Path(__file__).with_suffix(".j2")))
    sizes = {"shape": settings.architecture, "vocabulary": tokenizer.vocab_info.size}
    write_text(folder / CARDS_FILE, template.render(names=CARD_NAMES, pieces=PIECES_FILE, **sizes))

    torch.manual_seed(settings.training.seed)
    device, cards = best_device(), assets.cards_of(folder)
    model = nn.ModuleDict()
    for part, hub in hubs().items():
        model[part] = hub.create_new_model(hub.get_model_config(cards[part]), device=device)
    # Encoder and decoder share one token table in training, which lets the model learn to copy sooner.
    model.encoder.encoder_frontend.embed.weight = model.decoder.decoder_frontend.embed.weight  # type: ignore[union-attr]
    inputs, targets = (token_table(tokenizer, corpus.text, mode).to(device) for mode in ("source", "target"))

    def loss_of(rows: Tensor, noise: Callable[..., Tensor]) -> Tensor:
        z = encoded(model.encoder, trimmed(inputs[rows])).sentence_embeddings
        return -log_probability(model.decoder, with_noise(z, noise(*z.shape)), trimmed(targets[rows])).sum()

    curve = optimise(model, loss_of, lengths_of(inputs), given)
    for part in CARD_NAMES:
        save_weights(folder / f"{part}.safetensors", model[part], settings.training.precision)
    config = assets.describe("miniature", SonarSettings(decoding=settings.decoding), locate(folder))
    config |= {"objective": "copy", **exposure(corpus, lengths_of(inputs), settings.training, curve)}
    write_json(folder / "config.json", config | training_facts(model, settings.training, curve))
    return curve


# Its checkpoint opens as Meta's does, through `adapter.py`.
KIND = Kind(
    name="miniatures",
    stage="train-miniature",
    settings=MiniatureSettings,
    make=train_miniature,
    groups=("organisms", "natural"),
    position=4,
)
