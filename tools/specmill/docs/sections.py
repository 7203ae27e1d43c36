"""Lines up the sections of two pages.

`compare_sections` diffs an old and a new state of one source, by the sections' hashes. `match_sections` then
finds the section of a translation that stands for each of them: by the translation's record where that knows,
and otherwise by what survives translation, such as numbers, names and structure. `align` and `Distance` do
the general work, and also serve the pairing of blocks.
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
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import ABSENT, RecordedSection, short_hash

Pair = tuple[int | None, int | None]
"""An index into each of two sequences. It is None where the member of the other sequence has no partner."""

NEVER = 3.0
"""A cost above that of leaving both members without a partner."""

_SLACK = 4
"""`align` looks this far to either side of the diagonal, beyond the difference in length."""
_TIE = 1e-6
_MOST_CELLS = 400_000
"""If its table would be larger than this, `align` pairs the members by position."""
_LITERAL = re.compile(r"[0-9]+(?:\.[0-9]+)*|[A-Za-z_]{2,}|[`*(\[→=+/:;]")
INLINE_CODE = re.compile("`[^`]+`")

_NUMBERING = re.compile(r"\W*(\d+(?:\.\d+)*)")
_CLUE = re.compile(r"[a-z0-9_./-]{2,}|[0-9]")

_OPTIONAL_GAP = 0.05
_RECORDED = -1.5
"""The cost of a pair that the record knows, which is below any that `_Likeness` gives."""
_SURE = 0.4
"""With this much evidence, two sections are a pair wherever they stand."""
_BEYOND_DOUBT, _MOVED = -1.0, -0.1
"""The cost of a sure pair, and the most that any other pair may cost if it is out of order."""
_MOST_LEFT_OVER = 100
_MOST_PAIRS = 10_000
"""On a page with more pairs of sections than this, they are taken to be in order."""


def align(gaps: Sequence[float], count: int, cost: Callable[[int, int], float]) -> list[Pair]:
    """Finds the cheapest pairing of two sequences that keeps their order.

    Pairing `i` with `j` costs `cost(i, j)`. Leaving out member `i` of the first sequence costs `gaps[i]`, and
    leaving out one of the second sequence's `count` members costs 1.
    """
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
    """Measures how unlike two texts in different languages are, from 0 to 1.

    It goes by what survives translation: numbers, names, the stems of cognates, punctuation and relative
    length.
    """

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
    """Returns the clues in a text that may survive translation."""
    text = unicodedata.normalize("NFKC", text).lower()
    words = _LITERAL.findall(text)
    stems = [f"{word[:4]}-" for word in words if word.isalpha() and len(word) > 3]
    # A name that opens a row or an item is the best clue of all, so it counts again.
    opening = [f"^{word[:4]}" for word in _LITERAL.findall(text.lstrip("|-*# ")[:12])]
    return {*words, *stems, *opening, *INLINE_CODE.findall(text)}


def _mean(values: Sequence[float]) -> float:
    return sum(values) / (len(values) or 1)


def _relative_lengths(texts: Sequence[str]) -> list[list[float]]:
    """Returns the length of each text against the usual one. A table row has a length for each cell."""
    cells = [text.strip("|").split("|") if text.startswith("|") else [text] for text in texts]
    logs = [[math.log(len(cell.encode()) + 5) for cell in row] for row in cells]
    usual = _mean([_mean(row) for row in logs])
    return [[length - usual for length in row] for row in logs]


@dataclass(frozen=True)
class SectionDiff:
    """One section of a source, as it was and as it is.

    `old` is None if it was added, and `new` if it was removed.
    """

    old: RecordedSection | None
    new: SectionOutline | None
    index: int | None
    """The index of `new` among the source's sections."""

    @property
    def changed(self) -> bool:
        return not (self.old and self.new and self.old.hash == self.new.hash)

    @property
    def change(self) -> Literal["added", "removed", "changed"]:
        """What happened to a section that has `changed`."""
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    @property
    def versions(self) -> list[RecordedSection]:
        """The states of the section that a translation may follow, the old one first."""
        return [version for version in (self.old if self.changed else None, self.new) if version]

    @property
    def name(self) -> str:
        return self.versions[-1].name


def same_content(old: Sequence[RecordedSection], new: Sequence[RecordedSection]) -> bool:
    """Tells whether two states of a page have the same text."""
    return [section.hash for section in old] == [section.hash for section in new]


def compare_sections(old: Sequence[RecordedSection], new: Sequence[SectionOutline]) -> list[SectionDiff]:
    """Returns a diff for each section, in order.

    A section that has moved gets two: one removed, and one added.
    """
    if same_content(old, new):
        return [SectionDiff(section, section, index) for index, section in enumerate(new)]
    diffs = [SectionDiff(old[0], new[0], 0)]
    matcher = SequenceMatcher(None, [s.hash for s in old[1:]], [s.hash for s in new[1:]])
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        diffs += _pair_up(old[old_start + 1 : old_end + 1], new[start + 1 : end + 1], start + 1)
    return diffs


def _pair_up(
    old: Sequence[RecordedSection], new: Sequence[SectionOutline], start: int
) -> Iterator[SectionDiff]:
    """Tells sections that were edited from those that were added or removed."""

    def cost(i: int, j: int) -> float:
        before, after = old[i], new[j]
        if before.title == after.title or (before.explicit_anchor or None) == after.explicit_anchor:
            return 0.0
        return 1 + 0.6 * (before.level != after.level) + 0.5 * (before.shape != after.shape)

    same = same_content(old, new)
    for i, j in enumerate(range(len(new))) if same else align([1.0] * len(old), len(new), cost):
        before = None if i is None else old[i]
        yield SectionDiff(before, None, None) if j is None else SectionDiff(before, new[j], start + j)


class _Likeness:
    """Scores how well the section of `diffs[i]` fits the translation's `j`th section that has a heading."""

    def __init__(self, page: Page, source: Page, diffs: Sequence[SectionDiff]) -> None:
        self._diffs, self._sections = diffs, page.outline.sections[1:]
        self._by_title = Distance(
            [diff.name for diff in diffs], [section.title for section in self._sections]
        )
        source_texts = [
            diff.name if diff.index is None else source.sections[diff.index].text for diff in diffs
        ]
        translated_texts = [section.text for section in page.sections[1:]]
        self._by_text = Distance(source_texts, translated_texts)
        self._source_clues = list(map(_clues, source_texts))
        self._translated_clues = list(map(_clues, translated_texts))
        # The fewer sections of the source have a clue, the more it tells.
        spread = Counter(clue for clues in self._source_clues for clue in clues)
        self._weights = {clue: 1 / count**2 for clue, count in spread.items()}
        self._translated_weights = [self._weight(clues & spread.keys()) for clues in self._translated_clues]
        self._run_on = [*starmap(_joined, pairwise(diffs)), None]

    def cost(self, i: int, j: int) -> float:
        """Returns the cost of pairing the two, where leaving a section without a partner costs 1."""
        section, joined = self._sections[j], self._run_on[i]
        # Where a heading is lost, its content runs on in the section before it.
        runs_on = joined is not None and section.shape == joined[0] and len(section.block_words) >= joined[1]
        evidence = max(self.evidence(i, j), self.evidence(i + 1, j) if runs_on else -1)
        form = min(
            0.7 * (version.level != section.level)
            + (
                _shape_cost(section.shape, section.shape) + 0.05
                if runs_on
                else _shape_cost(version.shape, section.shape)
            )
            + 0.4 * (version.explicit_anchor not in ("", section.anchor))
            for version in self._diffs[i].versions
        )
        # A sure pair is worth leaving a section on each side without a partner, to keep the two in step.
        return form + 0.4 * self._by_title(i, j) + 0.2 * self._by_text(i, j) - evidence

    def evidence(self, i: int, j: int) -> float:
        """Weighs what survives translation, from -1 (against the pair) to 1 (for it)."""
        diff, section = self._diffs[i], self._sections[j]
        is_title = i == j == 0 and section.level == diff.versions[-1].level == 1
        if is_title or section.explicit_anchor in [
            version.explicit_anchor or None for version in diff.versions
        ]:
            return 1.0
        # An abridged section has only some of its source's clues, so only the translation's clues count.
        shared = self._weight(self._source_clues[i] & self._translated_clues[j])
        by_text = (2 * shared - self._translated_weights[j]) / (self._translated_weights[j] + 1)
        numbers = [match[1] for title in (diff.name, section.title) if (match := _NUMBERING.match(title))]
        return (by_text + (1 if numbers[0] == numbers[1] else -1)) / 2 if len(numbers) == 2 else by_text

    def _weight(self, clues: set[str]) -> float:
        return math.fsum(map(self._weights.__getitem__, clues))


def _shape_cost(source: str, translation: str) -> float:
    """Returns the cost of pairing sections of these shapes.

    Lists, tables and code that agree speak for a pair. What only the translation has speaks against it, since
    an abridged section lacks things but seldom adds any.
    """
    if translation == source:
        return 0.0 if translation == EMPTY else -0.5
    source_shape, translated_shape = Shape.read(source), Shape.read(translation)
    gains = (
        translated_shape.items - source_shape.items,
        len(translated_shape.codes) - len(source_shape.codes),
        len(translated_shape.tables) - len(source_shape.tables),
    )
    return 0.6 if max(gains) > 0 else 0.2


def _joined(diff: SectionDiff, following: SectionDiff) -> tuple[str, int] | None:
    """Returns the shape and number of blocks that two source sections have if run together."""
    if not (diff.new and following.new):
        return None
    shape = Shape.read(diff.versions[0].shape) + Shape.read(following.versions[0].shape)
    return str(shape), len(diff.new.block_words) + len(following.new.block_words) - 1


def _clues(text: str) -> set[str]:
    """Collects names, numbers and paths, and the stems of words that two languages may share."""
    words = [word.strip("./-") for word in _CLUE.findall(unicodedata.normalize("NFKC", text).lower())]
    return {word[:6] if word.isalpha() else word for word in words if len(word) > 3 or not word.isalpha()}


class Match(NamedTuple):
    """A section of the source, and the one that translates it."""

    diff: SectionDiff | None
    """The source's section, or None for a section that only the translation has."""
    position: int | None
    """The index among the translation's sections, or None if the translation lacks the section."""

    @property
    def is_gap(self) -> bool:
        """Whether the translation has added this section, or lacks it although it should have it."""
        return not self.diff or bool(self.position is None and self.diff.old and self.diff.new)


def match_sections(
    page: Page, source: Page, diffs: Sequence[SectionDiff], translated: Sequence[str] = ()
) -> list[Match]:
    """Matches each of `diffs` with its translation, and lists the sections that only the translation has.

    The matches are in the order of `diffs`. The translation may or may not have a section that the source has
    added or removed since the mark. `translated` stands in for `Record.translated` where the page's record
    lacks it.
    """
    baseline = [diff.old for diff in diffs if diff.old]
    if page.record and not translated:
        baseline, translated = list(page.record.sections), page.record.translated
    hashes = [{version.hash for version in diff.versions} for diff in diffs]
    known_hashes = set[str]().union(*hashes)
    unedited = unedited_sections(page, baseline, translated)
    recorded = {index: section.hash for index, section in unedited.items() if section.hash in known_hashes}
    # Where sections were missing at the mark, the record itself may have guessed.
    binding = {} if ABSENT in translated else recorded
    if _runs_parallel(page, diffs) and all(bound in hashes[j] for j, bound in binding.items()):
        return [Match(diff, index) for index, diff in enumerate(diffs)]
    # The tops of the two pages always match, so `i` and `j` below count from the first heading.
    headed, sections = diffs[1:], page.outline.sections[1:]
    likeness = _Likeness(page, source, headed)
    # Some projects keep the original below its translation, from the title on.
    source_titles = [section.title for section in source.outline.sections if section.level == 1]
    titles = [j for j, section in enumerate(sections) if section.level == 1]
    end = next((j for j in titles[1:] if [sections[j].title] == source_titles), len(sections))
    sure = {i: j for i, j in _sure_pairs(likeness, headed, end).items() if j + 1 not in binding}
    taken = set(sure.values())

    def cost(i: int, j: int) -> float:
        if recorded.get(j + 1) in hashes[i + 1]:
            return _RECORDED
        if j + 1 in binding or i in sure or j in taken or j >= end:
            return _BEYOND_DOUBT if sure.get(i) == j else NEVER
        # What was edited since the mark is more likely a new section than one that the source has dropped.
        return likeness.cost(i, j) + 0.3 * bool(recorded and not headed[i].new)

    gaps = [1.0 if diff.old and diff.new else _OPTIONAL_GAP for diff in headed]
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
        Match(diffs[0], 0),
        *(Match(None if i is None else headed[i], None if j is None else j + 1) for i, j in pairs),
    ]


def section_runs(matches: Sequence[Match]) -> list[tuple[SectionDiff, list[int], list[SectionDiff]]]:
    """Makes a group for each section of the source that has a translation.

    Each group has that section, the indexes of its translation and of the extra sections right after it, and
    the source's sections that are missing right after it.
    """
    runs: list[tuple[SectionDiff, list[int], list[SectionDiff]]] = []
    for match in matches:
        if match.diff and match.position is not None:
            runs.append((match.diff, [], []))
        if match.position is not None:
            runs[-1][1].append(match.position)
        elif match.diff and match.is_gap:
            runs[-1][2].append(match.diff)
    return runs


def doubtful_pairs(page: Page, source: Page, matches: Sequence[Match]) -> list[Match] | None:
    """Finds the matches that rest only on their position, which a missing section may have shifted.

    Returns None if the structure of the page differs so much that all of its matches would be guesses.
    """
    required = [match for match in matches[1:] if None not in match or match.is_gap]
    if all(match.position is not None for match in required):
        return []
    diffs = [diff for diff, _ in required if diff]
    likeness, places = _Likeness(page, source, diffs), {id(diff): i for i, diff in enumerate(diffs)}

    def is_sure(match: Match) -> bool:
        if not (match.diff and match.position):
            return False
        section, new = page.outline.sections[match.position], match.diff.new
        has_shape = any(version.shape == section.shape for version in match.diff.versions)
        has_paragraphs = bool(new and len(new.block_words) == len(section.block_words))
        evidence = likeness.evidence(places[id(match.diff)], match.position - 1)
        return evidence >= 0.1 or (has_shape and (section.shape != EMPTY or has_paragraphs))

    runs = (list(run) for _, run in groupby(required, is_sure))
    runs_with_gaps = (run for run in runs if any(match.position is None for match in run))
    doubtful = [match for run in runs_with_gaps for match in run if None not in match]
    gaps = sum(match.is_gap for match in matches)
    paired = sum(None not in match for match in matches[1:])
    return None if gaps >= max(3, paired / 3) and len(doubtful) >= max(2, paired / 4) else doubtful


def _runs_parallel(page: Page, diffs: Sequence[SectionDiff]) -> bool:
    """Tells whether the pages have the same structure, and no two sections seem to have changed places."""
    sections = page.outline.sections
    if len(diffs) != len(sections):
        return False
    clues = []
    for diff, section in zip(diffs, sections, strict=True):
        forms = [(version.level, version.shape) for version in diff.versions]
        if not (diff.old and diff.new and (section.level, section.shape) in forms):
            return False
        clues += [(diff.new.literals, section.literals), (diff.new.explicit_anchor, section.explicit_anchor)]
    differing = [(source, translation) for source, translation in clues if source != translation]
    return {source for source, _ in differing} & {translation for _, translation in differing} <= {""}


def unedited_sections(
    page: Page, baseline: Sequence[RecordedSection], translated: Sequence[str]
) -> dict[int, RecordedSection]:
    """Finds the translated sections that read as they did at the mark, wherever they stand now.

    Returns the source section in `baseline` that each one translates, by its index. `translated` is as in
    `Record`.
    """
    by_hash = defaultdict(list)
    for recorded, at_mark in reversed(list(zip(baseline, translated, strict=False))):
        by_hash[at_mark].append(recorded)
    hashes = map(short_hash, page.outline.sections)
    return {index: by_hash[now].pop() for index, now in enumerate(hashes) if by_hash.get(now)}


def _sure_pairs(likeness: _Likeness, diffs: Sequence[SectionDiff], count: int) -> dict[int, int]:
    """Finds the pairs that are beyond doubt, wherever they stand.

    A section that the source has moved since the mark is never among them, since it counts as removed and
    added.
    """
    if not 0 < len(diffs) * count <= _MOST_PAIRS:
        return {}
    evidence = [[likeness.evidence(i, j) for j in range(count)] for i in range(len(diffs))]
    sure = {}
    for i, scores in enumerate(evidence):
        j = max(range(count), key=scores.__getitem__)
        rivals = [*scores[:j], *scores[j + 1 :], *(other[j] for other in evidence if other is not scores)]
        if diffs[i].old and diffs[i].new and scores[j] >= max(_SURE, max(rivals, default=0) + _SURE):
            sure[i] = j
    return sure
