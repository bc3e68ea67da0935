"""The substrate kind that takes a published checkpoint, by name and hash, and trains nothing.

The checkpoints are in the repository's folder weights/. Their hashes are in reference.json, beside this
file, so an installed package knows which bytes to accept wherever it gets them.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_folder, read_text, require_version
from taebench.base.upstream import Upstream
from taebench.substrates.kind import Group, Kind
from taebench.substrates.loading import SPACE_FOLDER

WEIGHTS = Path("weights")
INDEX = Path(__file__).with_suffix(".json")
INDEX_VERSION = 1


class ReferenceSettings(Upstream):
    """An entry under `reference` in params.yaml, which says where to get the weights. It may be `{}`."""


def published() -> dict[str, dict[str, Any]]:
    """Return each published checkpoint's `sha256`, `space`, `groups` and `record_sha256`, by name."""
    index = json.loads(read_text(INDEX))
    require_version(INDEX, index["version"], INDEX_VERSION)
    return index["weights"]


def not_published(name: str) -> str:
    """Return the message for a name that has no published weights."""
    names = f"The names are {', '.join(published())}" if published() else "This release has no weights"
    return f"reference.{name}: is not published. {names}"


def fetch(name: str, folder: Path, settings: Upstream) -> None:
    """Copy the published checkpoint `name` into `folder`. Nothing is written unless its hash is right."""
    if name not in published():
        raise TaeBenchError(f"{not_published(name)}.")
    where = settings.located(
        f"Name one in params.yaml, under `reference`, as `{name}: {{source: CLONE_OR_URL}}`."
    )
    source, path, wanted = where.source, WEIGHTS / name, published()[name]["sha256"]
    with TemporaryDirectory() as scratch:
        where.copy_folder(path, copy := Path(scratch, name))
        if space := published()[name]["space"]:
            fetch(space, copy / SPACE_FOLDER, settings)
        if (found := digest_of_folder(copy)) != wanted:
            raise TaeBenchError(
                f"reference.{name}: {path} in {source} has the hash {found[:16]}, but the published weights "
                f"have {wanted[:16]}. Restore it with git, or name another `source`."
            )
        shutil.copytree(copy, folder, dirs_exist_ok=True)


def _groups_of(name: str) -> tuple[Group, ...]:
    return tuple(published().get(name, {}).get("groups", ()))


KIND = Kind(
    name="reference",
    stage="fetch-weights",
    settings=ReferenceSettings,
    make=lambda given: fetch(given.name, given.folder, given.settings),
    needs=(),
    groups_of=_groups_of,
    position=10,
)
