"""What changed in a source, word by word, and where that is in the translation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import Literal

from specmill.core.cache import Cache, CachedTable
from specmill.docs.markdown.document import Part, Unit
from specmill.docs.markdown.spacing import UNSPACED
from specmill.docs.page import Page
from specmill.docs.sections.align import align_texts
from specmill.translations.status.earlier import earlier_sections
from specmill.translations.status.states import Row, history_key

Run = tuple[Literal["same", "removed", "added"], str]

_TOKEN = rf"\s+|[{UNSPACED}]|[^\W{UNSPACED}]+|."


@dataclass(frozen=True)
class LineEdit:
    """One paragraph, item, row or line of code."""

    words: list[Run]
    source_line: int | None
    line: int
    """The matching line of the translation or, for something new, the line that it goes before."""
    translation: str | None
    """What that line says; None for something new."""


@dataclass(frozen=True)
class SectionEdits:
    """One changed section of the source, with its place in the translation."""

    heading: str
    change: Literal["added", "removed", "changed"]
    source_line: int | None
    line: int
    edits: list[LineEdit] | None
    """None where git does not have the earlier text."""
    own_heading: str | None
    own_anchor: str | None
    """None where the translation has no such section."""


def edits_of(rows: Sequence[Row]) -> dict[Row, list[SectionEdits]]:
    """The `source_edits` of the outdated among the rows of one whole language, through the cache."""
    outdated = [row for row in rows if row.state == "outdated"]
    if not outdated:
        return {}
    tree = rows[0].inspector.tree
    cache = Cache(tree.repo.root, "translations", writable=tree.save_cache)
    table = CachedTable(cache, f"edits of {rows[0].language}", list[SectionEdits])
    found = {row: table.get(history_key(row), partial(source_edits, row)) for row in outdated}
    table.save()
    return found


def source_edits(row: Row) -> list[SectionEdits]:
    """What changed in each section of an outdated row's source, in the order of the page."""
    page, source = row.page, row.source
    if not (page and source and page.readable and row.state == "outdated"):
        return []
    hashes = {slot.old.hash for slot in row.changes if slot.old}
    versions = earlier_sections(row.inspector.tree, page, hashes)
    earlier = {key: version.parts[index] for key, (version, index) in versions.items()}
    found, next_line = [], len(page.lines) + 1
    for slot, index in reversed(row.matches):
        own = None if index is None else page.parts[index]
        if slot and slot.changed:
            new = None if slot.index is None else source.parts[slot.index]
            old = earlier.get(slot.old.hash) if slot.old else None
            section = None if index is None else page.outline.sections[index]
            found.append(
                SectionEdits(
                    heading=slot.name,
                    change=slot.change,
                    source_line=new.line if new else None,
                    line=own.line if own else next_line,
                    edits=None if slot.old and not old else list(part_edits(page, old, new, own, next_line)),
                    own_heading=section.name if section else None,
                    own_anchor=section.anchor if section else None,
                )
            )
        next_line = own.line if own else next_line
    return found[::-1]


def _lines(part: Part | None) -> list[Unit]:
    units = part.units if part else []
    return [Unit(unit.line + n, text) for unit in units for n, text in enumerate(unit.text.split("\n"))]


def part_edits(
    page: Page, old: Part | None, new: Part | None, own: Part | None, end: int
) -> Iterator[LineEdit]:
    """The edits from `old` to `new`. `own` is the section of `page` that translates `old`, and `end` the
    line after it."""
    before, after, translated = _lines(old), _lines(new), _lines(own)
    old_texts, new_texts = [unit.text for unit in before], [unit.text for unit in after]
    counterparts = {
        i: translated[j].line
        for i, j in align_texts(old_texts, [unit.text for unit in translated])
        if i is not None and j is not None
    }
    places = [end] * (len(before) + 1)
    for index in reversed(range(len(before))):
        places[index] = counterparts.get(index, places[index + 1])
    for tag, old_start, old_end, start, stop in SequenceMatcher(None, old_texts, new_texts).get_opcodes():
        if tag == "equal":
            continue
        position = old_start
        for i, j in align_texts(old_texts[old_start:old_end], new_texts[start:stop]):
            words = word_diff(
                "" if i is None else old_texts[position], "" if j is None else new_texts[start + j]
            )
            line = places[position]
            said = page.lines[line - 1].strip() if i is not None and position in counterparts else None
            if words:
                yield LineEdit(words, None if j is None else after[start + j].line, line, said)
            position += i is not None


def word_diff(old: str, new: str) -> list[Run]:
    """The new text in runs of words that are the same or were added, with those that were removed."""
    before: Sequence[str] = re.findall(_TOKEN, old)
    after: Sequence[str] = re.findall(_TOKEN, new)
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=len(after) > 2000)
    spans: list[list[str]] = []
    for tag, old_start, old_end, start, stop in matcher.get_opcodes():
        removed, added = "".join(before[old_start:old_end]), "".join(after[start:stop])
        # A space between two changed words is part of the change.
        same = tag == "equal" and not (spans and added.isspace())
        if same or not spans or spans[-1][0] == "same":
            spans.append(["same" if same else "changed", "", ""])
        spans[-1][1] += removed
        spans[-1][2] += added
    runs: list[Run] = []
    for kind, removed, added in spans:
        runs += [("same", added)] if kind == "same" else [("removed", removed), ("added", added)]
    return [run for run in runs if run[1]]
