"""Lines up blocks: those of two states of a source, and those of a source and its translation."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from specmill.docs.sections.align import NEVER, Distance, align
from specmill.docs.sections.align import Pair as IndexPair
from specmill.translations.exchange.text.blocks import WrittenBlock
from specmill.translations.exchange.text.running_text import is_taken_up, likeness

Change = tuple[WrittenBlock | None, WrittenBlock | None]
"""A block of the source as it was and as it is. The first is None if it was added, the second if removed."""

EDITED = 0.5
"""Blocks that share this much of their words are one block, edited."""
_REWORDED = 0.3
_OPTIONAL_GAP = 0.05
_CLOSE = 0.1
_LONGEST_SLIDE = 20
_MOST_RIVALS = 100


def compare_blocks(
    old: Sequence[WrittenBlock],
    new: Sequence[WrittenBlock],
    has_left: Callable[[WrittenBlock], bool] = lambda _: False,
    is_known: Callable[[WrittenBlock], bool] = lambda _: False,
) -> list[Change]:
    """The changes, in the order of both. A block that moved is removed in one place and added in another.

    A block that `has_left` for another section was not edited here. One that `is_known`, because it is
    translated elsewhere, is an edit only of a block that is much like it.
    """
    old_keys, new_keys = [block.key for block in old], [block.key for block in new]
    if old_keys == new_keys:
        return list(zip(old, new, strict=True))
    steps = SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > 2000).get_opcodes()
    removed = {key for tag, a, b, _, _ in steps if tag != "equal" for key in old_keys[a:b]}
    moved = removed & {key for tag, _, _, a, b in steps if tag != "equal" for key in new_keys[a:b]}
    arrived = [block.body for tag, _, _, a, b in steps if tag != "equal" for block in new[a:b]]

    def edits(before: Sequence[WrittenBlock], after: Sequence[WrittenBlock]) -> list[Change]:
        def cost(i: int, j: int) -> float:
            was, now = before[i], after[j]
            if was.family != now.family or was.key in moved or now.key in moved or has_left(was):
                return NEVER
            shared = likeness(was.body, now.body)
            is_only = len(before) == len(after) == 1 and not any(
                is_taken_up(was.body, each) for each in arrived[:_MOST_RIVALS] if each != now.body
            )
            took_its_place = is_only or shared >= _REWORDED or now.family[0] != "paragraph"
            is_edit = shared >= EDITED or now.kind == "heading" or (took_its_place and not is_known(now))
            return 1.9 * (1 - shared) if is_edit else NEVER

        pairs = align([1.0] * len(before), len(after), cost)
        return [(None if i is None else before[i], None if j is None else after[j]) for i, j in pairs]

    changes: list[Change] = []
    for tag, old_start, old_end, start, end in steps:
        before, after = old[old_start:old_end], new[start:end]
        changes += zip(before, after, strict=True) if tag == "equal" else edits(before, after)
    return changes


def pair_translation(
    changes: Sequence[Change], own: Sequence[WrittenBlock]
) -> tuple[list[tuple[Change | None, WrittenBlock | None]], set[WrittenBlock]]:
    """Pairs the blocks of a translation that may have followed any of the changes, or none.

    Also gives those of its blocks that would pair about as well with a neighbour.
    """
    theirs = [block for old, new in changes for block in (old or new,) if block]
    is_settled = all(old and new for old, new in changes)
    if is_settled and [block.kind for block in theirs] == [block.kind for block in own]:
        return list(zip(changes, own, strict=True)), set()
    distance = Distance([block.body for block in theirs], [block.body for block in own])

    def cost(i: int, j: int) -> float:
        if theirs[i].family[0] != own[j].family[0]:
            return NEVER
        was_added = changes[i][0] is None
        unlike = 0 if theirs[i].key == own[j].key else distance(i, j)
        return unlike + 0.7 * (theirs[i].kind != own[j].kind) + 0.1 * was_added

    gaps = [1.0 if old and new else _OPTIONAL_GAP for old, new in changes]
    pairs = align(gaps, len(own), cost)
    paired = [(None if i is None else changes[i], None if j is None else own[j]) for i, j in pairs]
    return paired, {own[j] for side in (pairs, pairs[::-1]) for j in _close_calls(side, cost)}


def _close_calls(pairs: Sequence[IndexPair], cost: Callable[[int, int], float]) -> Iterator[int]:
    """The second members of the pairs that a gap before them could slide past at little cost."""
    for place, (spare_i, spare_j) in enumerate(pairs):
        extra, passed = 0.0, []
        for i, j in pairs[place + 1 : place + _LONGEST_SLIDE] if None in (spare_i, spare_j) else ():
            if i is None or j is None:
                continue
            extra += cost(i if spare_i is None else spare_i, j if spare_j is None else spare_j) - cost(i, j)
            spare_i, spare_j = (None, j) if spare_i is None else (i, None)
            passed.append(j)
            if extra < _CLOSE:
                yield from passed
