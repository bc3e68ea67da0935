"""Load spaCy's small English pipeline from the installed package, or a checked copy in the user's cache."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from taebench.base.errors import TaeBenchError
from taebench.language.conda_packages import Package, cached

if TYPE_CHECKING:
    from spacy.language import Language

MODEL = "en_core_web_sm"
VERSION = "3.8.0"
_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


def cached_model(cache_folder: Path) -> Path:
    """Return the model's folder inside `cache_folder`, and fetch it on first use."""
    package, name = Package(f"spacy-model-{MODEL}", VERSION, "noarch", _SHA256, 13), f"{MODEL}-{VERSION}"
    advice = f"install the model with `python -m spacy download {MODEL}`"
    return cached(package, f"site-packages/{MODEL}/{name}", cache_folder / name, advice)


@cache
def load_pipeline() -> "Language":
    """Return spaCy's English pipeline, which is loaded once and fetched if it is not installed."""
    import spacy

    source = MODEL if find_spec(MODEL) else cached_model(user_cache_path("taebench"))
    try:
        return spacy.load(source, exclude=["ner", "senter"])
    except (OSError, ValueError) as error:
        raise TaeBenchError(f"{source}: spaCy's model is damaged ({error}). Remove it to go on.") from error
