"""What a release is about to write, saved first so that any later run can take it back."""

import glob
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from specmill.core.checkout import Checkout
from specmill.core.files import digest, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.release.locks import state_dir


class FileChange(msgspec.Struct, frozen=True):
    before: bytes | None
    after: str
    """A digest."""


class Journal(msgspec.Struct, frozen=True):
    """Paths are relative to the root of the checkout."""

    date: str
    version: str
    tag: str
    branch: str
    """A full ref, or `HEAD` when detached."""
    base: str
    record: str
    schema: str
    files: dict[str, FileChange]
    new_folders: list[str]


def journal_path(checkout: Checkout) -> Path:
    return state_dir(checkout) / "journal.json"


def read_journal(checkout: Checkout) -> Journal | None:
    path = journal_path(checkout)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Journal)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        message = f"The journal of an interrupted release cannot be read: {error}."
        fix = "Remove it, and take back what `git status` shows of that release."
        raise SpecmillError(Finding("journal-invalid", message, path, fix=fix)) from error


def describe_writes(
    checkout: Checkout, files: Mapping[Path, bytes]
) -> tuple[dict[str, FileChange], list[str]]:
    """The `files` and `new_folders` of a journal."""
    changes = {checkout.name(path): FileChange(_content(path), digest(new)) for path, new in files.items()}
    folders = {folder for path in files for folder in path.parents}
    return changes, sorted(checkout.name(folder) for folder in folders if not folder.exists())


def restore_files(checkout: Checkout, journal: Journal, keep: Collection[Path]) -> Path | None:
    """Puts back what was there before, except for the files in `keep`.

    Whatever someone else wrote there in the meantime moves to a folder, which is returned.
    """
    rescued: Path | None = None

    def rescue(path: Path) -> None:
        nonlocal rescued
        rescued = rescued or Path(tempfile.mkdtemp(prefix="rescued-", dir=state_dir(checkout)))
        (target := rescued / checkout.name(path)).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)

    # New files go first: on a full disk that makes room for the old ones.
    for name, change in sorted(journal.files.items(), key=lambda item: item[1].before is not None):
        path = checkout.root / name
        for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
            scratch.unlink()
        if path in keep or (now := _content(path)) == change.before:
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


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
