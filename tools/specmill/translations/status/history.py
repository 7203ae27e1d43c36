"""What git knows of earlier pages. The state of a page that `mark` has recorded never depends on it."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from specmill.core.files import digest
from specmill.core.git import Checkout, GitFailure
from specmill.docs.page import Page
from specmill.docs.tree import Tree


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
        self._pages: dict[tuple[Path, bytes], Page] = {}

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

    def versions(self, path: Path) -> Iterator[bytes]:
        """Each committed content of a file, newest first. The log is read only after the first."""
        name = self.checkout.name(path)
        newest = self._read(self.head, name)
        if newest is not None:
            yield newest
        for change in self._changes_of(name):
            data = self._read(change.commit, change.name)
            if data is not None:
                yield data

    def edits(self, page: Page) -> Iterator[tuple[str, Page]]:
        """Each commit that changed the page's content, with the page as it left it, newest first."""
        for change in self._changes_of(self.checkout.name(page.path)):
            data = self._read(change.commit, change.name) if change.edited else None
            if data is not None:
                yield change.commit, self.page_with(page, data)

    def page_with(self, page: Page, data: bytes) -> Page:
        """The page as it was with that content."""
        # The parser is slow to import, and a report whose pages are all cached does not need it.
        from specmill.docs.reading import read_outline

        if data != page.data and (page.path, data) not in self._pages:
            outline = read_outline(data, page.path)
            then = replace(page, data=data, digest=digest(data), outline=outline, record=outline.record)
            self._pages[page.path, data] = then
        return self._pages.get((page.path, data), page)

    def earlier_pages(self, page: Page) -> Iterator[Page]:
        """The page in each of its `versions`."""
        return (self.page_with(page, data) for data in self.versions(page.path))

    def _read(self, commit: str, name: str) -> bytes | None:
        data = self.checkout.read_object(f"{commit}:{name}")
        if data is None and self.checkout.resolve(f"{commit}:{name}"):
            raise GitFailure("cat-file", f"The content of {name} at {commit} is missing from the repository.")
        return data

    def _changes_of(self, name: str) -> list[_Change]:
        return self._changes.get(unicodedata.normalize("NFC", name), [])

    @cached_property
    def _changes(self) -> dict[str, list[_Change]]:
        """For each file by its last name, the commits that touched it, newest first."""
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
                if status != "D":
                    changes[last].append(_Change(commit, name, status != "R100"))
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
