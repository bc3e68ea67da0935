"""A frozen model from huggingface.co or a folder, pinned by the hash of its weights."""

import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from taebench.base.arguments import checked_texts
from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, digest_of_folder, sha256_of_json
from taebench.substrates.parts.batching import best_device, warn_of_cuts
from taebench.substrates.parts.linear import quickened
from taebench.substrates.parts.model_checks import PROBES, loading, saved_class

# In the order in which Transformers looks for them. It reads the last two as tensors only, and runs no code.
_WEIGHTS_FILES = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)
_MOST_TOKENS = 512


def source_of(name: str, revision: str, sha256: str) -> dict[str, Any]:
    """Return what pins a model. A commit fixes its tokenizer and settings, and for a folder a hash does."""
    source = {"model": name, "revision": revision, "sha256": sha256}
    return source | ({"folder_sha256": digest_of_folder(Path(name))} if Path(name).is_dir() else {})


def _weights_files(name: str, revision: str) -> list[Path]:
    from transformers.utils import cached_file

    for file in _WEIGHTS_FILES:
        try:
            path = Path(cached_file(name, file, revision=revision))
        except OSError:
            continue
        if path.suffix != ".json":
            return [path]
        return [
            path.parent / shard for shard in sorted({*json.loads(path.read_bytes())["weight_map"].values()})
        ]
    raise OSError(f"it has none of the files {', '.join(_WEIGHTS_FILES)}.")


def positions_of(model: Any) -> int | None:
    """Return how many tokens a Transformers model has positions for, or None if it sets no limit."""
    # XLNet gives -1 for "any number", and RoBERTa's positions start after its padding token's ID.
    count = getattr(model.config.get_text_config(), "max_position_embeddings", None) or -1
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return None if count < 0 else count - (0 if padding is None else padding + 1)


def _text_part(model: Any) -> Any:
    """Return the innermost model that reads token IDs, which has no head, no decoder and no image tower."""
    from transformers import PreTrainedModel

    for part in list(model.modules())[1:]:
        if isinstance(part, PreTrainedModel) and "input_ids" in inspect.signature(part.forward).parameters:
            return _text_part(part)
    return model


class FrozenModel:
    """A Transformers model in float32, with its tokenizer. `source` records what pins it.

    `model` is the part that turns tokens into states, or with `auto_class` the whole model of that class.
    It may lack tensors, so call `require_weights` on the part that is to run.
    """

    def __init__(self, name: str, revision: str, auto_class: Any = None) -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        self.device, where = best_device(), {"revision": revision, "trust_remote_code": False}
        with loading(name, revision):
            config = AutoConfig.from_pretrained(name, **where)
            self.tokenizer = AutoTokenizer.from_pretrained(name, **where)
            chosen = auto_class or saved_class(config) or AutoModel
            model = chosen.from_pretrained(name, revision=revision, dtype=torch.float32)
            if not auto_class:
                has_encoder = config.is_encoder_decoder and hasattr(model, "get_encoder")
                model = _text_part(model.get_encoder() if has_encoder else model)
            self.model = quickened(model).to(self.device).eval()
            files, probe = _weights_files(name, revision), self.tokenizer(PROBES[0])
            self._limit = min(self.tokenizer.model_max_length, positions_of(model) or _MOST_TOKENS)
            model.config.use_cache = False
        # XLNet and Funnel give their classification token a segment of its own.
        segments = zip(probe["input_ids"], probe.get("token_type_ids", ()), strict=False)
        self._segments = {token: segment for token, segment in segments if segment}
        first, *others = map(digest_of_file, files)
        # The hub's cache names a snapshot's folder after its commit.
        self.source = source_of(
            name, files[0].parent.name, sha256_of_json([first, *others]) if others else first
        )

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token IDs, cut with a warning to as many as the model reads."""
        texts = checked_texts(texts)
        rows = [self.tokenizer(text, verbose=False)["input_ids"] for text in texts]
        warn_of_cuts(self._limit, list(map(len, rows)), texts)
        for number, row in enumerate(rows):
            if len(row) > self._limit:
                # The tokenizer keeps its closing token, which some models classify by.
                rows[number] = self.tokenizer(
                    texts[number], truncation=True, max_length=self._limit
                ).input_ids
        # Some tokenizers give no token at all for an empty text.
        return [row or [self.tokenizer.eos_token_id or 0] for row in rows]

    def run(self, ids: Tensor, **options: Any) -> Any:
        """Return the model's output for token IDs (texts, positions) without padding."""
        if self._segments:
            options["token_type_ids"] = sum((ids == token) * own for token, own in self._segments.items())
        return self.model(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True, **options)


def require_source(found: dict[str, Any], source: dict[str, Any], trained: str) -> None:
    """Raise a TaeBenchError unless the loaded model, `found`, has the hashes that `source` recorded.

    `trained` names the part that was trained on that model, such as "decoder", for the message.
    """
    if found["sha256"] != source["sha256"]:
        raise TaeBenchError(
            f"{source['model']}: its weights are not those that this {trained} was trained on."
        )
    if source.get("folder_sha256") not in (None, found.get("folder_sha256")):
        raise TaeBenchError(
            f"{source['model']}: its files have changed since this {trained} was trained. "
            "`dvc repro` trains it again."
        )
