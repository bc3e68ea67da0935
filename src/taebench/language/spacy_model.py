"""spaCy's small English pipeline: the installed package, or a checked copy in the user's cache."""

import asyncio
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from platformdirs import user_cache_path

from taebench.errors import TaeBenchError

if TYPE_CHECKING:
    from spacy.language import Language

MODEL = "en_core_web_sm"
VERSION = "3.8.0"
CHANNEL = "conda-forge"
PACKAGE = f"spacy-model-{MODEL}"
SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


async def _download(scratch: Path) -> Path:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    found = await Gateway(cache_dir=scratch / "index").query(
        [CHANNEL], ["noarch"], [f"{PACKAGE} =={VERSION}"], recursive=False
    )
    digest = bytes.fromhex(SHA256)
    urls = [record.url for records in found for record in records if record.sha256 == digest]
    if not urls:
        raise LookupError(f"no build has the SHA-256 {SHA256}")
    received, _ = await download_and_extract(Client(), urls[0], scratch / "package", digest)
    if received != digest:
        raise ValueError(f"the download's SHA-256 is {received.hex()}, not {SHA256}")
    return scratch / "package" / "site-packages" / MODEL / f"{MODEL}-{VERSION}"


def cached_model(cache_folder: Path) -> Path:
    """The model's folder, fetched on first use. It appears by rename, so it is whole or absent."""
    folder = cache_folder / f"{MODEL}-{VERSION}"
    if folder.is_dir():
        return folder
    try:
        cache_folder.mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder / f"{MODEL}.lock"):
            if not folder.is_dir():
                print(f"Fetching spaCy's {MODEL} {VERSION} (13 MB) into {cache_folder}", file=sys.stderr)
                # A thread of its own, since a notebook already runs an event loop in this one.
                with tempfile.TemporaryDirectory(dir=cache_folder) as scratch, ThreadPoolExecutor(1) as pool:
                    pool.submit(asyncio.run, _download(Path(scratch))).result().rename(folder)
    except Exception as error:  # rattler's errors share no base class
        raise TaeBenchError(
            f"Could not fetch {PACKAGE} {VERSION} from {CHANNEL} into {cache_folder}: {error}\n"
            f"Try again, or install the model with `python -m spacy download {MODEL}`."
        ) from error
    return folder


@cache
def load_pipeline() -> "Language":
    import spacy

    source = MODEL if find_spec(MODEL) else cached_model(user_cache_path("taebench"))
    try:
        return spacy.load(source, exclude=["ner", "senter"])
    except (OSError, ValueError) as error:
        raise TaeBenchError(
            f"{source}: spaCy's model is damaged ({error}). Remove it and try again."
        ) from error
