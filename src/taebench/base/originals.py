"""A user's declaration that an asset is one of the manuscript's own. The hash pins it; the rest is trust."""

from pydantic import Field

from taebench.base.errors import TaeBenchError
from taebench.base.settings import Settings


class Original(Settings):
    # As the claims name it under `rests_on`.
    name: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


def declared(kind: str, original: Original | None, sha256: str, place: object) -> dict[str, str]:
    """A record's `originals`."""
    if original and original.sha256 != sha256:
        raise TaeBenchError(f"{place}: its SHA-256 is {sha256}, not the one declared under `original`.")
    return {kind: original.name} if original else {}
