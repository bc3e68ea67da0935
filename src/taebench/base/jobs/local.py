"""Run jobs on this machine's cores.

They run in processes, because small matrices and parsing gain little from threads.
"""

import ctypes
import io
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
from contextlib import nullcontext, suppress
from copy import copy
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from taebench.base.jobs.lending import Loan, lent
from taebench.base.jobs.room import WORKER_GB, workers_for

T = TypeVar("T")
# This starts a pool for some number of jobs.
_Start = Callable[[int], Executor]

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
    result = _jobs[index](*arguments)
    # An idle worker would keep what it has freed, beside a busy one. Only glibc has this function.
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    return result


def _receive(jobs: bytes) -> None:
    _start_worker(pickle.loads(jobs))


def uses_gpu() -> bool:
    """Return whether this process has started CUDA."""
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized())


def can_fork() -> bool:
    """Return whether forking is safe. It is not on macOS, nor once CUDA has started."""
    return sys.platform == "linux" and not uses_gpu()


def _forked_pool(jobs: Sequence[Callable[[], Any]], count: int) -> Executor:
    forking = multiprocessing.get_context("fork")
    return ProcessPoolExecutor(workers_for(count), forking, _start_worker, (jobs,))


def _pickled(jobs: Sequence[Callable[[], Any]], stand_ins: dict[int, Any]) -> tuple[bytes, bool]:
    """Pickle the jobs, with `stand_ins` for the objects of these IDs. Also return whether they use a GPU."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        saw_gpu = False

        def reducer_override(self, value: Any) -> Any:
            self.saw_gpu |= getattr(type(value), "is_cuda", False) and value.is_cuda
            is_lent = id(value) in stand_ins
            return (copy, (stand_ins[id(value)],)) if is_lent else super().reducer_override(value)

    (pickler := Pickler(written := io.BytesIO())).dump(jobs)
    return written.getvalue(), pickler.saw_gpu


def _fresh_pool(jobs: bytes, hold_a_model: bool, count: int) -> Executor:
    # Unlike multiprocessing's, this pool does not run the user's script again in its worker.
    from joblib.externals import loky

    # Each worker has its own copy of the jobs, pickled and not, and so of any model that they hold.
    workers = 1 if hold_a_model else workers_for(count, WORKER_GB + 2e-9 * len(jobs))
    one_thread = {"OMP_NUM_THREADS": "1"}
    return loky.ProcessPoolExecutor(workers, initializer=_receive, initargs=(jobs,), env=one_thread)


def _in_pool(start: _Start, indices: list[int]) -> Iterator[tuple[int, Any]]:
    """Run the jobs at `indices` in a new pool, and yield each index and result. Stop if a worker dies."""
    with start(len(indices)) as pool, suppress(BrokenProcessPool):
        futures = {pool.submit(_run, index): index for index in indices}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()


def _pool_for(jobs: Sequence[Callable[[], Any]], isolated: bool, stand_ins: dict[int, Any]) -> _Start | None:
    """Return how to start a pool for some number of these jobs, or None to run them in this process."""
    if can_fork():
        return partial(_forked_pool, jobs)
    if not isolated:
        return None
    try:
        pickled, on_gpu = _pickled(jobs, stand_ins)
        return partial(_fresh_pool, pickled, on_gpu or not stand_ins)
    except (TypeError, pickle.PicklingError) as error:
        message = f"A method or substrate cannot be sent to a worker ({error}), so a crash will end this run."
        warnings.warn(message, stacklevel=2)
        return None


def spread(
    jobs: Sequence[Callable[[], T]], *, isolated: bool = False, loan: Loan | None = None
) -> Iterator[tuple[int, T]]:
    """Yield each job's index and result as it finishes. A job that kills its worker yields nothing.

    On a GPU, the model of a `loan` stays here, and new processes run the jobs side by side. Otherwise, where
    forking is unsafe, the jobs run in turn: in a new process if `isolated`, and else in this one.
    """
    with lent(loan) if loan and uses_gpu() else nullcontext() as stand_in:
        stand_ins = {id(loan.model): stand_in} if loan and stand_in else {}
        if (start := _pool_for(jobs, isolated or bool(stand_ins), stand_ins)) is None:
            yield from ((index, job()) for index, job in enumerate(jobs))
            return
        left = list(range(len(jobs)))
        for index, result in _in_pool(start, left.copy()):
            left.remove(index)
            yield index, result
        # A worker that dies takes the pool with it. Each unfinished job is run again alone, so that only the
        # one that killed the worker fails again.
        for index in left:
            yield from _in_pool(start, [index])


def in_own_process(function: Callable[..., T], if_killed: Exception) -> Callable[..., T]:
    """Return a function that calls `function` in one new process, which does nothing else.

    The process lives as long as the returned function does. If it dies, the call raises `if_killed`.
    """
    if (start := _pool_for([function], isolated=True, stand_ins={})) is None:
        return function
    pool = start(1)

    def call(*arguments: Any) -> T:
        try:
            return pool.submit(_run, 0, *arguments).result()
        except BrokenProcessPool:
            raise if_killed from None

    weakref.finalize(call, pool.shutdown)
    return call
