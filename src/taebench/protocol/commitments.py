"""A method's answers are hashed and stored before the evaluator decodes any of them."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from taebench.base.files import replacing, write_json
from taebench.methods.access import AccessViolation
from taebench.methods.api import Numbers


def _digest(answer: Any) -> str:
    values = np.ascontiguousarray(answer, dtype=np.float32)
    return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest()


class Vault:
    """The store of one method's answers, which reveals none of them until all are committed."""

    def __init__(self, method: str, path: Path | None) -> None:
        """Make an empty store that is written to `path`. Without a path, only hashes outlast the run."""
        self.method, self.path = method, path
        self.digests: dict[str, str] = {}
        self._given: dict[str, Any] = {}
        self._copies: dict[str, Numbers] = {}
        self._sealed = False

    def commit(self, name: str, answer: Any) -> None:
        """Keep a copy and a hash of `answer`. Each name is accepted once, and only before `seal`."""
        if self._sealed or name in self.digests:
            raise AccessViolation(f"Method {self.method} answered {name} again after its commitment.")
        self.digests[name] = _digest(answer)
        self._given[name], self._copies[name] = answer, np.array(answer, dtype=np.float32, order="C")

    def seal(self, ledger: Path) -> None:
        """Write the answers' hashes to the JSON file `ledger`, store the answers, and accept no more."""
        if self.path:
            with replacing(self.path) as draft:
                draft.write_bytes(save(self._copies))
        write_json(ledger, {"version": 1, "sha256": self.digests})
        self._sealed = True

    def reveal(self, name: str) -> Numbers:
        """Return a sealed answer, after checking that neither it nor the method's own array has changed."""
        if not self._sealed:
            raise RuntimeError("Nothing is revealed until every answer is committed.")
        stored = self._copies[name]
        if self.path:
            with safe_open(self.path, "numpy") as file:
                stored = file.get_tensor(name)
        if {_digest(stored), _digest(self._given[name])} != {self.digests[name]}:
            raise AccessViolation(
                f"Method {self.method} changed its answer to {name} after its commitment. "
                "Its run leaves no score. Return a new array for each request."
            )
        return stored
