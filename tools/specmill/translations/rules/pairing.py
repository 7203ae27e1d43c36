"""Pairs the blocks of a section with those of its translation, and says which pairs are in doubt.

Translators sort, split, join and add. So position is only evidence: code, numbers and links overrule it, and
lengths can put it in doubt. Throughout, `i` indexes the source's blocks and `j` the translation's.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from specmill.docs.document import Block
from specmill.docs.sections import NEVER, Distance, Pair, align
from specmill.translations.rules.writing import LanguagePair

BlockPair = tuple[Block | None, Block | None]
"""A block of the source and its translation. Either may be missing."""

_RUNNING = frozenset({"paragraph", "item"})
"""These kinds of block hold running text, and may translate each other."""
_LINK = re.compile(r"\]\(([^\s()]+)")
_CLOSE = 0.2
"""A pairing that costs less than this above the best one may as well be right."""
_UNUSUAL, _UNLIKELY = 0.25, 0.7
"""Thresholds for `Pairing._misfit`. The lower one counts only among blocks that are not paired one to one."""
_REACH = 20
"""How many later pairs are searched for one that a pair could be confused with."""
_LAST_RESORT = 1.95
"""The cost of pairing a paragraph with an item, which is just below that of leaving both alone."""


def pair_blocks(
    source: Sequence[Block], translation: Sequence[Block], languages: LanguagePair
) -> list[BlockPair]:
    """Lists every block once, in the order of the source, with the translation's extra blocks in between."""
    if list(map(_clues, source)) == list(map(_clues, translation)):
        return list(zip(source, translation, strict=True))
    pairs = Pairing(source, translation, languages).pairs
    return [(None if i is None else source[i], None if j is None else translation[j]) for i, j in pairs]


class Pairing:
    """The `pairs` of indexes that line up the blocks of a source with those of its translation.

    The source's blocks at the indexes in `optional` may well have no translation. `is_known` says whether a
    translator has confirmed that two blocks belong together. `nested` has, for each block of each side, the
    number of later blocks that are nested in it, as in a tab or a list item.
    """

    def __init__(
        self,
        source: Sequence[Block],
        translation: Sequence[Block],
        languages: LanguagePair,
        optional: Collection[int] = (),
        is_known: Callable[[int, int], bool] = lambda *_: False,
        nested: Sequence[Sequence[int]] = (),
    ) -> None:
        self._source, self._translation = source, translation
        self._optional, self._is_known, self._nested = optional, is_known, nested
        self._literals = [[_literals(block) for block in side] for side in (source, translation)]
        self._source_lengths = [languages.source.length(block.prose) for block in source]
        self._translated_lengths = [languages.translation.length(block.prose) for block in translation]
        self.proven = self._by_literals()
        """The index of the translation of each block whose code, numbers or links leave no other choice."""
        self.pairs = self._in_order()
        self._beside_originals = set(self._prefer_translations())

    @cached_property
    def doubtful(self) -> set[int]:
        """The translated blocks that may translate something else, or more or less than their partner.

        That is so where the lengths fit another order, or a split or a join; where a list was sorted or code
        blocks were reordered; and where a neighbour fits as well. A pair that `is_known` is not in doubt.
        """

        def kind(pair: Pair) -> str:
            return self._translation[pair[1] or 0].kind if pair[0] is None else self._source[pair[0]].kind

        pairs = [(i, j) for i, j in self.pairs if j is not None or i not in self._optional]
        doubts = {j for _, run in groupby(pairs, kind) for j in self._doubts(list(run))}
        doubts |= self._beside_originals
        landmarks = [
            j for i, j in sorted(self.proven.items()) if self._source[i].kind not in (*_RUNNING, "row")
        ]
        if landmarks != sorted(landmarks):
            doubts |= {j for i, j in pairs if i is not None and j is not None and i not in self.proven}
        confirmed = {j for i, j in pairs if i is not None and j in doubts and self._is_known(i, j)}
        return doubts.union(self.continued.values()) - confirmed

    @cached_property
    def continued(self) -> dict[int, int]:
        """Maps each extra block that, by its length, continues a split block to the part that is paired."""
        paired = {j: i for i, j in self.pairs if i is not None and j is not None}
        free, continuations = set(range(len(self._translation))) - paired.keys(), {}
        for j, i in paired.items() if free else ():
            parts = [j]
            for step in (1, -1) if self._source[i].kind in _RUNNING and not self._is_known(i, j) else ():
                other = j + step
                while other in free and self._could_pair(i, other):
                    if self._misfit(i, *parts, other) + _CLOSE / 2 > self._misfit(i, *parts):
                        break
                    free.remove(other)
                    parts.append(other)
                    continuations[other], other = j, other + step
        return continuations

    def _by_literals(self) -> dict[int, int]:
        """Pairs the blocks that share a text or a literal which no other block has."""
        holders: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, blocks in enumerate((self._source, self._translation)):
            for index, (block, literals) in enumerate(zip(blocks, self._literals[side], strict=True)):
                for clue in filter(None, (block.text, literals, *literals)):
                    holders[clue][side].append(index)
        unique = {(*first, *second) for first, second in holders.values() if len(first) == len(second) == 1}
        votes = [(i, j) for i, j in sorted(unique) if self._could_pair(i, j)]
        rivals = Counter(i for i, _ in votes), Counter(j for _, j in votes)
        return {i: j for i, j in votes if rivals[0][i] == rivals[1][j] == 1}

    def _in_order(self) -> list[Pair]:
        """Aligns the blocks in order, and again around any whose literals show that they have moved."""
        has_same_kinds = [block.kind for block in self._source] == [block.kind for block in self._translation]
        if has_same_kinds and not self._optional and all(i == j for i, j in self.proven.items()):
            return [(index, index) for index in range(len(self._source))]
        pairs = self._aligned({}, self._cost)
        # A clue that has only slipped into the next block leaves the other clues where they were.
        displaced = self.proven.items() - set(pairs)
        moved = {i: j for i, j in displaced if self._literals[0][i] == self._literals[1][j]}
        kinds, first_pass = {self._source[i].kind for i in moved}, set(pairs)
        fixed = moved | dict(self.proven.items() & first_pass)
        taken = set(fixed.values())
        # A block that has moved takes along the blocks that are nested in it.
        for i, j in sorted(fixed.items(), reverse=True) if moved and self._nested else ():
            steps = range(1, self._nested[0][i] + 1) if self._nested[0][i] == self._nested[1][j] else ()
            for k, m in ((i + step, j + step) for step in steps if self._source[i].kind in kinds):
                if k not in fixed and m not in taken and self._could_pair(k, m):
                    fixed[k] = m
                    taken.add(m)

        def cost(i: int, j: int) -> float:
            # A list that was sorted must not change how the paragraphs around it are paired.
            return self._cost(i, j) if self._source[i].kind in kinds or (i, j) in first_pass else NEVER

        pairs = self._aligned(fixed, cost) if moved else pairs
        self.proven = dict(self.proven.items() & set(pairs))
        return pairs

    def _prefer_translations(self) -> Iterator[int]:
        """Pairs a quotation with its translation, where the translator has kept the original beside it.

        Yields the index of each such translation.
        """
        added = {j for i, j in self.pairs if i is None}
        for i, copy in list(self.proven.items()) if added else ():
            original = self._source[i]
            is_copy = original.text == self._translation[copy].text and len(original.prose.split()) > 5
            near = [
                j for j in (copy - 1, copy + 1) if j in added and self._translation[j].kind == original.kind
            ]
            if is_copy and near:
                swap: dict[int | None, int] = {copy: near[0], near[0]: copy}
                self.pairs = [(row, swap.get(j, j)) for row, j in self.pairs]
                added.remove(near[0])
                del self.proven[i]
                yield near[0]

    def _aligned(self, moved: dict[int, int], cost: Callable[[int, int], float]) -> list[Pair]:
        """Aligns all blocks but those that have `moved`, and puts those in at their places in the source."""
        rows = [i for i in range(len(self._source)) if i not in moved]
        columns = sorted(set(range(len(self._translation))).difference(moved.values()))
        gaps = [0.05 if i in self._optional else 1.0 for i in rows]
        waiting = sorted(moved.items(), reverse=True)
        pairs: list[Pair] = []
        for row, column in align(gaps, len(columns), lambda i, j: cost(rows[i], columns[j])):
            while waiting and row is not None and waiting[-1][0] < rows[row]:
                pairs.append(waiting.pop())
            pairs.append((None if row is None else rows[row], None if column is None else columns[column]))
        return [*pairs, *reversed(waiting)]

    def _doubts(self, run: Sequence[Pair]) -> Iterator[int]:
        """Yields the doubtful translated blocks in a run of neighbouring blocks of one kind."""
        pairs = [(i, j) for i, j in run if i is not None and j is not None]
        places, unproven = [j for _, j in pairs], [(i, j) for i, j in pairs if self.proven.get(i) != j]
        is_paragraph = bool(pairs) and self._source[pairs[0][0]].kind == "paragraph"
        is_shuffled, has_gap = places != sorted(places), len(pairs) < len(run)
        misfit = max((self._misfit(i, j) for i, j in pairs), default=0)
        changes_kind = any(self._source[i].kind != self._translation[j].kind for i, j in unproven)
        may_be_split = is_paragraph and sum(i is None for i, _ in run) > 1
        # A name may slip into the next paragraph, and proves nothing of what else its paragraph holds.
        if is_paragraph and (is_shuffled or (len(run) > 1 and misfit > (_UNUSUAL if has_gap else _UNLIKELY))):
            yield from places
        elif is_shuffled or changes_kind or may_be_split or self._seems_reordered(pairs, unproven):
            yield from (j for _, j in unproven)
        for side in (run, run[::-1]) if has_gap else ():
            yield from (j for j in self._close_calls(side) if j not in self.proven.values())
        # A block beside one that has no translation may hold both.
        left_out = {i for i, j in run if j is None}
        beside = ((i, j) for i, j in pairs if left_out & {i - 1, i + 1})
        yield from (j for i, j in beside if is_paragraph or self._misfit(i, j) > _UNUSUAL)

    def _seems_reordered(self, pairs: Sequence[tuple[int, int]], unproven: Sequence[tuple[int, int]]) -> bool:
        """Tells whether two pairs would fit better if swapped, or the translator has sorted a list."""
        in_source, in_translation = self._literals
        for place, (i, j) in enumerate(unproven):
            for k, m in unproven[place + 1 : place + _REACH]:
                gain = self._misfit(i, j) + self._misfit(k, m) - self._misfit(i, m) - self._misfit(k, j)
                if gain > _UNLIKELY or in_source[i] == in_translation[m] != in_translation[j] == in_source[k]:
                    return True
        # Few lists are in the order of the alphabet by chance, and fewer in both languages.
        source, translation = [self._source[i] for i, _ in pairs], [self._translation[j] for _, j in pairs]
        return len(unproven) > 1 and _is_sorted(translation) and (len(pairs) > 3 or _is_sorted(source))

    def _close_calls(self, run: Sequence[Pair]) -> Iterator[int]:
        """Yields the translated blocks that an unpaired block before them could slide past at little cost."""
        for place, (spare_i, spare_j) in enumerate(run):
            extra, passed = 0.0, []
            for i, j in run[place + 1 : place + _REACH] if None in (spare_i, spare_j) else ():
                if i is not None and j is not None:
                    extra += self._cost(i if spare_i is None else spare_i, j if spare_j is None else spare_j)
                    extra -= self._cost(i, j)
                    spare_i, spare_j = (None, j) if spare_i is None else (i, None)
                    passed.append(j)
                    yield from passed if extra < _CLOSE else ()

    def _could_pair(self, i: int, j: int) -> bool:
        kinds = {self._source[i].kind, self._translation[j].kind}
        return len(kinds) == 1 or kinds == _RUNNING

    def _cost(self, i: int, j: int) -> float:
        """Returns the cost of pairing two blocks, where leaving a block without a partner costs 1."""
        if not self._could_pair(i, j):
            return NEVER
        if self.proven.get(i) == j or self._is_known(i, j):
            return -1.0
        if self._source[i].kind != self._translation[j].kind:
            return _LAST_RESORT
        source, translation = self._literals[0][i], self._literals[1][j]
        unshared = len(source ^ translation) / (len(source | translation) + 1)
        return (self._distance(i, j) + min(1.0, self._misfit(i, j)) + unshared) / 2

    def _misfit(self, i: int, *columns: int) -> float:
        """Measures how far the translated blocks at `columns` are from the length that block `i` suggests."""
        translated_length = sum(self._translated_lengths[j] for j in columns)
        return abs(math.log((translated_length + 10) / (self._source_lengths[i] + 10)))

    @cached_property
    def _distance(self) -> Distance:
        return Distance([block.text for block in self._source], [block.text for block in self._translation])


def _clues(block: Block) -> object:
    """Returns all that a pairing goes by. If this agrees for every block in place, no search is needed."""
    return block.text if block.kind == "code" else (block.kind, block.literals, _LINK.findall(block.text))


def _literals(block: Block) -> frozenset[str]:
    """Returns a block's literals and the targets of its links. Numbers lose their separators."""
    texts = (re.sub(r"\D", "", text) if kind == "number" else text for kind, text in block.literals)
    return frozenset((*texts, *_LINK.findall(block.text)))


def _is_sorted(blocks: Sequence[Block]) -> bool:
    """Tells whether items or rows are in alphabetical order, with three different initials at least."""
    texts = (
        unicodedata.normalize("NFKD", block.prose).casefold() for block in blocks if block.kind != "paragraph"
    )
    words = ["".join(filter(str.isalpha, text)) for text in texts]
    return words == sorted(words) and len({word[:1] for word in words}) > 2
