"""Runs jobs in worker processes, which start with all that the parent has loaded and never outlive it."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from specmill.core.findings import Finding, RuleName, SpecmillError

MAX_WORKERS = 8

T = TypeVar("T")
_inherited_jobs: Sequence[Callable[[], Any]] = ()
"""A worker's jobs. It gets them by forking, so they need not be picklable."""


def run_jobs(jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Runs the jobs, in parallel where that is possible, and yields the results in any order."""
    workers = worker_count(len(jobs))
    return _in_workers(jobs, workers) if workers > 1 else (job() for job in jobs)


def worker_count(jobs: int) -> int:
    """Returns how many processes to use for this many jobs. One means that no worker is started."""
    # Forking is safe only on Linux, and only from a single thread.
    # A worker has two threads, so it never starts workers of its own.
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return min(jobs, len(os.sched_getaffinity(0)), MAX_WORKERS)


def _in_workers(jobs: Sequence[Callable[[], T]], workers: int) -> Iterator[T]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (jobs,))
    try:
        for future in as_completed([pool.submit(_run, index) for index in range(len(jobs))]):
            yield future.result()
    except BrokenExecutor as error:
        message = "A worker process was killed, perhaps for lack of memory."
        raise SpecmillError(Finding(RuleName.WORKER_KILLED, message, fix="Run the command again.")) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(jobs: Sequence[Callable[[], Any]]) -> None:
    global _inherited_jobs
    _inherited_jobs = jobs
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The garbage collector would otherwise touch, and so copy, all the memory shared with the parent.
    gc.freeze()


def _run(index: int) -> Any:
    return _inherited_jobs[index]()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)
