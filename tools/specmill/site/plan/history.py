"""Works out the step that led to each page of the schema, from the releases and the diff."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from specmill.core.findings import Finding, SpecmillError
from specmill.diff.report import Change, ChangeSite, Report
from specmill.release.releases import Release, changes_between, changes_of, list_releases, made_up_numbers
from specmill.release.stored.change_lists import read_changes
from specmill.release.stored.record import Erratum
from specmill.repo.root import Repo
from specmill.repo.version import Version
from specmill.schema.load import read_schema
from specmill.site.plan.step import Step
from specmill.site.plan.version_list import VersionList

_NAMED_BY_WHOLE_URL = re.compile("(?:Https?|Urn)[A-Z0-9]")


class SchemaHistory:
    """A trial build, as `check` makes one, only reads the records: comparing large schemas is slow."""

    def __init__(self, repo: Repo, pages: VersionList, *, is_trial: bool) -> None:
        self._repo, self._pages, self._is_trial = repo, pages, is_trial

    def jobs(self) -> Iterator[Callable[[], object]]:
        """The comparisons that `steps` will most likely ask for, the newest first."""

        def compare(old: Version, new: Version) -> None:
            with suppress(SpecmillError):
                recorded = None if new.is_draft else read_changes(self._repo, new)
                if recorded is None or not _are_complete(recorded):
                    self._changes(old, new)

        for name in reversed(list(self._pages.states)):
            version = self._first(name)
            yield from (partial(compare, old, version) for old in self._earlier(version)[:1])

    def steps(self) -> dict[str, Step]:
        """By the name of each page. What cannot be read is a fault of the step, and stops no other."""
        faults: tuple[Finding, ...] = ()
        try:
            releases = {each.name: each for each in list_releases(self._repo, save_cache=not self._is_trial)}
        except SpecmillError as error:
            releases, faults = {}, (error.finding,)
        last = next((each for each in reversed(releases.values()) if each.version.is_release), None)
        made_up = made_up_numbers(self._repo, last) if last and not self._is_trial else set()
        steps = {}
        for name in self._pages.states:
            version = self._first(name)
            release = releases.get(version.name)
            if self._is_trial:
                step = Step(faults=tuple(self._faults_of_list(release)))
            else:
                step = (release and self._of_release(release)) or self._compared(version)
            step.faults += faults
            if release:
                if release.name in made_up:
                    step.made_up_number = release.number
                elif version.is_release and not version.number:
                    step.number = release.number
                step.errata, step.revised = release.errata, release.revised
            steps[name] = step
        return steps

    def _faults_of_list(self, release: Release | None) -> Iterator[Finding]:
        try:
            if release and release.recorded and release.previous:
                read_changes(self._repo, release.version)
        except SpecmillError as error:
            yield error.finding

    def _of_release(self, release: Release) -> Step | None:
        """None where no release comes before it."""
        found = changes_of(self._repo, release, save_cache=True)
        if found.fault:
            return Step(faults=(found.fault,))
        if not found.since:
            return None
        changes, errata = found.changes, (*release.errata, *found.since.errata)
        # An erratum has replaced the schema that the record describes.
        if any(map(_corrects_rules, errata)):
            changes = tuple(map(_without_declarations, changes))
        elif _names_lost_types(changes, found.since.version, release.version):
            with suppress(SpecmillError):
                changes = self._changes(found.since.version, release.version)
        elif not _are_complete(changes):
            with suppress(SpecmillError):
                fresh = self._changes(found.since.version, release.version)
                if all(change.sentence for change in changes):
                    changes = _completed(changes, fresh)
                elif not errata:
                    changes = fresh
        return self._step(found.since.version, changes)

    def _compared(self, version: Version) -> Step:
        """With the nearest earlier version that can be read."""
        try:
            read_schema(version)
        except SpecmillError as error:
            return Step(faults=(error.finding,))
        faults = []
        for old in self._earlier(version):
            try:
                return self._step(old, self._changes(old, version))
            except SpecmillError as error:
                faults.append(error.finding)
        return Step(faults=tuple(faults))

    def _step(self, since: Version, changes: tuple[Change, ...]) -> Step:
        return Step(previous=self._pages.page_of(since.name), bump=Report(changes).bump, changes=changes)

    def _changes(self, old: Version, new: Version) -> tuple[Change, ...]:
        return changes_between(self._repo, old, new, save_cache=True).changes

    def _first(self, name: str) -> Version:
        return self._repo.layout.require(self._pages.first_name(name))

    def _earlier(self, version: Version) -> list[Version]:
        """The releases before it, newest first, or else the pre-releases."""
        versions = self._repo.layout.versions
        earlier = versions[: versions.index(version)][::-1]
        return [each for each in earlier if each.is_release] or earlier


def _are_complete(changes: tuple[Change, ...]) -> bool:
    """The first records hold English only, and later ones no ways and no declarations."""
    return all(change.sentence and all(site.way is not None for site in change.sites) for change in changes)


def _names_lost_types(changes: tuple[Change, ...], old: Version, new: Version) -> bool:
    """Whether they were recorded when a type took its name from all of a URL, so that no page has it now."""
    names = {site.type for change in changes for site in change.sites}
    suspects = {name for name in names if name and _NAMED_BY_WHOLE_URL.match(name)}
    with suppress(SpecmillError):
        return bool(suspects and suspects.difference(*(read_schema(each).definitions for each in (old, new))))
    return False


def _completed(recorded: tuple[Change, ...], fresh: tuple[Change, ...]) -> tuple[Change, ...]:
    """The recorded changes, with the places and constants that a diff gives the same edits now.

    Their levels and accepted breaks stay, since the settings of that day are gone.
    """

    def key(change: Change, site: ChangeSite) -> Hashable:
        return change.rule, site.type, site.path, site.pointer

    sites: dict[Hashable, list[tuple[Change, ChangeSite]]] = defaultdict(list)
    for change in fresh:
        for site in change.sites:
            sites[key(change, site)].append((change, site))

    def complete(change: Change) -> Change:
        found = []
        for site in change.sites:
            twins = sites[key(change, site)]
            same_label = [twin for twin in twins if twin[1].label == site.label]
            twin, fuller = (same_label or (twins if len(twins) == 1 else [(change, site)]))[0]
            found.append((twin, replace(fuller, detail=site.detail)))
        gone = dict.fromkeys(name for twin, _ in found for name in twin.gone)
        new = dict.fromkeys(name for twin, _ in found for name in twin.new)
        return replace(change, sites=tuple(site for _, site in found), gone=tuple(gone), new=tuple(new))

    return tuple(map(complete, recorded))


def _corrects_rules(erratum: Erratum) -> bool:
    """Whether it changed more of the schema than its wording, or may have."""
    return bool(erratum.replaces) and {change.rule for change in erratum.changes} != {"wording-changed"}


def _without_declarations(change: Change) -> Change:
    return replace(change, sites=tuple(replace(site, before=None, after=None) for site in change.sites))
