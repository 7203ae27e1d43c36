"""A protocol repo, through which all code reaches its files, its versions and its cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from specmill.core.cache import Cache
from specmill.core.files import digest
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout, is_top
from specmill.repo.files import ProjectFiles
from specmill.repo.layout import Layout
from specmill.repo.settings import (
    SCHEMA_FILE,
    SETTINGS_FILE,
    RuleLevels,
    SchemaSettings,
    SiteSettings,
    read_rule_levels,
    read_table,
)
from specmill.repo.version import Version

_SIGNS_OF_A_REPO = ("docs", "schema", "mkdocs.yml", "mkdocs.yaml")


T = TypeVar("T")


@dataclass(frozen=True)
class Repo:
    """A repo looks at its files once. After adding or removing any, continue with `reopened`."""

    root: Path
    saves_cache: bool = True
    """False for a command that promises to write nothing. It still reads the cache."""

    @classmethod
    def find(cls, start: Path, *, saves_cache: bool = True) -> "Repo":
        """Returns the nearest repo at or above `start`. The search does not leave a git checkout."""
        start = start.resolve()
        without_settings = None
        for folder in (start, *start.parents):
            if (folder / SETTINGS_FILE).is_file() or any(folder.glob(f"schema/*/{SCHEMA_FILE}")):
                return cls(folder, saves_cache)
            if not without_settings and any((folder / name).exists() for name in _SIGNS_OF_A_REPO):
                without_settings = folder
                if folder == start and "docs" not in start.parts:
                    break
            if is_top(folder):
                break
        if without_settings:
            return cls(without_settings, saves_cache)
        message = f"There is no {SETTINGS_FILE}, schema/ or docs/ in {start} or above it."
        fix = "Run this inside a protocol repo, name one with -C, or set one up with `specmill init`."
        raise SpecmillError(Finding(RuleName.REPO_NOT_FOUND, message, fix=fix))

    @cached_property
    def checkout(self) -> Checkout | None:
        """The git checkout. None outside git, and in a folder that the repository around it ignores."""
        checkout = Checkout.find(self.root)
        if checkout and checkout.root != self.root and checkout.ignored([self.root]):
            return None
        return checkout

    @cached_property
    def files(self) -> ProjectFiles:
        """Which files belong to the project."""
        include_ignored = read_table(self.root, "site", SiteSettings).include_ignored
        return ProjectFiles(self.root, self.checkout, include_ignored)

    @cached_property
    def has_site(self) -> bool:
        """Whether specmill builds this repo's site."""
        return read_table(self.root, "site", SiteSettings).enabled

    @cached_property
    def rule_levels(self) -> RuleLevels:
        """The `[[rules]]` settings, which raise, lower or turn off findings."""
        return read_rule_levels(self.root)

    @cached_property
    def layout(self) -> Layout:
        """The versions, and where their files lie."""
        layout = Layout(self.root, self.checkout, self.files)
        self.files.require_checked_out([home for home in layout.homes if home != self.root])
        return layout

    def cache(self, job: str) -> Cache:
        """Opens the cache of one job, such as "pages"."""
        return Cache(self.root, job, writable=self.saves_cache)

    def reopened(self) -> "Repo":
        """Returns a repo that sees the files as they are now."""
        return Repo(self.root, self.saves_cache)

    def layout_for(self, settings: SchemaSettings) -> Layout:
        """Returns the layout that other `[schema]` settings would give."""
        return Layout(self.root, self.checkout, self.files, settings)

    def relative(self, path: Path) -> str:
        """Returns the path from the repo's root, with forward slashes."""
        return path.relative_to(self.root).as_posix()


class _Entry(msgspec.Struct, Generic[T]):
    """A cached result, with what it takes to tell whether it still holds."""

    versions: str
    """The digest of the settings and of the versions' lists of files."""
    answers: list[dict[str, str]]
    """What each version's source logged while the job ran."""
    value: T


class VersionCache(Generic[T]):
    """Caches the results of one job, such as "outputs", for as long as the files that it read stay the same.

    The job must read files only through `version.source`, as `read_schema` and `read_examples` do. Whatever
    else it depends on, such as its settings, goes into `depends_on`.
    """

    def __init__(self, repo: Repo, job: str, value_type: type[T], *, depends_on: str = "") -> None:
        self._cache = repo.cache(job)
        self._entry_type: type[_Entry[T]] = _Entry[value_type]  # type: ignore[valid-type]
        self._depends_on = f"{repo.layout.settings} {repo.layout.example_sets} {depends_on}"

    def get(self, versions: Sequence[Version]) -> T | None:
        """Returns the cached result, if every file that the job read or looked for is unchanged."""
        entry = self._cache.get(_key(versions), self._entry_type)
        if not entry or entry.versions != self._describe(versions):
            return None
        pairs = zip(versions, entry.answers, strict=True)
        return (
            entry.value if all(version.source.still_answers(answers) for version, answers in pairs) else None
        )

    def put(self, versions: Sequence[Version], value: T) -> T:
        """Stores and returns a result. It must come from these same objects, which logged its reads."""
        answers = [dict(version.source.answers) for version in versions]
        self._cache.put(_key(versions), _Entry(self._describe(versions), answers, value))
        return value

    def remember(self, versions: Sequence[Version], compute: Callable[[], T]) -> T:
        """Returns the cached result, or else computes and stores it."""
        value = self.get(versions)
        return self.put(versions, compute()) if value is None else value

    def _describe(self, versions: Sequence[Version]) -> str:
        """Hashes what a result depends on that the sources do not log, such as the earlier versions."""
        parts: list[str | bytes] = [self._depends_on]
        for version in versions:
            parts.append(ascii((version.is_draft, version.files, version.reach, version.source.commit)))
            if not version.source.commit:
                parts.append(ascii(list(version.mapped_examples)))
            for earlier in version.earlier(version):
                parts += [ascii(earlier.files), earlier.source.commit]
                if not earlier.source.commit:
                    parts += [earlier.source.read(path) or b"" for path in earlier.files.values()]
        return digest(*parts)


def _key(versions: Sequence[Version]) -> str:
    return ascii([version.name for version in versions])
