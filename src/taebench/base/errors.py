"""The error that commands and stages show as a message, without a traceback."""

from collections.abc import Sequence


class TaeBenchError(Exception):
    """A fault that the user can mend. The message names the file, the place and the cause."""


def first_few(names: Sequence[str], shown: int = 3) -> str:
    """Join the first `shown` names for a message, and add a count of the rest."""
    return ", ".join(names[:shown]) + f" and {len(names) - shown} more" * (len(names) > shown)
