"""What a release is about to write, saved first so that any later run can take it back."""

import glob
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from specmill.core.files import digest, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.release.transaction.locks import state_dir


class FileChange(msgspec.Struct, frozen=True):
    before: bytes | None
    after: str
    """The digest of the new content."""


class Journal(msgspec.Struct, frozen=True):
    """Paths are relative to the root of the checkout."""

    name: str
    number: str
    tag: str
    tag_message: str
    branch: str
    """A full ref, or `HEAD` when detached."""
    base: str
    record: str
    files: dict[str, FileChange]
    new_folders: list[str]


def journal_path(checkout: Checkout) -> Path:
    return state_dir(checkout) / "journal.json"


def read_journal(checkout: Checkout) -> Journal | None:
    """The journal of a release that is running or was interrupted, if there is one."""
    path = journal_path(checkout)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Journal)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        message = f"The journal of an interrupted release cannot be read: {error}."
        fix = "Remove it, and take back what `git status` shows of that release."
        raise SpecmillError(Finding("journal-invalid", message, path, fix=fix)) from error


def write_journal(checkout: Checkout, journal: Journal) -> None:
    """Returns once it is on the disk. It gets its name last, so no loss of power leaves half a journal."""
    path = journal_path(checkout)
    scratch = path.with_suffix(".new")
    path.parent.mkdir(exist_ok=True)
    scratch.write_bytes(msgspec.json.encode(journal))
    flush([scratch])
    scratch.replace(path)
    flush([path, path.parent])


def flush(paths: Iterable[Path]) -> None:
    """Waits until these files, and their names, are on the disk."""
    for path in {each for file in paths for each in (file, file.parent)}:
        # Windows cannot open a folder.
        with suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def restore_files(checkout: Checkout, journal: Journal, keep: Collection[Path]) -> Path | None:
    """Puts back what was there before, except for the files in `keep`.

    Whatever someone else wrote there in the meantime moves to a folder, which is returned.
    """
    rescued: Path | None = None

    def rescue(path: Path) -> None:
        nonlocal rescued
        rescued = rescued or Path(tempfile.mkdtemp(prefix="rescued-", dir=state_dir(checkout)))
        target = rescued / checkout.name(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)

    # New files go first: on a full disk that makes room for the old ones.
    for name, change in sorted(journal.files.items(), key=lambda item: item[1].before is not None):
        path = checkout.root / name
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
    for name in reversed(journal.new_folders):
        folder = checkout.root / name
        if folder.is_dir() and not any(path.is_relative_to(folder) for path in keep):
            for stray in list(folder.iterdir()):
                rescue(stray)
            folder.rmdir()
    return rescued
