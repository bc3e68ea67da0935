"""Start a stage when DVC calls its script. This module is quick to import."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from taebench.base.discovery import file_of
from taebench.base.errors import TaeBenchError
from taebench.base.faults import plain_errors
from taebench.pipeline import fork_server


def run_stage(script: str, *arguments: str) -> None:
    """Run the stage `script` in this process, under a lock that keeps a second copy of it waiting."""
    from filelock import FileLock

    from taebench.pipeline.watching import write_seen_hashes

    with plain_errors():
        if not file_of(module := f"taebench.pipeline.stages.{script}"):
            raise TaeBenchError(
                f"This TAE-Bench has no stage {script}. `taebench repro` writes a project's dvc.yaml again."
            )
        run = import_module(module).run
        # The collector would otherwise walk the libraries' millions of objects again and again.
        gc.freeze()
        # If DVC alone was killed, its stage may still be writing.
        with FileLock(Path("work/locks", ".".join((script, *arguments[:3])))):
            run(*arguments)
            write_seen_hashes(script, *arguments)


def launch(*script: str) -> None:
    """Run a stage in the fork server if there is one, and otherwise in this process.

    Its arguments come from the command line. Without `script`, the first of them names the stage.
    """
    command = [*script, *sys.argv[1:]]
    with plain_errors():
        # This one needs none of the libraries, so it does not wait for the server to import them.
        if command[:1] != ["watch"] and (status := fork_server.run_there(command)) is not None:
            sys.exit(status)
    run_stage(*command)
