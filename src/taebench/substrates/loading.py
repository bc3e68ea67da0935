"""Open a trained substrate of any kind."""

from pathlib import Path

from taebench.substrates.checkpoints import read_config
from taebench.substrates.organism import Organism
from taebench.substrates.pretrained import Pretrained


def load_substrate(folder: Path) -> Organism | Pretrained:
    return Organism(folder) if read_config(folder)["kind"] == "organism" else Pretrained(folder)
