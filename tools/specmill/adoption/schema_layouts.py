"""Finds the files of a repo that are its own JSON Schemas, and not fixtures, vendored files or output.

Guesses `[schema] files` from the paths of a repo's schemas. Each function looks for one kind of layout.

Works out how a repo keeps its versions: tries each guess with the repo's tags, and ranks the results.
"""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from specmill.repo.layout import Layout
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SchemaSettings
from specmill.repo.sources import DATA_SUFFIXES, FileSource
from specmill.repo.version import VERSION, PathPattern, parse_version_name, without_v
from specmill.schema.strays import schema_in, stray_schemas

_NOT_THE_PROTOCOL = re.compile(
    r"(.*[-_.])?(tests?|testing|testdata|(test)?fixtures?|examples?|samples?|mocks?|benchmarks?|snapshots?"
    r"|generated|gen|dist|build|target|_?site|venv|site-packages)_*",
    re.IGNORECASE,
)
VENDORED = re.compile(r"vendor(ed)?|third[-_]?party|externals?|deps|upstream", re.IGNORECASE)
DERIVED = re.compile(r".*[-_.](generated|min|bundled?)\..*|(.*[-_.])?deref(erenced)?[-_.].*", re.IGNORECASE)
"""The name of a file that a tool may have made from a schema."""
_SAMPLE = re.compile(r"(sample|example)[-_.].*", re.IGNORECASE)


@dataclass(frozen=True)
class FoundSchemas:
    """Files are named by their path from the repo's root."""

    own: dict[str, int]
    """The schemas that may be the protocol's, each with its size in bytes."""
    vendored: list[str]
    """Other projects' schemas, which a `$ref` may lead to."""
    data: list[str]
    """Every JSON and YAML file, schema or not."""


def find_schema_files(root: Path, source: FileSource, names: Iterable[str]) -> FoundSchemas:
    """Sorts the project's files, given by `names`, by what they hold and where they lie."""
    data = [name for name in names if name.lower().endswith(DATA_SUFFIXES)]
    own, vendored = {}, []
    for name in data:
        *folders, last = PurePosixPath(name).parts
        if (
            any(map(_NOT_THE_PROTOCOL.fullmatch, folders))
            or DERIVED.fullmatch(last)
            or _SAMPLE.fullmatch(last)
        ):
            continue
        content = schema_in(source, root / name)
        if content is None:
            continue
        if any(map(VENDORED.fullmatch, folders)):
            vendored.append(name)
        else:
            own[name] = len(content)
    return FoundSchemas(own, vendored, data)


SCHEMA_FOLDER = re.compile(r"(json[-_]?)?schemas?|specs?|specifications?|protocols?|standard", re.IGNORECASE)
_SECONDARY_FOLDER = re.compile(
    r"docs?|website|static|public|assets|tools?|scripts?|utils?|internal|sdks?|libs?|pkg|cmd|bindings"
    r"|resources|python|go|java|js|rust|dotnet|config",
    re.IGNORECASE,
)
ARCHIVE_FOLDER = re.compile(r"_*(archive[ds]?|attic|old|legacy|deprecated|obsolete)_*", re.IGNORECASE)
_DRAFT_NAMES = (DRAFT, "unreleased", "next", "dev", "develop", "wip", "main", "master", "head", "working")
ALIASES = ("latest", "stable", "current")
"""Names of a copy of the newest release."""
_NUMBER_START = re.compile(r"(?:^|(?<=[-_.@/]))[vV]?(?=[0-9])|(?<=[a-z])[vV](?=[0-9])")
_MOST_PATTERNS = 4


class VersionedPath(NamedTuple):
    """A path, cut around the first version in it: `spec/`, `v1.2` and `/order.json`."""

    before: str
    version: str
    after: str


def cut_at_version(name: str) -> VersionedPath | None:
    """None where the path of a file holds no version."""
    for start in _NUMBER_START.finditer(name):
        folder_end = name.find("/", start.end())
        ends = [folder_end] if folder_end >= 0 else range(name.rindex("."), start.end(), -1)
        for end in ends:
            version = name[start.start() : end]
            is_chapter_number = version.isdigit() and (folder_end < 0 or version.startswith("0"))
            if name[end] in "-_./" and parse_version_name(version) and not is_chapter_number:
                return VersionedPath(name[: start.start()], version, name[end:])
    return None


def versioned_paths(names: Iterable[str]) -> dict[str, VersionedPath]:
    """Each name that holds a version, cut around it.

    In `v4/order.v4.5.json` the folder only gathers a major version, so the cut is at `v4.5`, after
    `v*/order.`. The other folders beside it are then read in the same way.
    """
    paths = {name: path for name in names if (path := cut_at_version(name))}
    finer: dict[str, VersionedPath] = {}
    gathering = set()
    for name, outer in paths.items():
        inner = cut_at_version(outer.after) if outer.after.startswith("/") else None
        if inner and f"{_dotted(inner.version)}.".startswith(f"{_dotted(outer.version)}."):
            letter = outer.version.removesuffix(without_v(outer.version))
            finer[name] = inner._replace(before=f"{outer.before}{letter}*{inner.before}")
            if _dotted(inner.version) != _dotted(outer.version):
                gathering.add(outer.before)
    return paths | {name: inner for name, inner in finer.items() if paths[name].before in gathering}


def _dotted(version: str) -> str:
    """`1.2` for `v1_2`."""
    return re.sub("_+", ".", without_v(version))


def version_token(versions: Iterable[str]) -> str:
    """`v{version}` where every version is spelled with that `v`, and else `{version}`."""
    letters = {version.removesuffix(without_v(version)) for version in versions}
    return f"{letters.pop()}{VERSION}" if len(letters) == 1 else VERSION


def is_secondary(folders: Iterable[str]) -> bool:
    """Whether one of the folders is where a copy of the schema, or a tool's own schema, is usually kept."""
    return any(_SECONDARY_FOLDER.fullmatch(name) or ARCHIVE_FOLDER.fullmatch(name) for name in folders)


def in_folders(found: FoundSchemas) -> Iterator[SchemaSettings]:
    """A folder for each version."""
    parents: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    paths = versioned_paths(found.own)
    for name in found.own:
        path = paths.get(name)
        before, has_draft, after = f"/{name}".partition(f"/{DRAFT}/")
        if path and path.after.startswith("/"):
            parents[path.before][path.version].add(path.after[1:])
        elif has_draft:
            parents[f"{before}/".lstrip("/")][DRAFT].add(after)
    for before, versions in parents.items():
        draft = _draft_folder(before, versions, found)
        if draft:
            start = f"{before}{draft}/"
            versions[draft] = {name.removeprefix(start) for name in found.own if name.startswith(start)}
        inside = {name for names in versions.values() for name in _without_twins(names)}
        yield _settings([f"{before}{version_token(versions)}/{each}" for each in _cover(inside)], draft)


def in_file_names(found: FoundSchemas) -> Iterator[SchemaSettings]:
    """The version in the file's name. Families of files with the same versions are one schema."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in versioned_paths(found.own).values():
        if not path.after.startswith("/"):
            families[path.before, path.after].append(path.version)
    # Of `a-1.0.json` and `a-1.0-strict.json`, the plainer is the schema and the other a variant.
    endings: dict[str, str] = {}
    for before, after in sorted(families, key=lambda family: (-len(families[family]), len(family[1]))):
        endings.setdefault(before, after)
    together: dict[tuple[str, frozenset[str]], list[tuple[str, str]]] = defaultdict(list)
    for family in endings.items():
        together[posixpath.dirname(family[0]), frozenset(families[family])].append(family)
    for (_, versions), members in together.items():
        drafts = [name for name in _DRAFT_NAMES if name.join(members[0]) in found.own][:1]
        yield _settings([version_token([*versions, *drafts]).join(each) for each in members], *drafts)


def live_files(names: Iterable[str], found: FoundSchemas) -> Iterator[SchemaSettings]:
    """No version in the paths. The schemas of one folder are one version."""
    folders: dict[str, set[str]] = defaultdict(set)
    for name in names:
        steps = PurePosixPath(name).parts[:-1]
        depth = next((depth for depth, step in enumerate(steps, 1) if SCHEMA_FOLDER.fullmatch(step)), None)
        folder = "".join(f"{step}/" for step in steps[:depth])
        folders[folder].add(name.removeprefix(folder))
    together: dict[str, list[str]] = defaultdict(list)
    for folder, inside in folders.items():
        path = PurePosixPath(folder)
        # Chapters of one specification may each keep their schemas in a folder of the same name.
        is_chapter = (
            len(path.parts) > 1 and SCHEMA_FOLDER.fullmatch(path.name) and not is_secondary(path.parts)
        )
        group = f"{path.parent.parent}/*/{path.name}" if is_chapter else folder
        together[group] += _patterns_in(folder, _without_twins(inside), found)
    return map(_settings, together.values())


def _draft_folder(before: str, versions: dict[str, set[str]], found: FoundSchemas) -> str | None:
    """A folder beside the versions that has a usual name for a draft, or else files named like theirs."""
    known = {name for names in versions.values() for name in names}
    beside = [name.removeprefix(before).partition("/") for name in found.own if name.startswith(before)]
    usual = {folder for folder, _, rest in beside if rest and folder in _DRAFT_NAMES}
    alike = {folder for folder, _, rest in beside if rest in known and folder not in (*versions, *ALIASES)}
    return min(usual, key=_DRAFT_NAMES.index, default=None) or min(alike, default=None)


def _patterns_in(folder: str, inside: set[str], found: FoundSchemas) -> list[str]:
    patterns = [PathPattern(folder + pattern) for pattern in _cover(inside)]
    caught = [name for name in found.data if any(each.version_of(name) is not None for each in patterns)]
    # Among many other data files, as at a repo's root, a wildcard would catch too much.
    if not folder or len(caught) > 2 * len(inside):
        return [folder + name for name in sorted(inside)]
    return [pattern.text for pattern in patterns]


def _cover(names: Collection[str]) -> list[str]:
    """A few patterns that match all the names."""
    if len({posixpath.splitext(name)[0] for name in names}) == 1:
        return sorted(names)
    middle = ".schema" if all(".schema." in name for name in names) else ""
    wildcards = {name: f"*{middle}{posixpath.splitext(name)[1]}" for name in names}
    patterns = {posixpath.join(posixpath.dirname(name), wildcards[name]) for name in names}
    if len(patterns) > _MOST_PATTERNS:
        common = posixpath.commonpath([posixpath.dirname(name) for name in names])
        patterns = {posixpath.join(common, "**", wildcard) for wildcard in wildcards.values()}
    return sorted(patterns)


def _without_twins(names: set[str]) -> set[str]:
    """Where a schema is there as both YAML and JSON, people edit the YAML."""
    return names - {f"{posixpath.splitext(name)[0]}.json" for name in names if not name.endswith(".json")}


def _settings(patterns: list[str], draft: str | None = None) -> SchemaSettings:
    return SchemaSettings(files=patterns[0] if len(patterns) == 1 else tuple(patterns), draft=draft or DRAFT)


_MOST_TRIED = 6
_PLAUSIBLE_WITHIN = 4


def schema_readings(repo: Repo, found: FoundSchemas) -> list[Layout]:
    """The plausible ways to read the repo, likeliest first. Empty where the repo has no schema."""
    if repo.layout.with_placeholders:
        return _readings_of_our_layout(repo)
    guesses = [*in_folders(found), *in_file_names(found)]
    layouts = [repo.layout_for(settings) for settings in guesses]
    claimed = {name for layout in layouts for name in _file_names(repo, layout)}
    unversioned = [name for name in found.own if name not in claimed and not cut_at_version(name)]
    live = list(live_files(unversioned, found))
    # A lone `v1` may be the name of a live schema, whose releases are tags.
    lone = [layout for layout in layouts if len(layout.versions) == 1 and not layout.draft]
    live += [each for layout in lone for each in live_files(_file_names(repo, layout), found)]
    live.sort(key=_place_likelihood, reverse=True)
    layouts += [_with_tags(repo, settings) for settings in live[:_MOST_TRIED]]

    likelihood = {layout: _likelihood(repo, layout, found) for layout in layouts if layout.with_placeholders}
    least = max(likelihood.values(), default=0) - _PLAUSIBLE_WITHIN
    plausible = [layout for layout in likelihood if likelihood[layout] >= least]
    return sorted(plausible, key=likelihood.__getitem__, reverse=True)


def _readings_of_our_layout(repo: Repo) -> list[Layout]:
    """Where other schemas lie beside each `schema.json`, they may be roots of their own."""
    ours = repo.layout
    folders = {version.folder for version in ours.versions}
    beside = [path for path in stray_schemas(ours) if path.parent in folders]
    if not beside:
        return [ours]
    wider = repo.layout_for(SchemaSettings(files=f"schema/{VERSION}/*.json"))
    return [wider, ours] if len(beside) > len(folders) else [ours, wider]


def _with_tags(repo: Repo, settings: SchemaSettings) -> Layout:
    """The layout with the pattern of tags that fits best, or the default where none finds a release."""
    by_prefix: dict[str, list[str]] = defaultdict(list)
    for tag in repo.checkout.run("tag", "--list").splitlines() if repo.checkout else ():
        path = cut_at_version(f"{tag}.json")
        if path and path.after == ".json":
            by_prefix[path.before].append(path.version)
    commonest = sorted(by_prefix, key=lambda prefix: -len(by_prefix[prefix]))[:_MOST_TRIED]
    # A repo of several packages tags each by its name, and the schema's own tags may be the rarest.
    for prefix in sorted(commonest, key=lambda prefix: (not SCHEMA_FOLDER.search(prefix), bool(prefix))):
        layout = repo.layout_for(replace(settings, tags=prefix + version_token(by_prefix[prefix])))
        if len(layout.versions) > 1:
            return layout
    return repo.layout_for(settings)


def _likelihood(repo: Repo, layout: Layout, found: FoundSchemas) -> float:
    """A large schema with several versions, in a folder that is named for it, is likely the protocol."""
    size = sum(found.own.get(repo.relative(path), 0) for path in layout.with_placeholders[-1].files.values())
    history = 3.0 * min(len(layout.versions), 3)
    if layout.releases_are_tags:
        # Every file of a repo is in its tags, so they count for less, and only where the schema changed.
        states = {tuple(map(each.source.read, each.files.values())) for each in layout.versions[-10:]}
        history = 1.75 * min(len(states), 3)
    return math.log2(size + 1) + history + _place_likelihood(layout.settings)


def _place_likelihood(settings: SchemaSettings) -> float:
    pattern = settings.files if isinstance(settings.files, str) else settings.files[0]
    steps = pattern.split("/")[:-1]
    folders = [
        step for step in steps if not (VERSION in step or step == "**" or cut_at_version(f"{step}/a.json"))
    ]
    is_named = any(map(SCHEMA_FOLDER.fullmatch, folders)) or not folders
    # An archive holds the most versions, so it must lose more than any other copy does.
    is_archive = any(map(ARCHIVE_FOLDER.fullmatch, folders))
    return 3 * is_named - 6 * is_secondary(folders) - 6 * is_archive - len(folders) / 2


def _file_names(repo: Repo, layout: Layout) -> list[str]:
    return [repo.relative(path) for version in layout.with_placeholders for path in version.files.values()]
