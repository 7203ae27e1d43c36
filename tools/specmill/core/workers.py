"""Worker processes that do not outlive their parent."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

MAX_WORKERS = 8


def worker_count(jobs: int) -> int:
    """How many processes the jobs are worth. Below two, do them in this one."""
    # Workers are forked, so that they start with what the parent imported and read. That is safe only here.
    if sys.platform != "linux" or threading.active_count() > 1 or multiprocessing.parent_process():
        return 1
    return min(jobs, len(os.sched_getaffinity(0)), MAX_WORKERS)


def worker_pool(workers: int, prepare: Callable[[], None] = lambda: None) -> ProcessPoolExecutor:
    """`prepare` runs once in each worker."""
    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (prepare,))


def _start(prepare: Callable[[], None]) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
