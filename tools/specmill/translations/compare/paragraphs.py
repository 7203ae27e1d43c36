"""Pairs the blocks of a section with those of its translation, and finds the paragraphs that were lost."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

from specmill.docs.facts.blocks import Block, BlockKind
from specmill.docs.sections.align import NEVER, Distance, align
from specmill.translations.compare.writing import LanguagePair

BlockPair = tuple[Block | None, Block | None]
"""A block of the source and its translation. Either may be missing."""

_SENTENCE_END = re.compile(r"[.!?:;](?:[*)\"”»]*\s|$)|[。！？：；।؟]")


def pair_blocks(theirs: Sequence[Block], own: Sequence[Block], languages: LanguagePair) -> list[BlockPair]:
    """In the order of both, going by kind, length and what survives translation."""
    if [block.kind for block in theirs] == [block.kind for block in own]:
        return list(zip(theirs, own, strict=True))
    distance = Distance([block.text for block in theirs], [block.text for block in own])
    wanted = [languages.source.length(block.prose) + 10 for block in theirs]
    found = [languages.own.length(block.prose) + 10 for block in own]

    def cost(i: int, j: int) -> float:
        kinds = {theirs[i].kind, own[j].kind}
        if len(kinds) > 1 and kinds != {"paragraph", "item"}:
            return NEVER
        literals = set(theirs[i].literals), set(own[j].literals)
        unshared = len(literals[0] ^ literals[1]) / (len(literals[0] | literals[1]) + 1)
        length = min(1.0, abs(math.log(found[j] / wanted[i])))
        return 0.5 * distance(i, j) + 0.5 * length + 0.5 * unshared + 0.4 * (len(kinds) > 1)

    return [
        (None if i is None else theirs[i], None if j is None else own[j])
        for i, j in align([1.0] * len(theirs), len(own), cost)
    ]


def lost_paragraphs(
    pairs: Sequence[BlockPair], languages: LanguagePair, kinds: Collection[BlockKind]
) -> Iterator[int]:
    """The index of each pair whose source block, of one of the `kinds`, has no translation and was not joined
    to another."""

    def counts(block: Block | None) -> bool:
        return bool(block and block.kind in kinds)

    if sum(counts(theirs) - counts(own) for theirs, own in pairs) <= 0:
        return
    for start, end in _unpaired_runs(pairs):
        run = [theirs for theirs, _ in pairs[start:end] if theirs]
        neighbours = [*pairs[max(0, start - 1) : start], *pairs[end : end + 1]]
        if not any(_is_joined(run, neighbour, languages) for neighbour in neighbours):
            yield from (index for index in range(start, end) if counts(pairs[index][0]))


def _unpaired_runs(pairs: Sequence[BlockPair]) -> Iterator[tuple[int, int]]:
    start = 0
    for index, (_, own) in enumerate(pairs):
        if own:
            if start < index:
                yield start, index
            start = index + 1
    if start < len(pairs):
        yield start, len(pairs)


def _is_joined(run: list[Block], neighbour: BlockPair, languages: LanguagePair) -> bool:
    """Whether a neighbour's translation is long enough, and has enough sentences, to hold `run` as well."""
    theirs, own = neighbour
    if not (theirs and own) or own.kind not in ("paragraph", "item"):
        return False
    lost = sum(languages.source.length(block.prose) for block in run)
    wanted = languages.source.length(theirs.prose)
    excess = languages.own.length(own.prose) - wanted
    if _sentences(own) > _sentences(theirs):
        return excess >= lost / 2 - wanted / 10 and excess > 0
    return excess >= 0.8 * lost and lost >= wanted / 2


def _sentences(block: Block) -> int:
    return len(_SENTENCE_END.findall(block.prose.strip()))
