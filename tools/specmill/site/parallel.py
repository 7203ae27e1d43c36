"""Runs jobs in forked processes, which start with all that the build has loaded."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from specmill.core.findings import Finding, SpecmillError

MAX_WORKERS = 8

T = TypeVar("T")
_inherited: Sequence[Callable[[], Any]] = ()


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_WORKERS) if hasattr(os, "fork") else 1


def run_jobs(jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Yields the results as they come."""
    workers = min(len(jobs), worker_count())
    if workers < 2:
        yield from (job() for job in jobs)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (jobs,))
    try:
        for future in as_completed([pool.submit(_run, index) for index in range(len(jobs))]):
            yield future.result()
    except BrokenExecutor as error:
        message = "A process of the build was killed, perhaps for lack of memory."
        raise SpecmillError(Finding("build-killed", message, fix="Run the build again.")) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(jobs: Sequence[Callable[[], Any]]) -> None:
    global _inherited
    _inherited = jobs
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Else the workers of a killed build would write on, and then wait for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> Any:
    return _inherited[index]()
