"""Independent jobs on all cores, in processes: small matrices and parsing gain little from threads."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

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


def run_jobs(jobs: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Results in the order of `jobs`. One after another where forking is unsafe: off Linux, or on a GPU."""
    global _jobs
    progress: dict[str, Any] = {"desc": description, "unit": "job", "total": len(jobs), "mininterval": 2}
    torch = sys.modules.get("torch")
    if sys.platform != "linux" or (torch and torch.cuda.is_initialized()):
        return [job() for job in tqdm(jobs, **progress)]
    _jobs = jobs
    workers = min(len(os.sched_getaffinity(0)), len(jobs), MAX_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    try:
        futures = [pool.submit(_run, index) for index in range(len(jobs))]
        for future in tqdm(as_completed(futures), **progress):
            future.result()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
