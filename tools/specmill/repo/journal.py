"""Writes several files so that all change or none does, even if the process is killed or the disk is full.

The old contents go into a journal first, from which this run or a later one can roll the change back.
`records_lock` keeps other specmill commands out meanwhile.
"""

import glob
import logging
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from filelock import FileLock, Timeout

from specmill.core.cache import cache_folder
from specmill.core.files import digest, relative_name, write_atomically
from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.repo.root import Repo

Files = Mapping[Path, bytes | None]
"""The new content of each file. None removes it."""

WAIT_SECONDS = 60
_WITHOUT_GIT = ".specmill-journal"


class FileChange(msgspec.Struct, frozen=True):
    """What a file held before the write, and what it is to hold afterwards."""

    before: bytes | None
    after: str
    """The digest of the new content. Empty for a file that is removed."""


class Journal(msgspec.Struct, frozen=True):
    """The files and folders that one write touches, named from the top of the checkout or the repo."""

    files: dict[str, FileChange]
    new_folders: list[str]

    @classmethod
    def of(cls, top: Path, files: Files, **more: Any) -> Self:
        """Builds the journal for writing these files. `more` are the fields of a subclass."""
        folders = {folder for path in files for folder in path.parents if not folder.exists()}
        changes = {
            relative_name(path, top): FileChange(content(path), "" if new is None else digest(new))
            for path, new in files.items()
        }
        return cls(changes, sorted(relative_name(folder, top) for folder in folders), **more)

    def save(self, path: Path) -> None:
        """Writes the journal durably. It gets its name last, so a power cut cannot leave half of it."""
        scratch = path.with_suffix(".new")
        path.parent.mkdir(exist_ok=True)
        scratch.write_bytes(msgspec.json.encode(self))
        flush([scratch])
        scratch.replace(path)
        flush([path, path.parent])

    def restore(self, top: Path, state: Path, keep: Collection[Path]) -> Path | None:
        """Puts the old contents back, except for the files in `keep`.

        Whatever someone else wrote there in the meantime moves to a folder in `state`, which is returned.
        """
        rescued: Path | None = None

        def rescue(path: Path) -> None:
            nonlocal rescued
            rescued = rescued or Path(tempfile.mkdtemp(prefix="rescued-", dir=state))
            target = rescued / path.relative_to(top)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)

        # New files go first: on a full disk that makes room for the old ones.
        for name, change in sorted(self.files.items(), key=lambda item: item[1].before is not None):
            path = top / name
            for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
                scratch.unlink()
            now = content(path)
            if path in keep or now == change.before:
                continue
            if now is not None and digest(now) != change.after:
                rescue(path)
            if change.before is None:
                path.unlink(missing_ok=True)
            else:
                write_atomically(path, change.before)
        for name in reversed(self.new_folders):
            folder = top / name
            if folder.is_dir() and not any(path.is_relative_to(folder) for path in keep):
                for stray in list(folder.iterdir()):
                    rescue(stray)
                folder.rmdir()
        return rescued


J = TypeVar("J", bound=Journal)


def load_journal(path: Path, kind: type[J]) -> J | None:
    """Reads the journal of a command that is running or was interrupted, if there is one."""
    try:
        journal = msgspec.json.decode(path.read_bytes(), type=kind)
        paths = map(Path, (*journal.files, *journal.new_folders))
        if any(named.anchor or ".." in named.parts for named in paths):
            raise msgspec.DecodeError("it names a file outside the repo")
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        message = f"The journal of an interrupted command cannot be read: {error}."
        fix = "Remove it, and take back what that command wrote."
        raise SpecmillError(Finding(RuleName.JOURNAL_INVALID, message, path, fix=fix)) from error
    return journal


def write_together(repo: Repo, files: Files) -> None:
    """Writes all of the files or none. The caller holds `records_lock`."""
    if not files:
        return
    top, path = _journal_location(repo)
    try:
        Journal.of(top, files).save(path)
        for file, new in files.items():
            if new is None:
                file.unlink()
            else:
                write_atomically(file, new)
        flush(files)
    except BaseException:
        # If this fails too, the journal stays for the next command.
        with suppress(OSError):
            take_back(repo)
        raise
    _close(path)


def take_back(repo: Repo) -> None:
    """Rolls back an interrupted `write_together`. A file edited or committed since then is left alone."""
    top, path = _journal_location(repo)
    journal = load_journal(path, Journal)
    if not journal:
        return
    edited = {}
    for name, change in journal.files.items():
        now = content(top / name)
        is_edited = ("" if now is None else digest(now)) != change.after
        if now != change.before and (
            is_edited or (repo.checkout and repo.checkout.read_object(f"HEAD:{name}") == now)
        ):
            edited[name] = change.before
    message = "Took back the files of a command that did not finish."
    if edited:
        folder = Path(tempfile.mkdtemp(prefix="rescued-", dir=path.parent))
        for name, before in edited.items():
            write_atomically(folder / name, before or b"")
        names = first_few(list(edited), 10)
        message += f" Left as edited or committed since then: {names}. What they held before is in {folder}."
    added = {file for name in journal.new_folders for file in (top / name).glob("*") if file.is_file()}
    added_by_others = {file for file in added if file.suffix != ".tmp"} - {
        top / name for name in journal.files
    }
    journal.restore(top, path.parent, added_by_others | {top / name for name in edited})
    flush(top / name for name in journal.files)
    _close(path)
    logging.getLogger(__name__).warning(message)


def state_dir(checkout: Checkout) -> Path:
    """Returns the folder that holds the journals and a release's private git index."""
    return checkout.git_dir / "specmill"


def flush(paths: Iterable[Path]) -> None:
    """Waits until these files, and their names, are on the disk."""
    for path in {entry for file in paths for entry in (file, file.parent)}:
        # Windows cannot open a folder.
        with suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def content(path: Path) -> bytes | None:
    """Reads a file, or returns None if there is none."""
    return path.read_bytes() if path.is_file() else None


def _journal_location(repo: Repo) -> tuple[Path, Path]:
    """Returns the folder that the journal's paths start from, and the journal's own path.

    The journal is not kept in the cache, since users may delete that at any time.
    """
    if repo.checkout:
        return repo.checkout.root, state_dir(repo.checkout) / "files.json"
    return repo.root, repo.root / _WITHOUT_GIT / "files.json"


def _close(path: Path) -> None:
    """Removes the journal and, in a repo without git, its folder once that is empty."""
    path.unlink()
    if path.parent.name == _WITHOUT_GIT and not any(path.parent.iterdir()):
        path.parent.rmdir()


@contextmanager
def records_lock(repo: Repo) -> Iterator[None]:
    """Waits until no other command is rewriting a record of this repo, and keeps the others out.

    Read the record while holding it. It may be nested, and the system frees it when the process dies. The
    files that a dead process left half written are rolled back first.
    """
    folder = repo.checkout.git_dir if repo.checkout else cache_folder(repo.root)
    try:
        held = FileLock(folder / "specmill-records", is_singleton=True).acquire(timeout=WAIT_SECONDS)
    except Timeout as error:
        message = "Another specmill command is changing the records of this repo."
        raise Refusal(Finding(RuleName.RECORDS_BUSY, message, fix="Wait for it to end.")) from error
    with held:
        take_back(repo)
        yield
