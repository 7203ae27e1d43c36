"""The schemas' files that the site serves as they are, and their addresses."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from specmill.core.findings import Finding
from specmill.repo.docs_layout import DocsLayout, docs_layout
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.root import Repo
from specmill.repo.sources import FileSource, WorkingFiles
from specmill.repo.version import Version

SCHEMA = "schema"

_SIGN_OF_A_SCHEMA = re.compile(rb"""(?:\$schema|\$id|\$defs|\bdefinitions)["']?\s*:""")


class SchemaFile(NamedTuple):
    path: Path
    source: FileSource
    """Read the file through this, since a tag's files are not on disk."""


class SchemaFiles(NamedTuple):
    by_address: dict[str, SchemaFile]
    """Under `schema/<version>/` or, where versions share a file, under `schema/`."""
    findings: list[Finding]


def published_folders(repo: Repo, layout: DocsLayout | None = None) -> list[Path]:
    """The folders that a symbolic link may lead into: the docs' and the schemas'."""
    schemas = [home for home in repo.layout.homes if home != repo.root]
    if not schemas:
        # The versions lie at the repo's root, where not all is meant for the site.
        schemas = [version.folder for version in repo.layout.versions if version.folder]
    return [(layout or docs_layout(repo)).directory, *schemas]


def list_schema_files(repo: Repo) -> SchemaFiles:
    """Files keep their names and their places among each other, so that relative references still resolve."""
    layout, findings = repo.layout, []
    home, on_disk = repo.root / SCHEMA, WorkingFiles(repo.files)
    if layout.homes == [home] and all(version.folder == home / version.name for version in layout.versions):
        # This folder is there for the versions alone. Any other may hold a project's code and settings too.
        listing = repo.files.walk(home, published_folders(repo))
        findings = listing.findings
        files = {name: SchemaFile(path, on_disk) for name, path in listing.files.items()}
    else:
        around = () if layout.releases_are_tags else _schemas_around(repo, on_disk)
        files = {name: SchemaFile(path, on_disk) for name, path in around}
    for version in layout.versions:
        for name, path in _files_of(repo, version):
            if version.source.is_file(path) and (version.source.real(path) == path or version.may_read(path)):
                files[f"{version.name}/{name}"] = SchemaFile(path, version.source)
    return SchemaFiles({f"{SCHEMA}/{name}": file for name, file in files.items()}, findings)


def _files_of(repo: Repo, version: Version) -> Iterator[tuple[str, Path]]:
    """The files that a version may have, by their name under its address."""
    if repo.layout.releases_are_tags:
        yield from _schemas_around(repo, version.source)
    homes = [home for home in (version.folder, *repo.layout.homes) if home]
    own = version.source.data_files(version.folder) if version.folder else []
    for path in (*version.files.values(), *own):
        home = next(filter(path.is_relative_to, homes))
        yield path.relative_to(home).as_posix(), path
    if version.examples:
        for path in version.example_files():
            yield f"examples/{path.relative_to(version.examples).as_posix()}", path
    if version.outputs:
        yield from ((name, version.outputs / name) for name in OUTPUT_FILES.values())


def _schemas_around(repo: Repo, source: FileSource) -> Iterator[tuple[str, Path]]:
    """The schemas that lie beside the versions' own files, which those may refer to."""
    layout = repo.layout
    versioned = {path for version in layout.versions for path in version.files.values()}
    folders = {version.folder for version in layout.versions}
    for home in layout.homes:
        for path in source.data_files(home) if home != repo.root else ():
            if path in versioned or layout.is_ignored(path) or not folders.isdisjoint(path.parents):
                continue
            if source.real(path).is_relative_to(home) and _SIGN_OF_A_SCHEMA.search(source.read(path) or b""):
                yield path.relative_to(home).as_posix(), path
