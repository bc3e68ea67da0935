"""A frozen model from huggingface.co or a folder, pinned by the hash of its weights."""

from pathlib import Path
from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file
from taebench.substrates.parts.batching import best_device


class FrozenModel:
    """A Transformers model with its tokenizer. `source` records its name, revision and weights' hash."""

    def __init__(self, name: str, revision: str) -> None:
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils import cached_file

        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
            self.model = AutoModel.from_pretrained(name, revision=revision, use_safetensors=True)
            weights = Path(cached_file(name, "model.safetensors", revision=revision))
        except OSError as error:
            raise TaeBenchError(f"Could not load {name} at revision {revision}: {error}") from None
        self.device = best_device()
        self.model.to(self.device).eval()
        # The hub's cache names a snapshot's folder after its commit.
        self.source = {"model": name, "revision": weights.parent.name, "sha256": digest_of_file(weights)}


def require_source(found: dict[str, Any], source: dict[str, Any], trained: str) -> None:
    """Raise a TaeBenchError unless the loaded model, `found`, has the hash that `source` recorded.

    `trained` names the part that was trained on that model, such as "decoder", for the message.
    """
    if found["sha256"] != source["sha256"]:
        raise TaeBenchError(
            f"{source['model']}: its weights are not those that this {trained} was trained on."
        )
