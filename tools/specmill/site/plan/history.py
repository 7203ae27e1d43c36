"""Works out the step that led to each page of the schema, from the releases and the diff."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from specmill.core.findings import Finding, SpecmillError
from specmill.diff.report import Change, Report
from specmill.release.releases import Release, changes_between, changes_of, list_releases
from specmill.release.stored.change_lists import read_changes
from specmill.repo.root import Repo
from specmill.repo.version import Version
from specmill.schema.load import read_schema
from specmill.site.plan.step import Step
from specmill.site.plan.version_list import VersionList


class SchemaHistory:
    """A trial build, as `check` makes one, only reads the records: comparing large schemas is slow."""

    def __init__(self, repo: Repo, pages: VersionList, *, is_trial: bool) -> None:
        self._repo, self._pages, self._is_trial = repo, pages, is_trial

    def jobs(self) -> Iterator[Callable[[], object]]:
        """The comparisons that `steps` will most likely ask for, the newest first."""

        def compare(old: Version, new: Version) -> None:
            with suppress(SpecmillError):
                recorded = None if new.is_draft else read_changes(self._repo, new)
                if recorded is None or not _are_worded(recorded):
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
                is_numbered = version.is_release and not version.number
                step.number = release.number if is_numbered else ""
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
        changes = found.changes
        # The first records hold English only. An erratum has replaced the schema that they describe.
        if not (_are_worded(changes) or release.errata or found.since.errata):
            with suppress(SpecmillError):
                changes = self._changes(found.since.version, release.version)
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


def _are_worded(changes: tuple[Change, ...]) -> bool:
    """Whether each has a sentence that can be translated."""
    return all(change.sentence for change in changes)
