"""Works out how a repo keeps its versions: tries each guess with the repo's tags, and ranks the results."""

import math
from collections import defaultdict

from msgspec.structs import replace

from specmill.adoption import path_guesses
from specmill.adoption.path_guesses import (
    ARCHIVE_FOLDER,
    SCHEMA_FOLDER,
    cut_at_version,
    is_secondary,
    version_token,
)
from specmill.adoption.schema_files import FoundSchemas
from specmill.repo.layout import Layout
from specmill.repo.patterns import VERSION
from specmill.repo.root import Repo
from specmill.repo.settings.schema import SchemaSettings
from specmill.schema.strays import stray_schemas

_MOST_TRIED = 6
_PLAUSIBLE_WITHIN = 4


def schema_readings(repo: Repo, found: FoundSchemas) -> list[Layout]:
    """The plausible ways to read the repo, likeliest first. Empty where the repo has no schema."""
    if repo.layout.with_placeholders:
        return _readings_of_our_layout(repo)
    guesses = [*path_guesses.in_folders(found), *path_guesses.in_file_names(found)]
    layouts = [repo.layout_for(settings) for settings in guesses]
    claimed = {name for layout in layouts for name in _file_names(repo, layout)}
    unversioned = [name for name in found.own if name not in claimed and not cut_at_version(name)]
    live = list(path_guesses.live_files(unversioned, found))
    # A lone `v1` may be the name of a live schema, whose releases are tags.
    lone = [layout for layout in layouts if len(layout.versions) == 1 and not layout.draft]
    live += [each for layout in lone for each in path_guesses.live_files(_file_names(repo, layout), found)]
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
