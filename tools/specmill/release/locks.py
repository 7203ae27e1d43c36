"""The locks of a release: its own, and git's, which a killed run leaves behind."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout, lock_descriptor

from specmill.core.checkout import Checkout
from specmill.core.findings import Finding, Refusal

ORPHAN_SECONDS = 120
"""How long to wait for the git command of a killed release."""
BRIEF_SECONDS = 2
"""Longer than git holds the lock of a ref, or an editor's `git status` that of the index."""

_MARK = b"Held by `specmill release`. If that was interrupted, run it again.\n"
_REF_LOCKS = ("HEAD", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "packed-refs", "reftable/tables.list")


def state_dir(checkout: Checkout) -> Path:
    return checkout.git_dir / "specmill"


@contextmanager
def sole_release(checkout: Checkout) -> Iterator[None]:
    """Keeps out a second release, from any worktree. The system frees it when the process dies."""
    try:
        held = FileLock(checkout.common_dir / "specmill-release").acquire(blocking=False)
    except Timeout as error:
        message = "Another release is running in this repository."
        raise Refusal(Finding("release-running", message, fix="Wait for it to end.")) from error
    with held:
        yield


@contextmanager
def git_turn(checkout: Checkout, waiting: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """Waits until no earlier git command of a release is alive, and yields a locked file.

    A git command that has the file as its standard input holds the lock until it ends, even if
    this process is killed first. Git does not hand its input on to hooks, so no daemon inherits it.
    """
    state_dir(checkout).mkdir(exist_ok=True)
    with (state_dir(checkout) / "turn").open("a+b") as stream:
        if not lock_descriptor(stream.fileno(), blocking=False):
            waiting()
            if not _within(ORPHAN_SECONDS, lambda: lock_descriptor(stream.fileno(), blocking=False)):
                message = "A git command that an interrupted release started is still running."
                fix = "Let it finish or end it, then run the release again."
                raise Refusal(Finding("release-running", message, fix=fix))
        yield stream


class Index:
    """Git's index, locked under a mark that tells our lock from anyone else's.

    Git's own lock has no owner, so after a kill nobody could say whether it is safe to remove.
    """

    def __init__(self, checkout: Checkout) -> None:
        self._real = checkout.git_dir / "index"
        self._lock = checkout.git_dir / "index.lock"
        self._copy = state_dir(checkout) / "index"

    @property
    def is_held(self) -> bool:
        with suppress(FileNotFoundError):
            return self._lock.read_bytes() == _MARK
        return False

    def lock(self) -> None:
        if not _within(BRIEF_SECONDS, self._try_lock):
            message = "Another git command holds the index."
            fix = "Let it finish. If none is running, remove this file."
            raise Refusal(Finding("git-busy", message, self._lock, fix=fix))

    def unlock(self) -> None:
        """Frees the index if a release holds it."""
        for leftover in self._copy.parent.glob("index*"):
            leftover.unlink()
        if self.is_held:
            self._lock.unlink()

    def unlock_after_kill(self, since: float) -> None:
        """Also where the release that began at `since` died between taking the lock and marking it."""
        with suppress(FileNotFoundError):
            status = self._lock.stat()
            if not status.st_size and 0 <= status.st_mtime - since <= BRIEF_SECONDS:
                self._lock.unlink()
        self.unlock()

    def copy(self) -> dict[str, str]:
        """The environment in which git works on a fresh copy of the index."""
        self._copy.with_suffix(".lock").unlink(missing_ok=True)
        shutil.copy2(self._real, self._copy)
        return {"GIT_INDEX_FILE": str(self._copy)}

    def install_copy(self) -> None:
        self._copy.replace(self._real)

    def _try_lock(self) -> bool:
        try:
            stream = self._lock.open("xb", buffering=0)
        except FileExistsError:
            return False
        with stream:
            try:
                stream.write(_MARK)
            except OSError:
                self._lock.unlink()
                raise
        return True


def clear_ref_locks(checkout: Checkout, refs: list[str], since: float) -> None:
    """Removes the locks that git took after `since` and, being killed, never gave back."""
    folders = {checkout.git_dir, checkout.common_dir}
    locks = [folder / f"{name}.lock" for folder in folders for name in (*_REF_LOCKS, *refs)]
    if not _within(BRIEF_SECONDS, lambda: not any(map(Path.exists, locks))):
        for lock in locks:
            with suppress(FileNotFoundError, NotADirectoryError):
                if lock.stat().st_mtime >= since:
                    lock.unlink()


def _within(seconds: float, succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
