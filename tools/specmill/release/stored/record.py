"""`releases.json`: each release with its number, the checksums of its files, and its errata."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from specmill.diff.report import Change, Level
from specmill.release.numbers import parts
from specmill.release.stored.formats import Stored, convert, encode
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.version_names import DATE, VersionName, parse_version_name
from specmill.schema.jsonfile import JsonFile, read_json

FORMAT = 3

Date = Annotated[str, msgspec.Meta(pattern=rf"^{DATE.pattern}\Z")]
Number = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}[-._+0-9A-Za-z]*\Z")]
Checksum = Annotated[str, msgspec.Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]

# Format 1 knows one layout, and names its files from this folder.
_HOME = "schema"
_MAIN_FILE = "schema.json"
_FIRST_FORMAT = {"name": 2, "since": 2, "files": 2, "pages": 2, "revised": 2, "tag_on_merge": 3}
"""The format that brought each field which format 1 lacks."""


class Erratum(Stored, frozen=True):
    """A correction to a release."""

    date: Date
    reason: str
    level: Level
    replaces: dict[str, Checksum]
    """What each corrected file of the schema was before, by its key in the entry."""
    changes: tuple[Change, ...] = ()
    pages: dict[str, Checksum | None] = msgspec.field(default_factory=dict)
    """What each corrected page was before, by its name. None for a page that the correction adds."""


class ReleaseEntry(Stored, frozen=True, kw_only=True):
    """One release. Its schema is in `files`, or in the default layout in `checksum` and `references`."""

    name: str = ""
    """The version's name, unless that is `date`."""
    date: Date | None = None
    number: Number = msgspec.field(name="version")
    since: str = ""
    """The release that its changes are counted from, unless that is the one before it by date."""
    checksum: Checksum | None = None
    references: dict[str, Checksum] = msgspec.field(default_factory=dict)
    files: dict[str, Checksum] = msgspec.field(default_factory=dict)
    pages: dict[str, Checksum] = msgspec.field(default_factory=dict)
    """The specification's pages in the base language, by name. Empty until they are frozen."""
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
        """How this entry names a file of its schema."""
        return repo.relative(path).removeprefix(f"{_HOME}/" if self.checksum else "")

    def checksums(self, repo: Repo) -> dict[Path, str]:
        """The checksum of each file of the schema."""
        if not self.checksum:
            return {repo.root / key: checksum for key, checksum in self.files.items()}
        keyed = {f"{self.version_name}/{_MAIN_FILE}": self.checksum, **self.references}
        return {repo.root / _HOME / key: checksum for key, checksum in keyed.items()}

    def with_checksums(self, repo: Repo, checksums: Mapping[Path, str]) -> "ReleaseEntry":
        """This entry with those files as its schema."""
        files = dict(sorted((repo.relative(path), checksum) for path, checksum in checksums.items()))
        main = f"{_HOME}/{self.version_name}/{_MAIN_FILE}"
        if main not in files or not all(key.startswith(f"{_HOME}/") for key in files):
            return replace(self, checksum=None, references={}, files=files)
        references = {key.removeprefix(f"{_HOME}/"): value for key, value in files.items() if key != main}
        return replace(self, checksum=files[main], references=references, files={})


class _Record(Stored, frozen=True):
    format: int
    releases: tuple[ReleaseEntry, ...]


def label_of(name: str, number: str) -> str:
    """How a message names a release: `1.1.0 (2026-02-03)`, or `3.1` where the name is the number."""
    return number if name.lstrip("vV") == number else f"{number} ({name})"


def record_path(repo: Repo) -> Path:
    return repo.layout.records / RECORD_FILE


def read_record(repo: Repo) -> tuple[ReleaseEntry, ...]:
    """The recorded releases, oldest first. Raises for a record that cannot be trusted."""
    return entries_in(read_json(record_path(repo))) if record_path(repo).exists() else ()


def entries_in(file: JsonFile) -> tuple[ReleaseEntry, ...]:
    """The releases of a record, which may be an earlier commit's."""
    entries = convert(file, _Record, FORMAT).releases
    for index, entry in enumerate(entries):
        _require_sound(file, f"/releases/{index}", entry)
    for index, (before, entry) in enumerate(pairwise(entries), 1):
        is_numbered_by_diff = _order(before).is_date and _order(entry).is_date
        is_lower = is_numbered_by_diff and parts(entry.number) <= parts(before.number)
        if is_lower or _order(entry) < _order(before) or entry.version_name == before.version_name:
            message = f"{entry.label} does not follow {before.label}."
            fix = "List each release once, oldest first, with rising numbers."
            raise file.error("record-invalid", f"/releases/{index}", message, fix)
    return entries


def encode_record(entries: Iterable[ReleaseEntry]) -> bytes:
    """The record in the oldest format that can hold it, so that an older specmill reads it where it can."""
    releases = msgspec.to_builtins(sorted(entries, key=_order))
    needed = 1
    for release in releases:
        for fields in (release, *release["errata"]):
            for key in (*_FIRST_FORMAT, "date", "checksum"):
                if not fields.get(key):
                    fields.pop(key, None)
            needed = max(needed, *(_FIRST_FORMAT.get(key, 1) for key in fields))
        if "files" in release:
            del release["references"]
    return encode({"format": needed, "releases": releases})


def _order(entry: ReleaseEntry) -> VersionName:
    parsed = parse_version_name(entry.version_name)
    assert parsed, "only versions with a date or a number are recorded"
    return parsed


def _require_sound(file: JsonFile, pointer: str, entry: ReleaseEntry) -> None:
    if not (parse_version_name(entry.version_name) and (entry.checksum or entry.files)):
        message = "A release needs a `date` or a `name`, and a `checksum` or `files`."
        raise file.error("record-invalid", pointer, message, "Correct it, or restore it with git.")
    for field, keys, home in (
        ("references", entry.references, f"{_HOME}/"),
        ("files", entry.files, "the repo"),
    ):
        for key in keys:
            if key.startswith("/") or ".." in key.split("/"):
                message = f"{key} is not a path under {home}."
                raise file.error("record-invalid", f"{pointer}/{field}", message, "Correct it.")
