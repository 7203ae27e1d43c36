"""Finds the file that the address of a `$ref` means, by its path or by its `$id`. Nothing is fetched."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from specmill.core.findings import SpecmillError
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import Version
from specmill.schema.dialects import written_id
from specmill.schema.jsonfile import read_from


class FileLookup:
    def __init__(self, version: Version) -> None:
        self._version = version
        self._identifier = cache(self._read_identifier)

    def candidates(self, address: str, uri: str, here: Path, base: str) -> list[Path]:
        """The files that a reference can mean. More than one is an ambiguity.

        It is written as `address` in the file `here`, whose base URI is `base`, and stands for `uri`.
        """
        spelled = self.spelled_path(address, uri, here, base)
        by_path = (
            self._version.source.locate(spelled) if spelled and self._version.may_read(spelled) else None
        )
        if by_path and (not urlsplit(address).scheme or by_path in self._version.files.values()):
            return [by_path]
        for group in self._version.neighbours(self._version):
            matches = self._named_by(uri, group)
            if by_path in group and not matches:
                break
            if matches:
                return [by_path] if by_path in matches and self._is_others(matches) else matches
        return [by_path] if by_path else []

    def spelled_path(self, address: str, uri: str, here: Path, base: str) -> Path | None:
        """The path that the address spells, whether or not a file is there."""
        relative = _relative_path(uri, base) or _relative_path(address, "")
        return Path(os.path.normpath(here.parent / relative)) if relative else None

    def _is_others(self, paths: Sequence[Path]) -> bool:
        """Whether all are files of other versions, which may share an `$id`."""
        *_, of_other_versions = self._version.neighbours(self._version)
        return set(paths) <= set(of_other_versions)

    def _named_by(self, uri: str, paths: Sequence[Path]) -> list[Path]:
        """The files with that `$id`, or saved under that address. Links to one file count once."""
        saved_as = f"/{mirror_name(uri)}"
        matches = [
            path
            for path in paths
            if self._version.may_read(path)
            and (self._identifier(path) == _comparable(uri) or path.as_posix().endswith(saved_as))
        ]
        return list({self._version.source.real(path): path for path in matches}.values())

    def _read_identifier(self, path: Path) -> str | None:
        with suppress(SpecmillError):
            identifier = written_id(read_from(self._version.source, path).value)
            return _comparable(identifier) if isinstance(identifier, str) else None
        return None


def mirror_name(uri: str) -> str:
    """The path under which a saved copy of a web address is found even without an `$id`."""
    parts = urlsplit(uri)
    name = posixpath.normpath(f"/{parts.hostname or ''}/{unquote(parts.path)}").lstrip("/")
    return name if PurePosixPath(name).suffix.lower() in DATA_SUFFIXES else f"{name}.json"


def _comparable(uri: str) -> str:
    return uri.removesuffix("#").replace("http://", "https://", 1)


def _relative_path(uri: str, base: str) -> str | None:
    """The file path that leads from the folder of `base` to `uri`, where they share a host."""
    target, start = urlsplit(uri), urlsplit(base)
    if target[:2] != start[:2] or not target.path or "\0" in unquote(target.path):
        return None
    if not base:
        return unquote(target.path)
    return unquote(posixpath.relpath(f"/{target.path}", posixpath.dirname(f"/{start.path}")))
