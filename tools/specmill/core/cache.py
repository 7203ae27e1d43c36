"""The one cache, in `.specmill-cache/`. Losing it, damaging it or failing to write it costs only time.

Each entry carries a checksum of its key, its value and all the code that could have computed it. An
entry counts as absent if its checksum does not match, or if it does not decode.
"""

import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from specmill.core.files import as_text, digest, write_atomically

CACHE_FOLDER = ".specmill-cache"

T = TypeVar("T")
U = TypeVar("U")


@cache
def code_digest() -> str:
    """Returns a digest that changes with any file of specmill, any installed library, and Python itself."""
    parts: list[str | bytes] = [sys.version]
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            with open(f"{folder}/{name}", "rb", buffering=0) as stream:  # noqa: PTH123
                parts += [name, stream.readall()]
    libraries = set()
    for folder in sys.path:
        with suppress(OSError), os.scandir(folder) as entries:
            installed = (entry for entry in entries if entry.name.endswith(".dist-info"))
            libraries |= {f"{entry.name} {entry.stat().st_mtime_ns}" for entry in installed}
    return digest(*parts, *sorted(libraries))


def cache_folder(root: Path, name: str = "") -> Path:
    """Creates and returns a folder in the cache of the repo at `root`. Git ignores it."""
    ignore = root / CACHE_FOLDER / ".gitignore"
    if not (ignore.is_file() and ignore.read_bytes() == b"*\n"):
        write_atomically(ignore, "*\n")
    folder = ignore.parent / name
    folder.mkdir(exist_ok=True)
    return folder


class Cache:
    """Stores the values of one job by key, in one file each, so that processes can share them.

    A key must cover every input of its value, apart from the code. A value is anything that msgspec can write
    as JSON. Unless `writable`, new values are kept in memory only. `Repo.cache` opens one.
    """

    def __init__(self, root: Path, name: str, *, writable: bool = True) -> None:
        self._root = root
        self._name = name
        self._writable = writable
        self._folder = root / CACHE_FOLDER / name
        self._unwritten: dict[str, Any] = {}

    def get(self, key: str, value_type: type[T]) -> T | None:
        """Returns the value, or None if it is absent, damaged or was computed by other code."""
        if key in self._unwritten:
            value: T = self._unwritten[key]
            return value
        with suppress(OSError, msgspec.DecodeError):
            checksum, _, encoded = (self._folder / _file_name(key)).read_bytes().partition(b"\n")
            if checksum == _checksum(key, encoded):
                return msgspec.json.decode(encoded, type=value_type, dec_hook=_path)
        return None

    def put(self, key: str, value: T) -> T:
        """Stores the value, and returns it."""
        self._unwritten[key] = value
        if self._writable:
            with suppress(OSError, UnicodeEncodeError):
                encoded = msgspec.json.encode(value, enc_hook=as_text)
                path = cache_folder(self._root, self._name) / _file_name(key)
                write_atomically(path, _checksum(key, encoded) + b"\n" + encoded)
                del self._unwritten[key]
        return value

    def remember(self, key: str, value_type: type[T], compute: Callable[[], T]) -> T:
        """Returns the cached value, or else computes and stores it."""
        value = self.get(key, value_type)
        return self.put(key, compute()) if value is None else value

    def keep_only(self, keys: Collection[str]) -> None:
        """Deletes every entry of this job apart from those with these keys."""
        wanted = set(map(_file_name, keys))
        for path in self._folder.glob("*.entry") if self._writable else ():
            if path.name not in wanted:
                with suppress(OSError):
                    path.unlink()


class CachedTable(Generic[T]):
    """Holds thousands of small values in one cache entry, where a file for each would be slow."""

    def __init__(self, cache: Cache, name: str, value_type: type[T]) -> None:
        self._cache = cache
        self._name = name
        self._stored: dict[str, T] = cache.get(name, dict[str, value_type]) or {}  # type: ignore[valid-type]
        self._used: dict[str, T] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._stored or key in self._used

    def put(self, key: str, value: T) -> None:
        self._used[key] = value

    def get(self, key: str, compute: Callable[[], T]) -> T:
        """Returns the cached value, or else computes it."""
        return self.get_many({key: None}, lambda _: [compute()])[key]

    def get_many(self, inputs: Mapping[str, U], compute: Callable[[list[U]], Sequence[T]]) -> Mapping[str, T]:
        """Returns the value for each key. `compute` runs at most once, on the inputs of the unknown keys."""
        self._used |= {key: self._stored[key] for key in inputs if key in self._stored}
        unknown = [key for key in inputs if key not in self._used]
        if unknown:
            self._used |= zip(unknown, compute([inputs[key] for key in unknown]), strict=True)
        return self._used

    def save(self) -> None:
        """If any value is new, stores those that this run asked for, and drops the rest."""
        if self._used.keys() - self._stored.keys():
            self._cache.put(self._name, self._used)


@lru_cache(maxsize=4096)
def _path(path_type: type[Path], text: str) -> Path:
    """Decodes a path. It is memoised, since many findings name one file and a `Path` is slow to make."""
    return path_type(text)


def _file_name(key: str) -> str:
    return f"{digest(key)[:32]}.entry"


def _checksum(key: str, encoded: bytes) -> bytes:
    return digest(code_digest(), key, encoded).encode()
