"""Reads the frozen copies of released files, and from them a release that has no tag yet.

`release --no-tag` records a release that is tagged only after a merge. Where releases are tags, the layout
must find that version all the same, so this much of `releases.json` is read here, below the `release`
package.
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
    """Serialises a schema file for freezing, so that indentation, line ends and encoding do not count."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def copy_path(records: Path, wanted: str, suffix: Suffix) -> Path:
    return records / FROZEN_FOLDER / f"{wanted.removeprefix('sha256:')[:16]}.{suffix}.gz"


def read_copy(records: Path, wanted: str, suffix: Suffix) -> bytes | None:
    """Returns the content that has the checksum `wanted`, or None if its copy is gone or damaged."""
    try:
        with gzip.open(copy_path(records, wanted, suffix)) as stream:
            content = stream.read(MAX_BYTES)
    except (OSError, EOFError, zlib.error, ValueError):
        return None
    return content if checksum(content) == wanted else None


class _Entry(msgspec.Struct):
    """The few fields of `release.record.ReleaseEntry` that the layout needs."""

    name: str = ""
    date: str = ""
    tag_on_merge: str = ""
    files: dict[str, str] = {}


class _Record(msgspec.Struct):
    releases: list[_Entry]


def _entries(record: bytes | None) -> list[_Entry]:
    """Parses `releases.json`. A damaged record counts as empty here, and `check` reports it."""
    try:
        return msgspec.convert(json.loads(record or b""), _Record).releases
    except (ValueError, RecursionError, msgspec.ValidationError):
        return []


def recorded_names(record: bytes | None) -> set[str]:
    """Returns the name of each release in the record, without its `v`."""
    return {without_v(entry.name or entry.date) for entry in _entries(record)}


def tagged_on_merge(record: bytes | None) -> dict[str, dict[str, str]]:
    """Maps the future tag of each release that `--no-tag` made to the checksums of its files."""
    return {entry.tag_on_merge: entry.files for entry in _entries(record) if entry.tag_on_merge}


def commit_that_brought(checkout: Checkout, records: Path, tag: str) -> str | None:
    """Finds the commit that brought a release into this branch: its own commit, a merge or a squash."""
    record, oldest = (records / RECORD_FILE).resolve(), None
    # History shared with the upstream goes first, since a local `git pull` merge may hold unpushed commits.
    branch = checkout.ask("symbolic-ref", "--quiet", "HEAD")
    upstream = branch and checkout.run("for-each-ref", "--format=%(upstream)", branch)
    shared = upstream and checkout.resolve(upstream) and checkout.ask("merge-base", "HEAD", upstream)
    for tip in filter(None, (shared, "HEAD")):
        history = ("rev-list", "--first-parent", "--ignore-missing", tip, "--", checkout.pathspec(record))
        for commit in checkout.run(*history).split():
            if tag not in tagged_on_merge(checkout.read_object(f"{commit}:{checkout.name(record)}")):
                break
            oldest = commit
        if oldest:
            break
    return oldest


class FrozenFiles(FileSource):
    """Serves a release's schema from its frozen copies, and every other file from the commit `around`."""

    def __init__(self, copies: Mapping[Path, bytes], around: FileSource) -> None:
        super().__init__()
        # Caches identify a tag's files by their commit, but here that commit may hold a different schema.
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
        # The site serves these bytes, so the author's formatting is kept if the value is the same.
        with suppress(ValueError, RecursionError):
            if compact_json(json.loads(written or b"")) == copy:
                return written
        return json.dumps(json.loads(copy), indent=2, ensure_ascii=False).encode()

    def _real(self, path: Path) -> Path:
        return path if path in self._copies else self._around.real(path)
