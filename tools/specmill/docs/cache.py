"""A file of computed values. Losing it, or failing to write it, costs only time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import pyromark

from specmill.core.files import digest, write_atomically
from specmill.repo.root import Repo

T = TypeVar("T")
U = TypeVar("U")
_FOLDER = "translations"


@cache
def _code_version() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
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
        return self.get_many({key: None}, lambda _: [compute()])[key]

    def get_many(self, inputs: Mapping[str, U], compute: Callable[[list[U]], Sequence[T]]) -> Mapping[str, T]:
        """`compute` is called at most once, with the inputs whose values are not known."""
        self._used |= {key: self._stored[key] for key in inputs if key in self._stored}
        if unknown := [key for key in inputs if key not in self._used]:
            self._used |= zip(unknown, compute([inputs[key] for key in unknown]), strict=True)
        return self._used

    def save(self) -> None:
        """Keeps the values that were asked for, and drops the rest."""
        if self._used.keys() - self._stored.keys():
            with suppress(OSError):
                data = _code_version() + b"\n" + msgspec.msgpack.encode(self._used)
                write_atomically(self._repo.cache_dir(_FOLDER) / self._name, data)
