"""Guesses how a repo keeps the versions of its schema: in folders, in file names, or as git tags.

It finds the repo's JSON Schemas, derives patterns for `[schema] files` from their paths, tries each pattern
as a `Layout`, and ranks the results.
"""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from specmill.repo.layout import Layout
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SchemaSettings
from specmill.repo.sources import DATA_SUFFIXES
from specmill.repo.version import VERSION, PathPattern, Version, parse_version_name, without_v
from specmill.schema.detection import schema_in, unread_schemas

VENDORED_FOLDER = re.compile(r"vendor(ed)?|third[-_]?party|externals?|deps|upstream", re.IGNORECASE)
ARCHIVE_FOLDER = re.compile(r"_*(archive[ds]?|attic|old|legacy|deprecated|obsolete)_*", re.IGNORECASE)
DERIVED_FILE = re.compile(
    r".*[-_.](generated|min|bundled?)\..*|(.*[-_.])?deref(erenced)?[-_.].*", re.IGNORECASE
)
"""Matches the name of a file that a tool may have made from a schema."""
ALIASES = ("latest", "stable", "current")
"""The usual names of a copy of the newest release."""

_SCHEMA_FOLDER = re.compile(r"(json[-_]?)?schemas?|specs?|specifications?|protocols?|standard", re.IGNORECASE)
_SECONDARY_FOLDER = re.compile(
    r"docs?|website|static|public|assets|tools?|scripts?|utils?|internal|sdks?|libs?|pkg|cmd|bindings"
    r"|resources|python|go|java|js|rust|dotnet|config",
    re.IGNORECASE,
)
_TEST_OR_BUILD_FOLDER = re.compile(
    r"(.*[-_.])?(tests?|testing|testdata|(test)?fixtures?|examples?|samples?|mocks?|benchmarks?|snapshots?"
    r"|generated|gen|dist|build|target|_?site|venv|site-packages)_*",
    re.IGNORECASE,
)
_SAMPLE_FILE = re.compile(r"(sample|example)[-_.].*", re.IGNORECASE)
_DRAFT_NAMES = (DRAFT, "unreleased", "next", "dev", "develop", "wip", "main", "master", "head", "working")
_NUMBER_START = re.compile(r"(?:^|(?<=[-_.@/]))[vV]?(?=[0-9])|(?<=[a-z])[vV](?=[0-9])")

_MOST_PATTERNS = 4
_MOST_TRIED = 6
_PLAUSIBLE_WITHIN = 4
"""A layout is offered to the user if its score is within this much of the best one."""


class _VersionedPath(NamedTuple):
    """A path, split around the first version in it: `spec/`, `v1.2` and `/order.json`."""

    before: str
    version: str
    after: str


class SchemaFinder:
    """Finds the JSON Schemas among a repo's files, which are named by their paths from its root."""

    def __init__(self, repo: Repo, names: Iterable[str]) -> None:
        self._repo = repo
        self._data_files = [name for name in names if name.lower().endswith(DATA_SUFFIXES)]
        self.sizes: dict[str, int] = {}
        """The schemas that may be the protocol's, each with its size in bytes."""
        self.vendored: list[str] = []
        """Other projects' schemas, which a `$ref` may lead to."""
        source = repo.layout.working_files()
        for name in filter(_may_be_handwritten_schema, self._data_files):
            content = schema_in(source, repo.root / name)
            if content is None:
                continue
            if any(map(VENDORED_FOLDER.fullmatch, name.split("/")[:-1])):
                self.vendored.append(name)
            else:
                self.sizes[name] = len(content)

    def guess_layouts(self) -> list[Layout]:
        """Lists the plausible layouts, likeliest first. The list is empty if the repo has no schema."""
        if self._repo.layout.with_placeholders:
            return self._variants_of_default()
        paths = _split_at_versions(self.sizes)
        layouts = list(map(self._repo.layout_for, [*self._by_folder(paths), *self._by_file_name(paths)]))
        claimed = {name for layout in layouts for name in self.file_names(layout.with_placeholders)}
        tagged_guesses = list(
            self._by_tag(name for name in self.sizes if name not in claimed and name not in paths)
        )
        for layout in layouts:
            # A lone `v1` may be the name of a schema that still changes, and whose releases are tags.
            if len(layout.versions) == 1 and not layout.draft:
                tagged_guesses += self._by_tag(self.file_names(layout.with_placeholders))
        tagged_guesses.sort(key=_score_of_place, reverse=True)
        layouts += map(self._with_best_tags, tagged_guesses[:_MOST_TRIED])

        scores = {layout: self._score(layout) for layout in layouts if layout.with_placeholders}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return [layout for layout in ranked if scores[layout] >= scores[ranked[0]] - _PLAUSIBLE_WITHIN]

    def adjusted(self, layout: Layout, **settings: object) -> Layout:
        """Returns the layout that results from changing some of its `[schema]` settings."""
        return self._repo.layout_for(replace(layout.settings, **settings))

    def file_names(self, versions: Iterable[Version]) -> list[str]:
        return [self._repo.relative(path) for version in versions for path in version.files.values()]

    def _variants_of_default(self) -> list[Layout]:
        """Offers a wider pattern too if other schemas lie beside each `schema.json`, as they may be roots."""
        default = self._repo.layout
        folders = {version.folder for version in default.versions}
        beside = [path for path in unread_schemas(default) if path.parent in folders]
        if not beside:
            return [default]
        wider = self._repo.layout_for(SchemaSettings(files=f"schema/{VERSION}/*.json"))
        return [wider, default] if len(beside) > len(folders) else [default, wider]

    def _by_folder(self, paths: dict[str, _VersionedPath]) -> Iterator[SchemaSettings]:
        """Guesses the layouts in which each version has a folder."""
        parents: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for name in self.sizes:
            path = paths.get(name)
            before, has_draft, after = f"/{name}".partition(f"/{DRAFT}/")
            if path and path.after.startswith("/"):
                parents[path.before][path.version].add(path.after[1:])
            elif has_draft:
                parents[f"{before}/".lstrip("/")][DRAFT].add(after)
        for parent, versions in parents.items():
            if draft := self._draft_folder(parent, versions):
                versions[draft] = set(self._names_below(f"{parent}{draft}/"))
            inner = {name for names in versions.values() for name in _without_json_twins(names)}
            start = f"{parent}{_version_placeholder(versions)}/"
            yield _settings([start + pattern for pattern in _covering_patterns(inner)], draft)

    def _draft_folder(self, parent: str, versions: dict[str, set[str]]) -> str | None:
        """Finds a folder beside the versions that has a usual name for a draft, or else files like theirs."""
        known = {name for names in versions.values() for name in names}
        beside = [name.partition("/") for name in self._names_below(parent)]
        usual = {folder for folder, _, rest in beside if rest and folder in _DRAFT_NAMES}
        alike = {
            folder for folder, _, rest in beside if rest in known and folder not in (*versions, *ALIASES)
        }
        return min(usual, key=_DRAFT_NAMES.index, default=None) or min(alike, default=None)

    def _names_below(self, start: str) -> list[str]:
        return [name.removeprefix(start) for name in self.sizes if name.startswith(start)]

    def _by_file_name(self, paths: dict[str, _VersionedPath]) -> Iterator[SchemaSettings]:
        """Guesses the layouts in which the version is part of a file's name.

        A family is the files whose names differ only in the version. Families of one folder that have the
        same versions are one schema.
        """
        families: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path in paths.values():
            if not path.after.startswith("/"):
                families[path.before, path.after].append(path.version)
        # Of `a-1.0.json` and `a-1.0-strict.json`, the plainer is the schema and the other a variant.
        endings: dict[str, str] = {}
        for before, after in sorted(families, key=lambda family: (-len(families[family]), len(family[1]))):
            endings.setdefault(before, after)
        schemas: dict[tuple[str, frozenset[str]], list[tuple[str, str]]] = defaultdict(list)
        for before, after in endings.items():
            schemas[posixpath.dirname(before), frozenset(families[before, after])].append((before, after))
        for (_, versions), members in schemas.items():
            drafts = [name for name in _DRAFT_NAMES if name.join(members[0]) in self.sizes][:1]
            placeholder = _version_placeholder([*versions, *drafts])
            yield _settings([before + placeholder + after for before, after in members], *drafts)

    def _by_tag(self, names: Iterable[str]) -> Iterator[SchemaSettings]:
        """Guesses the layouts with no version in the paths. The schemas of one folder are one version."""
        folders: dict[str, set[str]] = defaultdict(set)
        for name in names:
            steps = name.split("/")[:-1]
            depth = next(
                (depth for depth, step in enumerate(steps, 1) if _SCHEMA_FOLDER.fullmatch(step)), None
            )
            folder = "".join(f"{step}/" for step in steps[:depth])
            folders[folder].add(name.removeprefix(folder))
        groups: dict[str, list[str]] = defaultdict(list)
        for folder, inner in folders.items():
            path = PurePosixPath(folder)
            # Chapters of one specification may each keep their schemas in a folder of the same name.
            is_chapter = (
                len(path.parts) > 1 and _SCHEMA_FOLDER.fullmatch(path.name) and not _is_secondary(path.parts)
            )
            group = f"{path.parent.parent}/*/{path.name}" if is_chapter else folder
            groups[group] += self._patterns_in(folder, _without_json_twins(inner))
        return map(_settings, groups.values())

    def _patterns_in(self, folder: str, inner: set[str]) -> list[str]:
        """Covers a folder's schemas with wildcards, or lists them where those would catch too much else."""
        patterns = [PathPattern(folder + pattern) for pattern in _covering_patterns(inner)]
        caught = [
            name
            for name in self._data_files
            if any(pattern.version_of(name) is not None for pattern in patterns)
        ]
        if not folder or len(caught) > 2 * len(inner):
            return [folder + name for name in sorted(inner)]
        return [pattern.text for pattern in patterns]

    def _with_best_tags(self, settings: SchemaSettings) -> Layout:
        """Tries the repo's patterns of tags until one finds a release. Otherwise the default one stays."""
        layouts = (self._repo.layout_for(replace(settings, tags=tags)) for tags in self._tag_patterns)
        return next(
            (layout for layout in layouts if len(layout.versions) > 1), self._repo.layout_for(settings)
        )

    @cached_property
    def _tag_patterns(self) -> list[str]:
        """The values for `[schema] tags` that fit the repo's tags, likeliest first."""
        by_prefix: dict[str, list[str]] = defaultdict(list)
        for tag in self._repo.checkout.run("tag", "--list").splitlines() if self._repo.checkout else ():
            path = _split_at_version(f"{tag}.json")
            if path and path.after == ".json":
                by_prefix[path.before].append(path.version)
        commonest = sorted(by_prefix, key=lambda prefix: -len(by_prefix[prefix]))[:_MOST_TRIED]
        # A repo of several packages tags each by its name, and the schema's own tags may be the rarest.
        commonest.sort(key=lambda prefix: (not _SCHEMA_FOLDER.search(prefix), bool(prefix)))
        return [prefix + _version_placeholder(by_prefix[prefix]) for prefix in commonest]

    def _score(self, layout: Layout) -> float:
        """Rates a layout. A large schema with several versions, in an aptly named folder, scores best."""
        size = sum(self.sizes.get(name, 0) for name in self.file_names(layout.with_placeholders[-1:]))
        history = 3.0 * min(len(layout.versions), 3)
        if layout.releases_are_tags:
            # Every file of a repo is in its tags, so they count for less, and only where the schema changed.
            contents = {
                tuple(map(version.source.read, version.files.values())) for version in layout.versions[-10:]
            }
            history = 1.75 * min(len(contents), 3)
        return math.log2(size + 1) + history + _score_of_place(layout.settings)


def _score_of_place(settings: SchemaSettings) -> float:
    """Rates the folders on the way to a schema by their names and their depth."""
    pattern = settings.files if isinstance(settings.files, str) else settings.files[0]
    folders = [
        step
        for step in pattern.split("/")[:-1]
        if not (VERSION in step or step == "**" or _split_at_version(f"{step}/a.json"))
    ]
    is_named = any(map(_SCHEMA_FOLDER.fullmatch, folders)) or not folders
    # An archive holds the most versions, so it must lose more than any other copy does.
    is_archive = any(map(ARCHIVE_FOLDER.fullmatch, folders))
    return 3 * is_named - 6 * _is_secondary(folders) - 6 * is_archive - len(folders) / 2


def _may_be_handwritten_schema(name: str) -> bool:
    """Rules out fixtures, samples and generated files by their paths."""
    *folders, file_name = name.split("/")
    is_set_aside = any(map(_TEST_OR_BUILD_FOLDER.fullmatch, folders))
    return not (is_set_aside or DERIVED_FILE.fullmatch(file_name) or _SAMPLE_FILE.fullmatch(file_name))


def _is_secondary(folders: Iterable[str]) -> bool:
    """Tells whether one of the folders usually holds a copy of the schema, or a tool's own schema."""
    return any(_SECONDARY_FOLDER.fullmatch(name) or ARCHIVE_FOLDER.fullmatch(name) for name in folders)


def _split_at_version(name: str) -> _VersionedPath | None:
    """Splits a file's path around its first version. Returns None if it holds none."""
    for start in _NUMBER_START.finditer(name):
        folder_end = name.find("/", start.end())
        for end in [folder_end] if folder_end >= 0 else range(name.rindex("."), start.end(), -1):
            version = name[start.start() : end]
            is_chapter_number = version.isdigit() and (folder_end < 0 or version.startswith("0"))
            if name[end] in "-_./" and parse_version_name(version) and not is_chapter_number:
                return _VersionedPath(name[: start.start()], version, name[end:])
    return None


def _split_at_versions(names: Iterable[str]) -> dict[str, _VersionedPath]:
    """Splits each path that holds a version.

    In `v4/order.v4.5.json` the folder only groups a major version, so the split is at `v4.5`, after
    `v*/order.`. The paths in the other folders beside it are then split in the same way.
    """
    paths = {name: path for name in names if (path := _split_at_version(name))}
    finer: dict[str, _VersionedPath] = {}
    parents_of_groups = set()
    for name, outer in paths.items():
        inner = _split_at_version(outer.after) if outer.after.startswith("/") else None
        if inner and f"{_dotted(inner.version)}.".startswith(f"{_dotted(outer.version)}."):
            letter = outer.version.removesuffix(without_v(outer.version))
            finer[name] = inner._replace(before=f"{outer.before}{letter}*{inner.before}")
            if _dotted(inner.version) != _dotted(outer.version):
                parents_of_groups.add(outer.before)
    return paths | {name: inner for name, inner in finer.items() if paths[name].before in parents_of_groups}


def _dotted(version: str) -> str:
    """Normalizes `v1_2` to `1.2`."""
    return re.sub("_+", ".", without_v(version))


def _version_placeholder(versions: Iterable[str]) -> str:
    """Returns `v{version}` if every version is spelled with that `v`, and else `{version}`."""
    letters = {version.removesuffix(without_v(version)) for version in versions}
    return f"{letters.pop()}{VERSION}" if len(letters) == 1 else VERSION


def _covering_patterns(names: Collection[str]) -> list[str]:
    """Finds a few patterns that together match all the names."""
    if len({posixpath.splitext(name)[0] for name in names}) == 1:
        return sorted(names)
    middle = ".schema" if all(".schema." in name for name in names) else ""
    wildcards = {name: f"*{middle}{posixpath.splitext(name)[1]}" for name in names}
    patterns = {posixpath.join(posixpath.dirname(name), wildcards[name]) for name in names}
    if len(patterns) > _MOST_PATTERNS:
        common = posixpath.commonpath([posixpath.dirname(name) for name in names])
        patterns = {posixpath.join(common, "**", wildcard) for wildcard in wildcards.values()}
    return sorted(patterns)


def _without_json_twins(names: set[str]) -> set[str]:
    """Drops the JSON form of a schema that also exists as YAML, since people edit the YAML."""
    return names - {f"{posixpath.splitext(name)[0]}.json" for name in names if not name.endswith(".json")}


def _settings(patterns: list[str], draft: str | None = None) -> SchemaSettings:
    return SchemaSettings(files=patterns[0] if len(patterns) == 1 else tuple(patterns), draft=draft or DRAFT)
