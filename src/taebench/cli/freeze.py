"""`taebench freeze`: fix the contract of the final comparison, and register its checkpoints."""

from contextlib import chdir
from typing import Annotated

import typer

from taebench.base.roots import find_root, profile_of


def freeze(profile: Annotated[str, typer.Option(help="A profile with a `contract`.")] = "final") -> None:
    """Freeze the contract, whose hash seeds the final cohort, and register each built checkpoint."""
    from taebench.pipeline.contracts import freezing
    from taebench.pipeline.running import alone

    with chdir(root := find_root()), alone(root):
        for line in freezing.freeze(root, profile_of(root, profile)):
            print(line, flush=True)
    print(f"Commit evidence/contracts/ before you run `taebench repro --profile {profile}`.")
