"""The releases of a repo: those that are recorded, then the dated folders that are not yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from specmill.core.findings import Finding
from specmill.diff.compare import compare
from specmill.diff.render import as_markdown
from specmill.diff.report import Change, Level, Report
from specmill.release.stored import record
from specmill.release.stored.copies import freeze
from specmill.release.stored.record import Entry, Erratum
from specmill.repo.root import Repo
from specmill.schema.load import load_version


@dataclass(frozen=True)
class Release:
    date: str
    version: str
    previous: "Release | None"
    changes: tuple[Change, ...] = ()
    errata: tuple[Erratum, ...] = ()
    recorded: bool = False

    @property
    def bump(self) -> Level | None:
        """None for the first release."""
        if not self.previous:
            return None
        before, now = self.previous.version.split("."), self.version.split(".")
        return "major" if before[0] != now[0] else "minor" if before[1] != now[1] else "patch"

    @property
    def label(self) -> str:
        return f"{self.version} ({self.date})"


def following(previous: Release | None, date: str, changes: tuple[Change, ...]) -> Release:
    """The release that these changes make of the previous one."""
    if not previous:
        return Release(date, "1.0.0", None)
    bump = Report(changes).bump
    version = record.next_number(previous.version, "patch" if bump == "none" else bump)
    return Release(date, version, previous, changes)


def list_releases(repo: Repo) -> list[Release]:
    """Oldest first. Folders that are not recorded are diffed."""
    releases: list[Release] = []
    last = None
    for entry in record.read_record(repo):
        path = repo.schema_dir / entry.date / record.CHANGES_JSON
        changes = record.read_changes(path) if last and path.exists() else ()
        releases.append(last := Release(entry.date, entry.version, last, changes, entry.errata, True))
    for date in repo.dated_versions():
        if not last or date > last.date:
            changes = compare(load_version(repo, last.date), load_version(repo, date)).changes if last else ()
            releases.append(last := following(last, date, changes))
    return releases


def plan_adoption(repo: Repo, releases: list[Release]) -> tuple[tuple[Entry, ...], dict[Path, bytes]]:
    """The record with every release in it, and the new files that go with it."""
    entries = record.read_record(repo)
    files: dict[Path, bytes] = {}
    for release in releases:
        if not release.recorded:
            entry, copies = freeze(repo, load_version(repo, release.date), release.version)
            entries += (entry,)
            lists = change_list(repo, release) if release.previous else {}
            files |= copies | {path: content for path, content in lists.items() if not path.exists()}
    return entries, files


def adoption_notices(repo: Repo, releases: list[Release]) -> Iterator[Finding]:
    for release in releases:
        if not release.recorded:
            message = f"This records {release.date} as release {release.version}, and freezes it."
            yield Finding("version-adopted", message, repo.schema_file(release.date), level="notice")


def change_list(repo: Repo, release: Release) -> dict[Path, bytes]:
    """What a release changed: as data for the site, and as Markdown for people."""
    folder = repo.schema_dir / release.date
    body = "The first release.\n"
    if release.previous:
        body = f"Since {release.previous.label}. {as_markdown(Report(release.changes))}"
    return {
        folder / record.CHANGES_JSON: record.encode_changes(release.changes),
        folder / record.CHANGES_MARKDOWN: f"# {release.label}\n\n{body}".encode(),
    }
