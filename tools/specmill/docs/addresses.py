"""What the site serves besides the docs, for pages to link to: schemas' files, versions and lists."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from specmill.core.findings import Finding
from specmill.docs.names import version_of
from specmill.docs.specification import latest_of, schema_for, specification_versions
from specmill.docs.tree import Tree, published_folders
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.root import Repo
from specmill.repo.sources import FileSource, WorkingFiles
from specmill.repo.version import Version

SCHEMA = "schema"
DASHBOARD = "translations"
CHANGES = "changes"
LATEST = "latest"
SITEMAP = "sitemap.xml"

_SIGN_OF_A_SCHEMA = re.compile(rb"""(?:\$schema|\$id|\$defs|\bdefinitions)["']?\s*:""")


class SchemaFile(NamedTuple):
    path: Path
    source: FileSource
    """Read the file through this, since a tag's files are not on disk."""

    def read(self) -> bytes:
        return self.source.read(self.path) or b""


class SchemaFiles(NamedTuple):
    by_address: dict[str, SchemaFile]
    """Under `schema/<version>/` or, where versions share a file, under `schema/`."""
    findings: list[Finding]


@lru_cache(maxsize=1)
def schema_files_of(tree: Tree) -> SchemaFiles:
    """Where a file has several addresses, the last is the one to link to."""
    repo, layout, findings = tree.repo, tree.repo.layout, []
    home, on_disk = repo.root / SCHEMA, WorkingFiles(repo.files)
    if layout.homes == [home] and all(version.folder == home / version.name for version in layout.versions):
        # This folder is there for the versions alone. Any other may hold a project's code and settings too.
        listing = repo.files.walk(home, published_folders(repo, tree.layout))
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
    home_of = {path: next(filter(path.is_relative_to, homes)) for path in (*version.files.values(), *own)}
    short_names = {path.relative_to(home).as_posix(): path for path, home in home_of.items()}
    yield from short_names.items()
    if len(set(home_of.values())) > 1:
        # Only under their whole paths do the files of several folders keep their places among each other.
        whole_names = {path.relative_to(repo.root).as_posix(): path for path in home_of}
        yield from ((name, path) for name, path in whole_names.items() if name not in short_names)
    if version.examples:
        for path in version.source.data_files(version.examples):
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


def schema_aliases(tree: Tree) -> dict[str, Version]:
    """More names for versions: `latest`, and each version of the specification with no schema of its name."""
    repo = tree.repo
    versions = {version.name: version for version in repo.layout.versions}
    names = (page.source or page.name for pages in tree.pages.values() for page in pages.values())
    aliases = {name: schema_for(repo, name) for name in specification_versions(repo, names)}
    aliases[LATEST] = versions.get(latest_of(list(versions)))
    return {name: version for name, version in aliases.items() if version and name not in versions}


class Addresses:
    """What a link may lead to, besides the docs' own pages and files."""

    def __init__(self, tree: Tree) -> None:
        repo, files = tree.repo, schema_files_of(tree).by_address
        self.generated = {"", DASHBOARD, SITEMAP, *files, *_schema_addresses(tree), *_docs_addresses(tree)}
        """Each one, relative to a language's root."""
        self.by_place = {
            repo.relative(file.path): address for address, file in files.items() if not file.source.commit
        }
        """The address of each file and folder of the schemas, by its path from the repo's root."""
        for version in repo.layout.versions:
            if version.outputs:
                for name in OUTPUT_FILES.values():
                    self.by_place[repo.relative(version.outputs / name)] = f"{SCHEMA}/{version.name}/{name}"
            if version.folder:
                self.by_place[repo.relative(version.folder)] = f"{SCHEMA}/{version.name}"


def _schema_addresses(tree: Tree) -> Iterator[str]:
    versions = {version.name: version for version in tree.repo.layout.versions} | schema_aliases(tree)
    for shown, version in versions.items():
        start, files = f"{SCHEMA}/{version.name}/", schema_files_of(tree).by_address
        own = [each.removeprefix(start) for each in files if each.startswith(start)]
        yield from (SCHEMA, f"{SCHEMA}/{shown}")
        yield from (f"{SCHEMA}/{shown}/{name}" for name in (CHANGES, *OUTPUT_FILES.values(), *own))


def _docs_addresses(tree: Tree) -> set[str]:
    """The lists of folders that have no index, and the redirects under `specification/latest/`."""
    pages = {page.address for page in tree.sources.values()}
    folders = {folder.as_posix() for name in tree.sources for folder in PurePosixPath(name).parents[:-1]}
    newest = latest_of(specification_versions(tree.repo, tree.sources))
    latest = {name.replace(newest, LATEST, 1) for name in pages | folders if version_of(f"{name}/") == newest}
    return (folders - pages) | latest
