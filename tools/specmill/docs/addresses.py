"""The addresses that the site fills itself, so that a page may link to them: versions, files and lists."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from specmill.docs.names import version_of
from specmill.docs.schema_files import SCHEMA
from specmill.docs.specification import latest_of, schema_for, specification_versions
from specmill.docs.tree import Tree
from specmill.repo.outputs import OUTPUT_FILES
from specmill.repo.version import Version

DASHBOARD = "translations"
CHANGES = "changes"
LATEST = "latest"
SITEMAP = "sitemap.xml"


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
        repo, files = tree.repo, tree.schema_files.by_address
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
        start = f"{SCHEMA}/{version.name}/"
        own = [each.removeprefix(start) for each in tree.schema_files.by_address if each.startswith(start)]
        yield from (SCHEMA, f"{SCHEMA}/{shown}")
        yield from (f"{SCHEMA}/{shown}/{name}" for name in (CHANGES, *OUTPUT_FILES.values(), *own))


def _docs_addresses(tree: Tree) -> set[str]:
    """The lists of folders that have no index, and the redirects under `specification/latest/`."""
    pages = {page.address for page in tree.sources.values()}
    folders = {folder.as_posix() for name in tree.sources for folder in PurePosixPath(name).parents[:-1]}
    newest = latest_of(specification_versions(tree.repo, tree.sources))
    latest = {name.replace(newest, LATEST, 1) for name in pages | folders if version_of(f"{name}/") == newest}
    return (folders - pages) | latest
