"""Independent jobs on all cores, in processes: small matrices and parsing gain little from threads."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from taebench import cluster
from taebench.errors import TaeBenchError

T = TypeVar("T")
# Each worker needs up to a gigabyte of its own.
MAX_WORKERS = 8
# Inherited through fork, so that a job may be any closure.
_jobs: Sequence[Callable[[], Any]] = ()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker() -> None:
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _run(index: int) -> Any:
    return _jobs[index]()


def _forked(jobs: Sequence[Callable[[], T]], indices: list[int]) -> Iterator[tuple[int, T]]:
    """It ends early if a worker dies."""
    global _jobs
    _jobs = jobs
    workers = min(len(os.sched_getaffinity(0)), len(indices), MAX_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    try:
        with suppress(BrokenProcessPool):
            futures = {pool.submit(_run, index): index for index in indices}
            for future in as_completed(futures):
                yield futures[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _locally(jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
    torch = sys.modules.get("torch")
    if sys.platform != "linux" or (torch and torch.cuda.is_initialized()):
        yield from ((index, job()) for index, job in enumerate(jobs))
        return
    left = list(range(len(jobs)))
    for index, result in _forked(jobs, left.copy()):
        left.remove(index)
        yield index, result
    # A worker that dies takes the pool with it. Alone, only the job that killed it fails again.
    for index in left:
        yield from _forked(jobs, [index])


def run_jobs(
    jobs: Sequence[Callable[[], T]], description: str, *, portable: bool = False, if_killed: T | None = None
) -> list[T]:
    """Results in the order of `jobs`. One after another where forking is unsafe: off Linux, or on a GPU.

    `portable` jobs read no file of the project, so they go to a Ray cluster if there is one.
    `if_killed` is the result of a job that kills its process.
    """
    if not jobs:
        return []
    address = os.environ.get(cluster.ADDRESS) if portable else None
    running = cluster.spread(jobs, address) if address else _locally(jobs)
    done = dict(tqdm(running, description, len(jobs), unit="job", mininterval=2))
    if len(done) < len(jobs) and if_killed is None:
        raise TaeBenchError(f"{description}: a worker's process died, perhaps for lack of memory.")
    return [done.get(index, if_killed) for index in range(len(jobs))]  # type: ignore[misc]
