"""Load spaCy's small English pipeline from the installed package, or a checked copy in the user's cache."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from taebench.base.errors import TaeBenchError
from taebench.language.conda_packages import Package, cached

if TYPE_CHECKING:
    from spacy.language import Language

MODEL = "en_core_web_sm"
VERSION = "3.8.0"
_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"
_PACKAGE = Package(f"spacy-model-{MODEL}", VERSION, "noarch", _SHA256, megabytes=13)


@cache
def load_pipeline() -> "Language":
    """Return spaCy's English pipeline, which is loaded once and fetched if it is not installed."""
    import spacy

    name, advice = f"{MODEL}-{VERSION}", f"install the model with `python -m spacy download {MODEL}`"
    inner, folder = f"site-packages/{MODEL}/{name}", user_cache_path("taebench") / name
    source = MODEL if find_spec(MODEL) else cached(_PACKAGE, inner, folder, advice)
    try:
        return spacy.load(source, exclude=["ner", "senter"])
    except (OSError, ValueError) as error:
        raise TaeBenchError(f"{source}: spaCy's model is damaged ({error}). Remove it to go on.") from error
