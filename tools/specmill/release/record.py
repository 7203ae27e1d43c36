"""Reads and writes the stored files of releases.

`releases.json`, called the record, lists each release with its SemVer number, the checksums of its files
and its errata. Each release also has a change list: `changes.json` for programs and `CHANGES.md` for people.
Every JSON file states its `format`, and files of all earlier formats stay readable.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec.structs import replace

from specmill.core import markdown
from specmill.core.findings import RuleName
from specmill.diff.render import as_markdown
from specmill.diff.report import Audience, Change, Level, Report
from specmill.repo.places import CHANGES_FILE, CHANGES_FOLDER, RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import SchemaSettings
from specmill.repo.version import DATE, Version, VersionName, parse_version_name
from specmill.schema.jsonfile import JsonFile, read_json
from specmill.schema.values import as_object

FIRST_NUMBER = "1.0.0"
NOTES_FILE = "CHANGES.md"

_RECORD_FORMAT = 3
_CHANGE_LIST_FORMAT = 1
_FORMAT_OF_FIELD = {"name": 2, "since": 2, "files": 2, "pages": 2, "revised": 2, "tag_on_merge": 3}
"""The format of the record that introduced each field which format 1 lacks."""
_DEFAULT_FOLDER = "schema/"
"""Format 1 knows only the default layout, and names a release's files relative to this folder."""
_RESTORE_IT = "Correct it, or restore it with git."

_Date = Annotated[str, msgspec.Meta(pattern=rf"^{DATE.pattern}\Z")]
_Number = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}[-._+0-9A-Za-z]*\Z")]
_Checksum = Annotated[str, msgspec.Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]


class Stored(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of stored values. An unknown field is refused, because rewriting the file would drop it."""


class Erratum(Stored, frozen=True):
    """A correction to a release."""

    date: _Date
    reason: str
    level: Level
    replaces: dict[str, _Checksum]
    """The old checksum of each corrected schema file, under the key that the entry has for that file."""
    changes: tuple[Change, ...] = ()
    pages: dict[str, _Checksum | None] = {}
    """The old checksum of each corrected page, by name. It is None for a page that the correction adds."""


class ReleaseEntry(Stored, frozen=True, kw_only=True):
    """One release in the record.

    The checksums of its schema are in `files` or, in the default layout, in `checksum` and `references`.
    """

    name: str = ""
    """The version's name. It is empty if the version is named by its `date`."""
    date: _Date | None = None
    number: _Number = msgspec.field(name="version")
    since: str = ""
    """The release that the changes are counted from. It is empty if that is the previous one by date."""
    checksum: _Checksum | None = None
    references: dict[str, _Checksum] = {}
    files: dict[str, _Checksum] = {}
    pages: dict[str, _Checksum] = {}
    """The specification's pages in the base language, by name. It is empty until they are frozen."""
    revised: tuple[str, ...] = ()
    """The pages whose text this release changed, by their names within the specification."""
    tag_on_merge: str = ""
    """For a release that `--no-tag` made, the tag that `--tag` gives it. It stays once the tag exists."""
    errata: tuple[Erratum, ...] = ()

    @property
    def version_name(self) -> str:
        return self.name or self.date or ""

    @property
    def label(self) -> str:
        return label_of(self.version_name, self.number)

    def key_of(self, repo: Repo, path: Path) -> str:
        """Returns the name under which this entry stores a file of its schema."""
        return repo.relative(path).removeprefix(_DEFAULT_FOLDER if self.checksum else "")

    def checksums(self, repo: Repo) -> dict[Path, str]:
        """Returns the checksum of each file of the schema."""
        if not self.checksum:
            return {repo.root / key: checksum for key, checksum in self.files.items()}
        by_key = {f"{self.version_name}/schema.json": self.checksum, **self.references}
        return {repo.root / _DEFAULT_FOLDER / key: checksum for key, checksum in by_key.items()}

    def with_checksums(self, repo: Repo, checksums: Mapping[Path, str]) -> "ReleaseEntry":
        """Returns this entry with those files as its schema, in the fields of format 1 if they fit."""
        files = dict(sorted((repo.relative(path), checksum) for path, checksum in checksums.items()))
        main = f"{_DEFAULT_FOLDER}{self.version_name}/schema.json"
        if main not in files or not all(key.startswith(_DEFAULT_FOLDER) for key in files):
            return replace(self, checksum=None, references={}, files=files)
        references = {key.removeprefix(_DEFAULT_FOLDER): files[key] for key in files if key != main}
        return replace(self, checksum=files[main], references=references, files={})


class _Record(Stored, frozen=True):
    format: int
    releases: tuple[ReleaseEntry, ...]


class _ChangeList(Stored, frozen=True):
    format: int
    changes: tuple[Change, ...]


_S = TypeVar("_S", bound=Stored)


def convert(file: JsonFile, shape: type[_S], newest_format: int, fix: str = _RESTORE_IT) -> _S:
    """Converts a stored file to `shape`. Raises if it has another shape, or a newer format."""
    file_format = as_object(file.value).get("format")
    if isinstance(file_format, int) and file_format > newest_format:
        message = f"This file has format {file_format}, and this specmill reads up to format {newest_format}."
        raise file.error(RuleName.RECORD_TOO_NEW, "/format", message, "Upgrade specmill.")
    try:
        return msgspec.convert(file.value, shape)
    except msgspec.ValidationError as error:
        message = f"This is not a {file.path.name} as specmill writes it: {error}."
        raise file.error(RuleName.RECORD_INVALID, "", message, fix) from error


def encode(value: object) -> bytes:
    """Formats a value as the content of a stored JSON file."""
    return f"{json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)}\n".encode()


# The record


def record_path(repo: Repo) -> Path:
    return repo.layout.records / RECORD_FILE


def read_record(repo: Repo) -> tuple[ReleaseEntry, ...]:
    """Reads the recorded releases, oldest first. Raises if the record cannot be trusted."""
    return parse_record(read_json(record_path(repo))) if record_path(repo).exists() else ()


def parse_record(file: JsonFile) -> tuple[ReleaseEntry, ...]:
    """Validates a record, which may come from an earlier commit, and returns its releases."""
    entries = convert(file, _Record, _RECORD_FORMAT).releases
    for index, entry in enumerate(entries):
        if not (parse_version_name(entry.version_name) and (entry.checksum or entry.files)):
            message = "A release needs a `date` or a `name`, and a `checksum` or `files`."
            raise file.error(RuleName.RECORD_INVALID, f"/releases/{index}", message, _RESTORE_IT)
        for field, folder in (("references", _DEFAULT_FOLDER), ("files", "the repo")):
            for key in getattr(entry, field):
                if key.startswith("/") or ".." in key.split("/"):
                    message = f"{key} is not a path under {folder}."
                    pointer = f"/releases/{index}/{field}"
                    raise file.error(RuleName.RECORD_INVALID, pointer, message, "Correct it.")
    for index, (old, new) in enumerate(pairwise(entries), 1):
        are_dated = _sort_key(old).is_date and _sort_key(new).is_date
        is_lower = are_dated and number_parts(new.number) <= number_parts(old.number)
        if is_lower or _sort_key(new) < _sort_key(old) or new.version_name == old.version_name:
            message = f"{new.label} does not follow {old.label}."
            fix = "List each release once, oldest first, with rising numbers."
            raise file.error(RuleName.RECORD_INVALID, f"/releases/{index}", message, fix)
    return entries


def encode_record(entries: Iterable[ReleaseEntry]) -> bytes:
    """Encodes the record in the oldest format that can hold it, so that an older specmill may read it."""
    releases = msgspec.to_builtins(sorted(entries, key=_sort_key))
    needed_format = 1
    for release in releases:
        for fields in (release, *release["errata"]):
            for key in (*_FORMAT_OF_FIELD, "date", "checksum"):
                if not fields.get(key):
                    fields.pop(key, None)
            needed_format = max(needed_format, *(_FORMAT_OF_FIELD.get(key, 1) for key in fields))
        if "files" in release:
            del release["references"]
    return encode({"format": needed_format, "releases": releases})


def _sort_key(entry: ReleaseEntry) -> VersionName:
    parsed = parse_version_name(entry.version_name)
    assert parsed, "only versions with a date or a number are recorded"
    return parsed


# Change lists


def list_folder(repo: Repo, name: str, version_folder: Path | None) -> Path:
    """Returns the folder of a release's change list.

    That is the version's folder only in the default layout. In any other, the project decides what it holds.
    """
    if version_folder and repo.layout.settings.files == SchemaSettings().files:
        return version_folder
    return repo.layout.records / CHANGES_FOLDER / name


def read_changes(repo: Repo, version: Version) -> tuple[Change, ...] | None:
    """Reads the changes that were recorded with a release. Returns None if it has no change list."""
    path = list_folder(repo, version.name, version.folder) / CHANGES_FILE
    if not path.exists():
        return None
    stored = convert(read_json(path), _ChangeList, _CHANGE_LIST_FORMAT)
    return tuple(map(upgrade_change, stored.changes))


def read_accepted(repo: Repo, version: Version) -> list[Change]:
    """Reads the breaks that a release accepted. Most lists are long and have none, so they are not parsed."""
    path = list_folder(repo, version.name, version.folder) / CHANGES_FILE
    if not (path.exists() and re.search(rb'"accepted"\s*:\s*"', path.read_bytes())):
        return []
    return [change for change in read_changes(repo, version) or () if change.accepted]


def upgrade_change(change: Change) -> Change:
    """Fills in `breaks`, which the oldest stored changes lack, from their counterexamples and their rule."""
    if change.sentence or change.breaks:
        return change
    evidence: dict[Audience, object] = {
        "senders": change.witness or change.undecided,
        "receivers": change.gained and change.rule != "property-removed",
        "code": change.rule in ("type-removed", "property-removed"),
    }
    return replace(change, breaks=tuple(audience for audience in evidence if evidence[audience]))


def change_list_files(
    folder: Path,
    title: str,
    since: str | None,
    changes: tuple[Change, ...],
    revised: Sequence[str] = (),
) -> dict[Path, bytes]:
    """Renders both files of a change list. `since` is the title of the release that it is counted from."""
    return {
        folder / CHANGES_FILE: encode(_ChangeList(_CHANGE_LIST_FORMAT, changes)),
        folder / NOTES_FILE: f"# {title}\n\n{render_notes(since, changes, revised)}".encode(),
    }


def render_notes(since: str | None, changes: tuple[Change, ...], revised: Sequence[str] = ()) -> str:
    """Renders the text of `CHANGES.md` below its title."""
    if not since:
        return "The first release.\n"
    schema = as_markdown(Report(changes)) if changes or not revised else "The schema has not changed.\n"
    pages = "".join(f"- {markdown.code_span(name)}\n" for name in revised)
    specification = f"\n## Specification\n\nThe text of these pages changed:\n\n{pages}" if revised else ""
    return f"Since {since}. {schema}{specification}"


# Release numbers


def label_of(name: str, number: str) -> str:
    """Names a release for a message: `1.1.0 (2026-02-03)`, or `3.1` where the name is the number."""
    return number if name.lstrip("vV") == number else f"{number} ({name})"


def number_parts(number: str) -> tuple[int, ...]:
    """Splits a number into major, minor and patch: `(3, 1, 0)` for `3.1`, and for `3.1-RC3`."""
    numeric_start = re.split("[^0-9._]", number)[0]
    parts = [int(part) for part in re.findall("[0-9]+", numeric_start)]
    return (*parts, 0, 0, 0)[: max(3, len(parts))]


def parse_number(text: str) -> str | None:
    """Normalizes `v0.3` to `0.3.0`. Returns None unless the text is one to three numbers joined by dots."""
    match = re.fullmatch(r"[vV]?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})", text.strip())
    return ".".join(map(str, number_parts(match[1]))) if match else None


def level_of(changes: tuple[Change, ...]) -> Level:
    """Returns the level of a release with these changes. A release without any is a patch."""
    bump = Report(changes).bump
    return "patch" if bump == "none" else bump


def next_number(number: str, level: Level) -> str:
    """Raises a number by that level. Below 1.0.0, a major change raises the minor part."""
    major, minor, patch = number_parts(number)[:3]
    if level == "major" and major:
        return f"{major + 1}.0.0"
    return f"{major}.{minor}.{patch + 1}" if level == "patch" else f"{major}.{minor + 1}.0"
