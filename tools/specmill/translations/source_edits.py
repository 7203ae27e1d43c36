"""Finds the words that changed in a source or a schema's description, and their place in the translation.

`source_edits` and `description_edits` go back to what a translation was made from. `source_changes` goes back
only to where a branch began.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile
from typing import Literal

from specmill.core.cache import CachedTable
from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.document import UNSPACED, Block, Section, analyzed_blocks
from specmill.docs.languages import Language
from specmill.docs.page import Page
from specmill.docs.sections import SectionDiff, compare_sections
from specmill.docs.tree import Tree
from specmill.translations.catalog import Descriptions, description_entries, version_descriptions
from specmill.translations.history import History, earlier_sections, history_of
from specmill.translations.states import Row

Run = tuple[Literal["same", "removed", "added"], str]
"""Some words that are the same in an old and a new text, or that only one of the two has."""

_TOKEN = rf"\s+|[{UNSPACED}]|[^\W{UNSPACED}]+|."


@dataclass(frozen=True)
class LineEdit:
    """The change to one paragraph, item, row or line of code."""

    words: list[Run]
    source_line: int | None
    line: int
    """The matching line of the translation or, for something new, the line that it goes before."""
    translation: str | None
    """The whole of the translated block that starts on that line, or None for something new."""


@dataclass(frozen=True)
class SectionEdits:
    """One changed section of the source, with its place in the translation. JSON has these field names."""

    heading: str
    change: Literal["added", "removed", "changed"]
    source_line: int | None
    line: int
    edits: list[LineEdit] | None
    """This is None if git does not have the earlier text."""
    own_heading: str | None
    own_anchor: str | None
    """The heading and the anchor in the translation. Both are None if it lacks the section."""
    markdown: str | None
    """The source's Markdown, if the section was added."""


@dataclass(frozen=True)
class DescriptionEdit:
    """A description in the schemas that has changed since it was translated."""

    places: tuple[str, ...]
    source: str
    words: list[Run]
    line: int | None
    """The line of its entry in schema.po."""
    translation: str


@dataclass(frozen=True)
class SourceChange:
    """How a branch changes one source, and whose translations that outdates."""

    source: Page
    languages: list[str]
    sections: list[tuple[SectionDiff, list[LineEdit]]]


def edits_of(rows: Sequence[Row]) -> dict[Row, list[SectionEdits]]:
    """Returns the `source_edits` of each outdated row, through the cache.

    `rows` must be one whole language.
    """
    outdated = [row for row in rows if row.state == "outdated"]
    if not outdated:
        return {}
    table = CachedTable(rows[0].inspector.cache, f"edits of {rows[0].language}", list[SectionEdits])
    history = history_of(rows[0].inspector.tree)
    commits = f"{history.head} {history.checkout.is_shallow}" if history else ""
    edits = {}
    for row in outdated:
        pages = [(page.name, page.digest) for page in (row.page, row.source) if page]
        key = digest(commits, ascii(pages), *(section.hash for section in row.baseline))
        edits[row] = table.get(key, partial(source_edits, row))
    table.save()
    return edits


def source_edits(row: Row) -> list[SectionEdits]:
    """Returns what changed in each section of an outdated row's source, in the order of the page."""
    page, source = row.page, row.source
    if not (page and source and page.readable and row.state == "outdated"):
        return []
    hashes = {diff.old.hash for diff in row.changes if diff.old}
    versions = earlier_sections(row.inspector.tree, page, hashes)
    earlier = {key: version.sections[index] for key, (version, index) in versions.items()}
    sections, next_line = [], len(page.lines) + 1
    for diff, position in reversed(row.matches):
        translation = None if position is None else page.sections[position]
        line = translation.line if translation else next_line
        if diff and diff.changed:
            new = None if diff.index is None else source.sections[diff.index]
            old = earlier.get(diff.old.hash) if diff.old else None
            outline = None if position is None else page.outline.sections[position]
            added = source.lines[new.line - 1 : new.last_line] if new and not diff.old else []
            edits = SectionEdits(
                heading=diff.name,
                change=diff.change,
                source_line=new.line if new else None,
                line=line,
                edits=None
                if diff.old and not old
                else list(_line_edits(row, old, new, translation, next_line)),
                own_heading=outline.name if outline else None,
                own_anchor=outline.anchor if outline else None,
                markdown="\n".join(added).rstrip() or None,
            )
            sections.append(edits)
        next_line = line
    return sections[::-1]


def description_edits(tree: Tree, language: Language, descriptions: Descriptions) -> list[DescriptionEdit]:
    """Returns the descriptions that changed after they were translated, even before `update-po` has run."""
    edits = []
    for entry in description_entries(tree.repo, language, descriptions):
        if entry.fuzzy and entry.previous and entry.previous != entry.source:
            words, line = _word_diff(entry.previous, entry.source), entry.line or None
            edits.append(DescriptionEdit(entry.references, entry.source, words, line, entry.translation))
    return edits


def _line_edits(
    row: Row, old: Section | None, new: Section | None, translation: Section | None = None, end: int = 0
) -> Iterator[LineEdit]:
    """Yields the edits from `old` to `new`.

    `translation` is the section of the row's page that translates `old`, and `end` is the line after it.
    """
    # A report without edits, or with cached ones, has no need of this slow import.
    from specmill.translations.rules.pairing import pair_blocks

    assert row.page and row.source
    before, after, translated = _blocks(old), _blocks(new), _blocks(translation)
    to_translation, to_source = (
        row.inspector.language_pair(page.language) for page in (row.page, row.source)
    )
    counterparts = [other for block, other in pair_blocks(before, translated, to_translation) if block]
    lines = [end] * (len(before) + 1)
    for index, counterpart in reversed(list(enumerate(counterparts))):
        lines[index] = counterpart.line if counterpart else lines[index + 1]
    starts = {end, *(block.line for block in translated)}
    matcher = SequenceMatcher(None, [block.text for block in before], [block.text for block in after])
    for tag, position, old_end, start, stop in matcher.get_opcodes():
        pairs = () if tag == "equal" else pair_blocks(before[position:old_end], after[start:stop], to_source)
        for old_block, new_block in pairs:
            counterpart = counterparts[position] if old_block else None
            quote = _as_written(row.page, counterpart, starts) if counterpart else None
            if words := _word_diff(old_block.text if old_block else "", new_block.text if new_block else ""):
                yield LineEdit(words, new_block.line if new_block else None, lines[position], quote)
            position += old_block is not None


def _blocks(section: Section | None) -> list[Block]:
    """Returns a section's blocks, with each line of code as a block of its own."""
    return [
        block._replace(line=block.line + offset, text=text)
        for block in (analyzed_blocks(section) if section else ())
        for offset, text in enumerate(block.text.split("\n"))
    ]


def _as_written(page: Page, block: Block, starts: set[int]) -> str:
    """Quotes a block as the page has it, up to a blank line or to the start of another block."""
    if block.line > len(page.lines):
        return ""  # The parser has supplied the closing fence of a code block that the page leaves open.
    first = block.text if block.kind == "setting" else page.lines[block.line - 1].strip()
    below = range(block.line + 1, len(page.lines) + 1) if block.kind in ("paragraph", "item") else ()
    rest = takewhile(bool, ("" if line in starts else page.lines[line - 1].strip() for line in below))
    return "\n".join([first, *rest])


def _word_diff(old: str, new: str) -> list[Run]:
    """Splits two texts into runs of words that are the same, were removed or were added."""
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
    """Finds the commit at which the present branch left `ref`.

    In a clone too shallow to tell, that is `ref`.
    """
    history = history_of(tree)
    commit = history and history.checkout.resolve(f"{ref}^{{commit}}")
    if not (history and commit):
        fix = "Name a branch, tag or commit. In CI, fetch it first."
        raise SpecmillError(Finding(RuleName.REF_UNKNOWN, f"Git knows no commit {ref}.", fix=fix))
    return history, history.checkout.ask("merge-base", commit, history.head) or commit


def descriptions_at(tree: Tree, commit: str) -> Collection[str]:
    """Returns the descriptions in the draft at a commit.

    There are none if it had no draft that can be read.
    """
    draft = tree.repo.layout.draft_at(commit)
    try:
        return {text for text, _ in version_descriptions(draft)} if draft else ()
    except SpecmillError:
        return ()


def source_changes(rows: Sequence[Row], history: History, commit: str) -> Iterator[SourceChange]:
    """Yields each source whose changes since `commit` some translation among the rows has not followed."""
    by_source: dict[Page, list[Row]] = {}
    for row in rows:
        if row.source and row.source.readable and row.page and not row.copy:
            by_source.setdefault(row.source, []).append(row)
    for source, translated in by_source.items():
        before = history.page_at(commit, source)
        if not before or before is source or not before.readable:
            continue
        compared = compare_sections(before.outline.sections, source.outline.sections)
        diffs = [diff for diff in compared if diff.changed]
        languages = [row.language for row in translated if _lags(row, diffs, history, commit)]
        if languages:
            by_hash = dict(
                zip((section.hash for section in before.outline.sections), before.sections, strict=True)
            )
            sections = []
            for diff in diffs:
                new = None if diff.index is None else source.sections[diff.index]
                old = by_hash[diff.old.hash] if diff.old else None
                sections.append((diff, list(_line_edits(translated[0], old, new))))
            yield SourceChange(source, languages, sections)


def _lags(row: Row, diffs: Sequence[SectionDiff], history: History, commit: str) -> bool:
    """Tells whether the row's translation has yet to follow any of `diffs`."""
    if row.state == "unverified" and row.page:
        # A shallow clone cannot call it outdated, but the branch has left it as it was.
        return bool(diffs) and history.at(commit, row.page.path) == row.page.data
    pending = {(diff.change == "removed", diff.versions[-1].hash) for diff in row.changes}
    return any((diff.change == "removed", diff.versions[-1].hash) in pending for diff in diffs)


def orphaned_since(rows: Sequence[Row], history: History, commit: str) -> dict[str, list[str]]:
    """Maps each source that is gone since `commit` to the languages in which it has left an orphan."""
    orphaned: dict[str, list[str]] = {}
    for row in rows:
        if row.page and not row.source:
            tree, name = row.inspector.tree, row.page.record.source if row.page.record else row.page.name
            path = tree.path_of(tree.languages.base, name)
            if ".." not in path.parts and path.is_relative_to(tree.repo.root) and history.at(commit, path):
                orphaned.setdefault(tree.repo.relative(path), []).append(row.language)
    return orphaned
