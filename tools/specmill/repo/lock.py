"""The lock that a command holds while it reads a record and writes it again."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from specmill.core.cache import cache_folder
from specmill.core.findings import Finding, Refusal
from specmill.repo.journal import take_back
from specmill.repo.root import Repo

WAIT_SECONDS = 60


@contextmanager
def records_lock(repo: Repo) -> Iterator[None]:
    """Waits until no other command is rewriting a record of this repo, and keeps the others out.

    Read the record inside it. It may be nested, and the system frees it when the process dies.
    The files that such a process left half written are put back first.
    """
    folder = repo.checkout.git_dir if repo.checkout else cache_folder(repo.root)
    try:
        held = FileLock(folder / "specmill-records", is_singleton=True).acquire(timeout=WAIT_SECONDS)
    except Timeout as error:
        message = "Another specmill command is changing the records of this repo."
        raise Refusal(Finding("records-busy", message, fix="Wait for it to end.")) from error
    with held:
        take_back(repo)
        yield
