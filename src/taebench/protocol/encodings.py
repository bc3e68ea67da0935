"""The vector of every sentence in the cohorts."""

from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from taebench.base.files import require_version
from taebench.base.tables import read_table, write_table
from taebench.substrates.protocol import Substrate, Vectors

_VERSION = 1


class Encodings:
    def __init__(self, texts: Sequence[str], vectors: Vectors, planned: "Encodings | None" = None) -> None:
        """On L4, `planned` holds the planner's vectors for the test sentences."""
        self.vectors, self.planned = vectors, planned
        self._row_of_text = {text: row for row, text in enumerate(texts)}

    def of(self, texts: Iterable[str]) -> Vectors:
        """A copy, so that a method which writes to its input harms only itself."""
        return self.vectors[[self._row_of_text[text] for text in texts]]

    def under_test(self, texts: Iterable[str]) -> Vectors:
        """z: E(x), or on L4 the planner's vector. Where a planner gave none, the mean vector."""
        texts = list(texts)
        vectors = self.of(texts)
        if self.planned:
            asked = [text in self.planned._row_of_text for text in texts]
            vectors[asked] = self.planned.of(compress(texts, asked))
            vectors[np.isnan(vectors).any(1)] = self.vectors.mean(0)
        return vectors

    def extended(self, texts: Iterable[str], substrate: Substrate) -> "Encodings":
        """With the encoder's vectors of further texts, and without a planner's."""
        new = sorted(set(texts) - self._row_of_text.keys())
        vectors = np.concatenate([self.vectors, self.reusing(new, substrate)])
        return Encodings([*self._row_of_text, *new], vectors)

    def without_planner(self) -> "Encodings":
        return Encodings(list(self._row_of_text), self.vectors)

    def lacks(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Where a planner that was brought as a file has no vector."""
        return np.isnan((self.planned or self).of(texts)[:, 0])

    def moved(self, sources: Iterable[str], targets: Iterable[str]) -> Vectors:
        """z + E(x′) − E(x), which without a planner is exactly E(x′)."""
        sources = list(sources)
        return self.of(targets) + (self.under_test(sources) - self.of(sources) if self.planned else 0)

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
        save_file(
            {"vectors": self.vectors}, folder / "vectors.safetensors", metadata={"version": str(_VERSION)}
        )
        if self.planned:
            self.planned.save(folder / "planned")

    @classmethod
    def load(cls, folder: Path) -> "Encodings":
        texts = read_table(folder / "texts.parquet").text.tolist()
        with safe_open(path := folder / "vectors.safetensors", "numpy") as file:
            require_version(path, int(file.metadata()["version"]), _VERSION)
            vectors = file.get_tensor("vectors")
        planned = cls.load(folder / "planned") if (folder / "planned").is_dir() else None
        return cls(texts, vectors, planned)
