"""Finds the paragraphs that a translation has lost."""

import re
from collections.abc import Collection, Iterator, Sequence

from specmill.docs.facts.blocks import Block, BlockKind
from specmill.translations.compare.pairing import BlockPair
from specmill.translations.compare.writing import LanguagePair

_SENTENCE_END = re.compile(r"[.!?:;](?:[*)\"”»]*\s|$)|[。！？：；।؟]")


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
