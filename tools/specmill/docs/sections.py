"""Lines up two sequences whose members are alike but never equal, as in two languages.

Compares a source as it was with the source as it is, section by section.

Finds the section of a translation that stands for each section of its source.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise, starmap
from typing import Literal, NamedTuple

from specmill.docs.document import EMPTY, Shape
from specmill.docs.page import Page, Section
from specmill.docs.record import ABSENT, Stamp, short_hash

Pair = tuple[int | None, int | None]
"""An index into each sequence. None where a member of the other has no partner."""

NEVER = 3.0
"""A cost above that of leaving both members without a partner."""

_SLACK = 4
_TIE = 1e-6
_MOST_CELLS = 400_000
_LITERAL = re.compile(r"[0-9]+(?:\.[0-9]+)*|[A-Za-z_]{2,}|[`*(\[→=+/:;]")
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
        sides = [[_literals(text) for text in side] for side in (first, second)]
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


def _literals(text: str) -> set[str]:
    text = unicodedata.normalize("NFKC", text).lower()
    words = _LITERAL.findall(text)
    stems = [f"{word[:4]}-" for word in words if word.isalpha() and len(word) > 3]
    # A name that opens a row or an item is the best clue of all, so it counts again.
    opening = [f"^{word[:4]}" for word in _LITERAL.findall(text.lstrip("|-*# ")[:12])]
    return {*words, *stems, *opening, *INLINE_CODE.findall(text)}


def _mean(values: Sequence[float]) -> float:
    return sum(values) / (len(values) or 1)


def _relative_lengths(texts: Sequence[str]) -> list[list[float]]:
    """The length of each text against the usual one; for a table row, of each of its cells."""
    cells = [text.strip("|").split("|") if text.startswith("|") else [text] for text in texts]
    logs = [[math.log(len(cell.encode()) + 5) for cell in row] for row in cells]
    usual = _mean([_mean(row) for row in logs])
    return [[each - usual for each in row] for row in logs]


@dataclass(frozen=True)
class Slot:
    """One section of the source through time. `old` is None if it was added, `new` if it was removed."""

    old: Stamp | None
    new: Section | None
    index: int | None
    """The place of `new` among the source's sections."""

    @property
    def changed(self) -> bool:
        return not (self.old and self.new and self.old.hash == self.new.hash)

    @property
    def change(self) -> Literal["added", "removed", "changed"]:
        """What happened to it, if it has `changed`."""
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    @property
    def versions(self) -> list[Stamp]:
        """Those that a translation may follow, the old one first."""
        return [each for each in (self.old if self.changed else None, self.new) if each]

    @property
    def name(self) -> str:
        return self.versions[-1].name


def same_content(old: Sequence[Stamp], new: Sequence[Stamp]) -> bool:
    """Whether two states of a page say the same."""
    return [section.hash for section in old] == [section.hash for section in new]


def compare_sections(old: Sequence[Stamp], new: Sequence[Section]) -> list[Slot]:
    """A slot for each section, in order. One that has moved is two: one removed, and one added."""
    if same_content(old, new):
        return [Slot(section, section, index) for index, section in enumerate(new)]
    slots = [Slot(old[0], new[0], 0)]
    matcher = SequenceMatcher(None, [s.hash for s in old[1:]], [s.hash for s in new[1:]])
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        slots += _pair_up(old[old_start + 1 : old_end + 1], new[start + 1 : end + 1], start + 1)
    return slots


def _pair_up(old: Sequence[Stamp], new: Sequence[Section], start: int) -> Iterator[Slot]:
    """Tells sections that were edited from those that were added or removed."""

    def cost(i: int, j: int) -> float:
        before, after = old[i], new[j]
        if before.title == after.title or (before.explicit_anchor or None) == after.explicit_anchor:
            return 0.0
        return 1 + 0.6 * (before.level != after.level) + 0.5 * (before.shape != after.shape)

    same = same_content(old, new)
    for i, j in enumerate(range(len(new))) if same else align([1.0] * len(old), len(new), cost):
        before = None if i is None else old[i]
        yield Slot(before, None, None) if j is None else Slot(before, new[j], start + j)


_NUMBERING = re.compile(r"\W*(\d+(?:\.\d+)*)")
_CLUE = re.compile(r"[a-z0-9_./-]{2,}|[0-9]")


class Likeness:
    """Both `slots` and the page's sections are taken without the first, which is the top of the page."""

    def __init__(self, page: Page, source: Page, slots: Sequence[Slot]) -> None:
        self._slots, self._sections = slots, page.outline.sections[1:]
        self._by_title = Distance([slot.name for slot in slots], [each.title for each in self._sections])
        wanted = [slot.name if slot.index is None else source.parts[slot.index].text for slot in slots]
        found = [part.text for part in page.parts[1:]]
        self._by_text = Distance(wanted, found)
        self._theirs, self._own = list(map(_clues, wanted)), list(map(_clues, found))
        # A clue tells the more, the fewer sections of the source have it.
        spread = Counter(clue for clues in self._theirs for clue in clues)
        self._weights = {clue: 1 / count**2 for clue, count in spread.items()}
        self._own_weights = [self._weight(clues & spread.keys()) for clues in self._own]
        self._run_on = [*starmap(_joined, pairwise(slots)), None]

    def cost(self, i: int, j: int) -> float:
        """What it costs to pair them, where leaving one section without a partner costs 1."""
        own, joined = self._sections[j], self._run_on[i]
        # Where a heading is lost, its content runs on in the section before it.
        runs_on = joined is not None and own.shape == joined[0] and len(own.blocks) >= joined[1]
        evidence = max(self.evidence(i, j), self.evidence(i + 1, j) if runs_on else -1)
        form = min(
            0.7 * (version.level != own.level)
            + (_shape_cost(own.shape, own.shape) + 0.05 if runs_on else _shape_cost(version.shape, own.shape))
            + 0.4 * (version.explicit_anchor not in ("", own.anchor))
            for version in self._slots[i].versions
        )
        # A sure pair is worth leaving a section on each side without a partner, to keep the two in step.
        return form + 0.4 * self._by_title(i, j) + 0.2 * self._by_text(i, j) - evidence

    def evidence(self, i: int, j: int) -> float:
        """From -1, where what survives translation speaks against the pair, to 1, where it speaks for it."""
        slot, own = self._slots[i], self._sections[j]
        is_title = i == j == 0 and own.level == slot.versions[-1].level == 1
        if is_title or own.explicit_anchor in [version.explicit_anchor or None for version in slot.versions]:
            return 1.0
        # An abridged section has only some of its source's clues, so only its own count.
        shared = self._weight(self._theirs[i] & self._own[j])
        by_text = (2 * shared - self._own_weights[j]) / (self._own_weights[j] + 1)
        numbers = [found[1] for title in (slot.name, own.title) if (found := _NUMBERING.match(title))]
        return (by_text + (1 if numbers[0] == numbers[1] else -1)) / 2 if len(numbers) == 2 else by_text

    def _weight(self, clues: set[str]) -> float:
        return math.fsum(map(self._weights.__getitem__, clues))


def _shape_cost(wanted: str, found: str) -> float:
    """Lists, tables and code that agree speak for a pair, and what only the translation has against it: an
    abridged section lacks things, but seldom adds any."""
    if found == wanted:
        return 0.0 if found == EMPTY else -0.5
    theirs, own = Shape.read(wanted), Shape.read(found)
    gains = own.items - theirs.items, len(own.codes) - len(theirs.codes), len(own.tables) - len(theirs.tables)
    return 0.6 if max(gains) > 0 else 0.2


def _joined(slot: Slot, following: Slot) -> tuple[str, int] | None:
    """The shape and the number of blocks of two sections of the source, without the heading between."""
    if not (slot.new and following.new):
        return None
    shape = Shape.read(slot.versions[0].shape) + Shape.read(following.versions[0].shape)
    return str(shape), len(slot.new.blocks) + len(following.new.blocks) - 1


def _clues(text: str) -> set[str]:
    """Names, numbers and paths, and the stems of words that two languages may share."""
    words = [word.strip("./-") for word in _CLUE.findall(unicodedata.normalize("NFKC", text).lower())]
    return {word[:6] if word.isalpha() else word for word in words if len(word) > 3 or not word.isalpha()}


_OPTIONAL_GAP = 0.05
_RECORDED = -1.5
"""The cost of a pair that the record knows, which is below any that `Likeness` gives."""
_SURE = 0.4
"""With this much evidence, two sections are a pair wherever they stand."""
_BEYOND_DOUBT, _MOVED = -1.0, -0.1
"""The cost of such a pair, and the most that another may cost if it is out of order."""
_MOST_LEFT_OVER = 100
_MOST_PAIRS = 10_000
"""On a page with more pairs of sections than this, they are taken to be in order."""


class Match(NamedTuple):
    """A section of the source, and the one that translates it."""

    slot: Slot | None
    """None for a section that only the translation has."""
    own: int | None
    """The place among the translation's sections; None where it has no such section."""

    @property
    def is_gap(self) -> bool:
        """Whether it is a section that was added, or one that is missing and should not be."""
        return not self.slot or bool(self.own is None and self.slot.old and self.slot.new)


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
    hashes = [{version.hash for version in slot.versions} for slot in slots]
    found, known = recorded_stamps(page, stamps, translated), set[str]().union(*hashes)
    recorded = {index: stamp.hash for index, stamp in found.items() if stamp.hash in known}
    # Where sections were missing at the mark, the record itself may have guessed.
    binding = {} if ABSENT in translated else recorded
    if _runs_parallel(page, slots) and all(each in hashes[j] for j, each in binding.items()):
        return [Match(slot, index) for index, slot in enumerate(slots)]
    rest, sections = slots[1:], page.outline.sections[1:]
    likeness = Likeness(page, source, rest)
    # Some projects keep the original below its translation, from the title on.
    wanted = [each.title for each in source.outline.sections if each.level == 1]
    titles = [j for j, each in enumerate(sections) if each.level == 1]
    end = next((j for j in titles[1:] if [sections[j].title] == wanted), len(sections))
    sure = {i: j for i, j in _sure_pairs(likeness, rest, end).items() if j + 1 not in binding}
    taken = set(sure.values())

    def cost(i: int, j: int) -> float:
        if recorded.get(j + 1) in hashes[i + 1]:
            return _RECORDED
        if j + 1 in binding or i in sure or j in taken or j >= end:
            return _BEYOND_DOUBT if sure.get(i) == j else NEVER
        # What was edited since the mark is more likely a new section than one that the source has dropped.
        return likeness.cost(i, j) + 0.3 * bool(recorded and not rest[i].new)

    gaps = [1.0 if slot.old and slot.new else _OPTIONAL_GAP for slot in rest]
    pairs = align(gaps, len(sections), cost)
    # What is left over on both sides has moved, if the record or a strong likeness says so.
    lost = [i for i, j in pairs if i is not None and j is None]
    for j in [j for i, j in pairs if i is None and j is not None]:
        is_known = j + 1 in binding or j in taken
        free = [i for i in lost if is_known or (gaps[i] == 1 and len(lost) <= _MOST_LEFT_OVER)]
        best, place = min(((cost(i, j), i) for i in free), default=(0, 0))
        if best < _MOVED:
            pairs[pairs.index((place, None))] = place, j
            pairs.remove((None, j))
            lost.remove(place)
    return [
        Match(slots[0], 0),
        *(Match(None if i is None else rest[i], None if j is None else j + 1) for i, j in pairs),
    ]


def with_gaps(matches: Sequence[Match]) -> list[tuple[Slot, list[int], list[Slot]]]:
    """Each translated slot, its section with the added ones that follow, and the missing slots after it."""
    runs: list[tuple[Slot, list[int], list[Slot]]] = []
    for match in matches:
        if match.slot and match.own is not None:
            runs.append((match.slot, [], []))
        if match.own is not None:
            runs[-1][1].append(match.own)
        elif match.slot and match.is_gap:
            runs[-1][2].append(match.slot)
    return runs


def doubtful_pairs(page: Page, source: Page, matches: Sequence[Match]) -> list[Match] | None:
    """The pairs that only their position speaks for, where a missing section may have shifted it. None if
    the page has so much another structure that all of its matches would be guesses."""
    required = [each for each in matches[1:] if None not in each or each.is_gap]
    if all(own is not None for _, own in required):
        return []
    slots = [slot for slot, _ in required if slot]
    likeness, places = Likeness(page, source, slots), {id(slot): i for i, slot in enumerate(slots)}

    def is_sure(match: Match) -> bool:
        if not (match.slot and match.own):
            return False
        section, new = page.outline.sections[match.own], match.slot.new
        has_shape = any(version.shape == section.shape for version in match.slot.versions)
        has_paragraphs = bool(new and len(new.blocks) == len(section.blocks))
        evidence = likeness.evidence(places[id(match.slot)], match.own - 1)
        return evidence >= 0.1 or (has_shape and (section.shape != EMPTY or has_paragraphs))

    runs = (list(run) for _, run in groupby(required, is_sure))
    found = [each for run in runs if any(own is None for _, own in run) for each in run if None not in each]
    gaps, paired = sum(each.is_gap for each in matches), sum(None not in match for match in matches[1:])
    return None if gaps >= max(3, paired / 3) and len(found) >= max(2, paired / 4) else found


def _runs_parallel(page: Page, slots: Sequence[Slot]) -> bool:
    """The usual case: the same structure, and no sign that two sections have changed places."""
    sections = page.outline.sections
    if len(slots) != len(sections):
        return False
    clues = []
    for slot, section in zip(slots, sections, strict=True):
        forms = [(version.level, version.shape) for version in slot.versions]
        if not (slot.old and slot.new and (section.level, section.shape) in forms):
            return False
        clues += [(slot.new.literals, section.literals), (slot.new.explicit_anchor, section.explicit_anchor)]
    differing = [(wanted, found) for wanted, found in clues if wanted != found]
    return {wanted for wanted, _ in differing} & {found for _, found in differing} <= {""}


def recorded_stamps(page: Page, stamps: Sequence[Stamp], translated: Sequence[str]) -> dict[int, Stamp]:
    """For each section that reads as it did at the mark, wherever it stands now, the stamp of its source.
    `translated` is as in `Record`."""
    by_hash = defaultdict(list)
    for stamp, at_mark in reversed(list(zip(stamps, translated, strict=False))):
        by_hash[at_mark].append(stamp)
    hashes = map(short_hash, page.outline.sections)
    return {index: by_hash[now].pop() for index, now in enumerate(hashes) if by_hash.get(now)}


def _sure_pairs(likeness: Likeness, slots: Sequence[Slot], count: int) -> dict[int, int]:
    """The pairs that are beyond doubt, wherever they stand. A section that the source has moved since the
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
    return sure
