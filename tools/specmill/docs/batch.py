"""Reads many pages at once, on every core where that is safe."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from specmill.core.workers import run_jobs
from specmill.docs.outline import Outline
from specmill.docs.reading import read_outline

_PAGES_IN_A_JOB = 40
_FEW_PAGES = 120
"""Fewer are read sooner than a process starts."""


def read_outlines(pages: Sequence[tuple[bytes, Path]]) -> list[Outline]:
    """The outline of each page, given as its bytes and its path, in the same order."""
    if len(pages) <= _FEW_PAGES:
        return [read_outline(*page) for page in pages]

    def read_packed(start: int) -> tuple[int, bytes]:
        outlines = [read_outline(*page) for page in pages[start : start + _PAGES_IN_A_JOB]]
        return start, msgspec.msgpack.encode(outlines)

    jobs = [partial(read_packed, start) for start in range(0, len(pages), _PAGES_IN_A_JOB)]
    read = {start: msgspec.msgpack.decode(data, type=list[Outline]) for start, data in run_jobs(jobs)}
    return [outline for start in sorted(read) for outline in read[start]]
