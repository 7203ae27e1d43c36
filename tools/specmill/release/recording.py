"""Puts the versions that exist into the record, and freezes them, for `freeze`, `init` and a release.

Records a deliberate correction to a released schema, or to the pages released with it.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import structs

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.workers import run_jobs
from specmill.diff.report import BUMPS, Change, Level, Report
from specmill.docs.tree import Tree, read_tree
from specmill.release.frozen import (
    changed_pages,
    copies_folder,
    freeze_pages,
    freeze_schema,
    frozen_copy,
    pages_of,
)
from specmill.release.record import (
    Erratum,
    ReleaseEntry,
    encode_record,
    list_files,
    list_folder,
    parse_number,
    read_record,
    record_path,
)
from specmill.release.releases import (
    Release,
    changes_of,
    compare_schemas,
    date_in,
    level_of,
    list_releases,
    title_of,
)
from specmill.release.transaction import is_interrupted
from specmill.repo.journal import records_lock
from specmill.repo.root import Repo
from specmill.repo.sources import GivenFiles
from specmill.repo.version import Version, without_v
from specmill.schema.load import read_schema
from specmill.schema.model import Schema

_MOST_NOTICES = 5


@dataclass
class Recording:
    """The record as it will be, and the new files that go with it."""

    entries: list[ReleaseEntry] = field(default_factory=list)
    files: dict[Path, bytes] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def freeze(repo: Repo) -> Recording:
    """Records and freezes every release that is not frozen yet. Where all is done, it writes no file."""
    with records_lock(repo):
        require_no_interrupted_release(repo)
        recording = record_releases(repo, read_tree(repo), list_releases(repo))
        if tuple(recording.entries) != read_record(repo):
            # The record comes last, so that it never names a copy that was not written.
            recording.files[record_path(repo)] = encode_record(recording.entries)
        for path, content in recording.files.items():
            write_atomically(path, content)
    return recording


def require_no_interrupted_release(repo: Repo) -> None:
    """Taking that release back would restore the record, and so drop what is written to it now."""
    if repo.checkout and is_interrupted(repo.checkout):
        message = "A release was interrupted."
        raise Refusal(Finding("release-interrupted", message, fix="Run `specmill release` again first."))


def record_releases(repo: Repo, tree: Tree, releases: Sequence[Release]) -> Recording:
    """The record with these releases in it, and with the pages of each release frozen."""
    recording = Recording(list(read_record(repo)))
    recorded = len(recording.entries)
    new = [release for release in releases if release.version.is_release and not release.recorded]
    dates = _dates_of_tags(repo) if any(release.version.tag for release in new) else {}
    jobs = [partial(_record, repo, release, dates.get(release.version.tag or "")) for release in new]
    results = dict(run_jobs(jobs))
    for release in new:
        result = results[release.name]
        recording.entries += result.entries
        recording.files |= result.files
        recording.findings += result.findings
    recording.findings += _notices([release for release in new if results[release.name].entries])

    for index, entry in enumerate(recording.entries):
        pages = {} if entry.pages else pages_of(tree, entry.version_name)
        if pages:
            contents = {name: page.data for name, page in pages.items()}
            recording.entries[index], copies = freeze_pages(repo, entry, contents)
            recording.files |= copies
        if pages and index < recorded:
            message = f"This freezes the specification of {entry.label} as it is now."
            recording.findings.append(Finding("pages-frozen", message, record_path(repo), level="notice"))
    return recording


def new_entry(
    name: str, number: str, date: str | None, since: Release | None, previous: Release | None
) -> ReleaseEntry:
    """The entry of a release, with nothing frozen yet. Its changes are counted from `since`."""
    is_plain = name == date and since is previous
    return ReleaseEntry(
        name="" if name == date else name,
        date=date,
        number=number,
        since="" if is_plain or not since else since.name,
    )


def _record(repo: Repo, release: Release, tag_date: str | None) -> tuple[str, Recording]:
    comparison = changes_of(repo, release)
    try:
        if comparison.fault:
            raise SpecmillError(comparison.fault)
        schema = read_schema(release.version)
    except SpecmillError as error:
        message = f"{release.name} cannot be read, so it is not recorded. {error.finding.message}"
        return release.name, Recording(findings=[replace(error.finding, message=message, level="warning")])
    date = date_in(release.name) or tag_date
    entry = new_entry(release.name, release.number, date, comparison.since, release.previous)
    entry, files = freeze_schema(repo, entry, schema)
    if comparison.since:
        files |= _missing_lists(repo, release, comparison.since, comparison.changes)
    return release.name, Recording([entry], files)


def _missing_lists(
    repo: Repo, release: Release, since: Release, changes: tuple[Change, ...]
) -> dict[Path, bytes]:
    """A project's own notes under the same name stay."""
    folder = list_folder(repo, release.name, release.version.folder)
    lists = list_files(folder, title_of(repo, release), title_of(repo, since), changes)
    return {path: content for path, content in lists.items() if not path.exists()}


def _dates_of_tags(repo: Repo) -> dict[str, str | None]:
    assert repo.checkout
    listing = repo.checkout.run(
        "for-each-ref", "--format=%(refname:strip=2) %(creatordate:short)", "refs/tags"
    )
    rows = (line.partition(" ") for line in listing.splitlines())
    return {tag: date_in(date) for tag, _, date in rows}


def _notices(releases: Sequence[Release]) -> list[Finding]:
    if len(releases) > _MOST_NOTICES:
        span = f"{releases[0].label} to {releases[-1].label}"
        message = f"This records {len(releases)} releases, from {span}, and freezes them."
        return [Finding("version-adopted", message, level="notice")]
    notices = []
    for release in releases:
        what = f"release {release.number}"
        if not release.version.number:
            what = f"{release.name} as {what}"
        message = f"This records {what}, and freezes it."
        notices.append(Finding("version-adopted", message, release.version.path, level="notice"))
    return notices


def record_erratum(repo: Repo, name: str, reason: str, level: Level | None = None) -> ReleaseEntry:
    """Freezes the release of that name or number again, as it is now. Its last erratum is the new one."""
    with records_lock(repo):
        require_no_interrupted_release(repo)
        entries = read_record(repo)
        entry = _find(repo, entries, name)
        corrected, files = _correct(repo, entry, reason.strip(), level)
        files[record_path(repo)] = encode_record(corrected if each is entry else each for each in entries)
        for path, content in files.items():
            write_atomically(path, content)
    return corrected


def _correct(
    repo: Repo, entry: ReleaseEntry, reason: str, level: Level | None
) -> tuple[ReleaseEntry, dict[Path, bytes]]:
    version = repo.layout.require(entry.version_name)
    schema = read_schema(version)
    corrected, files = freeze_schema(repo, entry, schema)
    before, after = entry.checksums(repo), corrected.checksums(repo)
    pages: dict[str, str | None] = {}
    if entry.pages:
        tree = read_tree(repo)
        pages = {change.name: change.released for change in changed_pages(tree, entry)}
        contents = {name: page.data for name, page in pages_of(tree, entry.version_name).items()}
        corrected, copies = freeze_pages(repo, corrected, contents)
        files |= copies
    if before == after and not pages:
        raise Refusal(_unchanged(entry, version))
    report = Report() if before == after else _compare_with_release(repo, entry, schema)
    erratum = Erratum(
        date=datetime.now(UTC).date().isoformat(),
        reason=reason,
        level=_level(repo, report, level, schema.path),
        replaces={
            corrected.key_of(repo, path): was for path, was in before.items() if after.get(path) != was
        },
        changes=report.changes if report else (),
        pages=pages,
    )
    return structs.replace(corrected, errata=(*entry.errata, erratum)), files


def _find(repo: Repo, entries: tuple[ReleaseEntry, ...], name: str) -> ReleaseEntry:
    version, number = repo.layout.find(name), parse_number(name)
    for entry in entries:
        if without_v(version.name if version else name) == without_v(entry.version_name):
            return entry
    for entry in entries:
        if not version and number and number == parse_number(entry.number):
            return entry
    if version:
        fix = "Just edit it; `specmill freeze` then freezes it." if version.is_release else "Just edit it."
        raise Refusal(Finding("errata-not-frozen", f"{name} is not frozen, so it has no errata.", fix=fix))
    known = ", ".join(
        entry.number
        if without_v(entry.version_name) == entry.number
        else f"{entry.version_name} ({entry.number})"
        for entry in entries
    )
    fix = f"The releases are: {known}." if known else "There is no release yet."
    raise SpecmillError(Finding("version-unknown", f"There is no release {name}.", fix=fix))


def _unchanged(entry: ReleaseEntry, version: Version) -> Finding:
    fix = "Edit its schema or its specification first." if entry.pages else "Edit the schema first."
    if version.tag:
        fix = (
            f"Its schema is read from the tag {version.tag}. Release the correction as a new version, "
            "or commit it on top of that tag and move the tag there first."
        )
    message = f"{entry.label} has not changed, so there is no correction to record."
    return Finding("errata-unchanged", message, version.path, fix=fix)


def _compare_with_release(repo: Repo, entry: ReleaseEntry, schema: Schema) -> Report | None:
    """None when a frozen copy is gone."""
    version = schema.version
    copies = {path: frozen_copy(repo, checksum, "json") for path, checksum in entry.checksums(repo).items()}
    frozen = {path: copy for path, copy in copies.items() if copy is not None}
    if len(frozen) < len(copies):
        return None
    folder = next(iter(version.files.values())).parent
    own = {key: path for key, path in version.files.items() if path in frozen}
    if len(version.files) > 1:
        own |= {
            path.name: path for path in frozen if path.parent == folder and not version.source.is_file(path)
        }
    if not own:
        return None
    unfrozen = {
        file.path: file.text.encode() for file in schema.files if file.path not in version.files.values()
    }
    examples = {path: version.source.read(path) or b"" for path in version.example_files()}
    released = dataclasses.replace(version, files=own, source=GivenFiles(unfrozen | examples | frozen))
    return compare_schemas(repo, read_schema(released), schema, waive=False)


def _level(repo: Repo, report: Report | None, asked: Level | None, path: Path) -> Level:
    if report is None:
        if asked:
            return asked
        folder = repo.relative(copies_folder(repo))
        message = f"The released copy in {folder}/ is gone, so the level cannot be worked out."
        raise Refusal(Finding("errata-level", message, path, fix="Restore it with git, or give --level."))
    found = level_of(report.changes)
    if asked and BUMPS.index(asked) > BUMPS.index(found):
        message = f"This correction is {found}, not {asked}: {report.changes[0].message}"
        raise Refusal(Finding("errata-level", message, path, fix="Leave --level out."))
    return asked or found
