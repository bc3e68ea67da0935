"""A frozen model from huggingface.co or a folder, pinned by the hash of its weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, digest_of_folder, sha256_of_json
from taebench.substrates.parts.batching import best_device
from taebench.substrates.parts.linear import quickened


@contextmanager
def loading(name: str, revision: str) -> Iterator[None]:
    """Turn a failure to find or read a model into a message."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise TaeBenchError(
            f"Could not load {name} at revision {revision}: {error}\n"
            "Check its name and the network, or name a folder that holds it. Then run the command again."
        ) from None


def source_of(name: str, revision: str, sha256: str) -> dict[str, Any]:
    """Return what pins a model. A commit fixes its tokenizer and settings, and for a folder a hash does."""
    source = {"model": name, "revision": revision, "sha256": sha256}
    return source | ({"folder_sha256": digest_of_folder(Path(name))} if Path(name).is_dir() else {})


def _weights_files(name: str, revision: str) -> list[Path]:
    from transformers.utils import cached_file

    def find(file: str) -> Path:
        return Path(cached_file(name, file, revision=revision))

    try:
        return [find("model.safetensors")]
    except OSError:
        shards = json.loads(find("model.safetensors.index.json").read_bytes())["weight_map"].values()
        return [find(shard) for shard in sorted(set(shards))]


class FrozenModel:
    """A Transformers model in float32, with its tokenizer. `source` records what pins it."""

    def __init__(self, name: str, revision: str, auto_class: Any = None) -> None:
        from transformers import AutoModel, AutoTokenizer

        with loading(name, revision):
            self.tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
            self.model = (auto_class or AutoModel).from_pretrained(
                name, revision=revision, use_safetensors=True, dtype=torch.float32
            )
            files = _weights_files(name, revision)
        self.device = best_device()
        quickened(self.model).to(self.device).eval()
        first, *others = map(digest_of_file, files)
        # The hub's cache names a snapshot's folder after its commit.
        self.source = source_of(
            name, files[0].parent.name, sha256_of_json([first, *others]) if others else first
        )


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
            "`taebench repro` trains it again."
        )
