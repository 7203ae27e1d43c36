"""Keeps other releases, and other git commands, out while a release is written."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout, lock_descriptor

from specmill.core.findings import Finding, Refusal
from specmill.core.git import Checkout
from specmill.repo.journal import state_dir

ORPHAN_SECONDS = 120
"""How long to wait for a command of a killed release."""
BRIEF_SECONDS = 2
"""Longer than an editor's `git status` holds the index."""

_MARK = b"Held by `specmill release`. If that was interrupted, run it again.\n"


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


def git_turn(
    checkout: Checkout, waiting: Callable[[], None] = lambda: None
) -> AbstractContextManager[BinaryIO]:
    """Waits until no earlier git command of a release is alive, and yields a locked file.

    A git command that has the file as its standard input holds the lock until it ends, even if
    this process is killed first. Git does not hand its input on to hooks, so no daemon inherits it.
    """
    return locked(state_dir(checkout) / "turn", waiting)


@contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """Yields the file once no command that a release handed it to is alive."""
    with path.open("a+b") as stream:
        if not lock_descriptor(stream.fileno(), blocking=False):
            waiting()
            if not _within(ORPHAN_SECONDS, lambda: lock_descriptor(stream.fileno(), blocking=False)):
                message = "A command that an interrupted release started is still running."
                fix = "Let it finish or end it, then run the release again."
                raise Refusal(Finding("release-running", message, fix=fix))
        yield stream


def lock_index(checkout: Checkout) -> None:
    """Takes git's own lock, with a text in it that tells a later release whose it is."""
    lock = checkout.git_dir / "index.lock"
    if not holds_index(checkout) and not _within(BRIEF_SECONDS, lambda: _create(lock)):
        fix = "Let it finish. If none is running, remove this file."
        raise Refusal(Finding("git-busy", "Another git command holds the index.", lock, fix=fix))


def holds_index(checkout: Checkout) -> bool:
    """Whether a release took git's lock: this one, or one that was killed."""
    with suppress(FileNotFoundError):
        return (checkout.git_dir / "index.lock").read_bytes() == _MARK
    return False


def unlock_index(checkout: Checkout) -> None:
    """Frees the index if a release holds it."""
    if holds_index(checkout):
        (checkout.git_dir / "index.lock").unlink()


def _create(lock: Path) -> bool:
    try:
        stream = lock.open("xb", buffering=0)
    except FileExistsError:
        return False
    with stream:
        try:
            stream.write(_MARK)
            os.fsync(stream.fileno())
        except OSError:
            lock.unlink()
            raise
    return True


def _within(seconds: float, succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
