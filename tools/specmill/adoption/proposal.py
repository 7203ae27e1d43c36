"""Completes a reading of a repo into the settings that make it work."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from specmill.adoption.path_guesses import ALIASES
from specmill.adoption.schema_files import FoundSchemas
from specmill.core.findings import SpecmillError
from specmill.generate.marker import is_generated
from specmill.repo.layout import Layout
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.patterns import PathPattern
from specmill.repo.root import Repo
from specmill.repo.settings.schema import SchemaSettings
from specmill.repo.version import Version
from specmill.schema.examples import read_examples
from specmill.schema.jsonfile import YAML_SUFFIXES
from specmill.schema.load import read_schema
from specmill.schema.model import Schema
from specmill.schema.recognise import schema_in
from specmill.schema.strays import stray_schemas

_MOST_LISTED = 3


@dataclass(frozen=True)
class SettingsChoice:
    tables: dict[str, dict[str, object]]
    """The settings that differ from the defaults, by table."""
    remarks: list[str]
    """Why each choice was made that the user might not expect."""


def propose(repo: Repo, layout: Layout, found: FoundSchemas) -> SettingsChoice:
    """The `[schema]` and `[generate]` settings for a reading."""
    remarks = []
    layout = repo.layout_for(replace(layout.settings, ignore=_other_data(repo, layout)))
    layout = repo.layout_for(replace(layout.settings, refs=_referenced_places(repo, layout, found)))
    if _has_foreign_examples(layout):
        layout = repo.layout_for(replace(layout.settings, examples=""))
        remarks.append("The examples are not in a folder for each type, so they are not checked.")
    strays = [repo.relative(path) for path in stray_schemas(layout)]
    settings = replace(layout.settings, ignore=(*layout.settings.ignore, *_shortened(strays, repo, layout)))
    if strays:
        remarks.append(f"Passed over, as no version's schema: {', '.join(_shortened(strays, repo, layout))}.")

    written, defaults = msgspec.to_builtins(settings), msgspec.to_builtins(SchemaSettings())
    tables: dict[str, dict[str, object]] = {
        "schema": {key: value for key, value in written.items() if value != defaults[key]}
    }
    taken = dict(_taken_outputs(layout))
    if taken:
        tables["generate"] = {"outputs": [name for name in OUTPUT_FILES if name not in taken]}
        remarks += [
            f"The {name} output is off: {repo.relative(path)} is your own." for name, path in taken.items()
        ]
    return SettingsChoice({name: table for name, table in tables.items() if table}, remarks)


def _other_data(repo: Repo, layout: Layout) -> tuple[str, ...]:
    """What a wildcard caught by mistake: `latest`, a package.json, or the JSON made from a YAML schema."""
    has_release = any(version.is_release for version in layout.versions)
    copies = [version for version in layout.versions if has_release and version.name in ALIASES]
    others = [repo.relative(path) for version in copies for path in version.files.values()]
    for version in layout.versions:
        paths = set(version.files.values()) if len(version.files) > 1 and not version.tag else set()
        for path in sorted(paths):
            content = version.source.read(path) or b""
            is_part = b"$ref" in content or b"properties" in content or not content.strip()
            is_twin = path.suffix == ".json" and any(
                path.with_suffix(each) in paths for each in YAML_SUFFIXES
            )
            if is_twin or not (is_part or schema_in(version.source, path)):
                others.append(repo.relative(path))
    return tuple(others)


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


def _has_foreign_examples(layout: Layout) -> bool:
    """Whether there are examples, and none is filed under a type."""
    results = [
        read_examples(schema) for schema in _readable([each for each in layout.versions if not each.tag])
    ]
    return not any(examples for examples, _ in results) and any(findings for _, findings in results)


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
    return [
        name
        for wider, inside in groups.items()
        for name in ([wider] if len(inside) > _MOST_LISTED else inside)
    ]


def _taken_outputs(layout: Layout) -> Iterator[tuple[str, Path]]:
    for output, file_name in OUTPUT_FILES.items():
        for version in layout.versions:
            path = version.outputs / file_name if version.outputs else None
            if path and path.is_file() and not is_generated(path.read_bytes()):
                yield output, path
