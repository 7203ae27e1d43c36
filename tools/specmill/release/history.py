"""The releases of a repo: those that are recorded, then the dated folders that are not yet."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from specmill.core.files import digest, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.diff.render import as_markdown
from specmill.diff.report import Change, Level, Report
from specmill.release import record
from specmill.release.record import Entry, Erratum
from specmill.release.snapshots import freeze
from specmill.repo.root import Repo, example_files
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


def list_releases(repo: Repo, *, cache: bool = False) -> list[Release]:
    """Oldest first. Folders that are not recorded are diffed; `cache` keeps those diffs."""
    releases: list[Release] = []
    last = None
    for entry in record.read_record(repo):
        path = repo.schema_dir / entry.date / record.CHANGES_JSON
        changes = record.read_changes(path) if last and path.exists() else ()
        releases.append(last := Release(entry.date, entry.version, last, changes, entry.errata, True))
    for date in repo.dated_versions():
        if not last or date > last.date:
            changes = _diff(repo, last.date, date, cache) if last else ()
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


def _diff(repo: Repo, old_date: str, new_date: str, cache: bool) -> tuple[Change, ...]:
    old, new = load_version(repo, old_date), load_version(repo, new_date)
    examples = [path for schema in (old, new) for path in example_files(schema.path.parent)]
    texts = [file.text for schema in (old, new) for file in schema.files]
    key = digest(metadata.version("specmill"), *texts, *map(Path.read_bytes, examples))
    name = f"{key}.json"
    if cache:
        with suppress(SpecmillError):
            return record.read_changes(repo.cache_path("releases") / name)

    from specmill.diff.compare import compare

    changes = compare(old, new).changes
    if cache:
        write_atomically(repo.cache_dir("releases") / name, record.encode_changes(changes))
    return changes
