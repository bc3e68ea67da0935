"""Run a project's pipelines under DVC, one at a time, and side by side where they allow it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from taebench.base.discovery import own_studies
from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, sha256_of_json, write_text
from taebench.base.git import git
from taebench.base.jobs.room import STAGES_AT_ONCE
from taebench.base.roots import params_file, with_own_programs
from taebench.base.source import package_hash
from taebench.pipeline import fork_server
from taebench.pipeline.mending import repair_locks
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
        with FileLock((root / "work/locks/pipeline").resolve(), blocking=False, is_singleton=True):
            yield
    except Timeout:
        raise TaeBenchError(
            f"Another pipeline is running in {root}. Nothing was changed. Run this again when it has ended."
        ) from None


def renewed(root: Path, profile: str) -> Path:
    """Bring a profile's dvc.yaml in step with its parameters and this release, and return its path."""
    pipeline = (params := params_file(profile, root)).with_name("dvc.yaml")
    # Importing the table of stages takes seconds, so a state that was found in step is remembered.
    files = (own.exists() and digest_of_file(own) for own in (root / params, root / pipeline))
    state = [package_hash(to_the_byte=True), list(own_studies(root)), *files]
    if not (checked := root / "work/in-step" / sha256_of_json(state)[:16]).exists():
        from taebench.pipeline.renewing import renew_pipeline

        if not renew_pipeline(root, profile):
            write_text(checked, "")
    return pipeline


def _side_by_side(
    root: Path, pipeline: Path, jobs: int, dvc_repro: Callable[..., int], up_to: Sequence[str]
) -> int:
    from dvc.exceptions import DvcException

    from taebench.pipeline.parallel_stages import planned, run_side_by_side

    try:
        graph = planned(root, pipeline, up_to)
    except DvcException:
        # The plain `dvc repro` that follows says what is wrong.
        return 0
    # These three run one after another anyway.
    needs = {name: set(graph.predecessors(name)) for name in set(graph) - {"publish", "register", "report"}}

    def run(stages: list[str]) -> int:
        targets = (f"{pipeline}:{name}" for name in (["watch"] * ("check" in stages) + stages))
        return dvc_repro("--single-item", *targets, waiting=True)

    return run_side_by_side(needs, jobs, run)


def _prune(root: Path, profile: str) -> None:
    with chdir(root):
        cited = {sha256 for _, claim in load_claims(Path()) for sha256 in claim.cites}
        print(f"{RUNS / profile}: {prune(RUNS / profile, cited | lent_checkpoints(RUNS))} pruned", flush=True)


def reproduce(
    root: Path,
    profile: str,
    again: Sequence[str] = (),
    jobs: int = 1,
    pruning: bool = False,
    up_to: Sequence[str] = (),
) -> None:
    """Run a profile's stages that are out of date, then update the register and MLflow.

    The stages in `again` run even if DVC sees no change. Up to `jobs` stages run at once. With `pruning`, the
    committed runs that the new ones replace are deleted. With `up_to`, only those stages run, after all that
    they need, and what is built so far is published and reported.
    """
    if git("rev-parse", "--git-dir", cwd=root) is None:
        raise TaeBenchError(f"{root}: is in no git repository, and DVC needs one. Run `git init` there.")
    if jobs > 1:
        os.environ.update(_WAIT_ASLEEP | {STAGES_AT_ONCE: str(jobs)})
    with alone(root):

        def run(*command: str) -> int:
            variables = with_own_programs(**{fork_server.OWNER: str(os.getpid())})
            return subprocess.run(command, cwd=root, env=variables).returncode

        def dvc_repro(*arguments: str, waiting: bool = False) -> int:
            return run(sys.executable, "-m", "dvc", *["--wait-for-lock"] * waiting, "repro", *arguments)

        repair_locks(root)
        pipeline = renewed(root, profile)
        if again:
            dvc_repro("--force", "--single-item", *(f"{pipeline}:{stage}" for stage in ("watch", *again)))
        stopped = jobs > 1 and _side_by_side(root, pipeline, jobs, dvc_repro, up_to)
        if pruning and not (stopped := stopped or dvc_repro(f"{pipeline}:publish")):
            _prune(root, profile)
        stopped = stopped or dvc_repro(*([f"{pipeline}:{stage}" for stage in up_to] or [str(pipeline)]))
        # Under DVC these two would wait for every other stage.
        for script in ("publish", "report") if up_to else ():
            stopped = stopped or run("taebench-stage", script, profile)
        if stopped:
            # DVC's own words for this can be "disk I/O error".
            cause = ", and the disk is full" * (shutil.disk_usage(root).free < _NEARLY_FULL_BYTES)
            raise TaeBenchError(
                f"The pipeline stopped{cause}. Finished stages are kept, "
                "and the same command goes on from here."
            )
        refresh(root)
    publish_to_server(root)
