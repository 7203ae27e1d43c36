"""The numbers of releases, as SemVer has them.

What the stored JSON files share: a `format`, and no field that this specmill does not know.

`releases.json`: each release with its number, the checksums of its files, and its errata.

What a release changed: `changes.json` for programs, and `CHANGES.md` for people.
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
from specmill.diff.render import as_markdown
from specmill.diff.report import Change, Level, Report
from specmill.repo.places import CHANGES_FILE, CHANGES_FOLDER, RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings import SchemaSettings
from specmill.repo.version import DATE, Version, VersionName, parse_version_name
from specmill.schema.jsonfile import JsonFile, read_json

FIRST_NUMBER = "1.0.0"

_NUMBER = re.compile(r"[vV]?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})")
_LEVELS: tuple[Level, ...] = ("major", "minor", "patch")


def number_parts(number: str) -> tuple[int, ...]:
    """Major, minor and patch, to compare by: `(3, 1, 0)` for `3.1`, and for `3.1-RC3`."""
    digits = re.match("[0-9._]*", number)
    found = [int(part) for part in re.findall("[0-9]+", digits[0] if digits else "")]
    return (*found, 0, 0, 0)[: max(3, len(found))]


def parse_number(text: str) -> str | None:
    """`0.3.0` for `v0.3`. None for what is not one to three numbers with dots between them."""
    match = _NUMBER.fullmatch(text.strip())
    return ".".join(map(str, number_parts(match[1]))) if match else None


def next_number(number: str, level: Level) -> str:
    """The number that a change of this level calls for. Under 1.0.0, a break raises the minor number."""
    major, minor, patch = number_parts(number)[:3]
    if level == "major" and major:
        return f"{major + 1}.0.0"
    return f"{major}.{minor}.{patch + 1}" if level == "patch" else f"{major}.{minor + 1}.0"


def raised_part(before: str, after: str) -> Level:
    """The first part in which two numbers differ."""
    pairs = zip(_LEVELS, number_parts(before), number_parts(after), strict=False)
    return next((level for level, old, new in pairs if old != new), "patch")


def spelled_like(number: str, model: str) -> str:
    """A number as the repo writes its names: `v3.1` for `3.1.0` where the last version is `v3.0`."""
    match = re.match(r"([vV]?)([0-9]+(?:([.]|__?)[0-9]+)*)", model)
    if not match:
        return number
    length = len(re.split("[._]+", match[2]))
    written = number.split(".") + ["0"] * (length - 3)
    while len(written) > length and written[-1] == "0":
        written.pop()
    return match[1] + (match[3] or ".").join(written)


class Stored(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An unknown field is refused, because writing the file again would drop it."""


S = TypeVar("S", bound=Stored)


def encode(value: object) -> bytes:
    return f"{json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False)}\n".encode()


def convert(
    file: JsonFile, shape: type[S], newest_format: int, fix: str = "Correct it, or restore it with git."
) -> S:
    """The file's content as `shape`. Raises where it has another shape, or a newer format."""
    found = file.value.get("format") if isinstance(file.value, dict) else None
    if isinstance(found, int) and found > newest_format:
        message = f"This file has format {found}, and this specmill reads up to format {newest_format}."
        raise file.error("record-too-new", "/format", message, "Upgrade specmill.")
    try:
        return msgspec.convert(file.value, shape)
    except msgspec.ValidationError as error:
        message = f"This is not a {file.path.name} as specmill writes it: {error}."
        raise file.error("record-invalid", "", message, fix) from error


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
        is_lower = is_numbered_by_diff and number_parts(entry.number) <= number_parts(before.number)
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


CHANGE_LIST_FORMAT = 1
NOTES_FILE = "CHANGES.md"


class _ChangeList(Stored, frozen=True):
    format: int
    changes: tuple[Change, ...]


def list_folder(repo: Repo, name: str, own_folder: Path | None) -> Path:
    """In the default layout, the version's own folder. Elsewhere that folder is the project's to fill."""
    if own_folder and repo.layout.settings.files == SchemaSettings().files:
        return own_folder
    return repo.layout.records / CHANGES_FOLDER / name


def read_changes(repo: Repo, version: Version) -> tuple[Change, ...] | None:
    """The changes that were recorded with a release, if any were."""
    path = _changes_path(repo, version)
    return convert(read_json(path), _ChangeList, CHANGE_LIST_FORMAT).changes if path.exists() else None


def read_accepted(repo: Repo, version: Version) -> list[Change]:
    """The breaks that a release accepted. Most lists are long and have none, so those are not parsed."""
    path = _changes_path(repo, version)
    has_reason = path.exists() and re.search(rb'"accepted"\s*:\s*"', path.read_bytes())
    return [each for each in read_changes(repo, version) or () if each.accepted] if has_reason else []


def _changes_path(repo: Repo, version: Version) -> Path:
    return list_folder(repo, version.name, version.folder) / CHANGES_FILE


def list_files(
    folder: Path, label: str, since: str | None, changes: tuple[Change, ...], revised: Sequence[str] = ()
) -> dict[Path, bytes]:
    """Both files of a release. `label` and `since` name it and the release before it."""
    return {
        folder / CHANGES_FILE: encode(_ChangeList(CHANGE_LIST_FORMAT, changes)),
        folder / NOTES_FILE: f"# {label}\n\n{notes(since, changes, revised)}".encode(),
    }


def notes(since: str | None, changes: tuple[Change, ...], revised: Sequence[str] = ()) -> str:
    """The text of `CHANGES.md` below its title."""
    if not since:
        return "The first release.\n"
    schema = as_markdown(Report(changes)) if changes or not revised else "The schema has not changed.\n"
    pages = "".join(f"- {markdown.code_span(name)}\n" for name in revised)
    specification = f"\n## Specification\n\nThe text of these pages changed:\n\n{pages}" if revised else ""
    return f"Since {since}. {schema}{specification}"
