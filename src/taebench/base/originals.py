"""A user's declaration that a model, corpus or dictionary is one of the manuscript's own.

The hash pins the content. That it really is the original is taken on trust.
"""

from pydantic import Field

from taebench.base.errors import TaeBenchError
from taebench.base.settings import Settings


class Original(Settings):
    """The name and SHA-256 of a model, corpus or dictionary that a user declares to be an original."""

    # This is the name that the claims use under `rests_on`.
    name: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


def declared(kind: str, original: Original | None, sha256: str, place: object) -> dict[str, str]:
    """Return a record's `originals`: `{kind: name}` if an original is declared, and otherwise nothing.

    Raise a `TaeBenchError` that names `place` if the actual `sha256` is not the declared one.
    """
    if original and original.sha256 != sha256:
        raise TaeBenchError(f"{place}: its SHA-256 is {sha256}, not the one declared under `original`.")
    return {kind: original.name} if original else {}
