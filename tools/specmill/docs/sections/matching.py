"""Finds the section of a translation that stands for each section of its source."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from specmill.docs.page import Page
from specmill.docs.record import ABSENT, Stamp, short_hash
from specmill.docs.sections.align import NEVER, Pair, align
from specmill.docs.sections.changes import Slot
from specmill.docs.sections.likeness import Likeness

_OPTIONAL_GAP = 0.05
_RECORDED = -1.5
"""The cost of a pair that the record knows, which is below any that `Likeness` gives."""
_SURE = 0.4
"""With this much evidence, two sections are a pair wherever they stand."""
_MOST_PAIRS = 10_000
"""On a page with more pairs of sections than this, they are taken to be in order."""


class Match(NamedTuple):
    """A section of the source, and the one that translates it."""

    slot: Slot | None
    """None for a section that only the translation has."""
    own: int | None
    """The place among the translation's sections; None where it has no such section."""


def match_sections(
    page: Page, source: Page, slots: Sequence[Slot], translated: Sequence[str] = ()
) -> list[Match]:
    """A match for each slot, in their order, and one for each section that only the translation has.

    A section added to the source or removed from it since the mark may or may not be there. `translated`
    stands in for `Record.translated` where the page's record lacks it.
    """
    stamps = [slot.old for slot in slots if slot.old]
    if page.record and not translated:
        stamps, translated = list(page.record.sections), page.record.translated
    known = {version.hash for slot in slots for version in slot.versions}
    found = recorded_stamps(page, stamps, translated)
    recorded = {index: stamp.hash for index, stamp in found.items() if stamp.hash in known}
    # Where sections were missing at the mark, the record itself may have guessed.
    binding = {} if ABSENT in translated else recorded
    if _runs_parallel(page, slots) and all(_has_version(slots[j], each) for j, each in binding.items()):
        return [Match(slot, index) for index, slot in enumerate(slots)]
    rest, sections = slots[1:], page.outline.sections[1:]
    likeness = Likeness(page, source, rest)
    displaced = {i: j for i, j in _displaced(likeness, rest, len(sections)).items() if j + 1 not in binding}
    rows = [i for i in range(len(rest)) if i not in displaced]
    columns = [j for j in range(len(sections)) if j not in displaced.values()]

    def cost(row: int, column: int) -> float:
        slot, own = rest[rows[row]], columns[column] + 1
        if own in recorded and _has_version(slot, recorded[own]):
            return _RECORDED
        if own in binding:
            return NEVER
        # What was edited since the mark is more likely a new section than one that the source has dropped.
        return likeness.cost(rows[row], columns[column]) + 0.3 * bool(recorded and not slot.new)

    gaps = [1.0 if rest[i].old and rest[i].new else _OPTIONAL_GAP for i in rows]
    pairs: list[Pair] = [
        (None if row is None else rows[row], None if column is None else columns[column])
        for row, column in align(gaps, len(columns), cost)
    ]
    for j in [j for i, j in pairs if i is None and j is not None and j + 1 in binding]:
        free = (i for i, own in pairs if i is not None and own is None)
        if (place := next((i for i in free if _has_version(rest[i], binding[j + 1])), None)) is not None:
            pairs[pairs.index((place, None))] = place, j
            pairs.remove((None, j))
    for i, j in sorted(displaced.items()):
        later = (place for place, (other, _) in enumerate(pairs) if other is not None and other > i)
        pairs.insert(next(later, len(pairs)), (i, j))
    return [
        Match(slots[0], 0),
        *(Match(None if i is None else rest[i], None if j is None else j + 1) for i, j in pairs),
    ]


def is_beyond_pairing(page: Page, source: Page, matches: Sequence[Match]) -> bool:
    """Whether the page has so much another structure that its matches would be guesses."""
    required = [(slot, own) for slot, own in matches[1:] if not slot or (slot.old and slot.new)]
    unmatched = sum(slot is None or own is None for slot, own in required)
    if unmatched < max(3, len(required) / 4):
        return False
    slots = [slot for slot, _ in matches[1:] if slot]
    likeness = Likeness(page, source, slots)
    own_places = [own for slot, own in matches[1:] if slot]
    paired = [(i, own) for i, own in enumerate(own_places) if own is not None]
    doubtful = sum(
        all(version.shape != page.outline.sections[own].shape for version in slots[i].versions)
        and likeness.evidence(i, own - 1) < 0.1
        for i, own in paired
    )
    return doubtful >= max(2, len(paired) / 5)


def _runs_parallel(page: Page, slots: Sequence[Slot]) -> bool:
    """The usual case: the same structure, and no sign that two sections have changed places."""
    sections = page.outline.sections
    if len(slots) != len(sections):
        return False
    theirs, own = set(), set()
    for slot, section in zip(slots, sections, strict=True):
        forms = [(version.level, version.shape) for version in slot.versions]
        if not (slot.old and slot.new and (section.level, section.shape) in forms):
            return False
        if slot.new.facts.literals != section.facts.literals:
            theirs.add(slot.new.facts.literals)
            own.add(section.facts.literals)
        if slot.new.explicit_anchor != section.explicit_anchor:
            theirs.add(slot.new.explicit_anchor)
            own.add(section.explicit_anchor)
    return theirs & own <= {""}


def recorded_stamps(page: Page, stamps: Sequence[Stamp], translated: Sequence[str]) -> dict[int, Stamp]:
    """For each section that reads as it did at the mark, wherever it stands now, the stamp of its source.
    `translated` is as in `Record`."""
    by_hash = defaultdict(list)
    for stamp, at_mark in reversed(list(zip(stamps, translated, strict=False))):
        by_hash[at_mark].append(stamp)
    hashes = map(short_hash, page.outline.sections)
    return {index: by_hash[now].pop() for index, now in enumerate(hashes) if by_hash.get(now)}


def _has_version(slot: Slot, wanted: str) -> bool:
    return any(version.hash == wanted for version in slot.versions)


def _displaced(likeness: Likeness, slots: Sequence[Slot], count: int) -> dict[int, int]:
    """The pairs that are beyond doubt, but out of order. A section that the source has moved since the
    mark is none of them: it is two slots, one removed and one added."""
    if not 0 < len(slots) * count <= _MOST_PAIRS:
        return {}
    evidence = [[likeness.evidence(i, j) for j in range(count)] for i in range(len(slots))]
    sure = {}
    for i, row in enumerate(evidence):
        j = max(range(count), key=row.__getitem__)
        rivals = [*row[:j], *row[j + 1 :], *(other[j] for other in evidence if other is not row)]
        if slots[i].old and slots[i].new and row[j] >= max(_SURE, max(rivals, default=0) + _SURE):
            sure[i] = j
    places = list(sure.values())
    blocks = SequenceMatcher(None, places, sorted(places), autojunk=False).get_matching_blocks()
    in_order = {j for start, _, size in blocks for j in places[start : start + size]}
    return {i: j for i, j in sure.items() if j not in in_order}
