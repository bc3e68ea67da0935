"""Run jobs on this machine's cores.

They run in processes, because small matrices and parsing gain little from threads.
"""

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

T = TypeVar("T")

# Each worker needs up to a gigabyte of its own.
MAX_WORKERS = 8
# Workers inherit the jobs through fork, so a job may be any closure.
_jobs: Sequence[Callable[[], Any]] = ()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def use_one_thread() -> None:
    """Limit this process to one numerical thread, so that every worker adds up sums in the same order."""
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _start_worker() -> None:
    use_one_thread()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _run(index: int) -> Any:
    return _jobs[index]()


def _forked(jobs: Sequence[Callable[[], T]], indices: list[int]) -> Iterator[tuple[int, T]]:
    """Run the jobs at `indices` in forked workers, and yield each index and result.

    Stop early if a worker dies.
    """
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


def spread(jobs: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
    """Yield each job's index and result as it finishes. A job that kills its process yields nothing."""
    torch = sys.modules.get("torch")
    if sys.platform != "linux" or (torch and torch.cuda.is_initialized()):
        yield from ((index, job()) for index, job in enumerate(jobs))
        return
    left = list(range(len(jobs)))
    for index, result in _forked(jobs, left.copy()):
        left.remove(index)
        yield index, result
    # A worker that dies takes the pool with it. Each unfinished job is run again alone, so that only the one
    # that killed the worker fails again.
    for index in left:
        yield from _forked(jobs, [index])
