"""A frozen sentence-transformers model, by name or from a folder, with its own pooling and layers."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from taebench.substrates.parts.batching import best_device, by_length
from taebench.substrates.parts.hub import loading, source_of
from taebench.substrates.parts.linear import quickened
from taebench.substrates.protocol import Vectors

_TEXTS_AT_ONCE = 2048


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
        with loading(name, revision):
            self.model = SentenceTransformer(name, revision=revision, device=str(self.device)).float().eval()
        quickened(self.model)
        # A causal model has no padding token. Padding is only counted here, and never encoded.
        if getattr(tokenizer := self.model.tokenizer, "pad_token", "") is None:
            tokenizer.pad_token = tokenizer.eos_token
        self._prompt = self.model.prompts.get(self.model.default_prompt_name) if prompt is None else prompt
        self.d_z: int = self.model.get_embedding_dimension()
        # The hub's cache names a snapshot's folder after its commit.
        for file in () if Path(name).is_dir() else ("config.json", "modules.json"):
            if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
                revision = Path(cached).parent.name
        self.source = source_of(name, revision, _hash_of_weights(self.model))

    def _features(self, texts: Sequence[str]) -> dict[str, Any]:
        return self.model.preprocess(list(texts), self._prompt)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the model's sentence embeddings, (texts, d_z), each independent of the other texts."""
        lengths: list[int] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = texts[start : start + _TEXTS_AT_ONCE]
            # A static embedding pads nothing, and has no mask.
            lengths += self._features(part).get("attention_mask", torch.ones(len(part), 1)).sum(1).tolist()
        one_tokenizer = threading.Lock()

        def encode_rows(rows: list[int]) -> Tensor:
            with one_tokenizer:
                features = self._features([texts[row] for row in rows])
            moved = {key: value.to(self.device) for key, value in features.items() if torch.is_tensor(value)}
            return self.model(features | moved)["sentence_embedding"]

        return by_length(lengths, encode_rows, self.d_z)
