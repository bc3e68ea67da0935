"""Run a project's pipelines under DVC, one at a time, and retry failed methods that DVC counts as done."""

import json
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
from taebench.base.files import digest_of_folder
from taebench.base.roots import with_own_programs
from taebench.base.source import PREFIX, source_hash
from taebench.base.yaml_files import lookup, read_yaml
from taebench.pipeline import fork_server
from taebench.pipeline.dvc_locks import repair_locks
from taebench.pipeline.starter.pin import PIN, pin_package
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


def _is_unfinished(root: Path, data: Path) -> bool:
    """Return whether a method failed, or a user's file that the stage read has changed. DVC sees neither."""
    records = data.with_name("records").glob("sentences.*/record.json")
    for path in (*data.glob("*/evaluation.json"), *data.glob("*/*/evaluation.json"), *records):
        summary = json.loads(path.read_bytes())
        own = {name: sha for name, sha in summary["recipe"]["code"].items() if not name.startswith(PREFIX)}
        if summary.get("failure") or any(source_hash(name, root) != sha for name, sha in own.items()):
            return True
    return False


def _model_folder_changed(root: Path, checkpoint: Path) -> bool:
    """Return whether a checkpoint was made on a model in a folder whose files have changed since."""
    config = json.loads(path.read_bytes()) if (path := checkpoint / "config.json").exists() else {}
    source = config.get("encoder") or config.get("language_model") or {}
    return "folder_sha256" in source and digest_of_folder(root / source["model"]) != source["folder_sha256"]


def unfinished_stages(root: Path, folder: Path) -> list[str]:
    """Return the stages in which a method failed, or whose user's code or model has changed since they ran.

    `folder` is the folder under `root` that holds the profile's params.yaml.
    """
    params = read_yaml(root / folder / "params.yaml")
    work = root / "work" / str(lookup(params, "profile"))

    def listed(key: str) -> list[str]:
        return [str(name) for name in found] if isinstance(found := lookup(params, key), list | dict) else []

    folders = {f"submit@{name}": work / "score/_submitted" / name for name in listed("submissions")}
    folders |= {f"sentences@{name}": work / "sentences" / name for name in listed("sentences")}
    folders |= {f"edit-sentences@{name}": work / "score/_sentences" / name for name in listed("sentences")}
    for name in (*listed("substrates"), *listed("replicates.substrates")):
        for own in (work / "decode" / name).glob("*"):
            stage = {"all": "compare", "replicate": "replicate"}.get(own.name, f"decode-{own.name}")
            folders[f"{stage}@{name}"] = own
    retrained = [
        f"{stage}@{name}"
        for section, stage in (("pretrained", "train-decoder"), ("planners", "train-planner"))
        for name in listed(section)
        if _model_folder_changed(root, work / "train" / name / "data")
    ]
    return retrained + [stage for stage, own in folders.items() if _is_unfinished(root, own / "data")]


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
        if (root / PIN).exists() and pin_package(root):
            print("TAE-Bench has changed since this project last ran. Stages whose code changed run again.")
        # If one of these cannot run yet, the whole pipeline below builds what it lacks, or says why not.
        if forced := dict.fromkeys([*again, *unfinished_stages(root, folder)]):
            dvc_repro("--force", "--single-item", *(f"{pipeline}:{stage}" for stage in forced))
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
