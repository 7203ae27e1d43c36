"""What changed in a source or a description, word by word, and where that is in the translation."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile
from typing import Literal

from specmill.core.cache import CachedTable
from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.document import UNSPACED, Block, Section, analyzed_blocks
from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.sections import SectionDiff, compare_sections
from specmill.docs.tree import Tree
from specmill.translations.catalog import Descriptions, description_entries, version_descriptions
from specmill.translations.history import History, earlier_sections, history_of
from specmill.translations.states import Row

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
    """The whole of the text that starts on that line; None for something new."""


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
    markdown: str | None
    """An added section, as the source has it written."""


@dataclass(frozen=True)
class DescriptionEdit:
    """A description in the schemas that has changed since it was translated."""

    places: tuple[str, ...]
    source: str
    words: list[Run]
    line: int | None
    """Of its entry in schema.po."""
    translation: str


@dataclass(frozen=True)
class SourceChange:
    """How a branch changes one source, and whose translations that outdates."""

    source: Page
    languages: list[str]
    sections: list[tuple[SectionDiff, list[LineEdit]]]


def edits_of(rows: Sequence[Row]) -> dict[Row, list[SectionEdits]]:
    """The `source_edits` of the outdated among the rows of one whole language, through the cache."""
    outdated = [row for row in rows if row.state == "outdated"]
    if not outdated:
        return {}
    table = CachedTable(rows[0].inspector.cache, f"edits of {rows[0].language}", list[SectionEdits])
    history = history_of(rows[0].inspector.tree)
    commits = f"{history.head} {history.checkout.is_shallow}" if history else ""
    found = {}
    for row in outdated:
        pages = [(page.name, page.digest) for page in (row.page, row.source) if page]
        key = digest(commits, ascii(pages), *(stamp.hash for stamp in row.baseline))
        found[row] = table.get(key, partial(source_edits, row))
    table.save()
    return found


def source_edits(row: Row) -> list[SectionEdits]:
    """What changed in each section of an outdated row's source, in the order of the page."""
    page, source = row.page, row.source
    if not (page and source and page.readable and row.state == "outdated"):
        return []
    hashes = {diff.old.hash for diff in row.changes if diff.old}
    versions = earlier_sections(row.inspector.tree, page, hashes)
    earlier = {key: version.sections[index] for key, (version, index) in versions.items()}
    found, next_line = [], len(page.lines) + 1
    for diff, index in reversed(row.matches):
        own = None if index is None else page.sections[index]
        if diff and diff.changed:
            new = None if diff.index is None else source.sections[diff.index]
            old = earlier.get(diff.old.hash) if diff.old else None
            section = None if index is None else page.outline.sections[index]
            added = source.lines[new.line - 1 : new.last_line] if new and not diff.old else []
            edits = SectionEdits(
                heading=diff.name,
                change=diff.change,
                source_line=new.line if new else None,
                line=own.line if own else next_line,
                edits=None if diff.old and not old else list(_part_edits(row, old, new, own, next_line)),
                own_heading=section.name if section else None,
                own_anchor=section.anchor if section else None,
                markdown="\n".join(added).rstrip() or None,
            )
            found.append(edits)
        next_line = own.line if own else next_line
    return found[::-1]


def description_edits(tree: Tree, language: Language, descriptions: Descriptions) -> list[DescriptionEdit]:
    """They are found whether or not `update-po` has been run since the change."""
    found = []
    for entry in description_entries(tree.repo, language, descriptions):
        if entry.fuzzy and entry.previous and entry.previous != entry.source:
            words, line = _word_diff(entry.previous, entry.source), entry.line or None
            found.append(DescriptionEdit(entry.references, entry.source, words, line, entry.translation))
    return found


def _part_edits(
    row: Row, old: Section | None, new: Section | None, translation: Section | None = None, end: int = 0
) -> Iterator[LineEdit]:
    """The edits from `old` to `new`. `translation` is the section of the row's page that translates `old`,
    and `end` the line after it."""
    # A report without edits, or with cached ones, has no need of this slow import.
    from specmill.translations.rules.pairing import pair_blocks

    assert row.page and row.source
    before, after, translated = _blocks(old), _blocks(new), _blocks(translation)
    across, within = (row.inspector.language_pair(page.language) for page in (row.page, row.source))
    counterparts = [other for block, other in pair_blocks(before, translated, across) if block]
    places = [end] * (len(before) + 1)
    for index, counterpart in reversed(list(enumerate(counterparts))):
        places[index] = counterpart.line if counterpart else places[index + 1]
    starts = {end, *(block.line for block in translated)}
    matcher = SequenceMatcher(None, [block.text for block in before], [block.text for block in after])
    for tag, position, old_end, start, stop in matcher.get_opcodes():
        pairs = () if tag == "equal" else pair_blocks(before[position:old_end], after[start:stop], within)
        for was, now in pairs:
            counterpart = counterparts[position] if was else None
            quote = _as_written(row.page, counterpart, starts) if counterpart else None
            if words := _word_diff(was.text if was else "", now.text if now else ""):
                yield LineEdit(words, now.line if now else None, places[position], quote)
            position += was is not None


def _blocks(part: Section | None) -> list[Block]:
    """The part's blocks, with each line of code as one."""
    return [
        block._replace(line=block.line + offset, text=text)
        for block in (analyzed_blocks(part) if part else ())
        for offset, text in enumerate(block.text.split("\n"))
    ]


def _as_written(page: Page, block: Block, starts: set[int]) -> str:
    """The block's lines, up to a blank one or to the start of another block."""
    first = block.text if block.kind == "setting" else page.lines[block.line - 1].strip()
    below = range(block.line + 1, len(page.lines) + 1) if block.kind in ("paragraph", "item") else ()
    rest = takewhile(bool, ("" if line in starts else page.lines[line - 1].strip() for line in below))
    return "\n".join([first, *rest])


def _word_diff(old: str, new: str) -> list[Run]:
    """The new text in runs of words that are the same or were added, with those that were removed."""
    before, after = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=len(after) > 2000)
    runs: list[Run] = []
    removed = added = ""
    for tag, old_start, old_end, start, stop in matcher.get_opcodes():
        text = "".join(after[start:stop])
        # A space between two changed words is part of the change.
        if tag == "equal" and not ((removed or added) and text.isspace()):
            runs += [("removed", removed), ("added", added), ("same", text)]
            removed = added = ""
        else:
            removed, added = removed + "".join(before[old_start:old_end]), added + text
    runs += [("removed", removed), ("added", added)]
    return [run for run in runs if run[1]]


def fork_point(tree: Tree, ref: str) -> tuple[History, str]:
    """The commit at which the present branch left `ref`. In a clone too shallow to tell, `ref` itself."""
    history = history_of(tree)
    commit = history and history.checkout.resolve(f"{ref}^{{commit}}")
    if not (history and commit):
        fix = "Name a branch, tag or commit. In CI, fetch it first."
        raise SpecmillError(Finding("ref-unknown", f"Git knows no commit {ref}.", fix=fix))
    return history, history.checkout.ask("merge-base", commit, history.head) or commit


def descriptions_at(tree: Tree, commit: str) -> Collection[str]:
    """Those of the draft at a commit. There are none if it had no draft that can be read."""
    draft = tree.repo.layout.draft_at(commit)
    try:
        return {text for text, _ in version_descriptions(draft)} if draft else ()
    except SpecmillError:
        return ()


def source_changes(rows: Sequence[Row], history: History, commit: str) -> Iterator[SourceChange]:
    """Each source whose changes since `commit` some translation among the rows has not followed."""
    by_source: dict[Page, list[Row]] = {}
    for row in rows:
        if row.source and row.source.readable and row.page and not row.copy:
            by_source.setdefault(row.source, []).append(row)
    for source, own in by_source.items():
        before = history.page_at(commit, source)
        if not before or before is source or not before.readable:
            continue
        compared = compare_sections(before.outline.sections, source.outline.sections)
        diffs = [diff for diff in compared if diff.changed]
        languages = [row.language for row in own if _lags(row, diffs, history, commit)]
        if languages:
            parts = dict(zip((each.hash for each in before.outline.sections), before.sections, strict=True))
            sections = []
            for diff in diffs:
                new = None if diff.index is None else source.sections[diff.index]
                old = parts[diff.old.hash] if diff.old else None
                sections.append((diff, list(_part_edits(own[0], old, new))))
            yield SourceChange(source, languages, sections)


def _lags(row: Row, diffs: Sequence[SectionDiff], history: History, commit: str) -> bool:
    if row.state == "unverified" and row.page:
        # A shallow clone cannot call it outdated, but the branch has left it as it was.
        return bool(diffs) and history.at(commit, row.page.path) == row.page.data
    pending = {(diff.change == "removed", diff.versions[-1].hash) for diff in row.changes}
    return any((diff.change == "removed", diff.versions[-1].hash) in pending for diff in diffs)


def orphaned_since(rows: Sequence[Row], history: History, commit: str) -> dict[str, list[str]]:
    """Each source that was deleted or renamed since `commit`, with the languages whose translation of it
    that leaves without a source."""
    orphaned: dict[str, list[str]] = {}
    for row in rows:
        if row.page and not row.source:
            tree, name = row.inspector.tree, row.page.record.source if row.page.record else row.page.name
            path = tree.path_of(tree.languages.base, name)
            if ".." not in path.parts and path.is_relative_to(tree.repo.root) and history.at(commit, path):
                orphaned.setdefault(tree.repo.relative(path), []).append(row.language)
    return orphaned
