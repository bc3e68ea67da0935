"""Read, hash and atomically write files. The bytes that are written depend only on the content."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from taebench.base.errors import TaeBenchError

MAX_TEXT_BYTES = 50_000_000


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write text atomically as UTF-8, and create the parent folders if needed."""
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


def require_file(path: Path, max_bytes: int) -> None:
    """Raise a `TaeBenchError` unless `path` exists and has at most `max_bytes` bytes."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise TaeBenchError(f"{path}: {error.strerror}") from None
    if size > max_bytes:
        raise TaeBenchError(
            f"{path}: {size / 1e6:.1f} MB, and the limit for such a file is {max_bytes / 1e6:g} MB."
        )


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a user's UTF-8 file, which may start with a byte-order mark."""
    require_file(path, max_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TaeBenchError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TaeBenchError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None


def require_version(path: Path, found: Any, newest: int) -> None:
    """Raise a `TaeBenchError` if a file's format version, `found`, is above the `newest` that we read."""
    if isinstance(found, int) and found > newest:
        raise TaeBenchError(
            f"{path}: format version {found} is newer than this TAE-Bench reads ({newest}). Upgrade it."
        )


def canonical_json(value: Any) -> str:
    """Return `value` as JSON with sorted keys and a fixed layout, so that its hash is stable."""
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, value: Any) -> None:
    """Write `value` atomically as canonical JSON."""
    write_text(path, canonical_json(value))


def sha256_of_json(value: Any) -> str:
    """Return the SHA-256 of a value's canonical JSON, in hexadecimal."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def digest_of_file(path: Path, algorithm: str = "sha256") -> str:
    """Return the hash of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def digest_of_folder(folder: Path) -> str:
    """Return one SHA-256 of the names and contents of a folder's files, apart from hidden ones."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return sha256_of_json({name.as_posix(): digest_of_file(folder / name) for name in visible})
