"""Run jobs on this machine's cores.

They run in processes, because small matrices and parsing gain little from threads.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

# Each worker needs up to a gigabyte of its own.
MAX_WORKERS = 8
# Workers inherit the jobs through fork, so a job may be any closure.
_jobs: Sequence[Callable[..., Any]] = ()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def use_one_thread() -> None:
    """Limit this process to one numerical thread, so that every worker adds up sums in the same order."""
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _start_worker(jobs: Sequence[Callable[..., Any]]) -> None:
    global _jobs
    _jobs = jobs
    use_one_thread()
    # On Ctrl-C a worker ends at once, and leaves the talking to its parent.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()


def _run(index: int, *arguments: Any) -> Any:
    return _jobs[index](*arguments)


def _receive(jobs: bytes) -> None:
    _start_worker(pickle.loads(jobs))


def can_fork() -> bool:
    """Return whether forking is safe. It is not on macOS, nor once CUDA has started."""
    torch = sys.modules.get("torch")
    return sys.platform == "linux" and not (torch and torch.cuda.is_initialized())


def _forked_pool(jobs: Sequence[Callable[[], Any]], count: int) -> Executor:
    workers = min(len(os.sched_getaffinity(0)), count, MAX_WORKERS)
    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (jobs,))


def _fresh_pool(jobs: bytes, count: int) -> Executor:
    # Unlike multiprocessing's, this pool does not run the user's script again in its worker.
    from joblib.externals import loky

    # There is one worker, because each would hold its own copy of the model on the GPU.
    return loky.ProcessPoolExecutor(1, initializer=_receive, initargs=(jobs,))


def _in_pool(start: Callable[[int], Executor], indices: list[int]) -> Iterator[tuple[int, Any]]:
    """Run the jobs at `indices` in a new pool, and yield each index and result. Stop if a worker dies."""
    with start(len(indices)) as pool, suppress(BrokenProcessPool):
        futures = {pool.submit(_run, index): index for index in indices}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()


def _pool_for(jobs: Sequence[Callable[[], Any]], isolated: bool) -> Callable[[int], Executor] | None:
    """Return how to start a pool for some number of these jobs, or None to run them in this process."""
    if can_fork():
        return partial(_forked_pool, jobs)
    if not isolated:
        return None
    import cloudpickle

    try:
        return partial(_fresh_pool, cloudpickle.dumps(jobs))
    except (TypeError, pickle.PicklingError) as error:
        message = f"A method or substrate cannot be sent to a worker ({error}), so a crash will end this run."
        warnings.warn(message, stacklevel=2)
        return None


def spread(jobs: Sequence[Callable[[], T]], *, isolated: bool = False) -> Iterator[tuple[int, T]]:
    """Yield each job's index and result as it finishes. A job that kills its worker yields nothing.

    Where forking is unsafe, the jobs run in turn: in a new process if `isolated`, and otherwise in this one.
    """
    if (start := _pool_for(jobs, isolated)) is None:
        yield from ((index, job()) for index, job in enumerate(jobs))
        return
    left = list(range(len(jobs)))
    for index, result in _in_pool(start, left.copy()):
        left.remove(index)
        yield index, result
    # A worker that dies takes the pool with it. Each unfinished job is run again alone, so that only the one
    # that killed the worker fails again.
    for index in left:
        yield from _in_pool(start, [index])


def in_own_process(function: Callable[..., T], if_killed: Exception) -> Callable[..., T]:
    """Return a function that calls `function` in one new process, which does nothing else.

    The process lives as long as the returned function does. If it dies, the call raises `if_killed`.
    """
    if (start := _pool_for([function], isolated=True)) is None:
        return function
    pool = start(1)

    def call(*arguments: Any) -> T:
        try:
            return pool.submit(_run, 0, *arguments).result()
        except BrokenProcessPool:
            raise if_killed from None

    weakref.finalize(call, pool.shutdown)
    return call
