"""Reads the frozen copies, and from them a release that waits for its tag.

`release --no-tag` records a release whose tag comes only after a merge. Where releases are tags, the layout
must find that version all the same, so this much of the record is read here, below the `release` package.
"""

import gzip
import hashlib
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from specmill.core.files import digest
from specmill.core.git import Checkout
from specmill.repo.places import RECORD_FILE
from specmill.repo.sources import MAX_BYTES, FileSource
from specmill.repo.version import without_v

FROZEN_FOLDER = ".frozen"

Suffix = Literal["json", "md"]


def checksum(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def compact_json(value: object) -> bytes:
    """The frozen form of a schema's file, which is the same for any layout, line ends and encoding."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def copy_path(records: Path, wanted: str, suffix: Suffix) -> Path:
    return records / FROZEN_FOLDER / f"{wanted.removeprefix('sha256:')[:16]}.{suffix}.gz"


def read_copy(records: Path, wanted: str, suffix: Suffix) -> bytes | None:
    """The content that has this checksum, unless its copy is gone or damaged."""
    try:
        with gzip.open(copy_path(records, wanted, suffix)) as stream:
            content = stream.read(MAX_BYTES)
    except (OSError, EOFError, zlib.error, ValueError):
        return None
    return content if checksum(content) == wanted else None


class _Entry(msgspec.Struct):
    name: str = ""
    date: str = ""
    tag_on_merge: str = ""
    files: dict[str, str] = {}


class _Record(msgspec.Struct):
    releases: list[_Entry]


def _entries(record: bytes | None) -> list[_Entry]:
    """Empty for a damaged record, which `check` reports."""
    try:
        return msgspec.convert(json.loads(record or b""), _Record).releases
    except (ValueError, RecursionError, msgspec.ValidationError):
        return []


def recorded_names(record: bytes | None) -> set[str]:
    """The name of each release in the record, without its `v`."""
    return {without_v(entry.name or entry.date) for entry in _entries(record)}


def tagged_on_merge(record: bytes | None) -> dict[str, dict[str, str]]:
    """The checksums of each release that `--no-tag` made, by its tag."""
    return {entry.tag_on_merge: entry.files for entry in _entries(record) if entry.tag_on_merge}


def commit_that_brought(checkout: Checkout, records: Path, tag: str) -> str | None:
    """The commit of this branch since which the record lists that release: its own, a merge or a squash."""
    record, found = (records / RECORD_FILE).resolve(), None
    # The merge that `git pull` makes is nobody else's, and may hold commits that were never pushed.
    branch = checkout.ask("symbolic-ref", "--quiet", "HEAD")
    upstream = branch and checkout.run("for-each-ref", "--format=%(upstream)", branch)
    shared = upstream and checkout.resolve(upstream) and checkout.ask("merge-base", "HEAD", upstream)
    for tip in filter(None, (shared, "HEAD")):
        history = ("rev-list", "--first-parent", "--ignore-missing", tip, "--", checkout.pathspec(record))
        for commit in checkout.run(*history).split():
            if tag not in tagged_on_merge(checkout.read_object(f"{commit}:{checkout.name(record)}")):
                break
            found = commit
        if found:
            break
    return found


class FrozenFiles(FileSource):
    """The frozen copies of a release's schema, with the examples and other files of `around`."""

    def __init__(self, copies: Mapping[Path, bytes], around: FileSource) -> None:
        super().__init__()
        # Caches know a tag's files by their commit, which here may hold another schema.
        self.commit = digest(around.commit, *copies.values())
        self._copies, self._around = copies, around

    def shown(self, path: Path) -> Path:
        return self._around.shown(path)

    def is_file(self, path: Path) -> bool:
        return path in self._copies or self._around.is_file(path)

    def entries(self, folder: Path) -> dict[str, bool]:
        return self._around.entries(folder)

    def _read(self, path: Path) -> bytes | None:
        written, copy = self._around.read(path), self._copies.get(path)
        if copy is None:
            return written
        # The site serves these bytes, so the author's layout is kept where the value is provably the same.
        with suppress(ValueError, RecursionError):
            if compact_json(json.loads(written or b"")) == copy:
                return written
        return json.dumps(json.loads(copy), indent=2, ensure_ascii=False).encode()

    def _real(self, path: Path) -> Path:
        return path if path in self._copies else self._around.real(path)
