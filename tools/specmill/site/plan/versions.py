"""Lists the versions that have pages, and works out what each version of the schema changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.diff.report import Bump, Change, ChangeSite, Report
from specmill.docs.links import SCHEMA, schema_files_of
from specmill.docs.names import is_draft, latest_of, specification_versions
from specmill.docs.tree import Tree
from specmill.release.record import NOTES_FILE, Erratum, list_folder, read_changes
from specmill.repo.places import CHANGES_FILE, RECORD_FILE
from specmill.repo.root import Repo, VersionCache
from specmill.repo.settings import SETTINGS_FILE
from specmill.repo.version import Version, VersionState, parse_version_name
from specmill.schema.load import read_schema
from specmill.site.sources import tags_digest

if TYPE_CHECKING:
    # `releases` imports the whole diff. So `History` imports it only when the cache lacks the history.
    from specmill.release.releases import Release

_NAMED_AFTER_A_URL = re.compile("(?:Https?|Urn)[A-Z0-9]")


@dataclass(frozen=True)
class VersionList:
    """The versions of the schema, or of the specification, that have a page."""

    states: Mapping[str, VersionState]
    """The state of each version, by name. The oldest comes first, and the draft last."""
    shown_on: Mapping[str, list[str]] = field(default_factory=dict)
    """The versions that each page of the schema shows, oldest first. Tags with one schema share a page."""

    @cached_property
    def latest(self) -> str:
        """The name of the newest release, or an empty string if there is none."""
        return next((name for name, state in self.states.items() if state == "latest"), "")

    @cached_property
    def menu_order(self) -> list[str]:
        """The latest release, then the draft, then the other versions from new to old."""
        ranks = {"latest": 0, "draft": 1}
        newest_first = list(self.states)[::-1]
        return sorted(newest_first, key=lambda name: ranks.get(self.states[name], 2))

    def page_of(self, name: str) -> str:
        """Returns the name of the page that shows a version."""
        return next((page for page, names in self.shown_on.items() if name in names), name)

    def first_on(self, page: str) -> str:
        """Returns the oldest version that a page shows, which is the one that introduced its schema."""
        return self.shown_on.get(page, [page])[0]


def specification_list(repo: Repo, page_names: Iterable[str]) -> VersionList:
    """Lists the versions of the specification that these pages belong to."""
    names = specification_versions(repo, page_names)

    def state(name: str) -> VersionState:
        parsed = parse_version_name(name)
        if is_draft(repo, name):
            return "draft"
        if not (parsed and parsed.is_final):
            return "prerelease"
        return "latest" if name == latest_of(names) else "superseded"

    return VersionList({name: state(name) for name in names})


def schema_list(tree: Tree) -> VersionList:
    """Lists the schema's versions. Consecutive tags with one schema share their newest release's page."""
    cache = tree.repo.cache("site-tags")

    def content(version: Version) -> str:
        key = f"{version.source.commit} {tree.repo.layout.settings}"
        return cache.remember(key, str, partial(_tag_digest, tree, version)) if version.tag else version.name

    states, shown_on = {}, {}
    for _, group in groupby(tree.repo.layout.versions, content):
        versions = list(group)
        page = next((version for version in reversed(versions) if version.is_release), versions[-1])
        states[page.name] = page.state
        shown_on[page.name] = [version.name for version in versions]
    return VersionList(states, shown_on)


def _tag_digest(tree: Tree, version: Version) -> str:
    """Hashes a tag's schema, with the schemas beside it, to which it may refer."""
    folder = f"{SCHEMA}/{version.name}/"
    parts: list[str | bytes] = []
    for address, file in sorted(schema_files_of(tree).by_address.items()):
        if address.startswith(folder) and not address.startswith(f"{folder}examples/"):
            parts += [address.removeprefix(folder), file.read()]
    return digest(*parts)


class HistoryEntry(msgspec.Struct):
    """How one version of the schema differs from the release before it, and what its release recorded."""

    previous: str = ""
    """The page of the version that it is compared with. Empty if it could be compared with none."""
    changes: tuple[Change, ...] = ()
    errors: tuple[Finding, ...] = ()
    """Why it could not be compared, or why the record of releases cannot be read."""
    number: str = ""
    """The release's number, if the maintainer chose one and the version's name is not a number already."""
    unannounced_number: str = ""
    """The number that a dated release was given only to be recorded. Readers do not see it."""
    errata: dict[str, Erratum] = {}
    """The release's errata, by their anchors on the changes page."""
    revised: tuple[str, ...] = ()
    """The pages whose text the release changed, by their names within the specification."""

    @property
    def bump(self) -> Bump:
        return Report(self.changes).bump


class History:
    """Gives the `HistoryEntry` of each page of the schema, from the cache where it can.

    Where no cache is saved, as in `check`, it only tests that the records can be read, because comparing
    large schemas is slow.
    """

    def __init__(self, repo: Repo, pages: VersionList) -> None:
        self._repo, self._pages = repo, pages

    @cached_property
    def by_page(self) -> dict[str, HistoryEntry]:
        """All the entries. A version that cannot be read has errors, and stops no other."""
        if not self._pages.states:
            return {}
        if not self._repo.saves_cache:
            return self._read()
        return self._cached or self._cache.put(self._repo.layout.versions, self._read())

    def jobs(self) -> Iterator[Callable[[], object]]:
        """Yields the diffs that `by_page` will most likely need, newest first, for workers to cache."""

        def prepare(old: Version, new: Version) -> None:
            with suppress(SpecmillError):
                recorded = None if new.is_draft else read_changes(self._repo, new)
                if recorded is None or not _are_complete(recorded):
                    self._diff(old, new)

        if self._pages.states and self._repo.saves_cache and not self._cached:
            for version in reversed(self._first_versions().values()):
                yield from (partial(prepare, old, version) for old in self._earlier(version)[:1])

    @cached_property
    def _cache(self) -> VersionCache[dict[str, HistoryEntry]]:
        repo = self._repo
        folders = (list_folder(repo, version.name, version.folder) for version in repo.layout.versions)
        change_lists = (folder / name for folder in folders for name in (CHANGES_FILE, NOTES_FILE))
        paths = (
            repo.root / SETTINGS_FILE,
            repo.layout.records / RECORD_FILE,
            *change_lists,
        )
        records = digest(*(path.read_bytes() if path.is_file() else b"" for path in paths))
        is_shallow = bool(repo.layout.releases_are_tags and repo.checkout and repo.checkout.is_shallow)
        depends_on = f"{records} {is_shallow} {tags_digest(repo)} {self._pages}"
        return VersionCache(repo, "site-steps", dict[str, HistoryEntry], depends_on=depends_on)

    @cached_property
    def _cached(self) -> dict[str, HistoryEntry] | None:
        return self._cache.get(self._repo.layout.versions)

    def _read(self) -> dict[str, HistoryEntry]:
        from specmill.release.releases import list_releases, unannounced_releases

        record_errors: tuple[Finding, ...] = ()
        try:
            releases = {release.name: release for release in list_releases(self._repo)}
        except SpecmillError as error:
            releases, record_errors = {}, (error.finding,)
        last = next((release for release in reversed(releases.values()) if release.version.is_release), None)
        unannounced = unannounced_releases(self._repo, last) if last and self._repo.saves_cache else set()
        entries = {}
        for page, version in self._first_versions().items():
            release = releases.get(version.name)
            try:
                entry = self._compare(version, release)
            except SpecmillError as error:
                entry = HistoryEntry(errors=(error.finding,))
            entry.errors += record_errors
            if release:
                if release.name in unannounced:
                    entry.unannounced_number = release.number
                elif version.is_release and not version.number:
                    entry.number = release.number
                entry.errata = {
                    f"erratum-{number}": erratum for number, erratum in enumerate(release.errata, 1)
                }
                entry.revised = release.revised
            entries[page] = entry
        return entries

    def _compare(self, version: Version, release: "Release | None") -> HistoryEntry:
        """Compares a version with the release before it, or else the nearest version that can be read."""
        from specmill.release.releases import changes_of

        if not self._repo.saves_cache:
            if release and release.recorded and release.previous:
                read_changes(self._repo, version)
            return HistoryEntry()
        if release:
            comparison = changes_of(self._repo, release)
            if comparison.fault:
                raise SpecmillError(comparison.fault)
            if comparison.since:
                changes = self._updated(comparison.changes, comparison.since, release)
                return HistoryEntry(self._pages.page_of(comparison.since.name), changes)
        read_schema(version)
        errors = []
        for old in self._earlier(version):
            try:
                return HistoryEntry(self._pages.page_of(old.name), self._diff(old, version))
            except SpecmillError as error:
                errors.append(error.finding)
        return HistoryEntry(errors=tuple(errors))

    def _updated(self, recorded: tuple[Change, ...], old: "Release", new: "Release") -> tuple[Change, ...]:
        """Mends a release's recorded changes where an erratum or an older format has outdated them.

        A record with the "before" and "after" declarations is shown as it is. One with only sentences is
        completed from a fresh diff. One with only English messages is replaced by that diff, unless either
        release has an erratum.
        """
        errata = (*new.errata, *old.errata)
        if any(map(_corrects_rules, errata)):
            # The erratum has replaced the schema that the recorded declarations describe.
            return tuple(map(_without_declarations, recorded))
        with suppress(SpecmillError):
            if _use_old_type_names(recorded, old.version, new.version):
                return self._diff(old.version, new.version)
            if not _are_complete(recorded):
                fresh = self._diff(old.version, new.version)
                if all(change.sentence for change in recorded):
                    return tuple(_completed(recorded, fresh))
                return recorded if errata else fresh
        return recorded

    def _diff(self, old: Version, new: Version) -> tuple[Change, ...]:
        from specmill.release.releases import changes_between

        return changes_between(self._repo, old, new).changes

    def _first_versions(self) -> dict[str, Version]:
        """Returns the version that introduced each page's schema."""
        return {page: self._repo.layout.require(self._pages.first_on(page)) for page in self._pages.states}

    def _earlier(self, version: Version) -> list[Version]:
        """Lists the releases before a version, newest first. If there are none, it lists the pre-releases."""
        versions = self._repo.layout.versions
        earlier = versions[: versions.index(version)][::-1]
        return [other for other in earlier if other.is_release] or earlier


def _are_complete(changes: tuple[Change, ...]) -> bool:
    """Tells whether recorded changes have every field that the site shows.

    The oldest format holds only English messages. A later one lacks each place's `way` and declarations.
    """
    return all(change.sentence and all(site.way is not None for site in change.sites) for change in changes)


def _use_old_type_names(changes: tuple[Change, ...], old: Version, new: Version) -> bool:
    """Tells whether the changes name a type after a whole URL, as older records do and no reference does."""
    names = {site.type for change in changes for site in change.sites}
    suspects = {name for name in names if name and _NAMED_AFTER_A_URL.match(name)}
    return bool(suspects and suspects.difference(read_schema(old).definitions, read_schema(new).definitions))


def _completed(recorded: tuple[Change, ...], fresh: tuple[Change, ...]) -> Iterator[Change]:
    """Yields the recorded changes, with the places and constants that a fresh diff gives the same edits.

    Their levels and accepted breaks stay as recorded, because the settings of that day are gone.
    """

    def key(change: Change, site: ChangeSite) -> Hashable:
        return change.rule, site.type, site.path, site.pointer

    fresh_sites: dict[Hashable, list[tuple[Change, ChangeSite]]] = defaultdict(list)
    for change in fresh:
        for site in change.sites:
            fresh_sites[key(change, site)].append((change, site))
    for change in recorded:
        fresh_changes, sites = [], []
        for site in change.sites:
            matches = fresh_sites[key(change, site)]
            if len(matches) > 1:
                matches = [match for match in matches if match[1].label == site.label]
            fresh_change, fresh_site = matches[0] if matches else (change, site)
            fresh_changes.append(fresh_change)
            sites.append(replace(fresh_site, detail=site.detail))
        gone = dict.fromkeys(name for fresh_change in fresh_changes for name in fresh_change.gone)
        new = dict.fromkeys(name for fresh_change in fresh_changes for name in fresh_change.new)
        yield replace(
            change,
            sites=tuple(sites),
            gone=tuple(gone),
            new=tuple(new),
        )


def _corrects_rules(erratum: Erratum) -> bool:
    """Tells whether an erratum changed more of the schema than its wording, or may have."""
    return bool(erratum.replaces) and {change.rule for change in erratum.changes} != {"wording-changed"}


def _without_declarations(change: Change) -> Change:
    return replace(
        change,
        sites=tuple(replace(site, before=None, after=None) for site in change.sites),
    )
