"""Reads many pages at once, on every core where that is safe."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec

from specmill.translations.outline import Outline
from specmill.translations.reading import read_outline

_PAGES_PER_TASK = 40


def read_outlines(pages: Sequence[tuple[bytes, Path]]) -> list[Outline]:
    tasks = [pages[start : start + _PAGES_PER_TASK] for start in range(0, len(pages), _PAGES_PER_TASK)]
    # Only a fork starts fast enough to pay, and only a process with one thread can fork safely.
    can_fork = (
        sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.parent_process()
    )
    if len(tasks) < 3 or not can_fork:
        return [read_outline(*page) for page in pages]
    workers = min(len(os.sched_getaffinity(0)), len(tasks))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        packed = pool.map(_read_packed, tasks)
        return [outline for data in packed for outline in msgspec.msgpack.decode(data, type=list[Outline])]


def _read_packed(pages: Sequence[tuple[bytes, Path]]) -> bytes:
    return msgspec.msgpack.encode([read_outline(*page) for page in pages])
