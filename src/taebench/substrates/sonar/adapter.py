"""A model of SONAR's architecture as a substrate. Meta's weights and the miniature take this one path."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from taebench.base.arguments import checked_targets, checked_vectors
from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json, write_json
from taebench.substrates.checkpoints import read_config
from taebench.substrates.kind import Kind, Materials
from taebench.substrates.parts.batching import best_device, cut_to, encode_in_blocks, warn_of_cuts
from taebench.substrates.protocol import CUT_OFF, TokenStates, Vectors
from taebench.substrates.sonar import assets
from taebench.substrates.sonar.assets import CARDS_FILE, LANGUAGE, Part, SonarSettings, hubs, locate
from taebench.substrates.sonar.engine import Engine
from taebench.substrates.sonar.search import Frame, Search, search

# With 256,000 tokens to score at each position, more texts than this take gigabytes.
_TEXTS_AT_ONCE = 64
# NLLB's tokenizer pads with 0, which no text is ever given.
_PAD = 0


def token_table(tokenizer: Any, texts: Iterable[str], mode: str) -> Tensor:
    """Return the texts' padded token IDs, (texts, positions).

    `mode` is "source" or "target", which open with different tokens.
    """
    tokenize = tokenizer.create_encoder(lang=LANGUAGE, mode=mode)
    return pad_sequence([tokenize(text) for text in texts], batch_first=True, padding_value=_PAD)


def encoded(encoder: Any, ids: Tensor) -> Any:
    """Return the stock encoder's output for padded token IDs (texts, positions).

    It has `sentence_embeddings`, (texts, d_z), and `encoded_seqs`, (texts, positions, d_z).
    """
    from fairseq2.nn import BatchLayout

    return encoder(ids, BatchLayout(tuple(ids.shape), (ids != _PAD).sum(1).tolist(), device=ids.device))


def log_probability(decoder: Any, vectors: Tensor, targets: Tensor) -> Tensor:
    """Return the log-probability of each row of `targets` after its two opening tokens, as (texts,).

    `vectors` is (texts, d_z), and `targets` holds padded token IDs (texts, positions).
    """
    from fairseq2.nn import BatchLayout

    # Padding comes last and attention is causal, so it needs no mask.
    given, sources = targets[:, :-1], vectors[:, None]
    states = decoder.decode(given, BatchLayout.of(given), sources, BatchLayout.of(sources))
    logits, wanted = decoder.project(states[:, 1:]).flatten(0, 1), targets[:, 2:]
    losses = functional.cross_entropy(logits, wanted.flatten(), ignore_index=_PAD, reduction="none")
    return -torch.sum(losses.view_as(wanted), 1)


class Sonar:
    """A substrate of SONAR's architecture, opened from a checkpoint that pins the hashes of its files."""

    def __init__(self, folder: Path) -> None:
        self.config = config = read_config(folder)
        self.device = best_device()
        # A miniature's weights are in its checkpoint. Meta's stay where they are.
        named = Path(config["folder"]).expanduser() if config["folder"] else None
        self.assets = locate(folder if (folder / CARDS_FILE).exists() else named)
        for part, found in self.assets.hashes().items():
            if found != config["sha256"][part]:
                remedy = "Run the profile again."
                raise TaeBenchError(f"{folder}: the {part}'s file has changed since it was hashed. {remedy}")
        from fairseq2.models.nllb import get_nllb_tokenizer_hub

        self.tokenizer = get_nllb_tokenizer_hub().load_tokenizer(self.assets.cards["decoder"])
        vocabulary = self.tokenizer.vocab_info
        prefix = self.tokenizer.create_encoder(lang=LANGUAGE, mode="target").prefix_indices.tolist()
        self.frame = Frame(prefix, vocabulary.eos_idx, vocabulary.pad_idx)
        self.identity = sha256_of_json([config[key] for key in ("sha256", "architecture", "decoding")])
        self.details = {key: config[key] for key in ("sha256", "decoding", "originals")}
        self.details["identity"] = self.identity
        # The decoder is loaded now, so that workers which are forked later share it.
        self.decoder = self._load("decoder")
        self.exact = Engine(self.decoder)
        self._use(Search(**{key: value for key, value in config["decoding"].items() if key != "search"}))

    def _use(self, search: Search) -> None:
        self.search = search
        self.quick = self.exact if search.precision == "float32" else Engine(self.decoder, search.precision)

    def _load(self, part: Part) -> Any:
        model = hubs()[part].load_model(self.assets.cards[part], device=self.device, dtype=torch.float32)
        return model.eval().requires_grad_(False)

    @cached_property
    def encoder(self) -> Any:
        """The stock encoder, which is loaded on first use because most stages only decode."""
        return self._load("encoder")

    def __getstate__(self) -> dict[str, Any]:
        # A worker on another machine has no files to load the encoder from.
        return vars(self) | {"encoder": self.encoder}

    def _token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        tokenize = self.tokenizer.create_encoder(lang=LANGUAGE, mode="source")
        limit = self.encoder.encoder_frontend.pos_encoder.max_seq_len
        return cut_to(limit, lambda text: tokenize(text).tolist(), texts)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the sentence embeddings of English texts, (texts, d_z)."""
        ids, encoder, d_z = self._token_ids(texts), self.encoder, self.config["d_z"]
        return encode_in_blocks(ids, lambda own: encoded(encoder, own).sentence_embeddings, d_z, self.device)

    @torch.inference_mode()
    def token_states(self, texts: Sequence[str]) -> list[TokenStates]:
        """Return each text's token IDs and the states whose mean is its z."""
        rows = self._token_ids(texts)
        states = (encoded(self.encoder, torch.tensor([ids], device=self.device)).encoded_seqs for ids in rows)
        return [TokenStates(ids, own[0].cpu().numpy()) for ids, own in zip(rows, states, strict=True)]

    def with_beam(self, beam_size: int, **others: Any) -> "Sonar":
        """Return a copy that shares these weights, to see what another search changes.

        It decodes in float32, unless `others`, which are fields of `Search`, say otherwise.
        """
        other = copy(self)
        other._use(Search(**{"max_tokens": self.search.max_tokens, **others}, beam_size=beam_size))
        return other

    def decode_tokens(self, vectors: Vectors) -> list[list[int]]:
        """Return the tokens for each row of `vectors` (items, d_z), without the prefix and the end token."""
        vectors = checked_vectors(vectors, self.config["d_z"])
        return search(self.exact, self.quick, vectors, self.frame, self.search)

    def decode(self, vectors: Vectors) -> list[str]:
        """Return the text for each row of `vectors` (items, d_z), ending in CUT_OFF if it hit the limit."""
        spell, most = self.tokenizer.create_decoder(), self.search.max_tokens - len(self.frame.prefix) - 1
        rows = self.decode_tokens(vectors)
        return [spell(torch.tensor(ids, dtype=torch.int64)) + CUT_OFF * (len(ids) == most) for ids in rows]

    def log_probability(self, vectors: Tensor, texts: Sequence[str]) -> Tensor:
        """Return log p(text | vector) as (items,), differentiable in `vectors` (items, d_z)."""
        texts = checked_targets(vectors, texts, self.config["d_z"])
        targets, limit = token_table(self.tokenizer, texts, "target"), self.search.max_tokens
        warn_of_cuts(limit, targets.count_nonzero(1).tolist(), texts)
        z, ids = (own.to(self.device).split(_TEXTS_AT_ONCE) for own in (vectors, targets[:, :limit]))
        parts = [log_probability(self.decoder, *own) for own in zip(z, ids, strict=True)]
        return torch.cat(parts).to(vectors.device)


def _register(given: Materials) -> None:
    """Write a checkpoint that points to the files and pins their hashes. The weights are not copied."""
    config = assets.describe(given.name, given.settings, assets.locate_named(given.settings))
    write_json(given.folder / "config.json", config)


KIND = Kind(
    name="sonar",
    stage="locate-sonar",
    settings=SonarSettings,
    make=_register,
    needs=(),
    opens=lambda config: config["kind"] == "sonar",
    load=Sonar,
    groups=("organisms", "natural"),
    always_runs=True,
    position=1,
)
