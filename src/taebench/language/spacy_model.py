"""Load spaCy's small English pipeline from the installed package, or a checked copy in the user's cache."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from taebench.base.errors import TaeBenchError
from taebench.language.conda_packages import Package, cached, unpack

if TYPE_CHECKING:
    from spacy.language import Language

MODEL = "en_core_web_sm"
VERSION = "3.8.0"
PACKAGE = f"spacy-model-{MODEL}"
SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


def cached_model(cache_folder: Path) -> Path:
    """Return the model's folder inside `cache_folder`, and fetch it on first use."""

    def take(archive: Path, scratch: Path) -> Path:
        unpack(archive, scratch)
        return scratch / "site-packages" / MODEL / f"{MODEL}-{VERSION}"

    package = Package(PACKAGE, VERSION, "noarch", SHA256, megabytes=13)
    advice = f"install the model with `python -m spacy download {MODEL}`"
    return cached(package, cache_folder / f"{MODEL}-{VERSION}", take, advice)


@cache
def load_pipeline() -> "Language":
    """Return spaCy's English pipeline, which is loaded once and fetched if it is not installed."""
    import spacy

    source = MODEL if find_spec(MODEL) else cached_model(user_cache_path("taebench"))
    try:
        return spacy.load(source, exclude=["ner", "senter"])
    except (OSError, ValueError) as error:
        raise TaeBenchError(
            f"{source}: spaCy's model is damaged ({error}). Remove it and try again."
        ) from error
