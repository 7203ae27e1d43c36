"""Reads the docs: every page and file of every language, with each translation paired with its source.

`read_tree` is the way in. `Sources.claims` lists the evidence that pairs a translation, from the strongest to
the weakest. A translation that none of it pairs is an *orphan*, for which `Suggestions` offers a guess.
"""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from specmill.core.cache import CachedTable
from specmill.core.files import as_text, digest, relative_name
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.active_content import template_syntax
from specmill.docs.frontmatter import MAX_PAGE_BYTES
from specmill.docs.languages import Language, Languages, canonical_tag, find_languages, is_doubtful
from specmill.docs.names import address_of, is_page, stem, version_of
from specmill.docs.page import Outline, Page, read_outlines
from specmill.docs.record import RecordedSection, fingerprint
from specmill.repo.docs_layout import CATALOGS, DocsLayout, Folders, docs_layout
from specmill.repo.files import Listing
from specmill.repo.root import Repo
from specmill.repo.settings import (
    DocsSettings,
    TranslationSettings,
    read_table,
    translation_settings,
)

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])")
_NUMBER = re.compile(r"([0-9]++(?:\.[0-9]++)*+)(?![A-Za-z])((?:[-_][0-9]++(?![A-Za-z]))*)")
_MOST_SUGGESTION_CANDIDATES = 50

_Planned = Mapping[Path, bytes | None]
"""The new content of pages that are about to be written. None removes a page."""


def _prefix(name: str) -> tuple[tuple[str, str], str] | None:
    """Reads the number or date that starts a file name: its folder and value, then any further numbers."""
    folder, file = posixpath.split(unicodedata.normalize("NFKC", stem(name)))
    if date := _DATE.match(file):
        return (folder, date[0]), ""
    if number := _NUMBER.match(file):
        first, further = (re.sub("(?<![0-9])0+(?=[0-9])", "", digits) for digits in number.groups())
        return (folder, first), further.replace("_", "-")
    return None


class Sources:
    """Indexes the base language's pages by everything that can pair a translation with them."""

    def __init__(self, languages: Languages, pages: Mapping[str, Page]) -> None:
        self._languages = languages
        self._pages = pages
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_content: dict[str, list[str]] = defaultdict(list)
        self._by_prefix: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for name, page in pages.items():
            self._by_stem[stem(name).casefold()].append(name)
            self._by_content[fingerprint(page.outline.sections)].append(name)
            if prefix := _prefix(name):
                self._by_prefix[prefix[0]].append((name, prefix[1]))

    def at_path(self, name: str) -> str | None:
        """Finds the source of this name, or else the only one that differs in case or extension."""
        return name if name in self._pages else _only(self._by_stem.get(stem(name).casefold(), []))

    def named(self, written: str, language: Language, name: str) -> str | None:
        """Resolves the `source:` key in the front matter of the translation `name`.

        It may be relative to the base's folder, the repo, `docs/`, the translation's folder, or that same
        folder in the base language.
        """
        written = unicodedata.normalize("NFC", written.strip()).replace("\\", "/")
        layout, base = self._languages.layout, self._languages.base
        base_folder, folder = layout.folder(base.spelling), posixpath.dirname(name)
        beside = f"{layout.folder(language.spelling)}/{folder}"
        for start in (base_folder, "", layout.top, beside, f"{base_folder}/{folder}"):
            place = posixpath.normpath(posixpath.join(start, written.lstrip("/")))
            mentioned, source_name = self._languages.locate(place) or (None, "")
            is_base = mentioned == base or (not mentioned and self._languages.base_is_unmarked)
            if is_base and (source := self.at_path(source_name)):
                return source
        return None

    def with_prefix(self, name: str) -> str | None:
        """Finds the only source in the same folder whose name starts with the same number or date."""
        if not (prefix := _prefix(name)):
            return None
        key, further = prefix
        alike = self._by_prefix.get(key, [])
        if len(alike) == 1 and not (further and alike[0][1]):
            return alike[0][0]
        return _only([source for source, numbers in alike if numbers == further])

    def claims(self, pages: Iterable[Page]) -> dict[str, list[Page]]:
        """Maps each source to the pages of one language that claim to translate it, the strongest first."""
        claims: dict[str, list[Page]] = {}
        rules: list[Callable[[Page], str | None]] = [
            lambda page: (
                (declared := page.outline.declared_source) and self.named(declared, page.language, page.name)
            ),
            lambda page: self.at_path(record.source) if (record := page.outline.record) else None,
            lambda page: self.at_path(page.name),
            lambda page: self._renamed(page, taken=claims),
            lambda page: self.with_prefix(page.name),
        ]
        for rule in rules:
            claimed = {page: rule(page) for page in pages}
            for page in sorted(claimed, key=lambda page: (page.name != claimed[page], page.name)):
                if source := claimed[page]:
                    claims.setdefault(source, []).append(page)
            pages = [page for page, source in claimed.items() if not source]
        return claims

    def _renamed(self, page: Page, taken: Container[str]) -> str | None:
        """Finds a renamed source: one with exactly the content that the translation's record describes."""
        if not (record := page.outline.record):
            return None
        # Versions of the specification share most of their content, which proves no rename.
        versions = version_of(record.source), version_of(page.name)
        alike = self._by_content.get(fingerprint(record.sections), [])
        return _only([name for name in alike if name not in taken and version_of(name) in versions])


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None


class Suggestions:
    """Finds the likely source of an orphan among the sources that have no translation."""

    def __init__(self, sources: Mapping[str, Page], claims: Mapping[str, list[Page]]) -> None:
        self._by_clue: dict[str, list[Page]] = defaultdict(list)
        for source in (source for name, source in sources.items() if not claims.get(name)):
            for clue in self._clues(source, source.outline.sections):
                self._by_clue[clue].append(source)

    @staticmethod
    def _clues(page: Page, hashed: Sequence[RecordedSection]) -> list[str]:
        folder, file = posixpath.split(stem(page.name))
        hashes = [section.hash for section in hashed if section.level]
        return [f"file {file}", *hashes, " ".join(_skeleton(page)), f"folder {folder}"]

    def likely_source(self, orphan: Page) -> Page | None:
        """Guesses an orphan's source by its record, its structure and its name."""
        record = orphan.outline.record
        recorded = record.sections if record else ()
        candidates = dict.fromkeys(
            source
            for clue in self._clues(orphan, recorded)
            for source in self._by_clue.get(clue, [])[:_MOST_SUGGESTION_CANDIDATES]
        )
        hashes = {section.hash for section in recorded if section.level}
        skeleton = SequenceMatcher(None, b=_skeleton(orphan))
        name = SequenceMatcher(None, b=stem(orphan.name))

        def likeness(source: Page) -> float:
            shared = sum(section.hash in hashes for section in source.outline.sections)
            skeleton.set_seq1(_skeleton(source))
            name.set_seq1(stem(source.name))
            return 3 * shared / (len(hashes) or 1) + 2 * skeleton.quick_ratio() + name.quick_ratio()

        best = max(candidates, key=likeness, default=None)
        return best if best and likeness(best) > 1.2 else None


def _skeleton(page: Page) -> list[str]:
    """Lists each section's level and structure, which a translation keeps."""
    return [f"{section.level}{section.shape}" for section in page.outline.sections[1:]]


@dataclass(eq=False)
class Tree:
    """The pages and files of the docs, in every language."""

    repo: Repo
    settings: TranslationSettings
    languages: Languages
    pages: dict[str, dict[str, Page]] = field(default_factory=dict)
    """The pages, by language tag and then by name."""
    files: dict[str, dict[str, Path]] = field(default_factory=dict)
    """Images and other files, apart from pages and our PO files, by language tag and then by name."""
    shared: dict[str, Path] = field(default_factory=dict)
    """The files that lie beside the languages' folders, by name. Pages among them are not read."""
    catalogs: dict[tuple[str, str], Path] = field(default_factory=dict)
    """The `schema.po`, `site.po` and `glossary.po` files that exist, by language tag and name."""
    claims: dict[str, dict[str, list[Page]]] = field(default_factory=dict)
    """By language tag and then by source name: the translation, followed by any rival that claims it too."""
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
        """Returns where a language's page or file of that name lies, or else would lie."""
        page = self.pages.get(language.tag, {}).get(name)
        return page.path if page else self.layout.path(language.spelling, name)

    def locate(self, path: Path) -> tuple[Language | None, str]:
        """Splits a path that the user gave into a language and a name. Neither needs to exist yet.

        For a folder, the name is the prefix of its pages' names. A folder that holds every language has no
        language.
        """
        layout, languages = self.layout, self.languages
        real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not real.is_relative_to(layout.directory.resolve()):
            fix = f"Name a page or folder such as {layout.place('ja', 'index.md')}."
            message = f"This is not under {layout.top}/."
            raise SpecmillError(Finding(RuleName.PATH_OUTSIDE_DOCS, message, path, fix=fix))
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
        raise SpecmillError(Finding(RuleName.LANGUAGE_UNKNOWN, message, path, fix=fix))

    def translation(self, tag: str, source: str) -> Page | None:
        """Finds the translation of the named source. In the base language that is the source itself."""
        if tag == self.languages.base.tag:
            return self.sources.get(source)
        pages = self.claims.get(tag, {}).get(source)
        return pages[0] if pages else None

    def pair(self, page: Page, source: str) -> None:
        """Pairs a translation with another source, for this run only."""
        claims = self.claims[page.language.tag]
        for name in list(claims):
            claims[name] = [other for other in claims[name] if other is not page]
        claims.setdefault(source, []).insert(0, page)
        page.source, page.address = source, self.sources[source].address

    def is_exempt(self, source: str) -> bool:
        """Tells whether a source needs no translation, because it is generated or the repo says so."""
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
    """Finds the languages without opening any page."""
    layout = docs_layout(repo)
    places = _places_of(layout, _list_docs(repo, layout))
    return find_languages(layout, places, translation_settings(repo.root).base)


def read_tree(repo: Repo, planned: _Planned | None = None) -> Tree:
    """Reads and pairs every page. A page that cannot be read gets a `fault`, and stops nothing.

    With `planned`, the result is the tree as it will be once those pages are written.
    """
    layout, settings = docs_layout(repo), translation_settings(repo.root)
    listing, planned = _list_docs(repo, layout), planned or {}
    for path in planned:
        listing.files[unicodedata.normalize("NFC", as_text(relative_name(path, layout.directory)))] = path
    listing.files = {name: path for name, path in listing.files.items() if planned.get(path, b"") is not None}
    languages = find_languages(layout, _places_of(layout, listing), settings.base)
    tree = Tree(repo, settings, languages)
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
    """Lists the folders that a symbolic link may lead into: those of the docs and of the schemas."""
    schemas = [home for home in repo.layout.homes if home != repo.root]
    if not schemas:
        # The versions lie at the repo's root, which also holds files that must not be published.
        schemas = [version.folder for version in repo.layout.versions if version.folder]
    return [layout.directory, *schemas]


def _list_docs(repo: Repo, layout: DocsLayout) -> Listing:
    """Lists the project's files under the docs' folder."""
    theme = layout.mkdocs.theme_folder
    repo.files.require_checked_out([layout.directory, theme] if theme else [layout.directory])
    listing = repo.files.walk(layout.directory, published_folders(repo, layout))
    # The theme's folder may lie among the docs, but its templates are no content.
    templates = {path for path in listing.files.values() if path.suffix == ".html" and theme in path.parents}
    listing.files = {name: path for name, path in listing.files.items() if path not in templates}
    return listing


def _follow_links(tree: Tree, listing: Listing) -> None:
    """Adds the base language's symbolic links to files such as the README, as MkDocs does."""
    repo, languages = tree.repo, tree.languages
    for name, path in repo.files.walk(tree.layout.directory, [repo.root]).files.items():
        language, _ = languages.locate(f"{tree.layout.top}/{name}") or (None, "")
        if name not in listing.files and language in (None, languages.base):
            listing.files[name] = path
            listing.findings = [
                finding for finding in listing.findings if finding.path not in (path, *path.parents)
            ]


def _places_of(layout: DocsLayout, listing: Listing) -> list[str]:
    """Lists the places of the files, and of empty folders too, since a new language starts as one."""
    if not layout.directory.is_dir():
        return []
    used = {name.partition("/")[0] for name in listing.files}
    used |= {path.relative_to(layout.directory).parts[0] for path in listing.ignored}
    with os.scandir(layout.directory) as entries:
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    empty = [layout.folder(name) for name in folders if name not in used]
    return [*(f"{layout.top}/{name}" for name in listing.files), *(f"{place}/" for place in empty)]


def _sort_files(tree: Tree, listing: Listing) -> dict[tuple[Language, str], Path]:
    """Puts each listed file into the tree under its language. The pages are returned instead."""
    languages = tree.languages
    by_language: dict[Language, dict[str, Path]] = {language: {} for language in languages}
    unread = {finding.path for finding in languages.findings if finding.rule == RuleName.LANGUAGE_TWICE}
    for listed, path in listing.files.items():
        located = languages.locate(f"{tree.layout.top}/{listed}")
        if not located or (unread and not unread.isdisjoint(path.parents)):
            continue
        language, name = located
        if not (language or languages.base_is_unmarked):
            tree.shared[name] = path
            continue
        files = by_language[language or languages.base]
        if name in files and is_page(name):
            message = f"{tree.repo.relative(files[name])} is the same page, so this file is not read."
            tree.findings.append(Finding(RuleName.PAGE_TWICE, message, path, fix="Keep one of the two."))
        files.setdefault(name, path)
    pages = {}
    for language, files in by_language.items():
        tree.pages[language.tag], tree.files[language.tag] = {}, {}
        for name, path in sorted(files.items()):
            if is_page(name):
                pages[language, name] = path
            elif name in CATALOGS:
                tree.catalogs[language.tag, name] = path
            else:
                tree.files[language.tag][name] = path
    return pages


def _read_pages(tree: Tree, paths: dict[tuple[Language, str], Path], planned: _Planned) -> None:
    """Reads the pages into the tree. Only those whose outline is not in the cache are parsed."""
    contents = []
    for (language, name), path in paths.items():
        try:
            data = _content(path) if (new := planned.get(path)) is None else new
        except OSError as error:
            tree.findings.append(
                Finding(RuleName.FILE_UNREADABLE, f"Cannot read it: {error.strerror}.", path)
            )
        else:
            contents.append((language, name, path, data, digest(data)))
    cache = CachedTable(tree.repo.cache("pages"), "outlines", Outline)
    # An .md and an .mdx page of the same bytes are read differently.
    outlines = cache.get_many(
        {key + name[-1]: (data, path) for _, name, path, data, key in contents}, read_outlines
    )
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
    """Reads a page. Of one that is too large it reads just enough to tell that."""
    with path.open("rb") as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_PAGE_BYTES) + 1)
