"""What changed in a source, word by word, and where that is in the translation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain
from typing import Literal

from specmill.core.findings import SpecmillError
from specmill.docs.markdown.document import Part, Unit
from specmill.docs.markdown.parse import UNSPACED
from specmill.docs.page import Page, version_of
from specmill.docs.reading import content_hash, read_parts
from specmill.docs.sections.align import align_texts
from specmill.docs.sections.matching import match_sections
from specmill.docs.tree import Tree
from specmill.repo.root import DRAFT
from specmill.translations.status.history import History
from specmill.translations.status.states import Row

Run = tuple[Literal["same", "removed", "added"], str]

_TOKEN = re.compile(rf"\s+|[{UNSPACED}]|[^\W{UNSPACED}]+|.")


@dataclass(frozen=True)
class Edit:
    """One paragraph, item, row or line of code."""

    words: list[Run]
    source_line: int | None
    line: int
    """The matching line of the translation or, for something new, the line that it goes before."""
    translation: str | None
    """What that line says; None for something new."""


@dataclass(frozen=True)
class SectionEdits:
    heading: str
    change: Literal["added", "removed", "changed"]
    source_line: int | None
    line: int
    edits: list[Edit] | None
    """None where git does not have the earlier text."""


def source_edits(tree: Tree, row: Row, history: History | None) -> list[SectionEdits]:
    page, source = row.page, row.source
    if not (page and source and page.readable and row.state == "outdated"):
        return []
    earlier = _earlier_parts(tree, row, source, history)
    found, next_line = [], len(page.lines) + 1
    for slot, index in reversed(match_sections(page, source, row.slots)):
        own = None if index is None else page.parts[index]
        if slot and slot.changed:
            new = None if slot.index is None else source.parts[slot.index]
            old = earlier.get(slot.old.hash) if slot.old else None
            edits = None if slot.old and not old else list(_edits(page, old, new, own, next_line))
            change: Literal["added", "removed", "changed"] = (
                "changed" if slot.old and new else "added" if new else "removed"
            )
            found.append(
                SectionEdits(
                    slot.name, change, new.line if new else None, own.line if own else next_line, edits
                )
            )
        next_line = own.line if own else next_line
    return found[::-1]


def _earlier_parts(tree: Tree, row: Row, source: Page, history: History | None) -> dict[str, Part]:
    """The recorded sections, found by their hashes, which outlive a squash or a rebase."""
    wanted = {slot.old.hash for slot in row.changes if slot.old}
    found = {content_hash(part): part for part in source.parts}
    paths = [source.path]
    if row.page and row.page.record and row.page.record.source != source.name:
        paths.append(tree.folder(source.language) / row.page.record.source)
    if version := version_of(source.name):
        # A dated page was copied from the draft, which has its history.
        paths.append(tree.folder(source.language) / source.name.replace(version, DRAFT, 1))
    for data in chain.from_iterable(map(history.versions, paths)) if history else ():
        if wanted <= found.keys():
            break
        try:
            found |= {content_hash(part): part for part in read_parts(data, source.path)}
        except SpecmillError:
            continue
    return found


def _lines(part: Part | None) -> list[Unit]:
    units = part.units if part else []
    return [Unit(unit.line + n, text) for unit in units for n, text in enumerate(unit.text.split("\n"))]


def _edits(page: Page, old: Part | None, new: Part | None, own: Part | None, end: int) -> Iterator[Edit]:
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
            words = _word_diff(
                "" if i is None else old_texts[position], "" if j is None else new_texts[start + j]
            )
            line = places[position]
            said = page.lines[line - 1].strip() if i is not None and position in counterparts else None
            if words:
                yield Edit(words, None if j is None else after[start + j].line, line, said)
            position += i is not None


def _word_diff(old: str, new: str) -> list[Run]:
    before: Sequence[str] = _TOKEN.findall(old)
    after: Sequence[str] = _TOKEN.findall(new)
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
