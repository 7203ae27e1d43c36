"""The stored formats: `schema/releases.json`, and the `changes.json` of each release."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from specmill.diff.report import Change, Level
from specmill.repo.root import DATE, Repo
from specmill.schema.jsonfile import JsonFile, read_json

FORMAT = 1
CHANGES_JSON = "changes.json"
CHANGES_MARKDOWN = "CHANGES.md"

Date = Annotated[str, msgspec.Meta(pattern=rf"^{DATE.pattern}\Z")]
Number = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}\Z")]
Checksum = Annotated[str, msgspec.Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]


class _Stored(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An unknown field is refused, because writing the file again would drop it."""


class Erratum(_Stored, frozen=True):
    date: Date
    reason: str
    level: Level
    replaces: dict[str, Checksum]
    """What each corrected file was before, by its path under `schema/`."""
    changes: tuple[Change, ...] = ()


class Entry(_Stored, frozen=True):
    date: Date
    version: Number
    checksum: Checksum
    references: dict[str, Checksum] = {}
    """The other files that the schema reads, by their path under `schema/`."""
    errata: tuple[Erratum, ...] = ()


class _Record(_Stored, frozen=True):
    format: int
    releases: tuple[Entry, ...]


class _ChangeList(_Stored, frozen=True):
    format: int
    changes: tuple[Change, ...]


S = TypeVar("S", bound=_Stored)


def record_path(repo: Repo) -> Path:
    return repo.schema_dir / "releases.json"


def read_record(repo: Repo) -> tuple[Entry, ...]:
    """The recorded releases, oldest first."""
    if not record_path(repo).exists():
        return ()
    file = read_json(record_path(repo))
    entries = _convert(file, _Record).releases
    for index, (before, entry) in enumerate(pairwise(entries), 1):
        if entry.date <= before.date or _parts(entry.version) <= _parts(before.version):
            message = f"{entry.version} ({entry.date}) does not follow {before.version} ({before.date})."
            fix = "List each release once, oldest first, with rising numbers."
            raise file.error("record-invalid", f"/releases/{index}", message, fix)
    for index, entry in enumerate(entries):
        if outside := [name for name in entry.references if name.startswith("/") or ".." in name.split("/")]:
            message = f"{outside[0]} is not a path under schema/."
            raise file.error("record-invalid", f"/releases/{index}/references", message, "Correct it.")
    return entries


def encode_record(entries: tuple[Entry, ...]) -> bytes:
    return _encode(_Record(FORMAT, entries))


def read_changes(path: Path) -> tuple[Change, ...]:
    return _convert(read_json(path), _ChangeList).changes


def encode_changes(changes: tuple[Change, ...]) -> bytes:
    return _encode(_ChangeList(FORMAT, changes))


def next_number(number: str, bump: Level) -> str:
    major, minor, patch = _parts(number)
    raised = {"major": (major + 1, 0, 0), "minor": (major, minor + 1, 0), "patch": (major, minor, patch + 1)}
    return ".".join(map(str, raised[bump]))


def _parts(number: str) -> tuple[int, ...]:
    return tuple(map(int, number.split(".")))


def _encode(value: _Stored) -> bytes:
    return f"{json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)}\n".encode()


def _convert(file: JsonFile, shape: type[S]) -> S:
    found = file.value.get("format") if isinstance(file.value, dict) else None
    if isinstance(found, int) and found > FORMAT:
        message = f"This file has format {found}, and this specmill reads up to format {FORMAT}."
        raise file.error("record-too-new", "/format", message, "Upgrade specmill.")
    try:
        return msgspec.convert(file.value, shape)
    except msgspec.ValidationError as error:
        message = f"This is not a {file.path.name} as specmill writes it: {error}."
        raise file.error("record-invalid", "", message, "Correct it, or restore it with git.") from error
