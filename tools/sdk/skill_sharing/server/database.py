"""A SQLite file with a stated format, used from async code."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# Long enough for a process that was just told to stop to let go.
_LOCK_WAIT_SECONDS = 3


class StorageError(Exception):
    """A database cannot be opened."""


@dataclass(frozen=True)
class Format:
    name: str
    application_id: int
    version: int
    tables: str


class Database:
    """Holds the file alone: a second server would take this one's running executions for dead ones."""

    def __init__(self, path: str | os.PathLike[str], format: Format) -> None:
        try:
            self._connection = _connect(Path(path), format)
        except (sqlite3.Error, OSError) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another server is using it. Give each server a file of its own" if busy else error
            raise StorageError(f"Cannot open {path}: {cause}.") from None
        self._thread = ThreadPoolExecutor(1, "skill-sharing-database")

    async def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` as one transaction, which is on the disk when this returns."""

        def run() -> T:
            with self._connection:
                return work(self._connection)

        return await asyncio.get_running_loop().run_in_executor(self._thread, run)

    async def execute(self, statement: str, *parameters: Any) -> list[Any]:
        return await self.transact(lambda connection: connection.execute(statement, parameters).fetchall())

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()


def _connect(path: Path, format: Format) -> sqlite3.Connection:
    if str(path) != ":memory:" and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, check_same_thread=False)
    try:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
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
            BEGIN EXCLUSIVE; {"" if tables else format.tables}
            PRAGMA application_id = {format.application_id};
            PRAGMA user_version = {format.version}; COMMIT;"""
        )
    except BaseException:
        connection.close()
        raise
    return connection
