"""Resolves the links of pages: to which page or file of the site, in which language, and to which anchor.

A link may also lead to something that the site serves besides the docs, such as a schema's files or a
generated page. `Addresses` lists those, so that links can be checked without building the site.
"""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple
from urllib.parse import unquote

from specmill.core.findings import Finding
from specmill.docs.document import other_spellings, slugify
from specmill.docs.languages import Language
from specmill.docs.names import (
    address_of,
    is_page,
    latest_of,
    schema_for,
    specification_versions,
    stem,
    version_of,
)
from specmill.docs.page import Page
from specmill.docs.sections import compare_sections, match_sections
from specmill.docs.tree import Tree, published_folders
from specmill.repo.root import Repo
from specmill.repo.settings import known_output_files
from specmill.repo.sources import FileSource, WorkingFiles
from specmill.repo.version import Version

SCHEMA = "schema"
DASHBOARD = "translations"
CHANGES = "changes"
LATEST = "latest"
SITEMAP = "sitemap.xml"

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|.*(?:\{[{%]|\$\{)")
_MADE_BY_RENDERING = re.compile(r"top|fn(?:ref\d*)?:.*|__.*|:~:.*")
_SIGN_OF_A_SCHEMA = re.compile(rb"""(?:\$schema|\$id|\$defs|\bdefinitions)["']?\s*:""")


class SchemaFile(NamedTuple):
    path: Path
    source: FileSource
    """Where to read the file, since a tag's files are not on disk."""

    def read(self) -> bytes:
        return self.source.read(self.path) or b""


class SchemaFiles(NamedTuple):
    by_address: dict[str, SchemaFile]
    """The files by their address under `schema/<version>/`, or under `schema/` if versions share them."""
    findings: list[Finding]


@lru_cache(maxsize=1)
def schema_files_of(tree: Tree) -> SchemaFiles:
    """Lists the schema files that the site serves. Where a file has several addresses, link to the last."""
    repo, layout, findings = tree.repo, tree.repo.layout, []
    home, on_disk = repo.root / SCHEMA, WorkingFiles(repo.files)
    if layout.homes == [home] and all(version.folder == home / version.name for version in layout.versions):
        # All of `schema/` is published. Any other folder may also hold a project's code and settings.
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
    """Yields the files that a version may have, each with its name under the version's address."""
    if repo.layout.releases_are_tags:
        yield from _schemas_around(repo, version.source)
    homes = [home for home in (version.folder, *repo.layout.homes) if home]
    in_folder = version.source.data_files(version.folder) if version.folder else []
    home_of = {
        path: next(filter(path.is_relative_to, homes)) for path in (*version.files.values(), *in_folder)
    }
    short_names = {path.relative_to(home).as_posix(): path for path, home in home_of.items()}
    yield from short_names.items()
    if len(set(home_of.values())) > 1:
        # Files from several folders also keep their whole paths, so that `$ref`s between them work.
        whole_names = {path.relative_to(repo.root).as_posix(): path for path in home_of}
        yield from ((name, path) for name, path in whole_names.items() if name not in short_names)
    if version.examples:
        for path in version.source.data_files(version.examples):
            yield f"examples/{path.relative_to(version.examples).as_posix()}", path
    if version.outputs:
        yield from ((name, version.outputs / name) for name in known_output_files(repo.root))


def _schemas_around(repo: Repo, source: FileSource) -> Iterator[tuple[str, Path]]:
    """Yields the schemas that belong to no version, but lie where a version may refer to them."""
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
    """Maps further names to versions: `latest`, and each specification version with no schema of its name."""
    repo = tree.repo
    versions = {version.name: version for version in repo.layout.versions}
    names = (page.source or page.name for pages in tree.pages.values() for page in pages.values())
    aliases = {name: schema_for(repo, name) for name in specification_versions(repo, names)}
    aliases[LATEST] = versions.get(latest_of(list(versions)))
    return {name: version for name, version in aliases.items() if version and name not in versions}


class Addresses:
    """The addresses that a link may lead to, besides the docs' pages and files."""

    def __init__(self, tree: Tree) -> None:
        repo, files = tree.repo, schema_files_of(tree).by_address
        self.generated = {"", DASHBOARD, SITEMAP, *files, *_schema_addresses(tree), *_docs_addresses(tree)}
        """Every such address, relative to a language's root."""
        self.by_place = {
            repo.relative(file.path): address for address, file in files.items() if not file.source.commit
        }
        """The address of each file and folder of the schemas, by its path from the repo's root."""
        for version in repo.layout.versions:
            if version.outputs:
                for name in known_output_files(repo.root):
                    self.by_place[repo.relative(version.outputs / name)] = f"{SCHEMA}/{version.name}/{name}"
            if version.folder:
                self.by_place[repo.relative(version.folder)] = f"{SCHEMA}/{version.name}"


def _schema_addresses(tree: Tree) -> Iterator[str]:
    versions = {version.name: version for version in tree.repo.layout.versions} | schema_aliases(tree)
    for shown, version in versions.items():
        start, files = f"{SCHEMA}/{version.name}/", schema_files_of(tree).by_address
        names = [address.removeprefix(start) for address in files if address.startswith(start)]
        yield from (SCHEMA, f"{SCHEMA}/{shown}")
        yield from (
            f"{SCHEMA}/{shown}/{name}" for name in (CHANGES, *known_output_files(tree.repo.root), *names)
        )


def _docs_addresses(tree: Tree) -> set[str]:
    """Returns the listings of folders that have no index, and the redirects under `specification/latest/`."""
    pages = {page.address for page in tree.sources.values()}
    folders = {folder.as_posix() for name in tree.sources for folder in PurePosixPath(name).parents[:-1]}
    newest = latest_of(specification_versions(tree.repo, tree.sources))
    latest = {name.replace(newest, LATEST, 1) for name in pages | folders if version_of(f"{name}/") == newest}
    return (folders - pages) | latest


@dataclass(frozen=True)
class Target:
    """Where a link leads."""

    kind: Literal["external", "page", "file", "generated", "repo", "broken"]
    name: str = ""
    """By `kind`: a source's or orphan's name, a file's name, a generated address, or a repo path."""
    language: str = ""
    """The tag of the language that the page or file is taken from. Empty for one that has none."""
    fragment: str = ""
    query: str = ""


def is_external(target: str) -> bool:
    """Tells whether a link leaves the repo, or is a template's placeholder."""
    return bool(_EXTERNAL.match(target))


def page_anchors(page: Page) -> set[str]:
    """Returns the ids of the page's headings, and those that it sets on other elements."""
    return {section.anchor for section in page.outline.sections} | set(page.outline.anchors)


def anchor_aliases(tree: Tree, page: Page) -> dict[str, str]:
    """Maps further anchors to the page's headings, so that links to the source work in a translation too.

    These are the source's anchors, both now and when the page was marked, and the slugs that other tools
    make.
    """
    source = tree.sources.get(page.source or "")
    pairs: list[tuple[str, str]] = []
    sections = page.outline.sections
    if source and source is not page and source.readable and page.readable:
        current = source.outline.sections
        diffs = compare_sections(page.record.sections if page.record else current, current)
        matches = match_sections(page, source, diffs)
        matched = [(diff, sections[index].anchor) for diff, index in matches if diff and index]
        pairs += [(diff.new.anchor, heading) for diff, heading in matched if diff.new]
        earlier = [(diff.old, heading) for diff, heading in matched if diff.old and diff.changed]
        pairs += [(old.explicit_anchor or slugify(old.title), heading) for old, heading in earlier]
    written = [*pairs, *((section.anchor, section.anchor) for section in sections[1:])]
    pairs += [(other, heading) for anchor, heading in written for other in sorted(other_spellings(anchor))]
    pairs += page.outline.bare_anchors
    taken = page_anchors(page)
    aliases: dict[str, str] = {}
    for alias, heading in pairs:
        if alias not in taken:
            aliases.setdefault(alias, heading)
    return aliases


class Links:
    """Resolves the links of a tree's pages."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._anchors = cache(page_anchors)
        self._aliases = cache(partial(anchor_aliases, tree))
        self._site_path = tree.layout.mkdocs.site_path
        self.resolve, self._target_at = cache(self._resolve), cache(self._at)

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self._tree)

    @cached_property
    def _by_address(self) -> dict[str, dict[str, Page]]:
        return {
            tag: {key: page for name, page in pages.items() for key in (stem(name), address_of(name, pages))}
            for tag, pages in self._tree.pages.items()
        }

    def _resolve(self, page: Page, target: str, language: str | None = None) -> Target:
        """Resolves `target` as written in `page`. `language` is the reader's, if it is not the page's."""
        if is_external(target):
            return Target("external", target)
        rest, _, fragment = target.strip().partition("#")
        written, _, query = rest.partition("?")
        path, reader = _decoded(written), language or page.language.tag
        resolved = (
            self._find(page, path, reader) if path else Target("page", page.source or page.name, reader)
        )
        return replace(resolved, fragment=_decoded(fragment), query=query) if fragment or query else resolved

    def outside_places(self, page: Page) -> set[str]:
        """Returns the paths outside the docs whose existence may decide where the page's links lead."""
        targets = {link.target.strip() for link in page.outline.links if not is_external(link.target)}
        paths = {_decoded(target.partition("#")[0].partition("?")[0]) for target in targets}
        leaving = [path for path in paths if "\0" not in path and (path.startswith("/") or ".." in path)]
        places = {place for path in leaving for place in self._places(page, path)}
        return {place for place in places if not self._is_in_a_language(place)}

    def _is_in_a_language(self, place: str) -> bool:
        located = self._tree.languages.locate(place)
        return bool(located and (located[0] or self._tree.languages.base_is_unmarked))

    def _find(self, page: Page, path: str, reader: str) -> Target:
        places = self._places(page, path)
        attempts = (self._target_at(place, page.language, reader) for place in places)
        working = next((attempt for attempt in attempts if attempt.kind != "broken"), None)
        return working or self._target_at(places[0], page.language, reader)

    def _places(self, page: Page, path: str) -> list[str]:
        """Lists the paths in the repo that a link may mean, the likeliest first."""
        layout = self._tree.layout
        home = layout.folder(page.language.spelling)
        if path.startswith("/"):
            first, _, rest = path[1:].partition("/")
            places = [home + path, layout.top + path, f".{path}"]
            if language := self._tree.languages.get(first):
                # It may be a URL of the site, which starts with its language.
                as_page = f"{stem(rest).rstrip('/') or 'index'}.md"
                spelling = language.spelling or language.tag
                places[:0] = [layout.place(spelling, name) for name in (rest, as_page) if name]
        else:
            places = [f"{home}/{page.name}/../{path}"]
            if not is_page(path):
                # A browser would resolve it against the page's URL, which is one level deeper.
                places.append(posixpath.join(home, page.address, path))
        if self._site_path and path.startswith(f"{self._site_path}/"):
            # MkDocs leaves an absolute link as it is, so its authors start one with the site's own path.
            places += self._places(page, path.removeprefix(self._site_path))
        return [posixpath.normpath(place) for place in places]

    def _at(self, place: str, page_language: Language, reader: str) -> Target:
        """Returns what lies at a path in the repo, for a reader of the language with the tag `reader`."""
        tree = self._tree
        top = place.partition("/")[0]
        if located := tree.languages.locate(place):
            language, name = located
            if language:
                return self._in_language(
                    language, name, reader if language == page_language else language.tag
                )
            if tree.languages.base_is_unmarked:
                shares_folder = tree.layout.folder(page_language.spelling) == tree.layout.top
                return self._in_language(
                    page_language if shares_folder else tree.languages.base, name, reader
                )
            if name in tree.shared and not is_page(name):
                return Target("file", name)
        address = self._addresses.by_place.get(place, place)
        if address.partition("/")[0] == SCHEMA and address in self._addresses.generated:
            return Target("generated", address, reader)
        exists = top not in ("..", ".") and os.path.exists(tree.repo.root / place)  # noqa: PTH110
        return Target("repo" if exists else "broken", place)

    def _in_language(self, linked_language: Language, name: str, reader: str) -> Target:
        """Finds a file, page or generated address by name. What a language lacks comes from the base."""
        tree, base = self._tree, self._tree.languages.base.tag
        for tag in (reader, base):
            if name in tree.files[tag]:
                return Target("file", name, tag)
        for tag in (linked_language.tag, base):
            if page := tree.pages[tag].get(name) or self._by_address[tag].get(stem(name)):
                return Target("page", page.source or page.name, reader)
        for address in (name, address_of(name)):
            if address in self._addresses.generated:
                return Target("generated", address, reader)
        return Target("broken", name)

    def page_at(self, target: Target) -> Page:
        """Returns the page that a reader is shown for a target of the kind `page`."""
        tree, tag, name = self._tree, target.language, target.name
        return tree.translation(tag, name) or tree.sources.get(name) or tree.pages[tag][name]

    def has_anchor(self, page: Page, anchor: str) -> bool:
        """Tells whether `#anchor` exists on the built page. On an unreadable page it is assumed to."""
        if not page.readable or _MADE_BY_RENDERING.fullmatch(anchor) or anchor in self._anchors(page):
            return True
        return anchor in self._aliases(page)

    def fault(self, page: Page, target: str) -> str | None:
        """Says why a link is broken, or returns None if it works."""
        resolved = self.resolve(page, target)
        if resolved.kind == "broken":
            return f"{target} leads to no page or file."
        shown = self.page_at(resolved) if resolved.kind == "page" and resolved.fragment else None
        if shown and not self.has_anchor(shown, resolved.fragment):
            return f"{'This page' if shown is page else shown.name} has no anchor #{resolved.fragment}."
        return None


def _decoded(text: str) -> str:
    return unicodedata.normalize("NFC", unquote(text))
