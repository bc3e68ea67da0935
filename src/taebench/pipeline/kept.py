"""Weights, cohorts and vectors for commands that run outside DVC. Each is made once, in work/kept/."""

import hashlib
from collections.abc import Callable, Iterable
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from taebench.base.files import sha256_of_json
from taebench.base.source import source_hashes
from taebench.base.upstream import Upstream
from taebench.language.cohorts import Cohorts, CohortSettings, build_cohorts
from taebench.protocol.encodings import Encodings
from taebench.provenance.records.published import visible_folders
from taebench.substrates import reference
from taebench.substrates.loading import Loaded, load_substrate
from taebench.substrates.protocol import Substrate, Vectors

KEPT = Path("work/kept")
# An interrupted command loses at most this many vectors.
_TEXTS_IN_A_PART = 8192


def kept(folder: Path, make: Callable[[Path], None]) -> Path:
    """Return `folder`. If it is not there, `make` first fills a draft of it."""
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".draft-") as scratch:
            (draft := Path(scratch, folder.name)).mkdir()
            make(draft)
            try:
                draft.rename(folder)
            except OSError:
                # Another command may have made it meanwhile.
                if not folder.is_dir():
                    raise
    return folder


def published_substrate(root: Path, name: str, upstream: Upstream) -> tuple[Loaded, Path]:
    """Return a published substrate, and the folder of its checkpoint."""
    version = reference.published().get(name, {}).get("sha256", "")[:16]
    folder = kept(
        root / KEPT / "weights" / f"{name}.{version}", lambda own: reference.fetch(name, own, upstream)
    )
    return load_substrate(folder), folder


def kept_cohorts(root: Path, settings: CohortSettings, contract: str | None = None) -> Cohorts:
    """Return what `build_cohorts` gives."""
    key = sha256_of_json([settings.model_dump(), contract, source_hashes(build_cohorts.__module__)])[:16]
    folder = root / KEPT / "cohorts" / key
    return Cohorts.load(kept(folder, lambda own: build_cohorts(settings, contract=contract).save(own)))


def content_hash(cohorts: Cohorts) -> str:
    """Return a hash of a cohort's rows. Unlike that of its files, it is the same with any Parquet writer."""
    return hashlib.sha256(
        "".join(own.to_csv(index=False, lineterminator="\n") for own in cohorts).encode()
    ).hexdigest()


class KeptEncodings(Encodings):
    """A table that encodes a text when it is first asked for, and keeps the vector on disk."""

    def __init__(self, root: Path, substrate: Loaded) -> None:
        self._substrate, self._folder = (
            substrate,
            root.resolve() / KEPT / "encodings" / substrate.identity[:16],
        )
        super().__init__([], substrate.encode(["A"])[:0])
        self._add([Encodings.load(folder) for folder in visible_folders(self._folder)])

    def _add(self, parts: list[Encodings]) -> None:
        start = len(self.vectors)
        for part in parts:
            self._row_of_text |= {text: start + row for text, row in part._row_of_text.items()}
            start += len(part.vectors)
        self.vectors = np.concatenate([self.vectors, *(part.vectors for part in parts)])

    def require(self, texts: Iterable[str]) -> None:
        """Encode and keep those of `texts` that have no vector yet."""
        # Texts of one length fill the encoder's blocks.
        new = sorted(set(texts) - self._row_of_text.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _TEXTS_IN_A_PART):
            part = Encodings(own := new[start : start + _TEXTS_IN_A_PART], self._substrate.encode(own))
            kept(self._folder / sha256_of_json(own)[:16], part.save)
            self._add([part])

    def of(self, texts: Iterable[str]) -> Vectors:
        """Return the encoder's vectors of `texts`, (texts, d_z)."""
        self.require(texts := list(texts))
        return super().of(texts)

    def without_planner(self, encoder: Substrate | None = None) -> Encodings:
        """Return the same table without a planner's vectors. It has every text already."""
        plain = copy(self)
        plain._row_of_text, plain.planned = dict(self._row_of_text), None
        return plain
