"""The substrate kind that takes a published checkpoint, by name and hash, and trains nothing.

The checkpoints are in the repository's folder weights/. Their hashes are in reference.json, beside this
file, so an installed package knows which bytes to accept wherever it gets them.
"""

import json
import shutil
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from pydantic import Field

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_folder, read_text, require_version
from taebench.base.settings import Settings
from taebench.substrates.kind import Group, Kind
from taebench.substrates.loading import SPACE_FOLDER

WEIGHTS = Path("weights")
INDEX = Path(__file__).with_suffix(".json")
INDEX_VERSION = 1
_CHECKOUT = Path(__file__).parents[3]


class ReferenceSettings(Settings):
    """An entry under `reference` in params.yaml. It may be empty, `{}`."""

    # A clone of TAE-Bench, or its git URL. By default, this is where the package was installed from.
    source: str | None = Field(None, min_length=1)
    # The commit, branch or tag to take from a git URL.
    revision: str | None = Field(None, min_length=1)


def published() -> dict[str, dict[str, Any]]:
    """Return each published checkpoint's `sha256`, `space`, `groups` and `record_sha256`, by name."""
    index = json.loads(read_text(INDEX))
    require_version(INDEX, index["version"], INDEX_VERSION)
    return index["weights"]


def not_published(name: str) -> str:
    """Return the message for a name that has no published weights."""
    names = f"The names are {', '.join(published())}" if published() else "This release has no weights"
    return f"reference.{name}: is not published. {names}"


def _installed_from(name: str) -> ReferenceSettings:
    if (_CHECKOUT / WEIGHTS).is_dir():
        return ReferenceSettings(source=str(_CHECKOUT))
    # Installers note a package's origin in this file, unless it came from an index.
    origin = json.loads(distribution("taebench").read_text("direct_url.json") or "{}")
    if origin.keys() & {"vcs_info", "dir_info"}:
        url = urlparse(origin["url"])
        source = url2pathname(url.path) if url.scheme == "file" else origin["url"]
        return ReferenceSettings(source=source, revision=origin.get("vcs_info", {}).get("commit_id"))
    raise TaeBenchError(
        f"reference.{name}: this TAE-Bench was not installed from a clone or a git URL, so it cannot tell "
        f"where the weights are. Name one in params.yaml, as `{name}: {{source: CLONE_OR_URL}}`."
    )


def fetch(name: str, folder: Path, settings: ReferenceSettings) -> None:
    """Copy the published checkpoint `name` into `folder`. Nothing is written unless its hash is right."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    if name not in published():
        raise TaeBenchError(f"{not_published(name)}.")
    where, wanted = settings if settings.source else _installed_from(name), published()[name]["sha256"]
    source, path = str(where.source), WEIGHTS / name
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, name)
        try:
            if Path(source).is_dir() and not where.revision:
                shutil.copytree(source / path, copy)
            else:
                DVCFileSystem(source, rev=where.revision).get(path.as_posix(), str(copy), recursive=True)
        except (OSError, DvcException) as error:
            cause = error.__cause__ or error
            raise TaeBenchError(f"reference.{name}: could not get {path} from {source}: {cause}") from None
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
