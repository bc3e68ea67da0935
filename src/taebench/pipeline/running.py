"""Run a project's pipelines under DVC, one at a time, and side by side where they allow it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from taebench.base.errors import TaeBenchError
from taebench.base.files import sha256_of_json, write_text
from taebench.base.roots import with_own_programs
from taebench.base.source import package_hash
from taebench.base.yaml_files import lookup, read_yaml
from taebench.pipeline import fork_server
from taebench.pipeline.dvc_locks import repair_locks
from taebench.pipeline.starter.pin import PIN
from taebench.provenance.claims.claim import load_claims
from taebench.provenance.records.published import RUNS
from taebench.provenance.records.publishing import lent_checkpoints, prune
from taebench.provenance.stores import publish_to_server, refresh

_NEARLY_FULL_BYTES = 20_000_000
# A thread that spins while it waits takes the core from another stage's, and both get ten times slower.
_WAIT_ASLEEP = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}


@contextmanager
def alone(root: Path) -> Iterator[None]:
    """Hold the project's pipeline lock during the block, or raise an error if another process has it."""
    try:
        with FileLock(root / "work/locks/pipeline", blocking=False):
            yield
    except Timeout:
        raise TaeBenchError(
            f"Another pipeline is running in {root}. Nothing was changed. Run this again when it has ended."
        ) from None


def _side_by_side(root: Path, pipeline: str, jobs: int, dvc_repro: Callable[..., int]) -> int:
    """Run independent stages in parallel, and return DVC's exit status.

    After a failure, the lanes that are running finish and no other starts.
    """
    from dvc.exceptions import DvcException

    from taebench.pipeline.parallel_stages import stage_graph, steps

    try:
        graph = stage_graph(root, pipeline)
    except DvcException:
        # The plain `dvc repro` that follows says what is wrong.
        return 0
    statuses: list[int] = []

    def run(lane: list[str]) -> None:
        if not any(statuses):
            targets = (f"{pipeline}:{stage}" for stage in lane)
            statuses.append(dvc_repro("--single-item", *targets, waiting=True))

    with ThreadPoolExecutor(jobs) as pool:
        for lanes in steps(graph, jobs):
            list(pool.map(run, lanes))
    return next(filter(None, statuses), 0)


def _prune(root: Path, folder: Path) -> None:
    shelf = RUNS / str(lookup(read_yaml(root / folder / "params.yaml"), "profile"))
    with chdir(root):
        cited = {sha256 for _, claim in load_claims(Path()) for sha256 in claim.cites}
        print(f"{shelf}: {prune(shelf, cited | lent_checkpoints(RUNS))} pruned", flush=True)


def _renew_project(root: Path) -> None:
    """Write our stages in a project's dvc.yaml again, if its parameters or this release ask for others."""
    params, stages = read_yaml(root / "params.yaml"), lookup(read_yaml(root / "dvc.yaml"), "stages")
    names = [
        list(own) if isinstance(own, dict) else None for own in (params, lookup(params, "methods"), stages)
    ]
    # Importing the definition takes seconds, so a state that was found in step is remembered.
    if not (checked := root / "work/in-step" / sha256_of_json([names, package_hash()])[:16]).exists():
        from taebench.pipeline.project_pipeline import renew_pipeline

        if not renew_pipeline(root):
            write_text(checked, "")


def reproduce(
    root: Path, folder: Path = Path(), again: Sequence[str] = (), jobs: int = 1, pruning: bool = False
) -> None:
    """Run the stages that are out of date, then update the register and MLflow.

    `folder` holds the pipeline's dvc.yaml. The stages in `again` run even if DVC sees no change. Up to `jobs`
    stages run at once. With `pruning`, the committed runs that the new ones replace are deleted.
    """
    pipeline = str(folder / "dvc.yaml")
    if jobs > 1:
        os.environ.update(_WAIT_ASLEEP)
    with alone(root), fork_server.serving() as variables:

        def dvc_repro(*arguments: str, waiting: bool = False) -> int:
            command = [sys.executable, "-m", "dvc", *["--wait-for-lock"] * waiting, "repro", *arguments]
            return subprocess.run(command, cwd=root, env=with_own_programs(**variables)).returncode

        # DVC reads every profile's lock, whichever profile it runs.
        for own in (Path(), *(lock.parent.relative_to(root) for lock in root.glob("stages/*/dvc.lock"))):
            repair_locks(root, own)
        if (root / PIN).exists():
            _renew_project(root)
        if again:
            dvc_repro("--force", "--single-item", *(f"{pipeline}:{stage}" for stage in ("watch", *again)))
        stopped = jobs > 1 and _side_by_side(root, pipeline, jobs, dvc_repro)
        if pruning and not (stopped := stopped or dvc_repro(f"{pipeline}:publish")):
            _prune(root, folder)
        if stopped or dvc_repro(pipeline):
            # DVC's own words for this can be "disk I/O error".
            cause = ", and the disk is full" * (shutil.disk_usage(root).free < _NEARLY_FULL_BYTES)
            raise TaeBenchError(
                f"The pipeline stopped{cause}. Finished stages are kept, "
                "and the same command goes on from here."
            )
        refresh(root)
    publish_to_server(root)
