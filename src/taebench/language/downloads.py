"""Download and check what conda-forge carries and PyPI does not, such as spaCy's small English pipeline."""

import asyncio
import bz2
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file

if TYPE_CHECKING:
    from spacy.language import Language

CHANNEL = "conda-forge"
MODEL = "en_core_web_sm"
VERSION = "3.8.0"
_MODEL_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


class Package(NamedTuple):
    """One build of a conda-forge package, pinned by its SHA-256. `megabytes` is its download size."""

    name: str
    version: str
    platform: Literal["noarch", "linux-64"]
    sha256: str
    megabytes: int


async def _download(package: Package, scratch: Path) -> Path:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_to_path

    gateway, spec = Gateway(cache_dir=scratch / "index"), f"{package.name} =={package.version}"
    (found,) = await gateway.query([CHANNEL], [package.platform], [spec], recursive=False)
    if not (builds := [record for record in found if record.sha256 == bytes.fromhex(package.sha256)]):
        raise LookupError(f"no build has the SHA-256 {package.sha256}")
    await download_to_path(Client(), builds[0].url, archive := scratch / builds[0].file_name)
    if (received := digest_of_file(archive)) != package.sha256:
        raise ValueError(f"the download's SHA-256 is {received}, not {package.sha256}")
    return archive


def _unpack(archive: Path, folder: Path, wanted: tuple[str, ...]) -> None:
    """Extract at least the paths that start with one of `wanted`."""
    from rattler.package_streaming import extract

    if archive.suffix == ".conda":
        extract(archive, folder)
        return
    size = archive.stat().st_size
    with (
        archive.open("rb") as file,
        tqdm.wrapattr(file, "read", size, desc="unpacking", delay=2, mininterval=5) as counted,
        # tarfile's own bz2 stream copies its whole buffer at each read, which is many times slower.
        bz2.open(counted) as plain,
        tarfile.open(fileobj=plain, mode="r|") as tar,
    ):
        tar.extractall(folder, (member for member in tar if member.name.startswith(wanted)), filter="data")


def cached(package: Package, inner: str, folder: Path, advice: str, parts: tuple[str, ...] = ("",)) -> Path:
    """Return `folder`. If it does not exist yet, the package's folder `inner` is fetched and put there.

    The folder appears by a rename, so it is either whole or absent. Of its subfolders, only `parts` are
    needed. `advice` ends the error message if the fetch fails.
    """
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f"{package.name}.lock"):
            if folder.is_dir():
                return folder
            print(f"Fetching {package.name} ({package.megabytes} MB) into {folder.parent}", file=sys.stderr)
            # The download gets its own thread, since a notebook already runs an event loop in this one.
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, ThreadPoolExecutor(1) as pool:
                archive = pool.submit(asyncio.run, _download(package, Path(scratch))).result()
                _unpack(archive, Path(scratch, "package"), tuple(f"{inner}/{part}" for part in parts))
                return Path(scratch, "package", inner).rename(folder)
    except Exception as error:  # rattler's errors share no base class
        raise TaeBenchError(
            f"Could not fetch {package.name} {package.version} from {CHANNEL} into {folder.parent}: {error}\n"
            f"Try again, or {advice}."
        ) from error


@cache
def load_pipeline() -> "Language":
    """Return spaCy's English pipeline, which is loaded once and fetched if it is not installed."""
    import spacy

    package = Package(f"spacy-model-{MODEL}", VERSION, "noarch", _MODEL_SHA256, megabytes=13)
    name, advice = f"{MODEL}-{VERSION}", f"install the model with `python -m spacy download {MODEL}`"
    inner, folder = f"site-packages/{MODEL}/{name}", user_cache_path("taebench") / name
    source = MODEL if find_spec(MODEL) else cached(package, inner, folder, advice)
    try:
        return spacy.load(source, exclude=["ner", "senter"])
    except (OSError, ValueError) as error:
        raise TaeBenchError(f"{source}: spaCy's model is damaged ({error}). Remove it to go on.") from error
