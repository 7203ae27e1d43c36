"""The git tags of releases and of release candidates.

The releases of a repo, recorded or not, and what each one changed.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.diff.compare import Earlier, compare
from specmill.diff.report import Change, Level, Report
from specmill.release.record import (
    FIRST_NUMBER,
    NOTES_FILE,
    Erratum,
    ReleaseEntry,
    label_of,
    list_folder,
    next_number,
    number_parts,
    parse_number,
    raised_part,
    read_accepted,
    read_changes,
    read_record,
)
from specmill.repo.frozen import tagged_on_merge
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo, VersionCache
from specmill.repo.settings import DiffSettings, ReleaseSettings, Waiver, read_table
from specmill.repo.version import DATE, PathPattern, Version, parse_version_name, without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema

_CANDIDATE = r"[0-9]+(?:[._][0-9]+)*[-._]?(?i:rc)[-._]?[0-9]{1,9}"
_FIELD = re.compile(r"\{(name|version|date)\}")


def filled(template: str, name: str, number: str, date: str) -> str:
    """A text of `[release]` with its fields filled in."""
    values = {"name": name, "version": number, "date": date}
    return _FIELD.sub(lambda field: values[field[1]], template)


def release_tag(repo: Repo, name: str, number: str, date: str) -> str:
    """The tag that a release gets."""
    if repo.layout.releases_are_tags:
        return repo.layout.tag_for(name)
    return filled(_template(repo), name, number, date)


def tag_message(number: str, date: str | None) -> str:
    return f"Schema {number}, released on {date}"


def first_number(repo: Repo) -> str:
    """The number of a first release: 1.0.0, unless pre-releases or older tags have got further."""
    pattern = PathPattern(repo.layout.settings.tags)
    names = map(pattern.version_of, all_tags(repo)) if repo.layout.releases_are_tags else ()
    taken = filter(None, (parse_number(name or "") for name in names))
    trials = (each.number for each in repo.layout.versions if each.number and each.state == "prerelease")
    awaited = (".".join(map(str, number_parts(number)[:3])) for number in trials)
    return max(
        [FIRST_NUMBER, *awaited, *(next_number(number, "minor") for number in taken)], key=number_parts
    )


def next_candidate(repo: Repo, number: str, date: str) -> tuple[str, str]:
    """The name of the next candidate for a release of this number, such as `1.2.0-rc.3`, and its tag."""
    splits = (re.split("(?i)rc[-._]?", name) for name in candidates(repo))
    count = max((int(count) for own, count in splits if number_parts(own) == number_parts(number)), default=0)
    name = f"{number}-rc.{count + 1}"
    return name, filled(_candidate_template(repo), name, name, date)


def candidates(repo: Repo) -> dict[str, str]:
    """The tag of each release candidate, by the candidate's name."""
    # NUL is in no tag, and `re.escape` leaves it alone.
    expression = re.escape(filled(_candidate_template(repo), "\0name", "\0name", "\0date"))
    expression = expression.replace("\0name", f"({_CANDIDATE})").replace("\0date", "[-0-9]{10}")
    matches = (re.fullmatch(expression, tag) for tag in all_tags(repo))
    return {match[1]: match[0] for match in matches if match}


def candidate_tag(repo: Repo, name: str) -> str | None:
    """The tag of the candidate that has this name or this tag."""
    return next((tag for own, tag in candidates(repo).items() if name == tag or without_v(name) == own), None)


def all_tags(repo: Repo) -> list[str]:
    if not repo.checkout:
        return []
    return repo.checkout.run("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").splitlines()


def is_recorded_at(repo: Repo, checkout: Checkout, ref: str, tag: str) -> bool:
    """Whether that commit holds the release that `--no-tag` made for this tag."""
    record = checkout.name((repo.layout.records / RECORD_FILE).resolve())
    return tag in tagged_on_merge(checkout.read_object(f"{ref}:{record}"))


def is_unmerged(repo: Repo, checkout: Checkout, tag: str) -> bool:
    """Whether the default branch is known to lack that release. Origin's counts before this clone's."""
    refs = (f"refs/{home}/{checkout.default_branch}" for home in ("remotes/origin", "heads"))
    ref = next(filter(checkout.resolve, refs), None)
    return bool(ref and not is_recorded_at(repo, checkout, ref, tag))


def _template(repo: Repo) -> str:
    if repo.layout.releases_are_tags:
        return repo.layout.settings.tags
    return read_table(repo.root, "release", ReleaseSettings).tag


def _candidate_template(repo: Repo) -> str:
    """Where the date is all that tells one tag from another, the candidate's name takes its place."""
    template = _template(repo)
    return template.replace("{date}", "{name}") if set(_FIELD.findall(template)) == {"date"} else template


@dataclass(frozen=True, eq=False)
class Release:
    """A version other than the draft, with its number. Pre-releases count, but nothing follows from one."""

    version: Version
    number: str
    previous: "Release | None" = field(repr=False)
    """The release before it that is no pre-release."""
    entry: ReleaseEntry | None = None
    """What the record has of it."""
    comparison: "Comparison | None" = field(default=None, repr=False)
    """Its changes, if working out the number needed them. Use `changes_of`."""

    @property
    def name(self) -> str:
        return self.version.name

    @property
    def label(self) -> str:
        return label_of(self.name, self.number)

    @property
    def recorded(self) -> bool:
        return self.entry is not None

    @property
    def date(self) -> str | None:
        """The day of the release, where it is known."""
        return self.entry.date if self.entry else date_in(self.name)

    @property
    def errata(self) -> tuple[Erratum, ...]:
        return self.entry.errata if self.entry else ()

    @property
    def revised(self) -> tuple[str, ...]:
        """The pages whose text it changed, by their names within the specification."""
        return self.entry.revised if self.entry else ()

    @property
    def bump(self) -> Level | None:
        """The part of the number that it raised. None for the first release."""
        return raised_part(self.previous.number, self.number) if self.previous else None

    def earlier(self) -> Iterator["Release"]:
        """The releases before it, newest first."""
        release = self.previous
        while release:
            yield release
            release = release.previous


@dataclass(frozen=True)
class Comparison:
    """What a release changed."""

    since: Release | None = None
    """The last release before it that can be read. None for the first."""
    changes: tuple[Change, ...] = ()
    fault: Finding | None = None
    """Why the release itself, or its recorded list, cannot be read."""


def list_releases(repo: Repo) -> list[Release]:
    """Oldest first. It reads no schema, except to number a dated version that is not recorded."""
    layout = repo.layout
    layout.require_history()
    entries = read_record(repo)
    recorded = {layout.find(entry.version_name): entry for entry in entries}
    releases: list[Release] = []
    last: Release | None = None
    for version in layout.versions:
        entry = recorded.get(version)
        if version.is_draft or (not entry and is_numberless(version, entries)):
            continue
        if entry or version.number or not version.is_release:
            release = Release(version, entry.number if entry else version.number or version.name, last, entry)
        else:
            found = _compare_with_earlier(repo, version, last)
            number = next_number(last.number, level_of(found.changes)) if last else FIRST_NUMBER
            release = Release(version, number, last, comparison=found)
        releases.append(release)
        if version.is_release:
            last = release
    return releases


def title_of(repo: Repo, release: Release) -> str:
    """How readers know a release: by its label, or by its name alone where its number was made up."""
    if release.version.number:
        return release.label
    is_made_up = not release.recorded or release.name in made_up_numbers(repo, release)
    return release.name if is_made_up else release.label


def made_up_numbers(repo: Repo, last: Release) -> set[str]:
    """The names of the dated releases up to this one that were numbered only to be recorded.

    A number is the maintainer's if `release` announced it, or if it is not the one that the diffs gave.
    """
    dated = [each for each in (last, *last.earlier()) if not each.version.number]
    tag_subjects = ("for-each-ref", "--format=%(contents:subject)", "refs/tags")
    subjects = set(repo.checkout.run(*tag_subjects).splitlines() if dated and repo.checkout else ())
    by_diff: dict[str, str] = {}
    has_tags = False
    for release in reversed(dated):
        is_tagged = tag_message(release.number, release.date) in subjects
        has_tags |= is_tagged
        is_announced = is_tagged or release.revised or (release.entry and release.entry.tag_on_merge)
        # The notes stand in for the tags in a clone that has none.
        if not (is_announced or (not has_tags and _notes_announce(repo, release, by_diff))):
            by_diff[release.name] = _number_by_diff(repo, release, by_diff)
    return {release.name for release in dated if by_diff.get(release.name) == release.number}


def _notes_announce(repo: Repo, release: Release, by_diff: Mapping[str, str]) -> bool:
    """Whether its notes have its number. That proves nothing of older notes, which have made-up ones too."""
    path = list_folder(repo, release.name, release.version.folder) / NOTES_FILE
    notes = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    has_made_up = any(f"Since {label_of(*each)}." in notes for each in by_diff.items())
    return notes.startswith(f"# {release.label}\n") and not has_made_up


def _number_by_diff(repo: Repo, release: Release, by_diff: Mapping[str, str]) -> str:
    """The number that recording gave a release, as far as its list of changes tells."""
    if not release.previous:
        return FIRST_NUMBER
    with suppress(SpecmillError):
        changes = read_changes(repo, release.version) if release.recorded else None
        if changes is not None:
            before = by_diff.get(release.previous.name, release.previous.number)
            return next_number(before, level_of(changes))
    return release.number


def changes_of(repo: Repo, release: Release) -> Comparison:
    """The changes that were recorded with a release, or else a diff. It raises for no bad version."""
    if release.comparison:
        return release.comparison
    if release.entry and release.previous:
        since = next(
            (each for each in release.earlier() if each.name == release.entry.since), release.previous
        )
        try:
            changes = read_changes(repo, release.version)
        except SpecmillError as error:
            return Comparison(fault=error.finding)
        if changes is not None:
            return Comparison(since, changes)
    return _compare_with_earlier(repo, release.version, release.previous)


def changes_between(repo: Repo, old: Version, new: Version) -> Report:
    """The diff of two versions, from the cache where it can be. Only kept waivers hold for a release."""
    settings = _diff_settings(repo, waive=new.is_draft)
    # The diff may read the releases before OLD too, to say since when something was deprecated.
    earlier = [part for version in _releases_up_to(repo, old) for part in _identity(version)]
    cache = VersionCache(repo, "changes", Report, depends_on=digest(repr(settings), *earlier))

    def compute() -> Report:
        before, after = read_schema(old, tolerate_slips=True), read_schema(new)
        return compare_schemas(repo, before, after, waive=new.is_draft)

    return cache.remember([old, new], compute)


def compare_schemas(repo: Repo, old: Schema, new: Schema, *, waive: bool) -> Report:
    """The diff under the repo's `[diff]` settings. `waive` says whether waivers that are not kept apply."""
    if not waive and _texts(old) == _texts(new):
        return Report()
    earlier = _earlier_releases(repo, old.version)
    return compare(_with_deleted_files(repo, old), new, _diff_settings(repo, waive), earlier)


def compare_as_released(repo: Repo, old: Schema, new: Schema, releases: Sequence[Version] = ()) -> Report:
    """The diff of any two schemas. A recorded NEW has the kept waivers, and those it was made with.

    The waivers that any other `releases` have spent apply too.
    """
    entries = read_record(repo) if new.version.is_release else ()
    is_recorded = any(repo.layout.find(each.version_name) is new.version for each in entries)
    spent = [
        Waiver(change.rule, site.type or "*", change.accepted, pointer=site.pointer, keep=True)
        for version in (*releases, *[new.version] * is_recorded)
        for change in read_accepted(repo, version)
        for site in change.sites
        if change.accepted
    ]
    settings = _diff_settings(repo, waive=not is_recorded)
    settings = replace(settings, accept=(*settings.accept, *spent))
    return compare(_with_deleted_files(repo, old), new, settings, _earlier_releases(repo, old.version))


def _with_deleted_files(repo: Repo, schema: Schema) -> Schema:
    """A tag's schema with the recorded files that have left both the working tree and `[schema] files`."""
    version = schema.version
    entries = read_record(repo) if version.tag else ()
    recorded = (each.checksums(repo) for each in entries if repo.layout.find(each.version_name) is version)
    unread = next(recorded, {}).keys() - {file.path for file in schema.files}
    deleted = {repo.relative(path): path for path in sorted(unread) if not path.exists()}
    if not deleted:
        return schema
    whole = dataclasses.replace(version, files={**version.files, **deleted}, reach=[repo.root])
    return read_schema(whole, tolerate_slips=True)


def _earlier_releases(repo: Repo, version: Version) -> list[Earlier]:
    """For `compare`: this release and those before it, newest first. Empty for what is no release."""
    return [(each.name, partial(read_schema, each)) for each in reversed(_releases_up_to(repo, version))]


def find_version(repo: Repo, name: str) -> Version:
    """The version that a user names: by its name, its release's number or tag, or as a release candidate."""
    layout = repo.layout
    version = layout.find(name)
    number = parse_number(name)
    if not version and number:
        releases = (each for each in list_releases(repo) if each.version.is_release)
        version = next((each.version for each in releases if parse_number(each.number) == number), None)
    if not version:
        tags = {
            release_tag(repo, each.version_name, each.number, each.date or ""): each.version_name
            for each in read_record(repo)
        }
        version = layout.find(tags.get(name, name))
    tag = None if version else candidate_tag(repo, name)
    return version or (layout.draft_at(tag) if tag else None) or layout.require(name)


def level_of(changes: tuple[Change, ...]) -> Level:
    """The level of a release with these changes. Even one without any is a patch."""
    bump = Report(changes).bump
    return "patch" if bump == "none" else bump


def date_in(name: str) -> str | None:
    """The day that a version's name is, if it is one."""
    return without_v(name) if DATE.fullmatch(without_v(name)) else None


def is_numberless(version: Version, entries: Sequence[ReleaseEntry]) -> bool:
    """Whether a version that is not recorded is dated before one that is. No number is free for it."""
    own = parse_version_name(version.name)
    recorded = filter(None, (parse_version_name(entry.version_name) for entry in entries))
    return own is not None and version.is_release and own.is_date and any(own < other for other in recorded)


def _compare_with_earlier(repo: Repo, version: Version, previous: Release | None) -> Comparison:
    for since in (previous, *previous.earlier()) if previous else ():
        try:
            return Comparison(since, changes_between(repo, since.version, version).changes)
        except SpecmillError as error:
            fault = _fault_of(version) or (None if _fault_of(since.version) else error.finding)
            if fault:
                return Comparison(fault=fault)
    return Comparison(fault=_fault_of(version))


def _fault_of(version: Version) -> Finding | None:
    try:
        read_schema(version)
    except SpecmillError as error:
        return error.finding
    return None


def _releases_up_to(repo: Repo, version: Version) -> list[Version]:
    releases = [each for each in repo.layout.versions if each.is_release] if version.is_release else []
    return releases[: releases.index(version) + 1] if version in releases else []


def _identity(version: Version) -> list[str | bytes]:
    if version.tag:
        return [version.name, version.source.commit]
    return [version.name, *(version.source.read(path) or b"" for path in version.files.values())]


def _texts(schema: Schema) -> tuple[list[str], list[str]]:
    return list(schema.version.files), [file.text for file in schema.files]


def _diff_settings(repo: Repo, waive: bool) -> DiffSettings:
    settings = read_table(repo.root, "diff", DiffSettings)
    return replace(settings, accept=tuple(each for each in settings.accept if waive or each.keep))
