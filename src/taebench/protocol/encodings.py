"""The vector of every sentence in the cohorts."""

from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from taebench.substrates.protocol import Substrate, Vectors
from taebench.tables import read_table, write_table


class Encodings:
    def __init__(self, texts: Sequence[str], vectors: Vectors) -> None:
        self.vectors = vectors
        self._row_of_text = {text: row for row, text in enumerate(texts)}

    def of(self, texts: Iterable[str]) -> Vectors:
        """A copy, so that a method which writes to its input harms only itself."""
        return self.vectors[[self._row_of_text[text] for text in texts]]

    def reusing(self, texts: Sequence[str], substrate: Substrate) -> Vectors:
        """What `substrate.encode` would give, since a text's vector does not depend on its batch."""
        known = np.array([text in self._row_of_text for text in texts], dtype=bool)
        vectors = np.empty((len(texts), self.vectors.shape[1]), dtype=np.float32)
        vectors[known] = self.of(compress(texts, known))
        if not known.all():
            vectors[~known] = substrate.encode(list(compress(texts, ~known)))
        return vectors

    def save(self, folder: Path) -> None:
        write_table(folder / "texts.parquet", pd.DataFrame({"text": list(self._row_of_text)}))
        save_file({"vectors": self.vectors}, folder / "vectors.safetensors", metadata={"version": "1"})

    @classmethod
    def load(cls, folder: Path) -> "Encodings":
        texts = read_table(folder / "texts.parquet").text.tolist()
        return cls(texts, load_file(folder / "vectors.safetensors")["vectors"])
