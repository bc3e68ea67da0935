"""A model of SONAR's architecture as a substrate. Meta's weights and the miniature take this one path."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from taebench.base.arguments import checked_targets, checked_vectors
from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json
from taebench.substrates.checkpoints import read_config
from taebench.substrates.parts.batching import best_device, cut_to, encode_in_blocks, warn_of_cuts
from taebench.substrates.protocol import CUT_OFF, TokenStates, Vectors
from taebench.substrates.sonar import forward
from taebench.substrates.sonar.assets import hubs, locate
from taebench.substrates.sonar.engine import Engine
from taebench.substrates.sonar.rechecking import rechecked
from taebench.substrates.sonar.search import Decoded, Draft, Frame, draft
from taebench.substrates.sonar.settings import CARDS_FILE, LANGUAGE, Search

# With 256,000 tokens to score at each position, more texts than this take gigabytes.
_TEXTS_AT_ONCE = 64


class Sonar:
    """A substrate of SONAR's architecture, opened from a checkpoint that pins the hashes of its files."""

    def __init__(self, folder: Path) -> None:
        self.config = config = read_config(folder)
        self.device = best_device()
        # A miniature's weights are in its checkpoint. Meta's stay where they are.
        named = Path(config["folder"]).expanduser() if config["folder"] else None
        self.assets = locate(folder if (folder / CARDS_FILE).exists() else named)
        if changed := [
            part for part, found in self.assets.hashes().items() if found != config["sha256"][part]
        ]:
            raise TaeBenchError(
                f"{folder}: the {changed[0]}'s file has changed since it was hashed. Run the profile again."
            )
        from fairseq2.models.nllb import get_nllb_tokenizer_hub

        self.tokenizer = get_nllb_tokenizer_hub().load_tokenizer(self.assets.cards["decoder"])
        self.search = Search(**{key: value for key, value in config["decoding"].items() if key != "search"})
        vocabulary = self.tokenizer.vocab_info
        prefix = self.tokenizer.create_encoder(lang=LANGUAGE, mode="target").prefix_indices.tolist()
        self.frame = Frame(prefix, vocabulary.eos_idx, vocabulary.pad_idx)
        self.identity = sha256_of_json([config[key] for key in ("sha256", "architecture", "decoding")])
        self.details = {"identity": self.identity} | {
            key: config[key] for key in ("sha256", "decoding", "originals")
        }
        # The decoder is loaded now, so that workers which are forked later share it.
        self.decoder = self._load("decoder")
        self.engine = Engine(self.decoder)
        self._searcher = self._engine_for(self.search)

    def _engine_for(self, search: Search) -> Engine:
        return self.engine if search.precision == "float32" else Engine(self.decoder, None, search.precision)

    def _load(self, part: str) -> Any:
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
        encoder = self.encoder
        return encode_in_blocks(
            self._token_ids(texts),
            lambda ids: forward.encoded(encoder, ids).sentence_embeddings,
            self.config["d_z"],
            self.device,
        )

    @torch.inference_mode()
    def token_states(self, texts: Sequence[str]) -> list[TokenStates]:
        """Return each text's token IDs and the states whose mean is its z."""
        return [
            TokenStates(
                ids,
                forward.encoded(self.encoder, torch.tensor([ids], device=self.device))
                .encoded_seqs[0]
                .cpu()
                .numpy(),
            )
            for ids in self._token_ids(texts)
        ]

    def with_search(self, search: Search) -> "Sonar":
        """Return a copy that shares these weights but uses another search, to see what that changes."""
        other = copy(self)
        other.search, other._searcher = search, self._engine_for(search)
        return other

    def with_beam(self, beam_size: int) -> "Sonar":
        """Return a copy that decodes in float32 with this beam size, where 1 is greedy search."""
        return self.with_search(Search(beam_size=beam_size, max_tokens=self.search.max_tokens))

    def decode_tokens(self, vectors: Vectors) -> list[Decoded]:
        """Return the decoded tokens for each row of `vectors` (items, d_z).

        At a lower precision, a token whose lead is below `recheck_below` is chosen again in float32.
        """
        drafts = self.draft(vectors)
        if self._searcher is self.engine:
            return [own.decoded for own in drafts]
        return rechecked(self.engine, self._searcher, vectors, drafts, self.frame, self.search)

    def draft(self, vectors: Vectors) -> list[Draft]:
        """Return the decodes of `vectors` (items, d_z) before any recheck."""
        return draft(self._searcher, vectors, self.frame, self.search)

    def decode(self, vectors: Vectors) -> list[str]:
        """Return the text for each row of `vectors` (items, d_z), ending in CUT_OFF if it hit the limit."""
        spell = self.tokenizer.create_decoder()
        return [
            spell(torch.tensor(tokens, dtype=torch.int64)) + CUT_OFF * cut_off
            for tokens, cut_off, *_ in self.decode_tokens(checked_vectors(vectors, self.config["d_z"]))
        ]

    def log_probability(self, vectors: Tensor, texts: Sequence[str]) -> Tensor:
        """Return log p(text | vector) as (items,), differentiable in `vectors` (items, d_z)."""
        texts = checked_targets(vectors, texts, self.config["d_z"])
        targets, limit = forward.token_table(self.tokenizer, texts, "target"), self.search.max_tokens
        warn_of_cuts(limit, targets.count_nonzero(1).tolist(), texts)
        parts = zip(vectors.split(_TEXTS_AT_ONCE), targets[:, :limit].split(_TEXTS_AT_ONCE), strict=True)
        return torch.cat(
            [
                forward.log_probability(self.decoder, z.to(self.device), ids.to(self.device))
                for z, ids in parts
            ]
        ).to(vectors.device)
