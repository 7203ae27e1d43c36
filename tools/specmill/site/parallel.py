"""Runs jobs in worker processes, which start with all that the build has loaded."""

import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from specmill.core.findings import Finding, SpecmillError

T = TypeVar("T")
_inherited: Sequence[Callable[[], Any]] = ()


def run_jobs(jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Yields the results as they come."""
    if len(jobs) < 2:
        return (job() for job in jobs)
    from specmill.core.workers import worker_count

    workers = worker_count(len(jobs))
    return _in_workers(jobs, workers) if workers > 1 else (job() for job in jobs)


def _in_workers(jobs: Sequence[Callable[[], T]], workers: int) -> Iterator[T]:
    from concurrent.futures import BrokenExecutor, as_completed

    from specmill.core.workers import worker_pool

    def inherit() -> None:
        global _inherited
        _inherited = jobs
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # The collector would otherwise walk, and so copy, all that the parent holds.
        gc.freeze()

    pool = worker_pool(workers, inherit)
    try:
        for future in as_completed([pool.submit(_run, index) for index in range(len(jobs))]):
            yield future.result()
    except BrokenExecutor as error:
        message = "A process of the build was killed, perhaps for lack of memory."
        raise SpecmillError(Finding("build-killed", message, fix="Run the build again.")) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _run(index: int) -> Any:
    return _inherited[index]()
