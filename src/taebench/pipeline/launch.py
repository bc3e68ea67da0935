"""Start a stage when DVC calls its script. This module is quick to import."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from taebench.base.faults import plain_errors
from taebench.moved import file_of, new_path
from taebench.pipeline import fork_server


def run_stage(script: str, *arguments: str) -> None:
    """Run the stage `script` in this process, under a lock that keeps a second copy of it waiting."""
    from filelock import FileLock

    with plain_errors():
        # Several released scripts now share one stage.
        own = f"taebench.pipeline.stages.{script}"
        run = import_module(own if file_of(own) else new_path(f"taebench.pipeline.{script}")).run
        # The collector would otherwise walk the libraries' millions of objects again and again.
        gc.freeze()
        # If DVC alone was killed, its stage may still be writing.
        with FileLock(Path("work/locks", ".".join((script, *arguments[:3])))):
            run(*arguments)


def launch(*script: str) -> None:
    """Run a stage in the fork server if there is one, and otherwise in this process.

    Its arguments come from the command line. Without `script`, the first of them names the stage.
    """
    command = [*script, *sys.argv[1:]]
    with plain_errors():
        if (status := fork_server.run_there(command)) is not None:
            sys.exit(status)
    run_stage(*command)
