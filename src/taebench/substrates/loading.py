"""Open a trained substrate of any kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taebench.errors import TaeBenchError
from taebench.files import digest_of_file, sha256_of_json
from taebench.substrates import brought_plans, planner
from taebench.substrates.checkpoints import read_config
from taebench.substrates.natural_organism import NaturalOrganism
from taebench.substrates.organism import Organism
from taebench.substrates.plugins import Plugged
from taebench.substrates.pretrained import Pretrained
from taebench.substrates.protocol import Vectors
from taebench.substrates.sonar.adapter import Sonar

# A planner's checkpoint holds a copy of its space's, under this name.
SPACE_FOLDER = "space"


class Planned:
    """Rung L4: an autoencoder, unchanged, and a planner that produces the vectors under test."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.config = folder, read_config(folder)
        self.space: Loaded = load_substrate(folder / SPACE_FOLDER)
        files = [digest_of_file(path) for path in sorted(folder.iterdir()) if path.is_file()]
        self.identity: str = sha256_of_json([files, self.space.identity])
        self.details: dict = self.space.details | {
            "identity": self.identity,
            "space": self.config["space"],
            "language_model": self.config.get("language_model"),
            "originals": self.space.config.get("originals", {}) | self.config.get("originals", {}),
        }
        if hasattr(self.space, "log_probability"):
            self.log_probability: Any = self.space.log_probability

    def plan(self, texts: Sequence[str]) -> Vectors:
        return (planner if "language_model" in self.config else brought_plans).plan(self.folder, texts)

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self.space.encode(texts)

    def decode(self, vectors: Vectors) -> list[str]:
        return self.space.decode(vectors)


Loaded = Organism | Pretrained | NaturalOrganism | Sonar | Plugged | Planned
_KINDS: dict[str, type[Loaded]] = {
    "organism": Organism,
    "pretrained": Pretrained,
    "natural": NaturalOrganism,
    "sonar": Sonar,
    "plugin": Plugged,
    "planner": Planned,
}


def load_substrate(folder: Path) -> Loaded:
    if (kind := read_config(folder)["kind"]) not in _KINDS:
        raise TaeBenchError(
            f"{folder / 'config.json'}: a substrate of kind {kind!r} needs a newer TAE-Bench."
        )
    return _KINDS[kind](folder)
