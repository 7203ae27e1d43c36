"""Writes releases into the record and freezes their files: existing versions, new ones, and corrections."""

import dataclasses
import gzip
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
from specmill.core.workers import run_jobs
from specmill.diff.report import BUMPS, Level, Report
from specmill.docs.tree import Tree, read_tree
from specmill.release.frozen import changed_pages, copies_folder, normalize_page, pages_of
from specmill.release.record import (
    Erratum,
    ReleaseEntry,
    change_list_files,
    encode_record,
    level_of,
    list_folder,
    parse_number,
    read_record,
    record_path,
)
from specmill.release.releases import Release, changes_of, compare_schemas, date_in, list_releases, title_of
from specmill.release.transaction import require_not_interrupted
from specmill.repo.frozen import Suffix, checksum, compact_json, copy_path, read_copy
from specmill.repo.journal import records_lock
from specmill.repo.root import Repo
from specmill.repo.sources import GivenFiles
from specmill.repo.version import without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema

_MOST_NOTICES = 5


@dataclasses.dataclass
class Recording:
    """The record as it will be, and the new files that go with it. Nothing is written before `write`."""

    entries: list[ReleaseEntry] = dataclasses.field(default_factory=list)
    files: dict[Path, bytes] = dataclasses.field(default_factory=dict)
    findings: list[Finding] = dataclasses.field(default_factory=list)

    def freeze_schema(self, repo: Repo, entry: ReleaseEntry, schema: Schema) -> ReleaseEntry:
        """Adds frozen copies of the schema's files, and returns the entry with their checksums."""
        checksums = {}
        for file in schema.files:
            is_vendored = any(map(file.path.is_relative_to, repo.layout.refs))
            is_borrowed = is_vendored and file.path not in schema.version.files.values()
            # A tag may read another project's schema from the working tree, which must stay free to change.
            if not (is_borrowed and repo.layout.releases_are_tags):
                checksums[file.path] = self._add_copy(repo, compact_json(file.value), "json")
        return entry.with_checksums(repo, checksums)

    def freeze_pages(
        self,
        tree: Tree,
        entry: ReleaseEntry,
        pages: Mapping[str, bytes] | None = None,
    ) -> ReleaseEntry:
        """Adds frozen copies of the pages, and returns the entry with their checksums.

        By default, the pages are those that the docs have for this version.
        """
        pages = pages or {name: page.data for name, page in pages_of(tree, entry.version_name).items()}
        checksums = {
            name: self._add_copy(tree.repo, normalize_page(pages[name]), "md") for name in sorted(pages)
        }
        return replace(entry, pages=checksums)

    def write(self, repo: Repo) -> None:
        if tuple(self.entries) != read_record(repo):
            # The record comes last, so that it never names a copy that was not written.
            self.files[record_path(repo)] = encode_record(self.entries)
        for path, content in self.files.items():
            write_atomically(path, content)

    def _add_copy(self, repo: Repo, content: bytes, suffix: Suffix) -> str:
        """Adds a frozen copy unless an intact one exists, and returns its checksum."""
        key = checksum(content)
        if read_copy(repo.layout.records, key, suffix) is None:
            self.files[copy_path(repo.layout.records, key, suffix)] = gzip.compress(content, mtime=0)
        return key


def freeze(repo: Repo, tree: Tree | None = None) -> Recording:
    """Records and freezes every release that is not frozen yet. If there is none, no file is written.

    Pass the docs as `tree` if they have been read already.
    """
    with records_lock(repo):
        require_not_interrupted(repo.checkout)
        recording = record_releases(tree or read_tree(repo), list_releases(repo))
        recording.write(repo)
    return recording


def record_releases(tree: Tree, releases: Sequence[Release]) -> Recording:
    """Adds the unrecorded ones of these releases to the record, and freezes all pages that are not yet."""
    repo = tree.repo
    old_entries = read_record(repo)
    recording = Recording(list(old_entries))
    unrecorded = [release for release in releases if release.version.is_release and not release.recorded]
    tag_dates = _tag_dates(repo) if any(release.version.tag for release in unrecorded) else {}
    results = dict(run_jobs([partial(_record_release, repo, release, tag_dates) for release in unrecorded]))
    for result in (results[release.name] for release in unrecorded):
        recording.entries += result.entries
        recording.files |= result.files
        recording.findings += result.findings
    recording.findings += _notices([release for release in unrecorded if results[release.name].entries])

    for index, entry in enumerate(recording.entries):
        if not entry.pages:
            recording.entries[index] = recording.freeze_pages(tree, entry)
            if recording.entries[index].pages and index < len(old_entries):
                message = f"This freezes the specification of {entry.label} as it is now."
                recording.findings.append(
                    Finding(RuleName.PAGES_FROZEN, message, record_path(repo), level="notice")
                )
    return recording


def new_entry(
    name: str,
    number: str,
    date: str | None,
    since: Release | None,
    previous: Release | None,
) -> ReleaseEntry:
    """Starts the entry of a release whose changes are counted from `since`. Nothing in it is frozen yet."""
    is_since_implied = name == date and since is previous
    return ReleaseEntry(
        name="" if name == date else name,
        date=date,
        number=number,
        since=since.name if since and not is_since_implied else "",
    )


def _record_release(
    repo: Repo, release: Release, tag_dates: Mapping[str | None, str | None]
) -> tuple[str, Recording]:
    """Records one release, perhaps in a worker process. Returns its name too, as results come unordered."""
    comparison = changes_of(repo, release)
    try:
        if comparison.fault:
            raise SpecmillError(comparison.fault)
        schema = read_schema(release.version)
    except SpecmillError as error:
        message = f"{release.name} cannot be read, so it is not recorded. {error.finding.message}"
        warning = dataclasses.replace(error.finding, message=message, level="warning")
        return release.name, Recording(findings=[warning])
    date = date_in(release.name) or tag_dates.get(release.version.tag)
    entry = new_entry(release.name, release.number, date, comparison.since, release.previous)
    recording = Recording()
    recording.entries.append(recording.freeze_schema(repo, entry, schema))
    if comparison.since:
        lists = change_list_files(
            list_folder(repo, release.name, release.version.folder),
            title_of(repo, release),
            title_of(repo, comparison.since),
            comparison.changes,
        )
        # The project may have notes of its own under the same name.
        recording.files |= {path: content for path, content in lists.items() if not path.exists()}
    return release.name, recording


def _tag_dates(repo: Repo) -> dict[str | None, str | None]:
    assert repo.checkout
    listing = repo.checkout.run(
        "for-each-ref", "--format=%(refname:strip=2) %(creatordate:short)", "refs/tags"
    )
    rows = (line.partition(" ") for line in listing.splitlines())
    return {tag: date_in(date) for tag, _, date in rows}


def _notices(releases: Sequence[Release]) -> list[Finding]:
    """Announces each newly recorded release, or all in one notice if there are many."""
    notice = partial(Finding, RuleName.VERSION_ADOPTED, level="notice")
    if len(releases) > _MOST_NOTICES:
        span = f"{releases[0].label} to {releases[-1].label}"
        return [notice(f"This records {len(releases)} releases, from {span}, and freezes them.")]
    notices = []
    for release in releases:
        subject = "release" if release.version.number else f"{release.name} as release"
        message = f"This records {subject} {release.number}, and freezes it."
        notices.append(notice(message, release.version.path))
    return notices


# Errata


def record_erratum(repo: Repo, name: str, reason: str, level: Level | None = None) -> ReleaseEntry:
    """Freezes the release of that name or number again, as it is now, and returns its new entry.

    The new erratum is the entry's last.
    """
    with records_lock(repo):
        require_not_interrupted(repo.checkout)
        recording = Recording(list(read_record(repo)))
        old = _find_entry(repo, recording.entries, name)
        schema = read_schema(repo.layout.require(old.version_name))
        new = recording.freeze_schema(repo, old, schema)
        pages = {}
        if old.pages:
            tree = read_tree(repo)
            pages = {page: old.pages.get(page) for page in changed_pages(tree, old)}
            new = recording.freeze_pages(tree, new)
        before, after = old.checksums(repo), new.checksums(repo)
        if before == after and not pages:
            raise _nothing_to_correct(old, schema)
        report = Report() if before == after else _compare_with_copies(repo, before, schema)
        erratum = Erratum(
            date=datetime.now(UTC).date().isoformat(),
            reason=reason.strip(),
            level=_erratum_level(repo, report, level, schema.path),
            replaces={
                new.key_of(repo, path): before[path] for path in before if after.get(path) != before[path]
            },
            changes=report.changes if report else (),
            pages=pages,
        )
        new = replace(new, errata=(*old.errata, erratum))
        recording.entries[recording.entries.index(old)] = new
        recording.write(repo)
    return new


def _find_entry(repo: Repo, entries: Sequence[ReleaseEntry], name: str) -> ReleaseEntry:
    """Finds a recorded release by its name or else by its number, and raises if there is none."""
    version = repo.layout.find(name)
    bare_name = without_v(version.name if version else name)
    matches = [entry for entry in entries if without_v(entry.version_name) == bare_name]
    if not version and (number := parse_number(name)):
        matches += [entry for entry in entries if parse_number(entry.number) == number]
    if matches:
        return matches[0]
    if version:
        fix = "Just edit it; `specmill freeze` then freezes it." if version.is_release else "Just edit it."
        raise Refusal(
            Finding(RuleName.ERRATA_NOT_FROZEN, f"{name} is not frozen, so it has no errata.", fix=fix)
        )
    known = ", ".join(
        entry.number
        if without_v(entry.version_name) == entry.number
        else f"{entry.version_name} ({entry.number})"
        for entry in entries
    )
    fix = f"The releases are: {known}." if known else "There is no release yet."
    raise SpecmillError(Finding(RuleName.VERSION_UNKNOWN, f"There is no release {name}.", fix=fix))


def _nothing_to_correct(entry: ReleaseEntry, schema: Schema) -> Refusal:
    fix = "Edit its schema or its specification first." if entry.pages else "Edit the schema first."
    if schema.version.tag:
        fix = (
            f"Its schema is read from the tag {schema.version.tag}. Release the correction as a new version, "
            "or commit it on top of that tag and move the tag there first."
        )
    message = f"{entry.label} has not changed, so there is no correction to record."
    return Refusal(Finding(RuleName.ERRATA_UNCHANGED, message, schema.version.path, fix=fix))


def _compare_with_copies(repo: Repo, checksums: Mapping[Path, str], schema: Schema) -> Report | None:
    """Diffs a corrected schema against its frozen copies. Returns None if a copy is gone."""
    version = schema.version
    copies = {path: read_copy(repo.layout.records, checksums[path], "json") for path in checksums}
    frozen = {path: copy for path, copy in copies.items() if copy is not None}
    old_files = {key: path for key, path in version.files.items() if path in frozen}
    if len(version.files) > 1:
        folder = next(iter(version.files.values())).parent
        deleted = (path for path in frozen if path.parent == folder and not version.source.is_file(path))
        old_files |= {path.name: path for path in deleted}
    if len(frozen) < len(copies) or not old_files:
        return None
    referenced = {
        file.path: file.text.encode() for file in schema.files if file.path not in version.files.values()
    }
    examples = {path: version.source.read(path) or b"" for path in version.example_files()}
    old = dataclasses.replace(version, files=old_files, source=GivenFiles(referenced | examples | frozen))
    return compare_schemas(repo, read_schema(old), schema, all_waivers=False)


def _erratum_level(repo: Repo, report: Report | None, requested: Level | None, path: Path) -> Level:
    """Returns the level that the diff finds, or a higher one that the user has requested."""
    if report is None:
        if requested:
            return requested
        message = f"The released copy in {copies_folder(repo)} is gone, so the level cannot be worked out."
        raise Refusal(
            Finding(RuleName.ERRATA_LEVEL, message, path, fix="Restore it with git, or give --level.")
        )
    level = level_of(report.changes)
    if requested and BUMPS.index(requested) > BUMPS.index(level):
        message = f"This correction is {level}, not {requested}: {report.changes[0].message}"
        raise Refusal(Finding(RuleName.ERRATA_LEVEL, message, path, fix="Leave --level out."))
    return requested or level
