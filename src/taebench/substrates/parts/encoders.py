"""The two ways in which a frozen model turns texts into vectors: its own, or by pooling one layer."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from taebench.base.arguments import checked_texts
from taebench.base.errors import TaeBenchError
from taebench.substrates.parts.batching import best_device, by_length, encode_in_blocks, warn_of_cuts
from taebench.substrates.parts.hub import (
    PROBES,
    ModelLayer,
    alike,
    loading,
    poolers,
    positions_of,
    refusing,
    require_weights,
    source_of,
)
from taebench.substrates.parts.linear import quickened
from taebench.substrates.protocol import Vectors

PoolingName = Literal["mean", "max", "first", "last"]
# From (texts, tokens, width) to (texts, width). No text is ever padded, so none needs a mask.
_POOLINGS: dict[PoolingName, Callable[[Tensor], Tensor]] = {
    "mean": lambda states: states.mean(1),
    "max": lambda states: states.amax(1),
    "first": lambda states: states[:, 0],
    "last": lambda states: states[:, -1],
}
_TEXTS_AT_ONCE = 2048
_ADVICE = " If it is no sentence-transformers model, set `layer` or `pooling`."


def _require_distinct(name: str, vectors: Tensor, advice: str = "") -> None:
    """Raise a TaeBenchError unless the `vectors` (2, d_z) of PROBES are finite, and differ."""
    if not vectors.isfinite().all():
        raise TaeBenchError(f"{name}: its vector for {PROBES[0]!r} is not finite.")
    if alike(*vectors):
        raise TaeBenchError(f"{name}: gives {PROBES[0]!r} and {PROBES[1]!r} the same vector.{advice}")


class LayerEncoder(ModelLayer):
    """Pools a layer's states. `prompt` goes in front of every text, and its tokens are pooled too."""

    def __init__(
        self, name: str, revision: str, layer: int | None, pooling: PoolingName, prompt: str = ""
    ) -> None:
        super().__init__(name, revision, layer)
        self._pool, self._prompt, self.d_z = _POOLINGS[pooling], prompt, self.width
        with torch.no_grad():
            vectors = [self._pooled(torch.tensor([row], device=self.device)) for row in self._rows(PROBES)]
        advice = f" Its {pooling} token has not seen the others at this layer, so use `pooling: mean`."
        _require_distinct(name, torch.cat(vectors), advice if pooling in ("first", "last") else "")

    def _rows(self, texts: Sequence[str]) -> list[list[int]]:
        return self.token_ids([self._prompt + text for text in checked_texts(texts)])

    def _pooled(self, ids: Tensor) -> Tensor:
        return self._pool(self.states(ids))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the pooled states, (texts, d_z), each independent of the other texts."""
        return encode_in_blocks(self._rows(texts), self._pooled, self.d_z, self.device)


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
        _require_distinct(name, vectors)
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
        mask = self._features(texts, **options).get("attention_mask", torch.ones(len(texts), 1))
        return mask.sum(1).tolist()

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the model's sentence embeddings, (texts, d_z), each independent of the other texts."""
        texts, lengths, limit = checked_texts(texts), [], self.model.max_seq_length
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            lengths += self._lengths(texts[start : start + _TEXTS_AT_ONCE])
        full = [text for text, length in zip(texts, lengths, strict=True) if length == limit]
        uncut = {"text": {"truncation": False, "verbose": False}}
        warn_of_cuts(limit, [self._lengths([text], processing_kwargs=uncut)[0] for text in full], full)
        one_tokenizer = threading.Lock()

        def encode_block(block: list[str]) -> Tensor:
            with one_tokenizer:
                features = self._features(block)
            return self._embed(features)

        return by_length(texts, lengths, encode_block, self.d_z)
