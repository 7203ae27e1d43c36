"""Pairs the blocks of a section with those of its translation, and says which pairs are in doubt.

Translators sort, split, join and add. So position is only evidence: code, numbers and addresses overrule it,
and lengths can put it in doubt.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from specmill.docs.facts.blocks import Block
from specmill.docs.sections.align import NEVER, Distance, Pair, align
from specmill.translations.compare.writing import LanguagePair

BlockPair = tuple[Block | None, Block | None]
"""A block of the source and its translation. Either may be missing."""

_OPTIONAL_GAP = 0.05
_CLOSE = 0.15
"""A pairing that costs less than this above the best one may as well be right."""
_LONGEST_SLIDE = 20
_BETTER_SWAPPED = 0.7
"""With this much less misfit of their lengths, two translations seem to have changed places."""
_RUNNING = frozenset({"paragraph", "item"})
_LINK = re.compile(r"\]\(([^\s()]+)")


def pair_blocks(
    source: Sequence[Block], translation: Sequence[Block], languages: LanguagePair
) -> list[BlockPair]:
    """Every block once, in the order of the source, with what only the translation has in between."""
    return [
        (None if i is None else source[i], None if j is None else translation[j])
        for i, j in Pairing(source, translation, languages).pairs
    ]


class Pairing:
    """The source's blocks at the indexes `optional` may well have no translation. `is_known` says whether a
    translator has confirmed that two blocks belong together."""

    def __init__(
        self,
        source: Sequence[Block],
        translation: Sequence[Block],
        languages: LanguagePair,
        optional: Collection[int] = (),
        is_known: Callable[[int, int], bool] = lambda *_: False,
    ) -> None:
        self._source, self._translation = source, translation
        self._languages, self._optional, self._is_known = languages, optional, is_known
        self._literals = [[_literals(block) for block in side] for side in (source, translation)]
        self.proven = self._by_literals()
        """The translation of each block whose code, numbers or addresses leave no other choice."""
        self.pairs = self._in_order()

    @cached_property
    def doubtful(self) -> set[int]:
        """The translation's blocks that may belong to another block of the source, or to more than one."""
        pairs = [(i, j) for i, j in self.pairs if i is not None and j is not None]
        proven = set(self.proven.values())
        guessed = {j for side in (self.pairs, self.pairs[::-1]) for j in self._close_calls(side)} - proven
        for kind, group in groupby(pairs, lambda pair: self._source[pair[0]].kind):
            run = list(group)
            places = [j for _, j in run]
            if places != sorted(places):
                # A name slips into the next paragraph more often than two paragraphs change places.
                guessed.update(j for j in places if kind == "paragraph" or j not in proven)
            elif self._seems_reordered(run):
                guessed.update(j for j in places if j not in proven)
        # A block beside one that has no translation may hold both.
        left_out = {i for i, j in self.pairs if i is not None and j is None and self._lengths[0][i]}
        guessed.update(
            j
            for i, j in pairs
            for other in left_out.intersection((i - 1, i + 1))
            if self._could_pair(other, j) and self._misfit([i, other], [j]) < self._misfit([i], [j]) + _CLOSE
        )
        return guessed - {j for i, j in pairs if self._is_known(i, j)}

    @cached_property
    def continued(self) -> dict[int, int]:
        """Each added block that, going by lengths, is a part of a split one, with the paired part."""
        paired = {j: i for i, j in self.pairs if i is not None and j is not None}
        found = {}
        for j, i in paired.items():
            parts = [j]
            for step in (1, -1) if self._source[i].kind in _RUNNING and not self._is_known(i, j) else ():
                other = j + step
                while (
                    0 <= other < len(self._translation)
                    and not (other in paired or other in found)
                    and self._could_pair(i, other)
                    and self._misfit([i], [*parts, other]) + _CLOSE / 2 < self._misfit([i], parts)
                ):
                    found[other] = j
                    parts.append(other)
                    other += step
        return found

    def _by_literals(self) -> dict[int, int]:
        holders: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, blocks in enumerate((self._source, self._translation)):
            for index, block in enumerate(blocks):
                literals = self._literals[side][index]
                for clue in (block.text, literals, *literals):
                    holders[clue][side].append(index)
        votes = Counter(
            (first[0], second[0])
            for clue, (first, second) in holders.items()
            if clue and len(first) == len(second) == 1 and self._could_pair(first[0], second[0])
        )
        rivals = Counter(i for i, _ in votes), Counter(j for _, j in votes)
        return {i: j for i, j in votes if rivals[0][i] == rivals[1][j] == 1}

    def _in_order(self) -> list[Pair]:
        source, translation = self._source, self._translation
        has_same_kinds = [block.kind for block in source] == [block.kind for block in translation]
        if has_same_kinds and not self._optional and all(i == j for i, j in self.proven.items()):
            return [(index, index) for index in range(len(source))]
        pairs = self._aligned({})
        displaced = self.proven.items() - set(pairs)
        # A clue that has only slipped into the next block leaves the other clues where they were.
        moved = {i: j for i, j in displaced if self._literals[0][i] == self._literals[1][j]}
        if moved:
            pairs = self._aligned(moved)
        self.proven = dict(self.proven.items() & set(pairs))
        return pairs

    def _aligned(self, moved: dict[int, int]) -> list[Pair]:
        rows = [i for i in range(len(self._source)) if i not in moved]
        columns = sorted(set(range(len(self._translation))).difference(moved.values()))
        gaps = [_OPTIONAL_GAP if i in self._optional else 1.0 for i in rows]
        waiting = sorted(moved.items(), reverse=True)
        pairs: list[Pair] = []
        for row, column in align(gaps, len(columns), lambda i, j: self._cost(rows[i], columns[j])):
            while waiting and row is not None and waiting[-1][0] < rows[row]:
                pairs.append(waiting.pop())
            pairs.append((None if row is None else rows[row], None if column is None else columns[column]))
        return [*pairs, *reversed(waiting)]

    def _could_pair(self, i: int, j: int) -> bool:
        kinds = {self._source[i].kind, self._translation[j].kind}
        return len(kinds) == 1 or kinds == _RUNNING

    def _cost(self, i: int, j: int) -> float:
        if not self._could_pair(i, j):
            return NEVER
        if self.proven.get(i) == j or self._is_known(i, j):
            return -1.0
        wanted, found = self._literals[0][i], self._literals[1][j]
        unshared = len(wanted ^ found) / (len(wanted | found) + 1)
        changes_kind = self._source[i].kind != self._translation[j].kind
        return (self._distance(i, j) + min(1.0, self._misfit([i], [j])) + unshared) / 2 + 0.4 * changes_kind

    def _misfit(self, rows: Sequence[int], columns: Sequence[int]) -> float:
        """How far the length of some translated blocks is from the usual one for those of the source."""
        wanted, found = self._lengths
        return abs(math.log((sum(found[j] for j in columns) + 10) / (sum(wanted[i] for i in rows) + 10)))

    def _seems_reordered(self, run: Sequence[tuple[int, int]]) -> bool:
        """Whether something speaks against the order of these neighbouring pairs."""
        unproven = [(i, j) for i, j in run if i not in self.proven]
        for place, (i, j) in enumerate(unproven):
            for k, m in unproven[place + 1 : place + _LONGEST_SLIDE]:
                has_swapped_literals = self._literals[0][i] == self._literals[1][m] != self._literals[1][j]
                as_placed = self._misfit([i], [j]) + self._misfit([k], [m])
                if (has_swapped_literals and self._literals[0][k] == self._literals[1][j]) or (
                    as_placed - self._misfit([i], [m]) - self._misfit([k], [j]) > _BETTER_SWAPPED
                ):
                    return True
        # Few lists are in the order of the alphabet by chance.
        sides = [self._source[i] for i, _ in run], [self._translation[j] for _, j in run]
        by_chance = 2 if _is_sorted(sides[0]) else 3
        return sides[1][0].kind != "paragraph" and len(unproven) > by_chance and _is_sorted(sides[1])

    def _close_calls(self, pairs: Sequence[Pair]) -> Iterator[int]:
        """The translation's blocks that a gap before them could slide past at little cost."""
        for place, (spare_i, spare_j) in enumerate(pairs):
            extra, passed = 0.0, []
            for i, j in pairs[place + 1 : place + _LONGEST_SLIDE] if None in (spare_i, spare_j) else ():
                if i is None or j is None:
                    continue
                slid = self._cost(i if spare_i is None else spare_i, j if spare_j is None else spare_j)
                extra += slid - self._cost(i, j) + (spare_i in self._optional and i not in self._optional)
                spare_i, spare_j = (None, j) if spare_i is None else (i, None)
                passed.append(j)
                if extra < _CLOSE:
                    yield from passed

    @cached_property
    def _distance(self) -> Distance:
        return Distance([block.text for block in self._source], [block.text for block in self._translation])

    @cached_property
    def _lengths(self) -> tuple[list[float], list[float]]:
        return (
            [self._languages.source.length(block.prose) for block in self._source],
            [self._languages.own.length(block.prose) for block in self._translation],
        )


def _literals(block: Block) -> frozenset[str]:
    """Also its links, and its numbers without their separators."""
    written = (re.sub(r"\D", "", text) if kind == "number" else text for kind, text in block.literals)
    return frozenset((*written, *_LINK.findall(block.text)))


def _is_sorted(blocks: Sequence[Block]) -> bool:
    rows = blocks[1:] if blocks[0].kind == "row" else blocks
    texts = (unicodedata.normalize("NFKD", row.prose).casefold() for row in rows)
    words = ["".join(filter(str.isalpha, text)) for text in texts]
    return words == sorted(words) and len({word[:1] for word in words}) > 2
