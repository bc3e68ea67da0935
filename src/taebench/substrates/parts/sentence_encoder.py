"""A frozen sentence-transformers model, by name or from a folder, with its own pooling and layers."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from taebench.base.arguments import checked_texts
from taebench.substrates.parts.batching import best_device, by_length, warn_of_cuts
from taebench.substrates.parts.hub import positions_of, source_of
from taebench.substrates.parts.linear import quickened
from taebench.substrates.parts.model_checks import (
    PROBES,
    loading,
    poolers,
    refusing,
    require_distinct,
    require_weights,
)
from taebench.substrates.protocol import Vectors

_TEXTS_AT_ONCE = 2048
_ADVICE = " If it is no sentence-transformers model, set `layer` or `pooling`."


def _hash_of_weights(model: torch.nn.Module) -> str:
    """Return the SHA-256 of the weights' values, which covers every module whichever file it came from."""
    digest = hashlib.sha256()
    for weights in model.state_dict().values():
        digest.update(weights.float().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


class SentenceEncoder:
    """A frozen sentence-transformers model. `source` records what pins it.

    `prompt` goes in front of every text, in place of the model's own default prompt.
    """

    def __init__(self, name: str, revision: str, prompt: str | None = None) -> None:
        from huggingface_hub import try_to_load_from_cache
        from sentence_transformers import SentenceTransformer

        self.device = best_device()
        with loading(name, revision, _ADVICE):
            self.model = SentenceTransformer(name, revision=revision, device=str(self.device)).float().eval()
        require_weights(name, quickened(self.model), poolers(self.model), _ADVICE)
        self._prompt = self.model.prompts.get(self.model.default_prompt_name) if prompt is None else prompt
        with refusing(f"{name}: gives no sentence vector", _ADVICE), torch.no_grad():
            # A causal model has no padding token. Padding is only counted here, and never encoded.
            if getattr(tokenizer := self.model.tokenizer, "pad_token", "") is None:
                tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
            if (inner := self.model.transformers_model) and (positions := positions_of(inner)):
                self.model.max_seq_length = min(self.model.max_seq_length, positions)
            vectors = torch.cat([self._embed(self._features([text])) for text in PROBES])
        require_distinct(name, vectors)
        self.d_z: int = vectors.shape[1]
        # The hub's cache names a snapshot's folder after its commit.
        for file in () if Path(name).is_dir() else ("config.json", "modules.json"):
            if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
                revision = Path(cached).parent.name
        self.source = source_of(name, revision, _hash_of_weights(self.model))

    def _features(self, texts: Sequence[str], **options: Any) -> dict[str, Any]:
        return self.model.preprocess(list(texts), self._prompt, **options)

    def _embed(self, features: dict[str, Any]) -> Tensor:
        moved = {key: value.to(self.device) for key, value in features.items() if torch.is_tensor(value)}
        return self.model(features | moved)["sentence_embedding"]

    def _lengths(self, texts: Sequence[str], **options: Any) -> list[int]:
        # A static embedding pads nothing, and has no mask.
        return (
            self._features(texts, **options).get("attention_mask", torch.ones(len(texts), 1)).sum(1).tolist()
        )

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the model's sentence embeddings, (texts, d_z), each independent of the other texts."""
        texts, lengths, limit = checked_texts(texts), [], self.model.max_seq_length
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            lengths += self._lengths(texts[start : start + _TEXTS_AT_ONCE])
        full = [text for text, length in zip(texts, lengths, strict=True) if length == limit]
        uncut = {"text": {"truncation": False, "verbose": False}}
        warn_of_cuts(limit, [self._lengths([text], processing_kwargs=uncut)[0] for text in full], full)
        one_tokenizer = threading.Lock()

        def encode_rows(rows: list[int]) -> Tensor:
            with one_tokenizer:
                features = self._features([texts[row] for row in rows])
            return self._embed(features)

        return by_length(lengths, encode_rows, self.d_z)
