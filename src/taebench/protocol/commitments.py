"""A method's answers are hashed and stored before the evaluator decodes any of them."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from taebench.files import replacing, write_json
from taebench.methods.access import AccessViolation
from taebench.methods.api import Numbers


def _digest(answer: Any) -> str:
    values = np.ascontiguousarray(answer, dtype=np.float32)
    return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest()


class Vault:
    def __init__(self, method: str, folder: Path) -> None:
        self.method = method
        self.folder = folder
        self.digests: dict[str, str] = {}
        self._answers: dict[str, Any] = {}
        self._sealed = False

    def path(self, name: str) -> Path:
        return self.folder / f"{list(self.digests).index(name):04}.npy"

    def commit(self, name: str, answer: Any) -> None:
        if self._sealed or name in self.digests:
            raise AccessViolation(f"Method {self.method} answered {name} again after its commitment.")
        self.digests[name] = _digest(answer)
        self._answers[name] = answer
        with replacing(self.path(name)) as draft:
            np.save(draft, np.asarray(answer, dtype=np.float32), allow_pickle=False)

    def seal(self, ledger: Path) -> None:
        write_json(ledger, {"version": 1, "sha256": self.digests})
        self._sealed = True

    def reveal(self, name: str) -> Numbers:
        if not self._sealed:
            raise RuntimeError("Nothing is revealed until every answer is committed.")
        stored = np.load(self.path(name), allow_pickle=False)
        if {_digest(stored), _digest(self._answers[name])} != {self.digests[name]}:
            raise AccessViolation(
                f"Method {self.method} changed its answer to {name} after its commitment. "
                "Its run leaves no score. Return a new array for each request."
            )
        return stored
