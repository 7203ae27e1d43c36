"""Reads many pages at once, on every core where that is safe."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from specmill.core.workers import worker_count, worker_pool
from specmill.translations.outline import Outline
from specmill.translations.reading import read_outline

_PAGES_PER_TASK = 40


def read_outlines(pages: Sequence[tuple[bytes, Path]]) -> list[Outline]:
    tasks = [pages[start : start + _PAGES_PER_TASK] for start in range(0, len(pages), _PAGES_PER_TASK)]
    if (workers := worker_count(len(tasks) // 2)) < 2:
        return [read_outline(*page) for page in pages]
    with worker_pool(workers) as pool:
        packed = pool.map(_read_packed, tasks)
        return [outline for data in packed for outline in msgspec.msgpack.decode(data, type=list[Outline])]


def _read_packed(pages: Sequence[tuple[bytes, Path]]) -> bytes:
    return msgspec.msgpack.encode([read_outline(*page) for page in pages])
