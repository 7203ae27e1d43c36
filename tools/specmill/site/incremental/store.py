"""Computed values by key. With a folder they outlive the build, and processes share them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from specmill.core.files import as_text, write_atomically

T = TypeVar("T")


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=as_text)


def decode(path: Path, shape: type[T]) -> T | None:
    """None where the file is missing or damaged."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=shape, dec_hook=lambda kind, text: kind(text))
    return None


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._values: dict[str, Any] = {}

    def __contains__(self, key: str) -> bool:
        return (self._folder / key).exists() if self._folder else key in self._values

    def get(self, key: str, shape: type[T]) -> T | None:
        return decode(self._folder / key, shape) if self._folder else self._values.get(key)

    def put(self, key: str, value: T) -> T:
        if self._folder:
            write_atomically(self._folder / key, encode(value))
        else:
            self._values[key] = value
        return value

    def remember(self, key: str, shape: type[T], compute: Callable[[], T]) -> T:
        value = self.get(key, shape)
        return self.put(key, compute()) if value is None else value

    def keep_only(self, keys: Collection[str]) -> None:
        for path in self._folder.iterdir() if self._folder and self._folder.exists() else ():
            if path.name not in keys:
                path.unlink()
