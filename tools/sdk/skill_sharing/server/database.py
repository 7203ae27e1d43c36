"""Gives async code access to a SQLite file whose kind and format version are checked on opening."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# A statement waits this long for a lock, such as that of another program's brief write or of a backup.
_BUSY_MILLISECONDS = 3000
_CHECKPOINT_SECONDS = 1


class StorageError(Exception):
    """A database cannot be opened."""


class InUseError(StorageError):
    """Another server holds the database's lock."""


@dataclass(frozen=True)
class Format:
    """A kind of database: its tables, and the `application_id` and `user_version` that mark its files."""

    name: str
    application_id: int
    version: int
    tables: str


class Database:
    """A SQLite database that only one server may open at a time.

    A second server would treat the first one's running executions as interrupted. The lock is on a separate
    file, so that other programs can still read the database and back it up.
    """

    def __init__(self, path: str | os.PathLike[str], format: Format) -> None:
        try:
            with ExitStack() as opened:
                if str(path) != ":memory:":
                    opened.enter_context(closing(_lock(Path(path))))
                self._connection = opened.enter_context(closing(_connect(path)))
                _prepare(self._connection, path, format)
                self._opened = opened.pop_all()
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                cause = "another server is using it. Give each server a file of its own"
                raise InUseError(f"Cannot open {path}: {cause}.") from None
            raise StorageError(f"Cannot open {path}: {error}.") from None
        self._thread = ThreadPoolExecutor(1, "skill-sharing-database")
        self._next_checkpoint: asyncio.TimerHandle | None = None

    async def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` as one transaction, which is on the disk when this returns."""

        def run() -> T:
            with self._connection:
                return work(self._connection)

        loop = asyncio.get_running_loop()
        done = loop.run_in_executor(self._thread, run)
        self._next_checkpoint = self._next_checkpoint or loop.call_later(
            _CHECKPOINT_SECONDS, self._checkpoint
        )
        return await done

    async def execute(self, statement: str, *parameters: Any) -> list[Any]:
        """Runs one statement in its own transaction, and returns its rows."""
        return await self.transact(lambda connection: connection.execute(statement, parameters).fetchall())

    def close(self) -> None:
        """Finishes the pending writes, and releases the lock for the next server."""
        if self._next_checkpoint:
            self._next_checkpoint.cancel()
        self._thread.shutdown()
        self._opened.close()

    def _checkpoint(self) -> None:
        """Copies the write-ahead log into the main file. SQLite itself would wait for 1,000 pages."""
        self._next_checkpoint = None
        self._thread.submit(lambda: self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall())


def _connect(path: str | os.PathLike[str]) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, check_same_thread=False)


def _lock(path: Path) -> sqlite3.Connection:
    """Creates the database file and an empty lock file, and takes SQLite's exclusive lock on the latter.

    The operating system releases the lock when the process ends.
    """
    path = path.resolve()
    if path.is_dir():
        raise OSError("it is a folder")
    lock_path = path.with_name(f"{path.name}-lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    for each in (path, lock_path):
        # An existing file is not touched, because opening and closing it would drop this process's locks.
        if not each.exists():
            each.touch(mode=0o600)
    lock = _connect(lock_path)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
    except sqlite3.Error:
        lock.close()
        raise
    return lock


def _prepare(connection: sqlite3.Connection, path: str | os.PathLike[str], format: Format) -> None:
    """Sets up the database, but first refuses a file of another kind or a newer format, without writing."""
    ((application_id, version, tables),) = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    )
    if tables and application_id != format.application_id:
        raise StorageError(f"{path} is not a database of {format.name}. Name another file.")
    if version > format.version:
        raise StorageError(
            f"{path} has format {version}, and this release reads up to {format.version}."
            " Upgrade skill-sharing."
        )
    connection.executescript(
        f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        BEGIN IMMEDIATE; {"" if tables else format.tables}
        PRAGMA application_id = {format.application_id};
        PRAGMA user_version = {format.version}; COMMIT;
        PRAGMA wal_checkpoint(PASSIVE); PRAGMA busy_timeout = {_BUSY_MILLISECONDS};"""
    )
