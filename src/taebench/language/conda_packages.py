"""Download and check packages from conda-forge, which carries data that PyPI does not."""

import asyncio
import bz2
import sys
import tarfile
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock
from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file

CHANNEL = "conda-forge"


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

    found = await Gateway(cache_dir=scratch / "index").query(
        [CHANNEL],
        [package.platform],
        [f"{package.name} =={package.version}"],
        recursive=False,
    )
    builds = [
        record for records in found for record in records if record.sha256 == bytes.fromhex(package.sha256)
    ]
    if not builds:
        raise LookupError(f"no build has the SHA-256 {package.sha256}")
    await download_to_path(Client(), builds[0].url, archive := scratch / builds[0].file_name)
    if (received := digest_of_file(archive)) != package.sha256:
        raise ValueError(f"the download's SHA-256 is {received}, not {package.sha256}")
    return archive


def unpack(archive: Path, folder: Path, wanted: tuple[str, ...] = ("",)) -> None:
    """Extract a conda package's archive into `folder`.

    From a .tar.bz2 archive, only the paths that start with one of `wanted` are extracted. A .conda archive is
    extracted whole.
    """
    if archive.suffix == ".conda":
        from rattler.package_streaming import extract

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


def cached(package: Package, folder: Path, take: Callable[[Path, Path], Path], advice: str) -> Path:
    """Return `folder`, after fetching `package` into it if it does not exist yet.

    The folder appears by a rename, so it is either whole or absent. `take` unpacks the archive into a scratch
    folder, and returns the part to keep. `advice` ends the error message if the fetch fails.
    """
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f"{package.name}.lock"):
            if not folder.is_dir():
                print(
                    f"Fetching {package.name} ({package.megabytes} MB) into {folder.parent}", file=sys.stderr
                )
                # The download gets its own thread, since a notebook already runs an event loop in this one.
                with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, ThreadPoolExecutor(1) as pool:
                    archive = pool.submit(asyncio.run, _download(package, Path(scratch))).result()
                    take(archive, Path(scratch, "package")).rename(folder)
    except Exception as error:  # rattler's errors share no base class
        raise TaeBenchError(
            f"Could not fetch {package.name} {package.version} from {CHANNEL} into {folder.parent}: {error}\n"
            f"Try again, or {advice}."
        ) from error
    return folder
