"""Keeps the steps between the versions, so that most builds need not import the diff."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from specmill.core.files import digest
from specmill.core.findings import Finding
from specmill.release.stored.change_lists import NOTES_FILE, list_folder
from specmill.repo.places import CHANGES_FILE, RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.tables import SETTINGS_FILE
from specmill.repo.version_cache import VersionCache
from specmill.site.plan.step import Step
from specmill.site.plan.version_list import VersionList
from specmill.site.sources import tags_digest

if TYPE_CHECKING:
    from specmill.site.plan.history import SchemaHistory


class Steps:
    """The step that led to each page of the schema. A trial compares nothing, and so uses no cache."""

    def __init__(self, repo: Repo, pages: VersionList, *, is_trial: bool) -> None:
        self._repo, self._pages, self._is_trial = repo, pages, is_trial

    def to(self, name: str) -> Step:
        """The step that led to the page of this version."""
        return self._all[name]

    def faults(self) -> list[Finding]:
        return [fault for step in self._all.values() for fault in step.faults]

    def jobs(self) -> list[Callable[[], object]]:
        """Comparisons for worker processes, which leave them in the cache. None while the steps are known."""
        if self._is_trial or self._kept is not None:
            return []
        return list(self._history().jobs())

    @cached_property
    def _cache(self) -> VersionCache[dict[str, Step]]:
        repo = self._repo
        folders = (list_folder(repo, each.name, each.folder) for each in repo.layout.versions)
        lists = (folder / name for folder in folders for name in (CHANGES_FILE, NOTES_FILE))
        paths = (repo.root / SETTINGS_FILE, repo.layout.records / RECORD_FILE, *lists)
        records = digest(*(path.read_bytes() if path.is_file() else b"" for path in paths))
        is_shallow = bool(repo.layout.releases_are_tags and repo.checkout and repo.checkout.is_shallow)
        depends_on = f"{records} {is_shallow} {tags_digest(repo)} {self._pages}"
        return VersionCache(repo, "site-steps", dict[str, Step], depends_on=depends_on)

    @cached_property
    def _kept(self) -> dict[str, Step] | None:
        if not self._pages.states:
            return {}
        return None if self._is_trial else self._cache.get(self._repo.layout.versions)

    @cached_property
    def _all(self) -> dict[str, Step]:
        if self._kept is not None:
            return self._kept
        steps = self._history().steps()
        return steps if self._is_trial else self._cache.put(self._repo.layout.versions, steps)

    def _history(self) -> "SchemaHistory":
        from specmill.site.plan.history import SchemaHistory

        return SchemaHistory(self._repo, self._pages, is_trial=self._is_trial)
