"""Completes a reading of a repo into the settings that make it work."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec.structs import replace

from specmill.adoption.example_sets import find_example_sets
from specmill.adoption.path_guesses import ALIASES, ARCHIVE_FOLDER
from specmill.adoption.schema_files import DERIVED, FoundSchemas
from specmill.core.findings import SpecmillError
from specmill.diff.judging.versions import version_fields
from specmill.generate.marker import is_ours
from specmill.repo.layout import Layout
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.patterns import VERSION, PathPattern
from specmill.repo.places import RECORD_FILE
from specmill.repo.root import Repo
from specmill.repo.settings.schema import SchemaSettings
from specmill.repo.sources import WorkingFiles
from specmill.repo.version import Version
from specmill.repo.version_names import parse_version_name
from specmill.schema.dialects import written_id
from specmill.schema.jsonfile import YAML_SUFFIXES, read_from
from specmill.schema.load import read_schema
from specmill.schema.model import Schema
from specmill.schema.recognise import schema_in
from specmill.schema.strays import stray_schemas

_MOST_LISTED = 3
_RELEASES_COMPARED = 4
_OWN_RECORDS = "specmill-releases/"
_WEB_ROOTS = ("public", "static", "www", "wwwroot", "htdocs", "web", "website", "site", "docs", ".well-known")
_SIGNS_OF_A_WEB_ROOT = ("index.html", "CNAME", "_config.yml")
_SIGNS_OF_A_PACKAGE = (
    "__init__.py",
    "*.go",
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "main/resources",
)


@dataclass(frozen=True)
class SettingsChoice:
    layout: Layout
    """The versions under these settings."""
    tables: dict[str, object]
    """The settings that differ from the defaults, by table."""
    remarks: list[str]
    """Why each choice was made that the user might not expect."""


def propose(repo: Repo, layout: Layout, found: FoundSchemas) -> SettingsChoice:
    """The settings for a reading: its files and examples, and where specmill may write."""
    remarks: list[str] = []
    layout = repo.layout_for(replace(layout.settings, ignore=_other_data(repo, layout)))
    layout = repo.layout_for(replace(layout.settings, refs=_referenced_places(repo, layout, found)))
    if broken := [
        version.tag for version in layout.versions if version.tag and not any(_readable([version]))
    ]:
        layout = repo.layout_for(replace(layout.settings, ignore=(*layout.settings.ignore, *broken)))
        remarks.append(
            f"Passed over, since a tag whose schema cannot be read cannot be mended: {', '.join(broken)}."
        )
    examples = find_example_sets(repo, layout)
    remarks += examples.remarks
    if examples.has_foreign_folder:
        layout = repo.layout_for(replace(layout.settings, examples=""))
        remarks.append("The examples are not in a folder for each type, so only mapped ones are checked.")
    strays = [repo.relative(path) for path in stray_schemas(layout) if path not in examples.files]
    passed_over = _shortened(strays, repo, layout)
    settings = replace(layout.settings, ignore=(*layout.settings.ignore, *passed_over))
    if strays:
        remarks.append(f"Passed over, as no version's schema: {', '.join(passed_over)}.")

    written, defaults = msgspec.to_builtins(settings), msgspec.to_builtins(SchemaSettings())
    tables: dict[str, object] = {
        "schema": {key: value for key, value in written.items() if value != defaults[key]},
        "examples": examples.entries,
    }
    taken = dict(_taken_outputs(layout))
    if shipped := _shipped_outputs(repo, layout):
        folder = _free_folder(repo)
        tables["generate"], taken = {"to": f"{folder}/{VERSION}"}, {}
        remarks.append(f"The outputs go to {folder}/, since {shipped}.")
    if not (layout.records / RECORD_FILE).exists() and (shipped := _why_shipped(repo, layout.records)):
        tables["release"] = {"records": _OWN_RECORDS}
        remarks.append(f"The records of releases go to {_OWN_RECORDS}, since {shipped}.")
    if taken:
        tables["generate"] = {"outputs": [name for name in OUTPUT_FILES if name not in taken]}
        remarks += [
            f"The {name} output is off: {repo.relative(path)} is your own." for name, path in taken.items()
        ]
    return SettingsChoice(layout, tables, remarks)


def find_version_fields(layout: Layout) -> list[str]:
    """The properties whose constant has named the version in the latest releases."""
    releases = [version for version in layout.versions if version.is_release]
    return version_fields(list(_readable(releases[-_RELEASES_COMPARED:])))


def _other_data(repo: Repo, layout: Layout) -> tuple[str, ...]:
    """What a wildcard caught by mistake: `latest`, a package.json, or a file made from a schema."""
    has_release = any(version.is_release for version in layout.versions)
    copies = [version for version in layout.versions if has_release and _is_alias(version, layout)]
    others = [repo.relative(path) for version in copies for path in version.files.values()]
    for version in layout.versions:
        paths = set(version.files.values()) if len(version.files) > 1 and not version.tag else set()
        for path in sorted(paths):
            content = version.source.read(path) or b""
            is_part = b"$ref" in content or b"properties" in content or not content.strip()
            is_twin = path.suffix == ".json" and any(
                path.with_suffix(each) in paths for each in YAML_SUFFIXES
            )
            own_id = DERIVED.fullmatch(path.name) and _id_of(version, path)
            is_copy = own_id and any(_id_of(version, other) == own_id for other in paths - {path})
            if is_twin or is_copy or not (is_part or schema_in(version.source, path)):
                others.append(repo.relative(path))
    return tuple(others)


def _id_of(version: Version, path: Path) -> object:
    with suppress(SpecmillError):
        return written_id(read_from(version.source, path).value)
    return None


def _is_alias(version: Version, layout: Layout) -> bool:
    """Whether it names the newest release, like `latest`, or that of its line, like `4` beside `4.0`."""
    line = [other for other in layout.versions if not other.tag and other.name.startswith(f"{version.name}.")]
    return version.name in ALIASES or any(
        parse_version_name(other.name) == parse_version_name(version.name) for other in line
    )


def _referenced_places(repo: Repo, layout: Layout, found: FoundSchemas) -> tuple[str, ...]:
    """The folders outside the versions' own that their references lead to."""
    if not any(slip.rule == "ref-outside" for schema in _readable(layout.versions) for slip in schema.slips):
        return ()

    def is_outside(path: Path) -> bool:
        return not any(home != repo.root and path.is_relative_to(home) for home in layout.homes)

    versions = {path for version in layout.versions for path in version.files.values()}
    others = [name for name in (*found.vendored, *found.own) if repo.root / name not in versions]
    anywhere = tuple(name for name in others if is_outside(repo.root / name))
    probe = repo.layout_for(replace(layout.settings, refs=anywhere))
    read = {repo.relative(file.path) for schema in _readable(probe.versions) for file in schema.files}
    places = {f"{posixpath.dirname(name)}/" if "/" in name else name for name in read.intersection(anywhere)}
    return tuple(sorted(places))


def _readable(versions: Sequence[Version]) -> Iterator[Schema]:
    for version in versions:
        with suppress(SpecmillError):
            yield read_schema(version, tolerate_slips=True)


def _shortened(names: Sequence[str], repo: Repo, layout: Layout) -> list[str]:
    """The names, with a folder or a pattern in place of many, where that covers no version's file."""
    used = [repo.relative(path) for version in layout.versions for path in version.files.values()]
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        folders = [f"{folder}/" for folder in reversed(PurePosixPath(name).parents[:-1])]
        alike = re.sub(r"[0-9]+(?:[.-][0-9]+)*", "*", name)
        wider = (
            each for each in (*folders, alike) if not any(map(PathPattern(each.rstrip("/")).covers, used))
        )
        groups[next(wider, name)].append(name)
    patterns = [wider for wider, inside in groups.items() if len(inside) > _MOST_LISTED]
    covering = [PathPattern(pattern.rstrip("/")) for pattern in patterns]
    return [*patterns, *(name for name in names if not any(each.covers(name) for each in covering))]


def _shipped_outputs(repo: Repo, layout: Layout) -> str | None:
    """Why the outputs must not lie where they do by default. Outputs that are there already stay."""
    folders = [version.outputs for version in (*layout.versions, *layout.placeholders) if version.outputs]
    paths = (folder / name for folder in folders for name in OUTPUT_FILES.values())
    if any(path.is_file() and is_ours(path.read_bytes()) for path in paths):
        return None
    if repo.checkout and (
        ignored := repo.checkout.ignored(folder / OUTPUT_FILES["mdx"] for folder in folders)
    ):
        return f"git ignores {repo.relative(min(ignored))}"
    is_served = any((repo.root / sign).exists() for sign in _SIGNS_OF_A_WEB_ROOT)
    if is_served and any(version.folder for version in layout.versions):
        return "the versions' folders may be served as they are"
    return next(filter(None, (_why_shipped(repo, folder) for folder in folders)), None)


def _why_shipped(repo: Repo, folder: Path) -> str | None:
    """Says so if the folder lies in a package, a web root or an archive, whose content is the project's."""
    steps = folder.relative_to(repo.root).parts
    for depth, name in enumerate(steps, 1):
        above = repo.root.joinpath(*steps[:depth])
        if ARCHIVE_FOLDER.fullmatch(name):
            return f"{repo.relative(above)}/ is an archive"
        if name.lower() in _WEB_ROOTS or any((above / sign).exists() for sign in _SIGNS_OF_A_WEB_ROOT):
            return f"{repo.relative(above)}/ may be served as it is"
        if any(any(above.glob(sign)) for sign in _SIGNS_OF_A_PACKAGE) or name in _packed_by_npm(above.parent):
            return f"{repo.relative(above)}/ is part of a package"
    return None


def _packed_by_npm(folder: Path) -> list[str]:
    """The names in the folder that its package.json lists under `files`."""
    with suppress(SpecmillError, LookupError, TypeError):
        manifest: Any = read_from(WorkingFiles(), folder / "package.json").value
        return [PurePosixPath(entry.lstrip("/")).parts[0] for entry in manifest["files"]]
    return []


def _free_folder(repo: Repo) -> str:
    """A folder for outputs that neither the project nor its .gitignore has a use for."""
    usual = repo.root / "generated"
    is_taken = usual.exists() or (repo.checkout and repo.checkout.ignored([usual / "draft"]))
    return f"specmill-{usual.name}" if is_taken else usual.name


def _taken_outputs(layout: Layout) -> Iterator[tuple[str, Path]]:
    for output, file_name in OUTPUT_FILES.items():
        for version in layout.versions:
            path = version.outputs / file_name if version.outputs else None
            if path and path.is_file() and not is_ours(path.read_bytes()):
                yield output, path
