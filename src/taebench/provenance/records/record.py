"""The run record, the one source of truth. Its bytes depend on nothing but what the run did."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_serializer

from taebench.base.files import digest_of_file, sha256_of_json

RECORD_FILE = "record.json"
# A recipe has this in place of a private file's hash, from which a short secret could be guessed.
WITHHELD = "withheld"


def metric_name(*parts: str) -> str:
    """Join `parts` into a name for a record's metric. MLflow accepts it, whatever the parts hold."""
    name = re.sub(r"[^/\w.\- ]", "_", "/".join(parts).replace(" - ", " minus "))
    # MLflow treats a name as a path, and refuses one that has an empty step, "." or "..".
    return "/".join(step for step in name.split("/") if step.strip(".")).lstrip(".")


class Stored(BaseModel):
    """The base of every stored format. A value is immutable, and unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class FileHash(Stored):
    """A file's path and the hashes of its content."""

    # The path starts at the project's root.
    path: str
    sha256: str
    # The name of the file in DVC's cache.
    dvc_md5: str

    @classmethod
    def of(cls, path: Path) -> "FileHash":
        """Hash the file at `path`."""
        return cls(path=path.as_posix(), sha256=digest_of_file(path), dvc_md5=digest_of_file(path, "md5"))


class Recipe(Stored):
    """Everything that decides a run's result."""

    # The run's name, such as "score.minilm.ridge".
    name: str = Field(pattern=r"^[\w-]+(\.[\w-]+)*$")
    parameters_file: str
    # The values that the run read from that file, by dotted key.
    parameters: dict[str, Any]
    # The fingerprint of each source file.
    code: dict[str, str]
    inputs: list[FileHash]
    # The version of each library that shapes the result.
    libraries: dict[str, str] | None = None

    @model_serializer(mode="wrap")
    def _as_stored(self, serialise: Any) -> dict[str, Any]:
        """Leave out `libraries` where it is None, so that the run keys of format 1 stay the same."""
        return {key: value for key, value in serialise(self).items() if value is not None}

    @property
    def key(self) -> str:
        """The run key, which is the SHA-256 of this recipe."""
        return sha256_of_json(self.model_dump())


class Record(Stored):
    """The content of a run's record.json: its recipe, its output files and its headline numbers."""

    # Format 1 hashed the bytes of source files, and had no `libraries`.
    version: int = 2
    run_key: str
    recipe: Recipe
    profile: str
    phase: Literal["pilot", "final"] = "pilot"
    stage: str
    # The folder under work/<profile>/ of the stage that wrote it.
    origin: str
    substrate: str | None = None
    rung: str | None = None
    method: str | None = None
    declared_access: dict[str, Any] | None = None
    used_access: dict[str, Any] | None = None
    # DVC outputs, which a clone may not have.
    outputs: list[FileHash]
    # Tables beside the record, and so in git. Their `path` is only a file name.
    files: list[FileHash]
    metrics: dict[str, float] = {}
    details: dict[str, Any] = {}
