"""A file of computed values. Losing it, or failing to write it, costs only time."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import pyromark

from specmill.core.files import digest, write_atomically
from specmill.core.repo import Repo

T = TypeVar("T")
_FOLDER = "translations"


@cache
def _code_version() -> bytes:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return digest(pyromark.__version__, *(path.read_bytes() for path in sources)).encode()


class Cache(Generic[T]):
    def __init__(self, repo: Repo, name: str, value_type: type[T]) -> None:
        self._repo = repo
        self._name = f"{name}.msgpack"
        self._stored: dict[str, T] = {}
        self._used: dict[str, T] = {}
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            version, _, data = (repo.cache_path(_FOLDER) / self._name).read_bytes().partition(b"\n")
            if version == _code_version():
                self._stored = msgspec.msgpack.decode(data, type=dict[str, value_type])  # type: ignore[valid-type]

    def get(self, key: str, compute: Callable[[], T]) -> T:
        if key not in self._used:
            self._used[key] = self._stored[key] if key in self._stored else compute()
        return self._used[key]

    def save(self) -> None:
        """Keeps the values that were asked for, and drops the rest."""
        if self._used.keys() - self._stored.keys():
            with suppress(OSError):
                data = _code_version() + b"\n" + msgspec.msgpack.encode(self._used)
                write_atomically(self._repo.cache_dir(_FOLDER) / self._name, data)
