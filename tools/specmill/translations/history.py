"""Reads earlier versions of pages from git.

The state of a page that `mark` has recorded never depends on this. Git stands in where there is no record,
and supplies the old text for `diff`, `sync` and `export`.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from specmill.core.cache import Cache, CachedTable
from specmill.core.files import digest
from specmill.core.git import Checkout, GitFailure
from specmill.docs.names import version_of
from specmill.docs.page import Page, SectionOutline, read_outlines
from specmill.docs.record import fingerprint
from specmill.docs.tree import Tree
from specmill.repo.settings import DRAFT


class _Change(NamedTuple):
    """One commit's change to one file."""

    commit: str
    name: str
    """The file's name in that commit."""
    edited: bool
    """This is False if the file was only renamed."""


class History:
    """The commits up to `head` that touch the docs' `folder`. A failure of git raises `GitFailure`."""

    def __init__(self, checkout: Checkout, folder: Path, head: str) -> None:
        self.checkout = checkout
        self.head = head
        self._folder = folder
        self._page_with = cache(lambda page, data: page if data == page.data else page.with_data(data))

    def at(self, commit: str, path: Path) -> bytes | None:
        """Returns a file as of a commit, under whichever name it had then, or None if it did not exist."""
        name = self.checkout.name(path)
        data = self._read(commit, name)
        if data is not None:
            return data
        earlier_names = dict.fromkeys(change.name for change in self._changes_of(name) if change.name != name)
        contents = (self._read(commit, earlier) for earlier in earlier_names)
        return next((data for data in contents if data is not None), None)

    def last_edit(self, path: Path) -> str | None:
        """Returns the newest commit that changed the file's content."""
        changes = self._changes_of(self.checkout.name(path))
        return next((change.commit for change in changes if change.edited), None)

    def edits(self, page: Page) -> Iterator[tuple[str, Page]]:
        """Yields each commit that changed the page's content, with the page as it left it, newest first."""
        for change in self._changes_of(self.checkout.name(page.path)):
            data = self._read(change.commit, change.name) if change.edited else None
            if data is not None:
                yield change.commit, self._page_with(page, data)

    def page_at(self, commit: str, page: Page) -> Page | None:
        """Returns the page as of a commit, or None if it did not exist or was empty."""
        data = self.at(commit, page.path)
        return self._page_with(page, data) if data else None

    def earlier_pages(self, page: Page, path: Path | None = None) -> Iterator[Page]:
        """Yields the page with each committed content of its file, or of the file at `path`, newest first."""
        name = self.checkout.name(path or page.path)
        # The newest version often suffices, and needs no reading of the log.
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
        """The commits that touched each file, newest first, by the file's latest name.

        A name that a file had before a rename is listed too, after a slash, with the commits of that time.
        """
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
                keys = [last, f"/{name}"] if name in last_names else [last]
                for key in keys if status != "D" else ():
                    changes[key].append(_Change(commit, name, status != "R100"))
                if before != name:
                    renames[before] = last
            last_names |= renames
        return changes


@lru_cache(maxsize=1)
def history_of(tree: Tree) -> History | None:
    """Returns the tree's history, or None without git or a commit. It is shared, so the log is read once."""
    checkout = tree.repo.checkout
    head = checkout and checkout.resolve("HEAD")
    return History(checkout, tree.layout.directory, head) if checkout and head else None


def earlier_sections(tree: Tree, page: Page, hashes: Collection[str]) -> dict[str, tuple[Page, int]]:
    """Finds old sections of a translation's source by their hashes, which outlive a squash or a rebase.

    For each hash that is found, returns the version of the source that has the section, and its index there.
    """
    places: dict[str, tuple[Page, int]] = {}
    for source in _source_versions(tree, page) if hashes else ():
        for index, section in enumerate(source.outline.sections):
            if section.hash in hashes and section.hash not in places:
                places[section.hash] = source, index
        if len(places) == len(hashes):
            break
    return places


def source_with_fingerprint(tree: Tree, page: Page, name: str) -> Page | None:
    """Finds the version of a translation's source, present or earlier, that has the fingerprint `name`."""
    versions = _source_versions(tree, page)
    return next((source for source in versions if fingerprint(source.outline.sections) == name), None)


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


def sources_at_last_edit(
    tree: Tree, pairs: Sequence[tuple[Page, Page]], cache: Cache
) -> dict[Page, tuple[SectionOutline, ...]]:
    """Takes translations with their sources, and returns each source as of its translation's last commit."""
    history = history_of(tree) if pairs else None
    # In a shallow clone every file seems to have been written in the oldest commit.
    if not history or history.checkout.is_shallow:
        return {}
    by_key = {digest(history.head, ascii((page.path, source.path))): (page, source) for page, source in pairs}
    languages = " ".join(sorted({page.language.tag for page, _ in pairs}))
    table = CachedTable(cache, f"sources at last edit, {languages}", tuple[SectionOutline, ...])
    sections = table.get_many(by_key, partial(_read_at_last_edit, history))
    table.save()
    return {page: sections[key] for key, (page, _) in by_key.items()}


def _read_at_last_edit(history: History, pairs: list[tuple[Page, Page]]) -> list[tuple[SectionOutline, ...]]:
    commits = ((history.last_edit(page.path), source.path) for page, source in pairs)
    files = [(history.at(commit, path) if commit else None, path) for commit, path in commits]
    known = {source.data: source.outline.sections for _, source in pairs}
    unknown = {data: path for data, path in files if data is not None and data not in known}
    known |= zip(unknown, (outline.sections for outline in read_outlines(list(unknown.items()))), strict=True)
    return [() if data is None else known[data] for data, _ in files]
