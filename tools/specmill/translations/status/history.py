"""What git knows of earlier sources. It is never needed for a page that has a record."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from specmill.core.git import ask_git
from specmill.repo.root import Repo

if TYPE_CHECKING:
    import git


class History:
    def __init__(self, repo: Repo, top: str, prefix: str, head: str, shallow: bool) -> None:
        self._repo = repo
        self._top = top
        self._prefix = prefix
        self.head = head
        self.shallow = shallow
        self._git: git.Git | None = None

    @property
    def _command(self) -> "git.Git":
        if not self._git:
            import git

            self._git = git.Git(self._top)
        return self._git

    def close(self) -> None:
        if self._git:
            self._git.clear_cache()

    def _name(self, path: Path) -> str:
        return self._prefix + self._repo.relative(path)

    @cached_property
    def _changes(self) -> dict[str, list[tuple[str, str, bool]]]:
        """For each file of docs/ by its last name, newest first: each commit that touched it, its name in
        that commit, and whether its content changed. The log is read once."""
        options = ("--name-status", "-M", "-z", "--topo-order", "--format=%x01%H", "--no-show-signature")
        # A log that git cannot finish, as in a partial clone that is offline, counts as no history.
        failed, log, _ = self._command.log(
            *options,
            *("--root", "--no-follow", "HEAD", "--", self._name(self._repo.docs_dir)),
            stdout_as_string=False,
            with_exceptions=False,
            with_extended_output=True,
        )
        if failed:
            return {}
        changes: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        last_names: dict[str, str] = {}
        for entry in log.decode(errors="surrogateescape").split("\x01")[1:]:
            commit, *rest = entry.rstrip("\0").split("\0")
            fields = iter(rest)
            renames = {}
            for status in map(str.strip, fields):
                before = next(fields)
                name = next(fields) if status.startswith("R") else before
                last = last_names.get(name) or unicodedata.normalize("NFC", name)
                if status != "D":
                    changes[last].append((commit, name, status != "R100"))
                if before != name:
                    renames[before] = last
            last_names |= renames
        return changes

    def _changes_of(self, name: str) -> list[tuple[str, str, bool]]:
        return self._changes.get(unicodedata.normalize("NFC", name), [])

    def _read(self, commit: str, name: str) -> bytes | None:
        try:
            return self._command.get_object_data(f"{commit}:{name}")[3] if "\n" not in commit + name else None
        except ValueError:
            return None

    def at(self, commit: str, path: Path) -> bytes | None:
        """A file as of a commit, under whichever name it had then."""
        name = self._name(path)
        names = dict.fromkeys([name, *(then for _, then, _ in self._changes_of(name))])
        return next((data for then in names if (data := self._read(commit, then)) is not None), None)

    def last_edit(self, path: Path) -> str | None:
        return next((commit for commit, _, edited in self._changes_of(self._name(path)) if edited), None)

    def versions(self, path: Path) -> Iterator[bytes]:
        """Each committed content of a file, newest first."""
        name = self._name(path)
        for commit, then, _ in [(self.head, name, True), *self._changes_of(name)]:
            if (data := self._read(commit, then)) is not None:
                yield data


@contextmanager
def open_history(repo: Repo) -> Iterator[History | None]:
    """None without git, or before the first commit."""
    question = ("rev-parse", "--show-toplevel", "--show-prefix", "--is-shallow-repository", "HEAD")
    if not (answer := ask_git(repo.root, *question)).succeeded:
        yield None
        return
    top, prefix, shallow, head = answer.lines
    history = History(repo, top, prefix, head, shallow == "true")
    try:
        yield history
    finally:
        history.close()
