"""What the name of a version says: its place in the order, and whether it is a number, a date or a trial."""

import re
from typing import NamedTuple

DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

_STAGES = "snapshot dev nightly next wip draft wd alpha a milestone m beta b preview pre cr rc"
"""The words that mark a pre-release, from the earliest stage to the last."""
_RANKS = {word: rank for rank, word in enumerate(_STAGES.split())}
SPELLING = re.compile(
    r"v?(?:(?P<date>[0-9]{4}(?:-[0-9]{2}){1,2})|(?P<number>[0-9]{1,9}(?:(?:[.]|__?)[0-9]{1,9})*))"
    rf"(?P<stage>[-._]?(?:{'|'.join(_RANKS)})(?:[-._]?[0-9][-._0-9a-z]{{0,40}})?|-[0-9][.0-9]{{0,40}})?"
    r"(?:\+[-.0-9a-z]+)?",
    re.IGNORECASE,
)


class VersionName(NamedTuple):
    """Sorts from old to new: 1.9, 1.10-rc.1, 1.10."""

    numbers: tuple[int, ...]
    is_final: bool
    stage: tuple[tuple[int, int], ...]
    is_date: bool


def parse_version_name(name: str) -> VersionName | None:
    """Reads `2025-10-25`, `1.2.0`, `v2` or `3.1-RC3`. None for a name such as `latest` or `3.0-strict`."""
    match = SPELLING.fullmatch(name)
    if not match:
        return None
    numbers = [int(part) for part in re.findall("[0-9]+", match["date"] or match["number"])]
    while len(numbers) > 1 and not numbers[-1]:
        numbers.pop()
    words = re.findall("[0-9]+|[a-z]+", (match["stage"] or "").lower())
    stage = tuple((0, int(word)) if word.isdigit() else (1, _RANKS.get(word, 0)) for word in words)
    return VersionName(tuple(numbers), not stage, stage, bool(match["date"]))


def without_v(name: str) -> str:
    """`1.2` for `v1.2`."""
    return re.sub("^[vV](?=[0-9])", "", name)
