"""A protocol repo: where it starts, and the way to its files and versions.

Keeps what was computed from versions for as long as the files that it read stay the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from specmill.core.cache import Cache
from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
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


@dataclass(frozen=True)
class Repo:
    """It looks at its files once, so make a new one after adding or removing any."""

    root: Path
    saves_cache: bool = True
    """False for a command that promises to write nothing. It still reads the cache."""

    @classmethod
    def find(cls, start: Path, *, saves_cache: bool = True) -> "Repo":
        """The nearest repo at or above `start`. The search does not leave a git checkout."""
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
        raise SpecmillError(Finding("repo-not-found", message, fix=fix))

    @cached_property
    def checkout(self) -> Checkout | None:
        """None outside git, and in a folder that the git repository around it ignores."""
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
        """What `[[rules]]` makes of each finding."""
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
        """The versions as other settings would have them."""
        return Layout(self.root, self.checkout, self.files, settings)

    def relative(self, path: Path) -> str:
        """The path from the repo's root, with forward slashes."""
        return path.relative_to(self.root).as_posix()


T = TypeVar("T")


class _Kept(msgspec.Struct, Generic[T]):
    versions: str
    answers: list[dict[str, str]]
    value: T


class VersionCache(Generic[T]):
    """The results of one job, such as "outputs", for one version or for several together.

    The job must read files only through `version.source`, as `read_schema` and `read_examples` do.
    Whatever else it depends on, such as its settings, goes into `depends_on`.
    """

    def __init__(self, repo: Repo, job: str, value_type: type[T], *, depends_on: str = "") -> None:
        self._cache = repo.cache(job)
        self._kept_type: type[_Kept[T]] = _Kept[value_type]  # type: ignore[valid-type]
        self._depends_on = f"{repo.layout.settings} {repo.layout.example_sets} {depends_on}"

    def get(self, versions: Sequence[Version]) -> T | None:
        """The kept result, if every file that it read, or looked for, is as it was."""
        kept = self._cache.get(_key(versions), self._kept_type)
        if not kept or kept.versions != self._describe(versions):
            return None
        pairs = zip(versions, kept.answers, strict=True)
        return (
            kept.value if all(version.source.still_answers(answers) for version, answers in pairs) else None
        )

    def put(self, versions: Sequence[Version], value: T) -> T:
        """Keeps a result that this process computed from these very `Version` objects, and gives it back."""
        answers = [dict(version.source.answers) for version in versions]
        self._cache.put(_key(versions), _Kept(self._describe(versions), answers, value))
        return value

    def remember(self, versions: Sequence[Version], compute: Callable[[], T]) -> T:
        """The kept result, or else the computed one, which is then kept."""
        value = self.get(versions)
        return self.put(versions, compute()) if value is None else value

    def _describe(self, versions: Sequence[Version]) -> str:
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
