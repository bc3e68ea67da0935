"""An analogue of SONAR: its own classes and tokenizer format at a small size, trained by us to copy."""

import io
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import torch
from pydantic import Field
from ruamel.yaml import YAML
from torch import Tensor, nn

from taebench.base.files import write_json, write_text
from taebench.base.settings import Settings
from taebench.substrates.checkpoints import save_weights
from taebench.substrates.kind import Kind, trained_by
from taebench.substrates.parts.batching import best_device
from taebench.substrates.parts.network import Architecture, with_noise
from taebench.substrates.parts.pieces import train_pieces
from taebench.substrates.parts.schedule import Recipe, exposure
from taebench.substrates.parts.training import lengths_of, optimise, trimmed
from taebench.substrates.sonar import forward
from taebench.substrates.sonar.assets import cards_of, describe, hubs, locate
from taebench.substrates.sonar.libraries import require_sonar
from taebench.substrates.sonar.settings import CARD_NAMES, CARDS_FILE, Search, SonarSettings

_PIECES_FILE = "pieces.model"


class MiniatureSettings(Settings):
    """An entry under `miniatures` in params.yaml, which gives the model's size, training and search."""

    # The SentencePiece model has at most this many pieces. The language tokens come on top.
    pieces: int = Field(ge=100, le=32_000)
    architecture: Architecture
    training: Recipe
    decoding: Search


def _write_cards(folder: Path, shape: Architecture, vocabulary: int) -> None:
    """Write the asset cards that describe the miniature's files and sizes.

    Under FAIRSEQ2_USER_ASSET_DIR, they point the stock names at the miniature.
    """
    sizes = {"model_dim": shape.width, "ffn_inner_dim": shape.feedforward}
    for side in CARD_NAMES:
        sizes |= {f"num_{side}_layers": shape.layers, f"num_{side}_attn_heads": shape.heads}
    no_dropout = {f"{place}_dropout_p": 0.0 for place in ("emb", "attention", "activation")}
    cards = [
        {
            "name": f"{name}@user",
            "checkpoint": f"{part}.safetensors",
            "tokenizer": _PIECES_FILE,
            "model_config": {"_set_": sizes | no_dropout, "vocab_info": {"_set_": {"size": vocabulary}}},
        }
        for part, name in CARD_NAMES.items()
    ]
    YAML().dump_all(cards, text := io.StringIO())
    write_text(folder / CARDS_FILE, text.getvalue())


def train_miniature(
    corpus: pd.DataFrame, settings: MiniatureSettings, folder: Path, snapshot: Path | None = None
) -> pd.DataFrame:
    """Train a small model of SONAR's architecture, write its checkpoint, and return the loss curve."""
    require_sonar()
    from fairseq2.assets import get_asset_store
    from fairseq2.models.nllb import get_nllb_tokenizer_hub

    # In NLLB's layout, the loader adds the padding token in front, and the languages at the end.
    train_pieces(corpus.text, settings.pieces, folder / _PIECES_FILE, unk_id=0, bos_id=1, eos_id=2, pad_id=-1)
    tokenizers = get_nllb_tokenizer_hub()
    languages = tokenizers.get_tokenizer_config(get_asset_store().retrieve_card(f"{CARD_NAMES['decoder']}@"))
    tokenizer = tokenizers.load_custom_tokenizer(folder / _PIECES_FILE, languages)
    _write_cards(folder, settings.architecture, tokenizer.vocab_info.size)

    torch.manual_seed(settings.training.seed)
    device, cards = best_device(), cards_of(folder)
    model = nn.ModuleDict(
        {
            part: hub.create_new_model(hub.get_model_config(cards[part]), device=device)
            for part, hub in hubs().items()
        }
    )
    # Encoder and decoder share one token table in training, which lets the model learn to copy sooner.
    model.encoder.encoder_frontend.embed.weight = model.decoder.decoder_frontend.embed.weight  # type: ignore[union-attr]
    inputs, targets = (
        forward.token_table(tokenizer, corpus.text, mode).to(device) for mode in ("source", "target")
    )

    def loss_of(rows: Tensor, noise: Callable[..., Tensor]) -> Tensor:
        z = forward.encoded(model.encoder, trimmed(inputs[rows])).sentence_embeddings
        return -forward.log_probability(
            model.decoder, with_noise(z, noise(*z.shape)), trimmed(targets[rows])
        ).sum()

    curve = optimise(model, loss_of, lengths_of(inputs), corpus.joined, settings.training, snapshot)
    for part in CARD_NAMES:
        save_weights(folder / f"{part}.safetensors", model[part], settings.training.precision)
    config = describe("miniature", SonarSettings(decoding=settings.decoding), locate(folder)) | {
        "objective": "copy",
        "seed": settings.training.seed,
        "trained_parameters": sum(weights.numel() for weights in model.parameters()),
        **exposure(corpus, lengths_of(inputs), settings.training, curve),
    }
    write_json(folder / "config.json", config)
    return curve


# Its checkpoint opens as Meta's does, through `published.py`.
KIND = Kind(
    name="miniatures",
    stage="train-miniature",
    settings=MiniatureSettings,
    make=trained_by(train_miniature),
    groups=("organisms", "natural"),
    position=4,
)
