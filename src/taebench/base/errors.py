"""The error that commands and stages show as a message, without a traceback."""

from collections.abc import Sequence


class TaeBenchError(Exception):
    """A fault that the user can mend. The message names the file, the place and the cause."""


def first_few(names: Sequence[str], shown: int = 3) -> str:
    """Return the first names, and a count of the rest, for a message."""
    return ", ".join(names[:shown]) + f" and {len(names) - shown} more" * (len(names) > shown)
