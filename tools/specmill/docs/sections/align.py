"""Lines up two sequences whose members are alike but never equal, as in two languages."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

Pair = tuple[int | None, int | None]
"""An index into each sequence. None where a member of the other has no partner."""

NEVER = 3.0
"""A cost above that of leaving both members without a partner."""

_SLACK = 4
_TIE = 1e-6
_MOST_CELLS = 400_000
_CLUE = re.compile(r"[0-9]+(?:\.[0-9]+)*|[A-Za-z_]{2,}|[`*(\[→=+/:;]")
INLINE_CODE = re.compile("`[^`]+`")


def align(gaps: Sequence[float], count: int, cost: Callable[[int, int], float]) -> list[Pair]:
    """The cheapest pairing in order. Leaving out member `i` of the first sequence costs `gaps[i]`, and
    one of the second sequence's `count` members costs 1."""
    size = len(gaps)
    low, high = min(0, count - size) - _SLACK, max(0, count - size) + _SLACK
    if size * min(count, high - low) > _MOST_CELLS:
        return [(i if i < size else None, i if i < count else None) for i in range(max(size, count))]
    best: dict[tuple[int, int], tuple[float, int, int]] = {}
    for i in range(size + 1):
        for j in range(max(0, i + low), min(count, i + high) + 1):
            step = (math.inf if i or j else 0.0, 0, 0)
            if above := best.get((i - 1, j)):
                step = (above[0] + gaps[i - 1], 1, 0)
            if (left := best.get((i, j - 1))) and left[0] + 1 < step[0] - _TIE:
                step = (left[0] + 1, 0, 1)
            # On a tie the gap wins, which puts it as late as possible.
            if i and j and (total := best[i - 1, j - 1][0] + cost(i - 1, j - 1)) < step[0] - _TIE:
                step = (total, 1, 1)
            best[i, j] = step
    pairs: list[Pair] = []
    i, j = size, count
    while i or j:
        _, down, across = best[i, j]
        i, j = i - down, j - across
        pairs.append((i if down else None, j if across else None))
    return pairs[::-1]


class Distance:
    """How unlike two texts in different languages are, from 0 to 1, going by what survives translation:
    numbers, names, the stems of cognates, punctuation and relative length."""

    def __init__(self, first: Sequence[str], second: Sequence[str]) -> None:
        sides = [[_clues(text) for text in side] for side in (first, second)]
        spread = [Counter(clue for clues in side for clue in clues) for side in sides]
        self._weights = {
            clue: 1 / max(count, spread[1][clue]) for clue, count in spread[0].items() if spread[1][clue]
        }
        self._first, self._second = ([clues & self._weights.keys() for clues in side] for side in sides)
        self._lengths = [_relative_lengths(first), _relative_lengths(second)]

    def __call__(self, i: int, j: int) -> float:
        first, second = self._first[i], self._second[j]
        shared = 2 * math.fsum(map(self._weights.__getitem__, first & second))
        unshared = math.fsum(map(self._weights.__getitem__, first ^ second))
        cells = zip(self._lengths[0][i], self._lengths[1][j], strict=False)
        length = min(1.0, _mean([abs(one - other) for one, other in cells]))
        return 0.6 * (unshared + 0.5) / (shared + unshared + 1) + 0.4 * length


def _clues(text: str) -> set[str]:
    text = unicodedata.normalize("NFKC", text).lower()
    words = _CLUE.findall(text)
    stems = [f"{word[:4]}-" for word in words if word.isalpha() and len(word) > 3]
    # A name that opens a row or an item is the best clue of all, so it counts again.
    opening = [f"^{word[:4]}" for word in _CLUE.findall(text.lstrip("|-*# ")[:12])]
    return {*words, *stems, *opening, *INLINE_CODE.findall(text)}


def _mean(values: Sequence[float]) -> float:
    return sum(values) / (len(values) or 1)


def _relative_lengths(texts: Sequence[str]) -> list[list[float]]:
    """The length of each text against the usual one; for a table row, of each of its cells."""
    cells = [text.strip("|").split("|") if text.startswith("|") else [text] for text in texts]
    logs = [[math.log(len(cell.encode()) + 5) for cell in row] for row in cells]
    usual = _mean([_mean(row) for row in logs])
    return [[each - usual for each in row] for row in logs]
