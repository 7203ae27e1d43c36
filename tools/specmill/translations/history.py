"""Decides which of a source's changes a mark clears: those whose translation was touched since the last.

What git knows of earlier pages. The state of a page that `mark` has recorded never depends on it.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from specmill.core.cache import CachedTable
from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.core.git import Checkout, GitFailure
from specmill.docs.names import version_of
from specmill.docs.page import Page, SectionOutline
from specmill.docs.record import ABSENT, RecordedSection, fingerprint, hash_as_imported, short_hash
from specmill.docs.sections import Match, compare_sections, match_sections, same_content
from specmill.docs.tree import Tree
from specmill.repo.settings import DRAFT
from specmill.translations.inspector import inspector_of
from specmill.translations.rules.findings import Feedback, Rule, brief, finding_at


def clear_changes(
    page: Page, source: Page, baseline: Sequence[RecordedSection], translated: Sequence[str] | None
) -> tuple[Sequence[RecordedSection], list[Match]]:
    """The source as the page now translates it (new where a change is cleared, and old elsewhere), and the
    changes that are not cleared. `translated` has the `short_hash` of each stamp's translation at the last
    mark. Where that is not known, no section counts as touched."""
    diffs = compare_sections(baseline, source.outline.sections)
    earlier, at_mark = {stamp.hash for stamp in baseline}, set(translated or ())
    stamps: list[RecordedSection | None] = []
    untouched = []
    for match in match_sections(page, source, diffs, translated or ()):
        diff, own = match
        if not diff:
            continue
        if not diff.changed:
            cleared = True
        elif own is None or not diff.new:
            # What the source has dropped must be gone, and all else must be there.
            cleared = own is None and not diff.new
        else:
            section = page.outline.sections[own]
            touched = translated is not None and short_hash(section) not in at_mark
            touched &= not (page.record and hash_as_imported(section) in page.record.confirmed)
            cleared = touched or (not diff.old and diff.new.hash in earlier)  # It has only moved.
        stamps.append(diff.new if cleared else diff.old)
        if not cleared:
            untouched.append(match)
    return tuple(filter(None, stamps)), untouched


def untouched_finding(page: Page, match: Match, remedy: str) -> Finding:
    """A warning about a change that was not cleared. `remedy` is the way to say that it needs no edit."""
    diff, own = match
    assert diff
    name = brief(diff.name)
    if own is None:
        line, fix = 1, Feedback.TRANSLATE()
    else:
        line = page.outline.sections[own].line
        fix = Feedback.UPDATE_OR_SAY(remedy) if diff.new else Feedback.FOLLOW_SOURCE()
    return finding_at(Rule.NOT_UPDATED, line, Feedback.NOT_UPDATED(name), fix, "warning")


def translated_hashes(page: Page, source: Page, baseline: Sequence[RecordedSection]) -> tuple[str, ...]:
    """What a record of `baseline` keeps as `translated`, for the page as it is now."""
    matches = match_sections(page, source, compare_sections(baseline, source.outline.sections))
    sections = page.outline.sections
    return tuple(
        ABSENT if own is None else short_hash(sections[own]) for diff, own in matches if diff and diff.old
    )


class _Change(NamedTuple):
    commit: str
    name: str
    """The file's name in that commit."""
    edited: bool
    """False where it was only renamed."""


class History:
    """The commits up to `head` that touch the docs' `folder`. A failure of git raises `GitFailure`."""

    def __init__(self, checkout: Checkout, folder: Path, head: str) -> None:
        self.checkout = checkout
        self.head = head
        self._folder = folder
        self._page_with = cache(lambda page, data: page if data == page.data else page.with_data(data))

    def at(self, commit: str, path: Path) -> bytes | None:
        """A file as of a commit, under whichever name it had then. None if it did not exist."""
        name = self.checkout.name(path)
        data = self._read(commit, name)
        if data is not None:
            return data
        earlier_names = dict.fromkeys(change.name for change in self._changes_of(name) if change.name != name)
        contents = (self._read(commit, then) for then in earlier_names)
        return next((data for data in contents if data is not None), None)

    def last_edit(self, path: Path) -> str | None:
        """The newest commit that changed the file's content."""
        changes = self._changes_of(self.checkout.name(path))
        return next((change.commit for change in changes if change.edited), None)

    def edits(self, page: Page) -> Iterator[tuple[str, Page]]:
        """Each commit that changed the page's content, with the page as it left it, newest first."""
        for change in self._changes_of(self.checkout.name(page.path)):
            data = self._read(change.commit, change.name) if change.edited else None
            if data is not None:
                yield change.commit, self._page_with(page, data)

    def page_at(self, commit: str, page: Page) -> Page | None:
        """The page as of a commit. None if it did not exist, or was empty."""
        data = self.at(commit, page.path)
        return self._page_with(page, data) if data else None

    def earlier_pages(self, page: Page, path: Path | None = None) -> Iterator[Page]:
        """The page with each committed content of its file, or of that at `path`, newest first."""
        name = self.checkout.name(path or page.path)
        # The log is read only after the first.
        if (newest := self._read(self.head, name)) is not None:
            yield self._page_with(page, newest)
        for change in self._changes_of(name) or self._changes_of(f"/{name}"):
            if (data := self._read(change.commit, change.name)) is not None:
                yield self._page_with(page, data)

    def _read(self, commit: str, name: str) -> bytes | None:
        data = self.checkout.read_object(f"{commit}:{name}")
        if data is None and self.checkout.resolve(f"{commit}:{name}"):
            raise GitFailure("cat-file", f"The content of {name} at {commit} is missing from the repository.")
        return data

    def _changes_of(self, name: str) -> list[_Change]:
        return self._changes.get(unicodedata.normalize("NFC", name), [])

    @cached_property
    def _changes(self) -> dict[str, list[_Change]]:
        """For each file by its last name, the commits that touched it, newest first. An earlier name has
        those of its time, and a slash before it."""
        options = ("--name-status", "-M", "-z", "--topo-order", "--format=%x01%H", "--no-show-signature")
        log = self.checkout.run_bytes(
            "log", *options, "--root", "--no-follow", self.head, "--", self.checkout.pathspec(self._folder)
        )
        changes: dict[str, list[_Change]] = defaultdict(list)
        last_names: dict[str, str] = {}
        for entry in os.fsdecode(log).split("\x01")[1:]:
            commit, *rest = entry.rstrip("\0").split("\0")
            fields = iter(rest)
            renames = {}
            for status in map(str.strip, fields):
                before = next(fields)
                name = next(fields) if status.startswith("R") else before
                last = last_names.get(name) or unicodedata.normalize("NFC", name)
                for key in [] if status == "D" else [last, f"/{name}"] if name in last_names else [last]:
                    changes[key].append(_Change(commit, name, status != "R100"))
                if before != name:
                    renames[before] = last
            last_names |= renames
        return changes


@lru_cache(maxsize=1)
def history_of(tree: Tree) -> History | None:
    """None without git, or before the first commit. All who work on one tree share it, and its one log."""
    checkout = tree.repo.checkout
    head = checkout and checkout.resolve("HEAD")
    return History(checkout, tree.layout.directory, head) if checkout and head else None


def earlier_sections(tree: Tree, page: Page, hashes: Collection[str]) -> dict[str, tuple[Page, int]]:
    """Those sections of a translation's source that can be found by their hashes, which outlive a squash
    or a rebase: each as a version of the source, and its place there."""
    found: dict[str, tuple[Page, int]] = {}
    for source in _source_versions(tree, page) if hashes else ():
        for index, section in enumerate(source.outline.sections):
            if section.hash in hashes and section.hash not in found:
                found[section.hash] = source, index
        if len(found) == len(hashes):
            break
    return found


def source_with_fingerprint(tree: Tree, page: Page, wanted: str) -> Page | None:
    """A translation's source, now or earlier, in the state that has this fingerprint."""
    versions = _source_versions(tree, page)
    return next((source for source in versions if fingerprint(source.outline.sections) == wanted), None)


def _source_versions(tree: Tree, page: Page) -> Iterator[Page]:
    source = tree.sources.get(page.source or "")
    if source:
        yield source
    history = history_of(tree)
    names = [name for name in (page.source, page.record and page.record.source) if name]
    if names and (version := version_of(names[0])):
        # A released page was copied from the draft, or from another version, which has its history.
        others = (DRAFT, tree.repo.layout.settings.draft, *filter(None, map(version_of, tree.sources)))
        names += [names[0].replace(f"/{version}/", f"/{other}/", 1) for other in others]
    for path in (tree.path_of(tree.languages.base, name) for name in dict.fromkeys(names)):
        if history and ".." not in path.parts and path.is_relative_to(tree.layout.directory):
            yield from history.earlier_pages(source or page, path)


def translation_at_mark(
    tree: Tree, page: Page, baseline: Sequence[RecordedSection]
) -> tuple[str, ...] | None:
    """What `Record.translated` would say of each stamp, going by the commit that wrote the mark that
    `baseline` comes from. For a page that has none, by its last commit. None where git cannot tell."""
    history = history_of(tree)
    if not history:
        return None
    is_recorded = bool(page.record and same_content(page.record.sections, baseline))

    def mark_of(version: Page) -> object:
        return version.outline.record if is_recorded else version.outline.translated_from

    versions = history.earlier_pages(page)
    if mark_of(page):
        at_mark = [None, *takewhile(lambda version: mark_of(version) == mark_of(page), versions)][-1]
    else:
        at_mark = next(versions, None)
    source = tree.sources.get(page.source or "")
    if not (at_mark and at_mark.readable and source and source.readable):
        return None
    return translated_hashes(at_mark, source, baseline)


def sources_at_last_edit(
    tree: Tree, pairs: Sequence[tuple[Page, Page]]
) -> dict[Page, tuple[SectionOutline, ...]]:
    """For each translation with its source, the source's sections at the translation's last commit."""
    history = history_of(tree) if pairs else None
    # In a shallow clone every file seems to have been written in the oldest commit.
    if not history or history.checkout.is_shallow:
        return {}
    by_key = {digest(history.head, ascii((page.path, source.path))): (page, source) for page, source in pairs}
    languages = " ".join(sorted({page.language.tag for page, _ in pairs}))
    table = CachedTable(
        inspector_of(tree).cache, f"sources at last edit, {languages}", tuple[SectionOutline, ...]
    )
    found = table.get_many(by_key, partial(_read_at_last_edit, history))
    table.save()
    return {page: found[key] for key, (page, _) in by_key.items()}


def _read_at_last_edit(history: History, pairs: list[tuple[Page, Page]]) -> list[tuple[SectionOutline, ...]]:
    # The parser is slow to import, and a report whose pages are all cached does not need it.
    from specmill.docs.page import read_outlines

    commits = ((history.last_edit(page.path), source.path) for page, source in pairs)
    files = [(history.at(commit, path) if commit else None, path) for commit, path in commits]
    known = {source.data: source.outline.sections for _, source in pairs}
    unknown = {data: path for data, path in files if data is not None and data not in known}
    known |= zip(unknown, (outline.sections for outline in read_outlines(list(unknown.items()))), strict=True)
    return [() if data is None else known[data] for data, _ in files]
