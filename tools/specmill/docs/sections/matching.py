"""Finds the section of a translation that stands for each section of its source."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from specmill.docs.markdown.document import EMPTY, Part, Shape
from specmill.docs.page import Page
from specmill.docs.record import ABSENT, Stamp, short_hash
from specmill.docs.sections.align import NEVER, Distance, Pair, align
from specmill.docs.sections.changes import Slot

_NUMBERING = re.compile(r"\W*(\d+(?:\.\d+)*)")
_CLUE = re.compile(r"[a-z0-9_./-]{2,}|[0-9]")


class Likeness:
    """Both `slots` and the page's sections are taken without the first, which is the top of the page."""

    def __init__(self, page: Page, source: Page, slots: Sequence[Slot]) -> None:
        self._slots, self._sections = slots, page.outline.sections[1:]
        parts = page.parts[1:]

        def of_source(texts: Sequence[str]) -> list[str]:
            return [slot.name if slot.index is None else texts[slot.index] for slot in slots]

        self._by_title = Distance([slot.name for slot in slots], [part.title for part in parts])
        self._by_opening = Distance(of_source(_openings(source.parts)), _openings(page.parts)[1:])
        self._theirs = [_clues(text) for text in of_source([part.text for part in source.parts])]
        self._own = [_clues(part.text) for part in parts]
        # A clue tells the more, the fewer sections of the source have it.
        spread = Counter(clue for clues in self._theirs for clue in clues)
        self._weights = {clue: 1 / count**2 for clue, count in spread.items()}
        self._own_weights = [self._weight(clues & spread.keys()) for clues in self._own]
        self._run_on = [_joined(slot, following) for slot, following in pairwise(slots)] + [None]

    def cost(self, i: int, j: int) -> float:
        """What it costs to pair them, where leaving one section without a partner costs 1."""
        own, evidence = self._sections[j], self.evidence(i, j)
        # Where a heading is lost, its content runs on in the section before it.
        joined = self._run_on[i]
        runs_on = joined is not None and own.shape == joined[0] and own.facts.paragraphs >= joined[1]
        if runs_on:
            evidence = max(evidence, self.evidence(i + 1, j))
        form = min(
            0.5 * (version.level != own.level)
            + (_shape_cost(own.shape, own.shape) + 0.05 if runs_on else _shape_cost(version.shape, own.shape))
            + 0.4 * (version.explicit_anchor not in ("", own.anchor))
            for version in self._slots[i].versions
        )
        wording = 0.4 * self._by_title(i, j) + 0.2 * self._by_opening(i, j)
        # A sure pair is worth leaving a section on each side without a partner, to keep the two in step.
        return form + wording - evidence

    def evidence(self, i: int, j: int) -> float:
        """From -1, where what survives translation speaks against the pair, to 1, where it speaks for it."""
        slot, own = self._slots[i], self._sections[j]
        if own.explicit_anchor and any(
            version.explicit_anchor == own.explicit_anchor for version in slot.versions
        ):
            return 1.0
        # An abridged section has only some of its source's clues, so only its own count.
        shared = self._weight(self._theirs[i] & self._own[j])
        by_text = (2 * shared - self._own_weights[j]) / (self._own_weights[j] + 1)
        numbers = _numbering(slot.name), _numbering(own.title)
        return (by_text + (1 if numbers[0] == numbers[1] else -1)) / 2 if all(numbers) else by_text

    def _weight(self, clues: set[str]) -> float:
        return math.fsum(map(self._weights.__getitem__, clues))


def _shape_cost(wanted: str, found: str) -> float:
    """Lists, tables and code that agree speak for a pair, and what only the translation has against it: an
    abridged section lacks things, but seldom adds any."""
    if found == wanted:
        return 0.0 if found == EMPTY else -0.5
    theirs, own = Shape.read(wanted), Shape.read(found)
    has_more = (
        own.items > theirs.items or len(own.codes) > len(theirs.codes) or len(own.tables) > len(theirs.tables)
    )
    return 0.6 if has_more else 0.2


def _joined(slot: Slot, following: Slot) -> tuple[str, int] | None:
    """The shape and the number of paragraphs of two sections of the source as one."""
    if not (slot.new and following.new):
        return None
    shape = Shape.read(slot.versions[0].shape) + Shape.read(following.versions[0].shape)
    return str(shape), slot.new.facts.paragraphs + following.new.facts.paragraphs


def _clues(text: str) -> set[str]:
    """Names, numbers and paths, and the stems of words that two languages may share."""
    words = [word.strip("./-") for word in _CLUE.findall(unicodedata.normalize("NFKC", text).lower())]
    return {word[:6] if word.isalpha() else word for word in words if len(word) > 3 or not word.isalpha()}


def _numbering(title: str) -> str:
    number = _NUMBERING.match(title)
    return number[1] if number else ""


def _openings(parts: Sequence[Part]) -> list[str]:
    """The first block after each heading, whichever section it is in."""
    openings = [""]
    for part in reversed(parts):
        openings.append(part.units[1].text if len(part.units) > 1 else openings[-1])
    return openings[:0:-1]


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
