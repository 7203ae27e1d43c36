"""Reads the docs: every page and file of every language, with each translation paired with its source."""

import os
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from specmill.core.cache import Cache, CachedTable
from specmill.core.files import as_text, digest, relative_name
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.discovery import find_languages
from specmill.docs.languages import Language, Languages, canonical_tag, is_doubtful
from specmill.docs.markdown.active import template_syntax
from specmill.docs.markdown.frontmatter import MAX_PAGE_BYTES
from specmill.docs.names import address_of, is_page
from specmill.docs.outline import Outline
from specmill.docs.page import Page
from specmill.docs.pairing import Sources
from specmill.repo.docs_layout import CATALOGS, DocsLayout, Folders, docs_layout
from specmill.repo.files import Listing
from specmill.repo.root import Repo
from specmill.repo.settings.docs import DocsSettings
from specmill.repo.settings.tables import read_table
from specmill.repo.settings.translations import TranslationSettings, translation_settings

_Planned = Mapping[Path, bytes | None]


@dataclass(eq=False)
class Tree:
    repo: Repo
    settings: TranslationSettings
    languages: Languages
    save_cache: bool
    pages: dict[str, dict[str, Page]] = field(default_factory=dict)
    """By language tag, then by name."""
    files: dict[str, dict[str, Path]] = field(default_factory=dict)
    """What is neither a page nor a PO file of ours, by language tag, then by name."""
    shared: dict[str, Path] = field(default_factory=dict)
    """The files that lie beside the languages' folders, by name. Pages among them are not read."""
    catalogs: dict[tuple[str, str], Path] = field(default_factory=dict)
    """The `schema.po`, `site.po` and `glossary.po` files that exist, by language tag and name."""
    claims: dict[str, dict[str, list[Page]]] = field(default_factory=dict)
    """By language tag, then by source: the translation, then any rival for its place."""
    findings: list[Finding] = field(default_factory=list)
    """What is wrong with folders, links to files, and source pages."""
    ignored_pages: list[Path] = field(default_factory=list)
    """The pages that were not read because git ignores them."""

    @property
    def layout(self) -> DocsLayout:
        return self.languages.layout

    @property
    def sources(self) -> dict[str, Page]:
        """The pages of the base language, by name."""
        return self.pages[self.languages.base.tag]

    @cached_property
    def is_for_mkdocs(self) -> bool:
        """Whether the pages are written for the repo's own MkDocs site, and not for GitHub."""
        if written := read_table(self.repo.root, "docs", DocsSettings).markdown:
            return written == "mkdocs"
        languages, mkdocs = self.languages, self.layout.mkdocs
        if not mkdocs.files or "specmill" in mkdocs.plugins:
            return False
        base_folder = self.repo.root / self.layout.folder(languages.base.spelling)
        is_all_in_docs_dir = base_folder == mkdocs.docs_dir and not languages.others
        return languages.base_is_unmarked or is_all_in_docs_dir or bool(mkdocs.languages)

    @cached_property
    def source_index(self) -> Sources:
        return Sources(self.languages, self.sources)

    def path_of(self, language: Language, name: str) -> Path:
        """Where a language's page or file of that name lies, or else would."""
        page = self.pages.get(language.tag, {}).get(name)
        return page.path if page else self.layout.path(language.spelling, name)

    def locate(self, path: Path) -> tuple[Language | None, str]:
        """The language and the name at a path that the user gave. Neither needs to exist yet.

        For a folder, the name is the start of its pages' names. A folder that holds every language has none.
        """
        layout, languages = self.layout, self.languages
        real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not real.is_relative_to(layout.directory.resolve()):
            fix = f"Name a page or folder such as {layout.place('ja', 'index.md')}."
            message = f"This is not under {layout.top}/."
            raise SpecmillError(Finding("path-outside-docs", message, path, fix=fix))
        steps = real.relative_to(layout.directory.resolve()).parts
        place = unicodedata.normalize("NFC", as_text("/".join((layout.top, *steps))))
        in_folders = isinstance(layout, Folders)
        if not steps or not (in_folders or is_page(place) or real.suffix == ".po"):
            return None, layout.unmarked_name(place) or ""
        spelling, name = layout.split(place) or (steps[0] if len(steps) == 1 else "", "")
        tag = canonical_tag(spelling)
        if tag and (in_folders or languages.get(tag) or not (is_doubtful(tag) or real.exists())):
            return languages.get(tag) or Language(tag, spelling), name
        if languages.base_is_unmarked:
            return languages.base, layout.unmarked_name(place) or ""
        message = f"{spelling} is not a language tag." if spelling else "No language's pages lie here."
        fix = f"Name a folder such as {layout.folder('ja')} or {layout.folder('pt-BR')}."
        raise SpecmillError(Finding("language-unknown", message, path, fix=fix))

    def translation(self, tag: str, source: str) -> Page | None:
        """The page that translates a source, given by its name, into a language. For the base, the source."""
        if tag == self.languages.base.tag:
            return self.sources.get(source)
        pages = self.claims.get(tag, {}).get(source)
        return pages[0] if pages else None

    def pair(self, page: Page, source: str) -> None:
        """Gives a translation another source, for this run."""
        claims = self.claims[page.language.tag]
        for name in list(claims):
            claims[name] = [other for other in claims[name] if other is not page]
        claims.setdefault(source, []).insert(0, page)
        page.source, page.address = source, self.sources[source].address

    def is_exempt(self, source: str) -> bool:
        """Whether a source stays in the base language on purpose, or is generated."""
        outline = self.sources[source].outline
        return outline.exempt or outline.generated or any(fnmatchcase(source, glob) for glob in self._globs)

    @cached_property
    def _globs(self) -> list[str]:
        globs = []
        base_folder = f"{self.layout.folder(self.languages.base.spelling)}/"
        for written in self.settings.untranslated:
            glob = unicodedata.normalize("NFC", written).removeprefix("./").strip("/")
            for start in (base_folder, base_folder.removeprefix(f"{self.layout.top}/")):
                glob = glob.removeprefix(start)
            globs += [glob, f"{glob}/*", glob.replace("**/", "")]
        return globs


def read_languages(repo: Repo) -> Languages:
    """The languages alone, for which no page is opened."""
    layout = docs_layout(repo)
    places = _places_of(layout, _list_docs(repo, layout))
    return find_languages(layout, places, translation_settings(repo.root).base)


def read_tree(repo: Repo, save_cache: bool = True, planned: _Planned | None = None) -> Tree:
    """Reads and pairs every page. One that cannot be read has a `fault`, and stops nothing.

    With `planned`, it is the tree as it will be once those pages are written.
    """
    layout, settings = docs_layout(repo), translation_settings(repo.root)
    listing, planned = _list_docs(repo, layout), planned or {}
    for path in planned:
        listing.files[unicodedata.normalize("NFC", as_text(relative_name(path, layout.directory)))] = path
    listing.files = {name: path for name, path in listing.files.items() if planned.get(path, b"") is not None}
    languages = find_languages(layout, _places_of(layout, listing), settings.base)
    tree = Tree(repo, settings, languages, save_cache)
    if listing.findings and tree.is_for_mkdocs:
        _follow_links(tree, listing)
    tree.findings = [*languages.findings, *listing.findings]
    tree.ignored_pages = [path for path in listing.ignored if is_page(path.name)]
    _read_pages(tree, _sort_files(tree, listing), planned)
    faults = (source.fault for source in tree.sources.values() if source.fault)
    tree.findings = list(repo.rule_levels.apply([*tree.findings, *faults]))
    for language in languages.others:
        tree.claims[language.tag] = tree.source_index.claims(tree.pages[language.tag].values())
        for name, (page, *_) in tree.claims[language.tag].items():
            page.source = name
    for pages in tree.pages.values():
        for page in pages.values():
            page.address = address_of(page.source or page.name, tree.sources)
    return tree


def published_folders(repo: Repo, layout: DocsLayout) -> list[Path]:
    """The folders that a symbolic link may lead into: the docs' and the schemas'."""
    schemas = [home for home in repo.layout.homes if home != repo.root]
    if not schemas:
        # The versions lie at the repo's root, where not all is meant for the site.
        schemas = [version.folder for version in repo.layout.versions if version.folder]
    return [layout.directory, *schemas]


def _list_docs(repo: Repo, layout: DocsLayout) -> Listing:
    """The project's files under the docs' folder, by their name there."""
    theme = layout.mkdocs.theme_folder
    repo.files.require_checked_out([layout.directory, theme] if theme else [layout.directory])
    listing = repo.files.walk(layout.directory, published_folders(repo, layout))
    # The theme's folder may lie among the docs, and its templates are nobody's pages.
    templates = {path for path in listing.files.values() if path.suffix == ".html" and theme in path.parents}
    listing.files = {name: path for name, path in listing.files.items() if path not in templates}
    return listing


def _follow_links(tree: Tree, listing: Listing) -> None:
    """Adds what the base language links to elsewhere in the repo, such as the README, as MkDocs does."""
    repo, languages = tree.repo, tree.languages
    for name, path in repo.files.walk(tree.layout.directory, [repo.root]).files.items():
        language, _ = languages.locate(f"{tree.layout.top}/{name}") or (None, "")
        if name not in listing.files and language in (None, languages.base):
            listing.files[name] = path
            listing.findings = [each for each in listing.findings if each.path not in (path, *path.parents)]


def _places_of(layout: DocsLayout, listing: Listing) -> list[str]:
    """The places of the files, and of the folders that are still empty, since a language starts as one."""
    if not layout.directory.is_dir():
        return []
    used = {name.partition("/")[0] for name in listing.files}
    used |= {path.relative_to(layout.directory).parts[0] for path in listing.ignored}
    with os.scandir(layout.directory) as entries:
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    empty = [layout.folder(name) for name in folders if name not in used]
    return [*(f"{layout.top}/{name}" for name in listing.files), *(f"{place}/" for place in empty)]


def _sort_files(tree: Tree, listing: Listing) -> dict[tuple[Language, str], Path]:
    """Gives each file to its language, and returns the pages."""
    languages = tree.languages
    by_language: dict[Language, dict[str, Path]] = {language: {} for language in languages}
    unread = {finding.path for finding in languages.findings if finding.rule == "language-twice"}
    for listed, path in listing.files.items():
        located = languages.locate(f"{tree.layout.top}/{listed}")
        if not located or (unread and not unread.isdisjoint(path.parents)):
            continue
        language, name = located
        if not (language or languages.base_is_unmarked):
            tree.shared[name] = path
            continue
        own = by_language[language or languages.base]
        if name in own and is_page(name):
            message = f"{tree.repo.relative(own[name])} is the same page, so this file is not read."
            tree.findings.append(Finding("page-twice", message, path, fix="Keep one of the two."))
        own.setdefault(name, path)
    pages = {}
    for language, own in by_language.items():
        tree.pages[language.tag], tree.files[language.tag] = {}, {}
        for name, path in sorted(own.items()):
            if is_page(name):
                pages[language, name] = path
            elif name in CATALOGS:
                tree.catalogs[language.tag, name] = path
            else:
                tree.files[language.tag][name] = path
    return pages


def _read_pages(tree: Tree, paths: dict[tuple[Language, str], Path], planned: _Planned) -> None:
    contents = []
    for (language, name), path in paths.items():
        try:
            data = _content(path) if (new := planned.get(path)) is None else new
        except OSError as error:
            tree.findings.append(Finding("file-unreadable", f"Cannot read it: {error.strerror}.", path))
        else:
            contents.append((language, name, path, data, digest(data)))
    cache = CachedTable(Cache(tree.repo.root, "pages", writable=tree.save_cache), "outlines", Outline)
    # An .md and an .mdx page of the same bytes are read differently.
    outlines = cache.get_many({key + name[-1]: (data, path) for _, name, path, data, key in contents}, _parse)
    cache.save()
    syntax = template_syntax(tree.layout.mkdocs)
    for language, name, path, data, key in contents:
        outline = outlines[key + name[-1]]
        record = outline.record
        if record and record.language != language.tag and tree.languages.get(record.language):
            record = None
        source = name if language == tree.languages.base else None
        tree.pages[language.tag][name] = Page(
            language, name, path, data, key, outline, record, source, "", syntax
        )


def _content(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_PAGE_BYTES) + 1)


def _parse(pages: list[tuple[bytes, Path]]) -> list[Outline]:
    # The parser is slow to import, and is not needed while the cache knows every page.
    from specmill.docs.reading import read_outlines

    return read_outlines(pages)
