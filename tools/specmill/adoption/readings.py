"""Works out how a repo keeps its versions, from the paths of its schemas and from its tags."""

import math
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from specmill.adoption.schema_files import FoundSchemas
from specmill.repo.layout import Layout
from specmill.repo.patterns import VERSION, PathPattern
from specmill.repo.root import Repo
from specmill.repo.settings.schema import DRAFT, SchemaSettings
from specmill.repo.version_names import parse_version_name, without_v
from specmill.schema.strays import stray_schemas

_DRAFT_NAMES = (DRAFT, "unreleased", "next", "dev", "develop", "wip", "main", "master", "head", "working")
_SCHEMA_FOLDER = re.compile(r"(json[-_]?)?schemas?|specs?|specifications?|protocols?|standard", re.IGNORECASE)
_SECONDARY_FOLDER = re.compile(
    r"docs?|website|static|public|assets|tools?|scripts?|utils?|internal|sdks?|libs?|pkg|cmd|bindings|resources"
    r"|python|go|java|js|rust|dotnet|config|archived?|old|legacy|deprecated",
    re.IGNORECASE,
)
"""Where a copy of the schema, or a tool's own schema, is usually kept."""
_NUMBER_START = re.compile(r"(?:^|(?<=[-_.@/]))[vV]?(?=[0-9])|(?<=[a-z])[vV](?=[0-9])")
_MOST_LISTED = 4
_MOST_TRIED = 6
_PLAUSIBLE_WITHIN = 4


def schema_readings(repo: Repo, found: FoundSchemas) -> list[Layout]:
    """The plausible ways to read the repo, likeliest first. Empty where the repo has no schema."""
    if repo.layout.versions:
        return _readings_of_our_layout(repo)
    spelled = {name: _version_in(name) for name in found.own}
    guesses = [*_in_folders(spelled, found), *_in_file_names(spelled, found)]
    layouts = [repo.layout_for(settings) for settings in guesses]
    claimed = {
        repo.relative(path) for layout in layouts for each in layout.versions for path in each.files.values()
    }
    live = [name for name in found.own if name not in claimed and not spelled[name]]
    by_place = sorted(_live(live, found), key=lambda each: -_place_likelihood(_patterns(each)[0]))
    layouts += [_with_tags(repo, settings) for settings in by_place[:_MOST_TRIED]]
    likelihood = {layout: _likelihood(repo, layout, found) for layout in layouts if layout.versions}
    least = max(likelihood.values(), default=0) - _PLAUSIBLE_WITHIN
    return sorted(
        (each for each in likelihood if likelihood[each] >= least), key=lambda each: -likelihood[each]
    )


def _readings_of_our_layout(repo: Repo) -> list[Layout]:
    """Where other schemas lie beside each `schema.json`, they may be roots of their own."""
    ours = repo.layout
    folders = {version.folder for version in ours.versions}
    beside = [path for path in stray_schemas(ours) if path.parent in folders]
    wider = repo.layout_for(SchemaSettings(files=f"schema/{VERSION}/*.json"))
    if not beside:
        return [ours]
    return [wider, ours] if len(beside) > len(folders) else [ours, wider]


def _version_in(name: str) -> tuple[str, str, str] | None:
    """What stands before the first version in a path, the version with its `v`, and what follows."""
    for start in _NUMBER_START.finditer(name):
        step_end = name.find("/", start.end())
        ends = [step_end] if step_end >= 0 else range(name.rindex("."), start.end(), -1)
        for end in ends:
            version = name[start.start() : end]
            is_chapter_number = version.isdigit() and (step_end < 0 or version.startswith("0"))
            if name[end] in "-_./" and parse_version_name(version) and not is_chapter_number:
                return name[: start.start()], version, name[end:]
    return None


def _in_folders(
    spelled: dict[str, tuple[str, str, str] | None], found: FoundSchemas
) -> Iterator[SchemaSettings]:
    """A folder for each version."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for before, version, after in filter(None, spelled.values()):
        if after.startswith("/"):
            groups[before][version].append(after[1:])
    for name in found.own:
        before, is_draft, after = f"/{name}".partition(f"/{DRAFT}/")
        if is_draft and not spelled[name]:
            groups[f"{before}/".lstrip("/")][DRAFT].append(after)
    for before, versions in groups.items():
        drafts = (
            name for name in _DRAFT_NAMES if any(own.startswith(f"{before}{name}/") for own in found.own)
        )
        draft = next(drafts, None)
        start = before + _placeholder([*versions, *filter(None, [draft])])
        files = [
            f"{start}/{pattern}"
            for pattern in _cover({name for each in versions.values() for name in _without_twins(set(each))})
        ]
        yield SchemaSettings(files=_one_or_list(files), draft=draft or DRAFT)


def _in_file_names(
    spelled: dict[str, tuple[str, str, str] | None], found: FoundSchemas
) -> Iterator[SchemaSettings]:
    """The version in the file's name. Families of files with the same versions are one schema."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for before, version, after in filter(None, spelled.values()):
        if not after.startswith("/"):
            families[before, after].append(version)
    together: dict[tuple[str, frozenset[str]], dict[str, str]] = defaultdict(dict)
    # Of `a-1.0.json` and `a-1.0-strict.json`, the plainer is the schema and the other a variant.
    for (before, after), versions in sorted(
        families.items(), key=lambda item: (-len(item[1]), len(item[0][1]))
    ):
        if not any(before in befores for befores in together.values()):
            together[posixpath.dirname(before), frozenset(versions)][before] = after
    for (_, names), members in together.items():
        present = (name for name in _DRAFT_NAMES for each in members.items() if name.join(each) in found.own)
        draft = next(present, None)
        placeholder = _placeholder([*names, *filter(None, [draft])])
        files = [placeholder.join(member) for member in members.items()]
        yield SchemaSettings(files=_one_or_list(files), draft=draft or DRAFT)


def _live(names: Iterable[str], found: FoundSchemas) -> Iterator[SchemaSettings]:
    """No version in the paths. The schemas of one folder are one version."""
    folders: dict[str, set[str]] = defaultdict(set)
    for name in names:
        steps = PurePosixPath(name).parts[:-1]
        named = [index + 1 for index, step in enumerate(steps) if _SCHEMA_FOLDER.fullmatch(step)]
        folder = "".join(f"{step}/" for step in steps[: named[0] if named else None])
        folders[folder].add(name.removeprefix(folder))
    # Chapters of one specification may each keep their schemas in a folder of the same name.
    together: dict[object, list[str]] = defaultdict(list)
    for folder, inside in folders.items():
        patterns = _cover(_without_twins(inside))
        caught = [name for name in found.data if _any_matches(folder, patterns, name)]
        # Among many other data files, as at a repo's root, a wildcard would catch too much.
        if not folder or len(caught) > 2 * len(inside):
            patterns = sorted(_without_twins(inside))
        path = PurePosixPath(folder)
        is_chapter = _SCHEMA_FOLDER.fullmatch(path.name) and not _is_secondary(path.parts)
        together[(path.parent.parent, path.name, len(path.parts)) if is_chapter else folder] += (
            folder + pattern for pattern in patterns
        )
    for patterns in together.values():
        yield SchemaSettings(files=_one_or_list(patterns))


def _any_matches(folder: str, patterns: Sequence[str], name: str) -> bool:
    return any(PathPattern(folder + pattern).version_of(name) is not None for pattern in patterns)


def _cover(names: set[str]) -> list[str]:
    """A few patterns that match all the names."""
    if len({name.removesuffix(_suffix(name)) for name in names}) == 1:
        return sorted(names)
    ending = ".schema" if all(".schema." in name for name in names) else ""
    patterns = {posixpath.join(posixpath.dirname(name), f"*{ending}{_suffix(name)}") for name in names}
    if len(patterns) > _MOST_LISTED:
        common = posixpath.commonpath([posixpath.dirname(name) for name in names])
        patterns = {posixpath.join(common, "**", f"*{ending}{_suffix(name)}") for name in names}
    return sorted(patterns)


def _without_twins(names: set[str]) -> set[str]:
    """Where a schema is there as both YAML and JSON, people edit the YAML."""
    in_yaml = {name.removesuffix(_suffix(name)) for name in names if _suffix(name) != ".json"}
    return {name for name in names if _suffix(name) != ".json" or name.removesuffix(".json") not in in_yaml}


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix


def _placeholder(versions: Sequence[str]) -> str:
    """`v{version}` where every version is spelled with that `v`."""
    letters = {version.removesuffix(without_v(version)) for version in versions}
    return f"{letters.pop()}{VERSION}" if len(letters) == 1 else VERSION


def _with_tags(repo: Repo, settings: SchemaSettings) -> Layout:
    """The layout whose pattern of tags finds the most releases."""
    tags = repo.checkout.run("tag", "--list").splitlines() if repo.checkout else []
    spellings: dict[str, list[str]] = defaultdict(list)
    for before, version, after in filter(None, (_version_in(f"{tag}.tag") for tag in tags)):
        if after == ".tag":
            spellings[before].append(version)
    counts = Counter(
        {before + _placeholder(versions): len(versions) for before, versions in spellings.items()}
    )
    layouts = [
        repo.layout_for(replace(settings, tags=pattern)) for pattern, _ in counts.most_common(_MOST_TRIED)
    ]

    def fit(layout: Layout) -> tuple[bool, bool, int]:
        prefix = layout.settings.tags.partition(VERSION)[0].rstrip("vV-_@/")
        # A repo of several packages tags each by its name, and the schema's own may be a rare one.
        return (
            len(layout.versions) > 1,
            bool(_SCHEMA_FOLDER.search(prefix)) or not prefix,
            len(layout.versions),
        )

    best = max(layouts, key=fit, default=None)
    return best if best and len(best.versions) > 1 else repo.layout_for(settings)


def _likelihood(repo: Repo, layout: Layout, found: FoundSchemas) -> float:
    """A large schema with several versions, in a folder that is named for it, is likely the protocol."""
    newest = layout.versions[-1]
    size = sum(found.own.get(os.path.relpath(path, repo.root), 0) for path in newest.files.values())
    # Every file of a repo is in its tags, so they say less than versions in a path do.
    history = min(len(layout.versions), 3) * (1 if layout.releases_are_tags else 3)
    return math.log2(size + 1) + history + _place_likelihood(_patterns(layout.settings)[0])


def _place_likelihood(pattern: str) -> float:
    folders = [step for step in pattern.split("/")[:-1] if VERSION not in step and step != "**"]
    is_named = any(map(_SCHEMA_FOLDER.fullmatch, folders)) or not folders
    return 3 * is_named - 6 * _is_secondary(folders) - len(folders) / 2


def _is_secondary(folders: Iterable[str]) -> bool:
    return any(map(_SECONDARY_FOLDER.fullmatch, folders))


def _patterns(settings: SchemaSettings) -> Sequence[str]:
    return [settings.files] if isinstance(settings.files, str) else settings.files


def _one_or_list(patterns: list[str]) -> str | tuple[str, ...]:
    return patterns[0] if len(patterns) == 1 else tuple(patterns)
