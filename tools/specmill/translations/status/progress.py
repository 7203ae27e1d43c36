"""Counts words: how many are translated, how many of those are verified, and how many are left."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import msgspec

from specmill.core.cache import Cache, CachedTable
from specmill.docs.names import version_of
from specmill.docs.outline import Section
from specmill.docs.specification import is_draft
from specmill.repo.settings.translations import State
from specmill.translations.compare.copies import SENTENCE_WORDS
from specmill.translations.compare.problem import words_undone
from specmill.translations.status.earlier import earlier_sections
from specmill.translations.status.states import Row, history_key


class WordCount(msgspec.Struct, frozen=True):
    """The words of one source. Each is done, reusable or left."""

    done: int = 0
    verified: int = 0
    """Those of the done ones that a mark vouches for."""
    reusable: int = 0
    """Not in place, but translated elsewhere in the language, or counted as left on another page."""
    left: int = 0
    moved: tuple[str, ...] = ()
    """The headings of the sections whose whole text has come from elsewhere, or has gone elsewhere."""


class Summary(msgspec.Struct, frozen=True):
    """The totals of one language."""

    counts: dict[State, int]
    words: int
    words_done: int
    words_verified: int
    words_reusable: int
    words_left: int

    @property
    def percent(self) -> float:
        """The share of the source's words that need no work, rounded down so that 100 means all."""
        return self._share(self.words_done)

    @property
    def verified_percent(self) -> float:
        return self._share(self.words_verified)

    def _share(self, words: int) -> float:
        return 1000 * words // self.words / 10 if self.words else 100.0


def summary_of(counts: dict[Row, WordCount]) -> Summary:
    """The totals of what `count_words` gave."""
    return Summary(
        dict(Counter(row.state for row in counts)),
        sum(row.words for row in counts),
        sum(count.done for count in counts.values()),
        sum(count.verified for count in counts.values()),
        sum(count.reusable for count in counts.values()),
        sum(count.left for count in counts.values()),
    )


def summarize(rows: Iterable[Row]) -> dict[str, Summary]:
    """The totals of each language that has a row, by its tag."""
    by_language: dict[str, list[Row]] = {}
    for row in rows:
        by_language.setdefault(row.language, []).append(row)
    return {tag: summary_of(count_words(own)) for tag, own in by_language.items()}


def count_words(rows: Sequence[Row]) -> dict[Row, WordCount]:
    """Counts the rows of one language. They are taken together, as none is asked for what another has."""
    undone = {row: _undone(row) for row in rows}
    known = (
        _Translated(undone) if any(undone.values()) or any(row.changes for row in rows) else _Translated({})
    )
    asked: set[str] = set()
    counts = {}
    # A released specification comes last, so that the words that it shares with the draft count there.
    for row in sorted(rows, key=_is_released):
        counts[row] = _count(row, undone[row], known, asked)
    return {row: counts[row] for row in rows}


def _is_released(row: Row) -> bool:
    version = version_of(row.name)
    return bool(version) and not is_draft(row.inspector.tree.repo, version)


def _is_to_start(row: Row) -> bool:
    return row.copy or not (row.page and row.page.readable)


def _undone(row: Row) -> dict[int, int]:
    """The words that are not rightly in place, by the index of the source's section."""
    sections = row.source.outline.sections if row.source else ()
    if _is_to_start(row):
        return {index: section.words for index, section in enumerate(sections)}
    changed = {slot.index: slot.new.words for slot in row.changes if slot.new and slot.index is not None}
    return words_undone(row.problems, sections) | changed


def _count(row: Row, undone: dict[int, int], known: "_Translated", asked: set[str]) -> WordCount:
    if not row.source:
        return WordCount()
    sections = row.source.outline.sections
    edited = {slot.index: slot.old for slot in row.changes}
    reusable, moved = 0, []
    for index, words in undone.items():
        section = sections[index]
        if index in edited or _is_to_start(row):
            old = edited.get(index)
            had = known.words_of(section, old.hash if old else None)
        else:
            had = words if section.hash in known.sections else 0
        if words and had == words and not edited.get(index):
            moved.append(section.name)
        reusable += words if section.hash in asked else had
    moved += [
        slot.name for slot in row.changes if slot.old and not slot.new and known.lives_on(slot.old.hash)
    ]
    asked.update(sections[index].hash for index, words in undone.items() if words == sections[index].words)
    # A page that needs any work at all is never complete.
    needs_work = row.state == "outdated" or _is_to_start(row) or row.errors > 0
    not_done = max(sum(undone.values()), int(needs_work)) if row.source.readable else row.words
    done = max(row.words - not_done, 0)
    if moved and not undone:
        reusable = not_done
    if row.state == "outdated" and not moved:
        reusable = min(reusable, not_done - 1)
    return WordCount(
        done, done if row.marked else 0, reusable, not_done - reusable, tuple(dict.fromkeys(moved))
    )


class _Translated:
    """The source text that a language has a sound translation of, wherever that stands."""

    def __init__(self, undone: dict[Row, dict[int, int]]) -> None:
        self.sections: set[str] = set()
        self._blocks: set[int] = set()
        self._sources = [row.source for row in undone if row.source]
        stale = []
        for row, own in undone.items():
            if _is_to_start(row):
                continue
            for index, section in enumerate(row.source.outline.sections if row.source else ()):
                if index not in own:
                    self.sections.add(section.hash)
                    self._blocks.update(section.blocks)
            if row.changes or not row.source:
                stale.append(row)
        self._earlier = _earlier_blocks(stale) if stale else {}
        self.sections.update(self._earlier)
        self._blocks.update(*self._earlier.values())

    def lives_on(self, removed: str) -> bool:
        """Whether the section with this hash, which one source has dropped, now stands in some source."""
        blocks = self._earlier.get(removed)
        return removed in self._present or bool(blocks and frozenset(blocks) in self._present)

    @cached_property
    def _present(self) -> set[str | frozenset[int]]:
        sections = [section for source in self._sources for section in source.outline.sections]
        return {*(section.hash for section in sections), *(frozenset(section.blocks) for section in sections)}

    def words_of(self, section: Section, was: str | None) -> int:
        """How many words of a section need no translator. If it is an edit of the section whose hash
        `was` that, it has to be read again in full, apart from what came to it from elsewhere."""
        if section.hash in self.sections:
            return section.words
        new = [words for block, words in section.blocks.items() if block not in self._blocks]
        own = set(self._earlier.get(was or "", ()))
        if not new:
            return section.words
        return sum(
            words
            for block, words in section.blocks.items()
            if block in self._blocks and block not in own and words >= SENTENCE_WORDS
        )


def _earlier_blocks(rows: list[Row]) -> dict[str, list[int]]:
    """By their hashes, the sections that these pages translate and their sources no longer have, each with
    the checksums of its blocks if git has them."""
    tree = rows[0].inspector.tree
    cache = Cache(tree.repo.root, "translations", writable=tree.save_cache)
    table = CachedTable(cache, f"earlier blocks of {rows[0].language}", dict[str, list[int]])
    blocks: dict[str, list[int]] = {}
    for row in rows:
        blocks |= table.get(history_key(row), partial(_read_earlier_blocks, row))
    table.save()
    return blocks


def _read_earlier_blocks(row: Row) -> dict[str, list[int]]:
    page = row.page
    assert page
    if row.source:
        stamps = [
            slot.old for slot, own in row.matches if slot and slot.old and slot.changed and own is not None
        ]
    else:
        stamps = list(page.record.sections if page.record else ())
    blocks = {stamp.hash: list(stamp.blocks) if isinstance(stamp, Section) else [] for stamp in stamps}
    unread = {stamp.hash for stamp in stamps if not isinstance(stamp, Section)}
    for key, (version, index) in earlier_sections(row.inspector.tree, page, unread).items():
        blocks[key] = list(version.outline.sections[index].blocks)
    return blocks
