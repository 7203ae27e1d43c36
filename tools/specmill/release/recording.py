"""Puts the versions that exist into the record, and freezes them, for `freeze`, `init` and a release."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.workers import run_jobs
from specmill.diff.report import Change
from specmill.docs.tree import Tree, read_tree
from specmill.release.frozen.pages import freeze_pages, pages_of
from specmill.release.frozen.schemas import freeze_schema
from specmill.release.releases import Release, changes_of, date_in, list_releases, title_of
from specmill.release.stored.change_lists import list_files, list_folder
from specmill.release.stored.record import ReleaseEntry, encode_record, read_record, record_path
from specmill.release.transaction.stamping import is_interrupted
from specmill.repo.lock import records_lock
from specmill.repo.root import Repo
from specmill.schema.load import read_schema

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
        recording = record_releases(repo, read_tree(repo, save_cache=False), list_releases(repo))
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
