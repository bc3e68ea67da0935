"""Show faults of the user or the machine as a message. Only our own bugs end in a traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from taebench.base.errors import TaeBenchError

# DuckDB, SQLite and safetensors each raise an error of their own, with the system's words in it.
_OUT_OF_ROOM = ("No space left on device", "Disk quota exceeded", "File too large", "disk is full")
# PyTorch, DuckDB, the system and its loader of libraries each have their own words.
_OUT_OF_MEMORY = (
    *("can't allocate memory", "cannot allocate memory", "out of memory", "std::bad_alloc"),
    *("failed to map segment", "can't start new thread"),
)
INTERRUPTED = 130


def is_out_of_room(error: BaseException) -> bool:
    """Return whether an error comes from a full disk, a quota or a limit on the size of files."""
    codes = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(error, "errno", None) in codes or any(words in str(error) for words in _OUT_OF_ROOM)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a message and no traceback if the block raises a `TaeBenchError`, or fills disk or memory.

    After Ctrl-C, exit with the status `INTERRUPTED` and say nothing.
    """
    try:
        yield
    except TaeBenchError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        # This is what DuckDB makes of Ctrl-C.
        if str(error) == "Query interrupted":
            sys.exit(INTERRUPTED)
        if isinstance(error, MemoryError) or any(words in str(error).lower() for words in _OUT_OF_MEMORY):
            sys.exit(
                f"Error: there is too little memory. {str(error)[:300]}\n"
                "Nothing that was finished is lost. Use a smaller model, smaller sizes or fewer jobs."
            )
        if not is_out_of_room(error):
            raise
        sys.exit(
            f"Error: there is no room to write: {str(error)[:300]}\n"
            "Nothing that was finished is lost. Free some disk space, and run the same command again."
        )
