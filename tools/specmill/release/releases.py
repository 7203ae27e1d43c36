"""Lists a repo's releases, recorded or not, with their numbers, their git tags and what each one changed."""

import dataclasses
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.diff.compare import compare
from specmill.diff.report import Change, Report
from specmill.release.record import (
    FIRST_NUMBER,
    NOTES_FILE,
    Erratum,
    ReleaseEntry,
    label_of,
    level_of,
    list_folder,
    next_number,
    parse_number,
    read_accepted,
    read_changes,
    read_record,
    record_path,
    upgrade_change,
)
from specmill.repo.frozen import tagged_on_merge
from specmill.repo.root import Repo, VersionCache
from specmill.repo.settings import DiffSettings, ReleaseSettings, Waiver, read_table
from specmill.repo.version import DATE, Version, parse_version_name, without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema

_CANDIDATE_NAME = r"[0-9]+(?:[._][0-9]+)*[-._]?(?i:rc)[-._]?[0-9]{1,9}"
_TEMPLATE_FIELD = re.compile(r"\{(name|version|date)\}")


@dataclasses.dataclass(frozen=True, eq=False)
class Release:
    """A version other than the draft, with its number. It may be a pre-release."""

    version: Version
    number: str
    earlier: tuple["Release", ...] = dataclasses.field(repr=False)
    """The releases before this one, newest first, without pre-releases."""
    entry: ReleaseEntry | None = None
    """Its entry in the record, if it is recorded."""
    comparison: "Comparison | None" = dataclasses.field(default=None, repr=False)
    """Its changes, if they were needed to work out the number. Read them through `changes_of`."""

    @property
    def name(self) -> str:
        return self.version.name

    @property
    def label(self) -> str:
        return label_of(self.name, self.number)

    @property
    def previous(self) -> "Release | None":
        return self.earlier[0] if self.earlier else None

    @property
    def recorded(self) -> bool:
        return self.entry is not None

    @property
    def date(self) -> str | None:
        return self.entry.date if self.entry else date_in(self.name)

    @property
    def errata(self) -> tuple[Erratum, ...]:
        """The corrections, with their changes upgraded. `entry` keeps them as stored, for rewriting."""
        stored = self.entry.errata if self.entry else ()
        return tuple(
            replace(erratum, changes=tuple(map(upgrade_change, erratum.changes))) for erratum in stored
        )

    @property
    def revised(self) -> tuple[str, ...]:
        """The pages whose text this release changed, by their names within the specification."""
        return self.entry.revised if self.entry else ()


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What a release changed."""

    since: Release | None = None
    """The newest earlier release that can be read. It is None for the first release."""
    changes: tuple[Change, ...] = ()
    fault: Finding | None = None
    """The error that keeps the release itself, or its change list, from being read."""


def list_releases(repo: Repo) -> list[Release]:
    """Lists the releases, oldest first. A schema is read only to number an unrecorded dated version."""
    repo.layout.require_history()
    entries = read_record(repo)
    recorded = {repo.layout.find(entry.version_name): entry for entry in entries}
    releases = []
    earlier: tuple[Release, ...] = ()
    for version in repo.layout.versions:
        entry = recorded.get(version)
        if version.is_draft or (not entry and is_too_old_to_number(version, entries)):
            continue
        if entry or version.number or not version.is_release:
            number = entry.number if entry else version.number or version.name
            releases.append(Release(version, number, earlier, entry))
        else:
            comparison = _compare_with_earlier(repo, version, earlier)
            number = next_number(earlier[0].number, level_of(comparison.changes)) if earlier else FIRST_NUMBER
            releases.append(Release(version, number, earlier, comparison=comparison))
        if version.is_release:
            earlier = (releases[-1], *earlier)
    return releases


def find_version(repo: Repo, name: str) -> Version:
    """Finds the version that a user names by its name, number or tag. A release candidate counts too."""
    layout = repo.layout
    version = layout.find(name)
    number = parse_number(name)
    if not version and number:
        numbered = (release for release in list_releases(repo) if parse_number(release.number) == number)
        version = next((release.version for release in numbered if release.version.is_release), None)
    if not version:
        names_by_tag = {
            release_tag(repo, entry.version_name, entry.number, entry.date): entry.version_name
            for entry in read_record(repo)
        }
        version = layout.find(names_by_tag.get(name, name))
    if version:
        return version
    for candidate, tag in candidate_tags(repo).items():
        if name == tag or without_v(name) == candidate:
            return layout.draft_at(tag) or layout.require(name)
    return layout.require(name)


def date_in(name: str) -> str | None:
    """Returns the date that a version is named by, if its name is a date."""
    return without_v(name) if DATE.fullmatch(without_v(name)) else None


def is_too_old_to_number(version: Version, entries: Sequence[ReleaseEntry]) -> bool:
    """Tells whether an unrecorded version is dated before a recorded one, so that no number is free."""
    parsed = parse_version_name(version.name)
    if not (parsed and parsed.is_date and version.is_release):
        return False
    return any(parsed < (parse_version_name(entry.version_name) or ()) for entry in entries)


# Titles


def title_of(repo: Repo, release: Release) -> str:
    """Names a release for readers. A dated one shows its number only if the maintainers announced it."""
    if release.version.number or (
        release.recorded and release.name not in unannounced_releases(repo, release)
    ):
        return release.label
    return release.name


def unannounced_releases(repo: Repo, last: Release) -> set[str]:
    """Returns the names of the dated releases, up to `last`, whose numbers nobody has announced.

    `freeze` and `init` number a dated version by its diff, only so that it can be recorded. A number is
    the maintainer's own if `specmill release` published it, or if it is not the one that the diffs give.
    """
    dated = [release for release in (last, *last.earlier) if not release.version.number]
    list_messages = ("for-each-ref", "--format=%(contents:subject)", "refs/tags")
    tag_messages = set(repo.checkout.run(*list_messages).splitlines() if dated and repo.checkout else ())
    computed: dict[str, str] = {}
    has_tags = False
    for release in reversed(dated):
        is_tagged = tag_message(release.number, release.date) in tag_messages
        has_tags |= is_tagged
        is_announced = is_tagged or release.revised or (release.entry and release.entry.tag_on_merge)
        # The notes stand in for the tags in a clone that has none.
        if not (is_announced or (not has_tags and _notes_announce(repo, release, computed))):
            computed[release.name] = _number_by_diff(repo, release, computed)
    return {release.name for release in dated if computed.get(release.name) == release.number}


def _notes_announce(repo: Repo, release: Release, computed: dict[str, str]) -> bool:
    """Tells whether a release's notes have its number in their title.

    Notes that cite a `computed` number prove nothing, since an older specmill put those in titles too.
    """
    path = list_folder(repo, release.name, release.version.folder) / NOTES_FILE
    notes = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    cites_computed = any(f"Since {label_of(name, number)}." in notes for name, number in computed.items())
    return notes.startswith(f"# {release.label}\n") and not cites_computed


def _number_by_diff(repo: Repo, release: Release, computed: dict[str, str]) -> str:
    """Works out from a release's change list which number `freeze` would have given it."""
    if not release.previous:
        return FIRST_NUMBER
    with suppress(SpecmillError):
        changes = read_changes(repo, release.version) if release.recorded else None
        if changes is not None:
            previous_number = computed.get(release.previous.name, release.previous.number)
            return next_number(previous_number, level_of(changes))
    return release.number


# Changes


def changes_of(repo: Repo, release: Release) -> Comparison:
    """Returns a release's recorded changes, or else diffs it. An unreadable version does not raise."""
    if release.entry and release.previous:
        try:
            changes = read_changes(repo, release.version)
        except SpecmillError as error:
            return Comparison(fault=error.finding)
        if changes is not None:
            named = (old for old in release.earlier if old.name == release.entry.since)
            return Comparison(next(named, release.previous), changes)
    return release.comparison or _compare_with_earlier(repo, release.version, release.earlier)


def changes_between(repo: Repo, old: Version, new: Version) -> Report:
    """Diffs two versions, through the cache. Unless NEW is the draft, only waivers with `keep` apply."""
    key_parts: list[str | bytes] = [repr(_diff_settings(repo, all_waivers=new.is_draft))]
    # The diff may read the releases before OLD too, to say since when something was deprecated.
    for version in _releases_up_to(repo, old):
        contents = (version.source.read(path) or b"" for path in version.files.values())
        key_parts += [version.name, *([version.source.commit] if version.tag else contents)]

    def compute() -> Report:
        old_schema = read_schema(old, lenient=True)
        return compare_schemas(repo, old_schema, read_schema(new), all_waivers=new.is_draft)

    cache = VersionCache(repo, "changes", Report, depends_on=digest(*key_parts))
    return cache.remember([old, new], compute)


def compare_schemas(repo: Repo, old: Schema, new: Schema, *, all_waivers: bool) -> Report:
    """Diffs two schemas under the `[diff]` settings. Unless `all_waivers`, only those with `keep` apply."""
    if not all_waivers and list(old.version.files) == list(new.version.files) and have_same_text(old, new):
        return Report()
    return _compare(repo, old, new, _diff_settings(repo, all_waivers))


def compare_as_released(repo: Repo, old: Schema, new: Schema, releases: Sequence[Version] = ()) -> Report:
    """Diffs any two schemas, for `specmill diff`.

    If NEW is a recorded release, the waivers with `keep` apply, and those that it was released with.
    So do the waivers that any other `releases` have used up.
    """
    is_recorded = new.version.is_release and _entry_of(repo, new.version)
    used_waivers = [
        Waiver(change.rule, site.type or "*", change.accepted, pointer=site.pointer, keep=True)
        for version in ([*releases, new.version] if is_recorded else releases)
        for change in read_accepted(repo, version)
        for site in change.sites
        if change.accepted
    ]
    settings = _diff_settings(repo, all_waivers=not is_recorded)
    return _compare(repo, old, new, replace(settings, accept=(*settings.accept, *used_waivers)))


def have_same_text(old: Schema, new: Schema) -> bool:
    return [file.text for file in old.files] == [file.text for file in new.files]


def _compare(repo: Repo, old: Schema, new: Schema, settings: DiffSettings) -> Report:
    version = old.version
    history = [(release.name, partial(read_schema, release)) for release in _releases_up_to(repo, version)]
    # A tag's recorded files may since have left both the working tree and `[schema] files`.
    if version.tag and (entry := _entry_of(repo, version)):
        unread = entry.checksums(repo).keys() - {file.path for file in old.files}
        if deleted := {repo.relative(path): path for path in sorted(unread) if not path.exists()}:
            whole = dataclasses.replace(version, files={**version.files, **deleted}, reach=[repo.root])
            old = read_schema(whole, lenient=True)
    return compare(old, new, settings, history[::-1])


def _compare_with_earlier(repo: Repo, version: Version, earlier: Sequence[Release]) -> Comparison:
    """Diffs a version against the newest of the earlier releases that can be read."""
    for since in earlier:
        try:
            return Comparison(since, changes_between(repo, since.version, version).changes)
        except SpecmillError as error:
            fault = _read_error(version) or (None if _read_error(since.version) else error.finding)
            if fault:
                return Comparison(fault=fault)
    return Comparison(fault=_read_error(version))


def _read_error(version: Version) -> Finding | None:
    try:
        read_schema(version)
    except SpecmillError as error:
        return error.finding
    return None


def _entry_of(repo: Repo, version: Version) -> ReleaseEntry | None:
    entries = read_record(repo)
    return next((entry for entry in entries if repo.layout.find(entry.version_name) is version), None)


def _releases_up_to(repo: Repo, last: Version) -> list[Version]:
    """Lists the releases from the first to `last`. The list is empty if `last` is none of the repo's."""
    releases = [version for version in repo.layout.versions if version.is_release] if last.is_release else []
    return releases[: releases.index(last) + 1] if last in releases else []


def _diff_settings(repo: Repo, all_waivers: bool) -> DiffSettings:
    settings = read_table(repo.root, "diff", DiffSettings)
    waivers = tuple(waiver for waiver in settings.accept if all_waivers or waiver.keep)
    return replace(settings, accept=waivers)


# Tags


def release_settings(repo: Repo) -> ReleaseSettings:
    return read_table(repo.root, "release", ReleaseSettings)


def fill_template(template: str, name: str, number: str, date: str) -> str:
    """Fills in the fields of a tag's or a commit message's template."""
    values = {"name": name, "version": number, "date": date}
    return _TEMPLATE_FIELD.sub(lambda field: values[field[1]], template)


def release_tag(repo: Repo, name: str, number: str, date: str | None) -> str:
    if repo.layout.releases_are_tags:
        return repo.layout.tag_for(name)
    return fill_template(release_settings(repo).tag, name, number, date or "")


def tag_message(number: str, date: str | None) -> str:
    return f"Schema {number}, released on {date}"


def candidate_tag(repo: Repo, name: str, date: str) -> str:
    """Spells the tag of a release candidate. If the template has only the date, the name takes its place."""
    template = repo.layout.settings.tags if repo.layout.releases_are_tags else release_settings(repo).tag
    has_only_date = set(_TEMPLATE_FIELD.findall(template)) == {"date"}
    return fill_template(template, name, name, name if has_only_date else date)


def candidate_tags(repo: Repo) -> dict[str, str]:
    """Finds the tag of each existing release candidate, by the candidate's name."""
    # NUL is in no tag, and `re.escape` leaves it alone.
    pattern = re.escape(candidate_tag(repo, "\0name", "\0date"))
    pattern = pattern.replace("\0name", f"({_CANDIDATE_NAME})").replace("\0date", "[-0-9]{10}")
    matches = (re.fullmatch(pattern, tag) for tag in all_tags(repo))
    return {match[1]: match[0] for match in matches if match}


def all_tags(repo: Repo) -> list[str]:
    if not repo.checkout:
        return []
    return repo.checkout.run("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").splitlines()


def is_recorded_at(repo: Repo, checkout: Checkout, ref: str, tag: str) -> bool:
    """Tells whether the commit `ref` holds the release that `--no-tag` made for this tag."""
    record = checkout.name(record_path(repo).resolve())
    return tag in tagged_on_merge(checkout.read_object(f"{ref}:{record}"))


def is_unmerged(repo: Repo, checkout: Checkout, tag: str) -> bool:
    """Tells whether the default branch is known to lack that release. Origin's branch counts if it exists."""
    refs = (f"refs/{place}/{checkout.default_branch}" for place in ("remotes/origin", "heads"))
    ref = next(filter(checkout.resolve, refs), None)
    return bool(ref and not is_recorded_at(repo, checkout, ref, tag))
