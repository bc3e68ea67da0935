"""A user's own encoder and decoder: a Python file whose `load()` returns them, checked before use."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from taebench.base.arguments import checked_targets, checked_texts, checked_vectors
from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, sha256_of_json, write_json
from taebench.base.fingerprints import fingerprint
from taebench.base.originals import Original, declared
from taebench.base.settings import Settings
from taebench.base.user_code import LOADING_SECONDS, guarded, own_files, packages_of, run_file
from taebench.substrates.checkpoints import CHECKPOINT_VERSION, read_config
from taebench.substrates.kind import Kind
from taebench.substrates.parts.batching import in_parts
from taebench.substrates.protocol import Differentiable, Vectors

_AT_ONCE = 256
SAMPLE = (
    "The dog chased the cat.",
    "Of course, the judge was not thanked by the bankers.",
    "The owls follow the poet and the nun did not help the fox.",
    "It is the king that warns the sailor.",
)


class PluginSettings(Settings):
    """An entry under `plugins` in params.yaml, which names the file of a user's own substrate."""

    # The path is relative to the project's root.
    file: str
    rung: Literal["L2", "L3"] = "L3"
    # Declares that the checkpoint with this identity is one of the manuscript's own.
    original: Original | None = None


def identity_of(*files: str | Path, **settings: Any) -> str:
    """Return a SHA-256 over the content of some files, such as weights, and over some settings."""
    return sha256_of_json([[digest_of_file(Path(file)) for file in files], settings])


def _gradient_faults(substrate: Differentiable, z: np.ndarray, texts: list[str]) -> Iterator[str]:
    found = substrate.log_probability(vectors := torch.tensor(z, requires_grad=True), texts)
    if not torch.is_tensor(found) or found.shape != (len(z),) or not (found <= 0).all():
        yield "log_probability must return a tensor (items,) of numbers that are at most 0"
    elif not found.requires_grad or torch.autograd.grad(found.sum(), vectors, allow_unused=True)[0] is None:
        yield "log_probability has no gradient with respect to the vectors"


def _faults(substrate: Any) -> Iterator[str]:
    if not re.fullmatch("[0-9a-f]{64}", str(getattr(substrate, "identity", ""))):
        yield "identity must be a SHA-256, in hex, of its weights and settings; `identity_of` makes one"
    if missing := [name for name in ("encode", "decode") if not callable(getattr(substrate, name, None))]:
        yield f"it has no method {' or '.join(missing)}"
        return
    z = substrate.encode(texts := list(SAMPLE))
    if not (isinstance(z, np.ndarray) and z.ndim == 2 and len(z) == len(texts) and z.shape[1] > 1):
        shape = tuple(getattr(z, "shape", ()))
        yield f"encode must return a NumPy array (texts, d_z), not a {type(z).__name__} of shape {shape}"
        return
    if z.dtype != np.float32 or not np.isfinite(z).all():
        yield f"encode must return finite float32 numbers; these are {z.dtype}"
        return
    alone = np.concatenate([substrate.encode([text]) for text in texts])
    if alone.shape != z.shape or np.abs(alone - z).max() > 1e-3 * np.abs(z).max():
        yield "a text's vector depends on its batch, or on chance; check padding, dropout and batch norms"
    if not np.ptp(z, axis=0).any():
        yield "every text has the same vector"
    given = z.copy()
    decodes = substrate.decode(given)
    if not (isinstance(decodes, list) and list(map(type, decodes)) == [str] * len(z)):
        yield "decode must return a list with one str for each vector"
        return
    if not np.array_equal(given, z):
        yield "decode changes the vectors that it is given"
    if [text for row in z for text in substrate.decode(row[None].copy())] != decodes:
        yield "a vector's decode depends on its batch, or on chance; decode without sampling"
    # The decoder must accept vectors that no text has, because edits produce them.
    substrate.decode(np.stack([0 * z[0], 3 * z[0] - 2 * z[1]]))
    if isinstance(substrate, Differentiable):
        yield from _gradient_faults(substrate, z, texts)


def check_substrate(substrate: Any, name: str = "The substrate") -> None:
    """Try a substrate on a few sentences, and raise a TaeBenchError that lists what does not conform.

    `name` is what the message calls the substrate.
    """
    faults: list[str] = []
    try:
        with guarded("it", LOADING_SECONDS):
            faults.extend(_faults(substrate))
    except TaeBenchError as error:
        faults.append(str(error))
    if faults:
        raise TaeBenchError("\n- ".join([f"{name} does not conform:", *faults]))


def load_plugin(path: Path) -> Any:
    """Run the Python file at `path`, and return the substrate that its `load()` returns."""
    if not callable(load := run_file(path).get("load")):
        raise TaeBenchError(f"{path}: defines no function `load`, which must return the substrate.")
    with guarded(f"{path.name}: load()", LOADING_SECONDS):
        return load()


def bring_plugin(settings: PluginSettings, folder: Path) -> None:
    """Write a checkpoint that points to the file and pins its identity. No weights are copied."""
    if settings.original and settings.original.name == "SONAR":
        raise TaeBenchError(f"{settings.file}: only a substrate under `sonar` can be declared to be SONAR.")
    check_substrate(plugin := load_plugin(path := Path(settings.file)), settings.file)
    files = own_files(path)
    config = {
        "version": CHECKPOINT_VERSION,
        "kind": "plugin",
        "rung": settings.rung,
        "file": settings.file,
        "d_z": plugin.encode(list(SAMPLE)).shape[1],
        "plugin_identity": plugin.identity,
        "code": {file.name: fingerprint(file.read_bytes(), file.suffix) for file in files},
        "packages": packages_of(files),
        "decoding": getattr(plugin, "decoding", None),
        "originals": declared("substrate", settings.original, plugin.identity, settings.file),
    }
    write_json(folder / "config.json", config)


class Plugged:
    """A user's own substrate, opened from a checkpoint that points to its file and pins its identity."""

    def __init__(self, folder: Path) -> None:
        self.config = config = read_config(folder)
        self._file = config["file"]
        # A checkpoint lies somewhere under its project's root.
        roots = (root for root in folder.resolve().parents if (root / self._file).is_file())
        self._plugin = load_plugin(next(roots, Path()) / self._file)
        if self._plugin.identity != config["plugin_identity"]:
            raise TaeBenchError(
                f"{self._file}: its identity is not the one that was recorded. If the change is meant, "
                "run `dvc repro --force --single-item bring-substrate`, and then the pipeline."
            )
        self.identity = sha256_of_json([config["plugin_identity"], config["code"]])
        self.details = {key: config[key] for key in ("plugin_identity", "decoding", "originals")}
        self.details["identity"] = self.identity
        if hasattr(self._plugin, "log_probability"):
            self.log_probability = self._log_probability

    def _log_probability(self, vectors: Any, texts: Sequence[str]) -> Any:
        return self._plugin.log_probability(vectors, checked_targets(vectors, texts, self.config["d_z"]))

    def _in_parts(self, name: str, rows: Any) -> list[Any]:
        """Call the plugin's method `name` on parts of `rows`, and return one result for each row.

        No part is large or empty, so a plugin need not batch for itself.
        """
        with guarded(f"{self._file}: {name}", None):
            found = [row for part in in_parts(rows, _AT_ONCE) for row in getattr(self._plugin, name)(part)]
        if len(found) != len(rows):
            raise TaeBenchError(f"{self._file}: {name} gave {len(found)} rows for {len(rows)}.")
        return found

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the plugin's vectors of the texts, (texts, d_z)."""
        found = self._in_parts("encode", checked_texts(texts))
        if shapes := {np.shape(row) for row in found} - {(d_z := self.config["d_z"],)}:
            raise TaeBenchError(f"{self._file}: encode gave a row of shape {min(shapes)}, not ({d_z},).")
        return np.array(found, np.float32).reshape(-1, d_z)

    def decode(self, vectors: Vectors) -> list[str]:
        """Return the plugin's decode of each row of `vectors` (items, d_z)."""
        return self._in_parts("decode", checked_vectors(vectors, self.config["d_z"]).astype(np.float32))


KIND = Kind(
    name="plugins",
    stage="bring-substrate",
    settings=PluginSettings,
    make=lambda given: bring_plugin(given.settings, given.folder),
    needs=("code_file",),
    opens=lambda config: config["kind"] == "plugin",
    load=Plugged,
    groups=("organisms",),
    position=6,
)
