"""The substrate kind that takes a published checkpoint, by name and hash, and trains nothing.

The checkpoints are in the repository's folder weights/, today or at an earlier commit, and a wheel carries
three. Their hashes are in reference.json, so the package knows which bytes to accept from anywhere.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from taebench.base.discovery import PACKAGE
from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_folder, read_text, require_version
from taebench.base.upstream import Upstream
from taebench.substrates.kind import Kind
from taebench.substrates.loading import SPACE_FOLDER

WEIGHTS = Path("weights")
INDEX = Path(__file__).with_suffix(".json")
INDEX_VERSION = 1


def published() -> dict[str, dict[str, Any]]:
    """Return each checkpoint's `sha256`, `space`, `groups`, `record_sha256` and any `commit`, by name."""
    index = json.loads(read_text(INDEX))
    require_version(INDEX, index["version"], INDEX_VERSION)
    return index["weights"]


def not_published(name: str) -> str:
    """Return the message for a name that has no published weights."""
    return f"reference.{name}: is not published. The names are {', '.join(published())}"


def _origin(name: str, upstream: Upstream) -> tuple[Upstream, dict[str, Any]]:
    """Return the place whose folder weights/ holds the checkpoint `name`, and its entry in the index."""
    if not (entry := published().get(name)):
        raise TaeBenchError(f"{not_published(name)}.")
    if (PACKAGE / WEIGHTS / name).is_dir():
        return Upstream(source=str(PACKAGE)), entry
    remedy = f"Name one in params.yaml, under `reference`, as `{name}: {{source: CLONE_OR_URL}}`."
    where = upstream.located(remedy)
    has_left = "commit" in entry and not Path(str(where.source), WEIGHTS, name).is_dir()
    return Upstream(source=where.source, revision=entry["commit"]) if has_left else where, entry


def fetch(name: str, folder: Path, upstream: Upstream) -> None:
    """Copy the published checkpoint `name` into `folder`. Nothing is written unless its hash is right."""
    where, entry = _origin(name, upstream)
    with TemporaryDirectory() as scratch:
        where.copy_folder(WEIGHTS / name, copy := Path(scratch, name))
        if entry["space"]:
            fetch(entry["space"], copy / SPACE_FOLDER, upstream)
        if (found := digest_of_folder(copy)) != entry["sha256"]:
            installed = where.source == str(PACKAGE)
            raise TaeBenchError(
                f"reference.{name}: {WEIGHTS / name} in {where.source} has the hash {found[:16]}, but the "
                f"published weights have {entry['sha256'][:16]}. "
                + ("Reinstall TAE-Bench." if installed else "Restore it with git, or name another `source`.")
            )
        shutil.copytree(copy, folder, dirs_exist_ok=True)


def checkpoint_of(name: str, upstream: Upstream) -> Path:
    """Return a folder, to be read only, that holds the published checkpoint `name` with the right hash.

    It is the package's or the clone's own folder if that is whole, and else a copy in the user's cache.
    """
    where, entry = _origin(name, upstream)
    cached = user_cache_path("taebench") / WEIGHTS / f"{name}.{entry['sha256'][:16]}"
    for folder in (Path(str(where.source), WEIGHTS, name), cached):
        if digest_of_folder(folder) == entry["sha256"]:
            return folder
    shutil.rmtree(cached, ignore_errors=True)
    fetch(name, cached, upstream)
    return cached


KIND = Kind(
    name="reference",
    stage="fetch-weights",
    settings=Upstream,
    make=lambda given: fetch(given.name, given.folder, given.settings),
    needs=(),
    groups_of=lambda name: tuple(published().get(name, {}).get("groups", ())),
    position=10,
)
