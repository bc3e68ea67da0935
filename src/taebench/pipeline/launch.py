"""How DVC starts a stage. Quick to import."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from taebench.faults import plain_errors
from taebench.pipeline import warm


def run_stage(script: str, *arguments: str) -> None:
    from filelock import FileLock

    with plain_errors():
        run = import_module(f"taebench.pipeline.{script}").run
        # The collector would otherwise walk the libraries' millions of objects again and again.
        gc.freeze()
        # If DVC alone was killed, its stage may still be writing.
        with FileLock(Path("work/locks", ".".join((script, *arguments[:3])))):
            run(*arguments)


def launch(*script: str) -> None:
    """Without `script`, the first argument on the command line names it."""
    command = [*script, *sys.argv[1:]]
    if (status := warm.run_there(command)) is not None:
        sys.exit(status)
    run_stage(*command)
