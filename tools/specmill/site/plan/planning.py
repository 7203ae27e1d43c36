"""Plans which pages and files the site has in each language, and where they go.

A page's address is its place below its language's root, and is the same in every language. A "dest", as in
MkDocs, is the path of a built file from the site's root.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from specmill.core.cache import Cache
from specmill.core.files import as_text, digest, relative_name
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.active_content import added_findings, file_finding
from specmill.docs.languages import Language
from specmill.docs.links import CHANGES, DASHBOARD, LATEST, SCHEMA, SITEMAP
from specmill.docs.names import is_page, stem
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG, SPECIFICATION
from specmill.repo.settings import DRAFT
from specmill.repo.version import VersionState, parse_version_name
from specmill.site.output import folders_above
from specmill.site.plan.copies import Copies
from specmill.site.plan.schemas import Schemas
from specmill.site.plan.versions import VersionList, specification_list
from specmill.site.sources import Origin
from specmill.site.words import built_in_words, repo_words
from specmill.translations.catalog import shown_descriptions
from specmill.translations.states import Row, page_states

PageKind = Literal["document", "listing", "versions", "reference", "changes", "dashboard", "plugin"]
"""A `document` is a file of the docs, and a `plugin` page comes from a MkDocs plugin. We generate the rest.

A `listing` is the index of a folder that has none, and `versions` is the table of the schema's versions.

To add a kind, call `Subsite.add_generated` from `Site._add_overviews`. In `pages/content.py`, give it a body
in `generated_body` and its inputs in `_body_key`. It is then in search, and in a menu that follows the
folders. To add it to a `nav` that a repo has written, name it in `navigation.added_items`.
"""

SEARCH_INDEX = "search/search_index.json"
FOLDER_TITLES = {
    SPECIFICATION: "Specification",
    SCHEMA: "Schema",
    "blueprint": "Blueprint",
    "guides": "Guides",
    "sdk": "SDK",
    "develop": "Development",
    "community": "Community",
    "reference": "Reference",
    DRAFT: "Draft",
}
"""The folder names that the site can translate, in the order that they have at the top of the menu."""

_NUMBER_PREFIX = re.compile(r"(?<![^/])[0-9]+[-_](?![0-9])")
_RESERVED = (
    *("CNAME", SITEMAP, f"{SITEMAP}.gz"),
    *(f"assets/{folder}" for folder in ("images", "javascripts", "specmill", "stylesheets")),
)
"""The files and folders that belong to the host, the theme and the site's scripts."""


@dataclass(frozen=True)
class MkDocsSettings:
    """What the plan takes from mkdocs.yml."""

    name: str
    url: str
    directory_urls: bool
    origin: Origin
    is_excluded: Callable[[Path], bool]
    """Tells whether `exclude_docs` or `draft_docs` names a file."""
    is_unlisted: Callable[[Path], bool]
    """Tells whether `not_in_nav` names a file."""
    navigations: Mapping[str, Any]
    """The `nav` that a maintainer wrote, by language tag."""
    admonitions: Mapping[str, Any]
    """static-i18n's `admonition_translations`, by language tag."""
    nav_root: str
    """The folder that the paths in `nav` start from, relative to the repo's root."""
    unbuilt: frozenset[str]
    """The tags of the languages that are left out."""
    falls_back: bool
    """Whether a language shows the source of a page that it lacks."""
    has_own_i18n: bool
    """Whether the repo's own static-i18n builds the languages, as it does in `mkdocs build`."""


@dataclass(eq=False)
class SitePage:
    """One page of the site, in one language."""

    subsite: "Subsite"
    address: str
    """The home page's address is empty."""
    name: str
    """Its file name for MkDocs. A translation has the name of its source."""
    title: str
    kind: PageKind = "document"
    document: Page | None = None
    """The file that it shows, unless it is generated."""
    row: Row | None = None
    """The state of its translation."""

    @cached_property
    def dest(self) -> str:
        """The page's file. Assign to it when MkDocs or a plugin puts the page elsewhere."""
        in_folder = self.subsite.directory_urls or stem(self.name) != self.address
        file = posixpath.join(self.address, "index.html") if in_folder else f"{self.address}.html"
        return self.subsite.prefix + file

    @property
    def url(self) -> str:
        """The page's URL, relative to the site's root."""
        return quote(self.dest.removesuffix("index.html") if self.subsite.directory_urls else self.dest)

    @property
    def root(self) -> str:
        """The URL of the site's root, relative to this page."""
        return "../" * self.dest.count("/") or "./"

    @property
    def section(self) -> str:
        """The top folder of its address, such as `schema`."""
        return self.address.partition("/")[0]

    @cached_property
    def version(self) -> str:
        """The version of the schema or the specification that it belongs to, or else an empty string."""
        section, name, *_ = f"{self.address}/".split("/")
        versions = self.subsite.versions
        return name if section in versions and name in versions[section].states else ""

    @property
    def state(self) -> VersionState | None:
        """The state of its version."""
        return self.subsite.versions[self.section].states[self.version] if self.version else None

    @property
    def is_fallback(self) -> bool:
        """Whether it shows the source, for lack of a translation."""
        return bool(self.document and self.document.language != self.subsite.language)

    @property
    def content_language(self) -> Language:
        """The language of its text. A translation that is still mostly a copy is in its source's."""
        if self.row and self.row.copy and self.row.source:
            return self.row.source.language
        return self.document.language if self.document else self.subsite.language

    def in_version(self, version: str) -> "SitePage":
        """Returns the same page in another version, even if renumbered, or else the nearest one above it."""
        address = _with_version(self.address, version)
        while address not in self.subsite.pages:
            if renumbered := self.subsite.unnumbered_pages.get(_NUMBER_PREFIX.sub("", address)):
                return renumbered
            address = posixpath.dirname(address)
        return self.subsite.pages[address]


@dataclass(eq=False)
class Subsite:
    """The part of the site that is in one language."""

    language: Language
    prefix: str
    """Its folder, such as `ja/`. The base language has none."""
    directory_urls: bool
    words: dict[str, str]
    """The translation of each of the site's own texts."""
    versions: dict[str, VersionList]
    """The versions in each of the sections `specification` and `schema`."""
    pages: dict[str, SitePage] = field(default_factory=dict)
    """All its pages, by address."""
    documents: dict[str, SitePage] = field(default_factory=dict)
    """The pages that show a file of the docs, by name."""
    from_plugins: dict[str, SitePage | str] = field(default_factory=dict)
    """The pages that plugins have made, and the dests of their other files, by name."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """The translation of each description in the schemas."""
    machine_descriptions: set[str] = field(default_factory=set)
    """The descriptions that a machine translated."""

    @property
    def tag(self) -> str:
        return self.language.tag

    @cached_property
    def unnumbered_pages(self) -> dict[str, SitePage]:
        """All its pages, by their addresses without number prefixes such as `01-`."""
        return {_NUMBER_PREFIX.sub("", address): page for address, page in self.pages.items()}

    def translate(self, english: str) -> str:
        """Translates one of the site's texts, and leaves its placeholders as they are."""
        return self.words.get(english, english)

    def say(self, english: str, *parts: object) -> str:
        """Translates one of the site's texts, and fills in its placeholders."""
        return self.translate(english).format(*parts)

    def version_name(self, section: str, version: str) -> str:
        """Names a version for readers: by its name, as "Draft", or by the first and last tag on its page."""
        versions = self.versions[section]
        if versions.states[version] == "draft":
            return self.say("Draft")
        first = versions.first_on(version)
        return version if first == version else f"{first} \N{EN DASH} {version}"

    def version_label(self, section: str, version: str) -> str:
        """Names a version for a menu, where the latest release is marked as such."""
        name = self.version_name(section, version)
        return self.say("{0} (latest)", name) if version == self.versions[section].latest else name

    def folder_title(self, address: str) -> str | None:
        """Returns the translated title of a folder, if it is among `FOLDER_TITLES`."""
        english = FOLDER_TITLES.get(posixpath.basename(address).lower())
        return english and self.say(english)

    def add_generated(self, address: str, kind: PageKind, title: str) -> None:
        """Adds a generated page, unless its address is taken. Most kinds are the index of a folder."""
        name = f"{address}.md" if kind in ("changes", "dashboard") else posixpath.join(address, "index.md")
        self.pages.setdefault(address, SitePage(self, address, name, title, kind))

    def add_from_plugin(self, name: str, dest: str) -> SitePage:
        """Adds a page that MkDocs builds although the docs have no file for it."""
        address = re.sub(r"(?:(?:^|/)index)?\.html$", "", dest.removeprefix(self.prefix))
        page = SitePage(self, address, name, _title_from(address), "plugin")
        page.dest = dest
        if address not in self.pages or not self.pages[address].document:
            self.pages[address] = page
        return page


class Site:
    """The plan of the whole site. `store` is its cache, and `setup` a hash of the code and settings."""

    def __init__(self, tree: Tree, settings: MkDocsSettings, store: Cache, setup: str) -> None:
        self.written_languages = tree.languages
        """All the languages of the docs, including those that are not built."""
        tree = _published_part(tree, settings)
        self.repo = tree.repo
        self.tree, self.settings, self.store = tree, settings, store
        po_files = [
            (key, path.read_bytes()) for key, path in tree.catalogs.items() if key[1] != SCHEMA_CATALOG
        ]
        self.setup = digest(setup, ascii(po_files))
        """A hash of what any page may depend on: the code, the settings, site.po and glossary.po."""
        self.schemas = Schemas(tree)
        self.findings = list(tree.findings)
        self.rows = page_states(tree)
        self.dropped: set[str] = set()
        """The names of the sources that MkDocs or a plugin has left out."""
        self.subsites = {language.tag: self._plan_subsite(language) for language in tree.languages}
        self.base = self.subsites[tree.languages.base.tag]
        self.static = dict(self._static_files())
        """The files of the docs that are copied as they are, by dest."""
        self.written: dict[str, Path] = {}
        """All the files that a whole MkDocs build has written, by dest, once it is done."""

    @cached_property
    def name(self) -> str:
        """The `site_name`, or else the home page's title, the schema's title or the repo's name."""
        home = self.base.pages[""].document
        if name := self.settings.name or (home and home.title):
            return name
        versions = self.schemas.versions.menu_order
        title = self.schemas.summary(versions[0]).title if versions else ""
        return (
            re.sub(r"(?: JSON)? schema$", "", " ".join(title.split()), flags=re.I)
            or posixpath.basename(self.settings.origin.url.rstrip("/"))
            or "Documentation"
        )

    @cached_property
    def copies(self) -> Copies:
        """The further copies of the schemas' files. Ask for them only once all other files are known."""
        return Copies(
            self.tree,
            site_url=self.settings.url,
            raw_files=self.schemas.raw_files,
            static=self.static,
            written=self.written,
            taken=self._all_dests(),
        )

    def pages(self) -> Iterator[SitePage]:
        return (page for subsite in self.subsites.values() for page in subsite.pages.values())

    def documents(self) -> list[Page]:
        """Lists each file that a page shows, once."""
        return list(dict.fromkeys(page.document for page in self.pages() if page.document))

    def redirects(self, subsite: Subsite) -> Iterator[tuple[SitePage, SitePage]]:
        """Yields each redirect of a language, such as `schema/latest/`, with the page that it leads to."""
        newest = subsite.versions[SPECIFICATION].menu_order
        aliases = {
            SCHEMA: self.schemas.aliases,
            SPECIFICATION: {LATEST: newest[0]} if newest else {},
        }
        for page in subsite.pages.values():
            for alias, version in aliases[page.section].items() if page.version else ():
                address = _with_version(page.address, alias)
                if page.version == version and address not in subsite.pages:
                    yield SitePage(subsite, address, _with_version(page.name, alias), page.title), page

    def in_each_language(self, page: SitePage) -> dict[str, SitePage | None]:
        """Returns the page at the same address in each language, by tag."""
        return {tag: subsite.pages.get(page.address) for tag, subsite in self.subsites.items()}

    def revised_pages(self, page: SitePage) -> list[tuple[str, str]]:
        """Lists the title and the URL, if any, of each page of the specification that a version changed."""
        names = self.schemas.history.by_page[page.version].revised if page.version else ()
        pages = {name: page.subsite.documents.get(f"{SPECIFICATION}/{page.version}/{name}") for name in names}
        return [(revised.title, revised.url) if revised else (name, "") for name, revised in pages.items()]

    def named_in_nav(self, subsite: Subsite, entry: str) -> SitePage | None:
        """Finds the page that an entry of `nav` names by its source's file, its own file or its address."""
        path = posixpath.normpath(f"{self.settings.nav_root}/{entry}")
        _, name = self.tree.languages.locate(path) or (None, entry)
        document = self.tree.pages[subsite.tag].get(name)
        address = name.removesuffix(".md").removesuffix("index").rstrip("/")
        return subsite.documents.get((document and document.source) or name) or subsite.pages.get(address)

    def is_translated(self, page: SitePage) -> bool:
        """Tells whether a page shows a translation, and neither a source nor generated content."""
        return bool(page.document and page.document.language != self.base.language)

    def is_unlisted(self, page: SitePage) -> bool:
        """Tells whether `not_in_nav` names a page's source."""
        return bool(page.document) and self.settings.is_unlisted(
            self.tree.path_of(self.base.language, page.name)
        )

    def path_in_repo(self, document: Page) -> str:
        """Does what `Repo.relative` does, which is too slow to call for every page of every build."""
        return as_text(relative_name(document.path, self.repo.root))

    def store_keys(self) -> list[str]:
        """Lists the plan's own entries in `store`."""
        return [f"words {tag}" for tag in self.subsites]

    def drop(self, pages: Collection[SitePage]) -> None:
        """Removes pages that MkDocs or a plugin has left out. A source takes its translations along."""
        self.dropped |= {page.name for page in pages if page.subsite is self.base}
        for page in pages:
            for subsite in self.subsites.values() if page.subsite is self.base else [page.subsite]:
                if subsite.documents.pop(page.name, None):
                    del subsite.pages[page.address]
        for subsite in self.subsites.values() if pages else ():
            addresses = (page.address for page in subsite.pages.values() if page.kind != "listing")
            folders = {folder for address in addresses for folder in folders_above(address)}
            for page in list(subsite.pages.values()):
                if page.kind == "listing" and page.address and page.address not in folders:
                    del subsite.pages[page.address]
            self._add_overviews(subsite)

    def _plan_subsite(self, language: Language) -> Subsite:
        tree, tag = self.tree, language.tag
        is_base = language == tree.languages.base
        words = self.store.remember(f"words {tag}", dict[str, str], partial(built_in_words, language))
        if catalog := tree.catalogs.get((tag, SITE_CATALOG)):
            words = words | repo_words(catalog, self.findings)
        # A MkDocs site keeps the spelling that it has, such as `pt_BR`.
        prefix = "" if is_base else f"{language.spelling if tree.is_for_mkdocs else tag}/"
        subsite = Subsite(
            language,
            prefix,
            self.settings.directory_urls,
            words,
            versions={SCHEMA: self.schemas.versions},
        )
        # These come before the documents, so that no document can take their addresses.
        states = self.schemas.versions.states
        for version, state in states.items():
            address, name = f"{SCHEMA}/{version}", subsite.version_name(SCHEMA, version)
            subsite.add_generated(address, "reference", subsite.say("Schema reference: {0}", name))
            if state != "draft" or len(states) > 1:
                subsite.add_generated(f"{address}/{CHANGES}", "changes", subsite.say("Changes: {0}", name))
        if states and not is_base and (tag, SCHEMA_CATALOG) in tree.catalogs:
            try:
                subsite.descriptions, subsite.machine_descriptions = shown_descriptions(self.repo, language)
            except SpecmillError as error:
                self.findings.append(error.finding)
        self._add_documents(subsite)
        self._add_overviews(subsite)
        return subsite

    def _add_documents(self, subsite: Subsite) -> None:
        """Adds each source's translation, or else the source, and then the pages that have no source."""
        tree, tag = self.tree, subsite.tag
        documents = tree.pages[tag].values()
        rows = {row.source.name: row for row in self.rows if row.language == tag and row.source}
        self.findings += [document.fault for document in documents if document.fault and subsite.prefix]
        for name, source in tree.sources.items():
            translation = tree.translation(tag, name)
            if (
                translation
                and self._is_included(translation)
                and (translation is source or self._is_safe(translation))
            ):
                self._add_document(subsite, name, translation, rows.get(name))
            elif self._is_included(source) and (self.settings.falls_back or tree.is_exempt(name)):
                self._add_document(subsite, name, source, rows.get(name))
        for document in documents:
            if not document.source and self._is_included(document) and self._is_safe(document):
                self._add_document(subsite, document.name, document, None)

    def _is_included(self, document: Page) -> bool:
        """Tells whether a document can be read, and mkdocs.yml excludes neither it nor its source."""
        source = self.tree.sources.get(document.source or "", document)
        return document.readable and not any(map(self.settings.is_excluded, (document.path, source.path)))

    def _is_safe(self, translation: Page) -> bool:
        """Warns of the active content that a translation adds, and tells whether it may be published.

        Most active content is removed from the page. But a plugin would run a template tag before that.
        """
        source, path = self.tree.sources.get(translation.source or ""), translation.path
        template_findings = added_findings(
            translation.template_tags,
            source.template_tags if source else (),
            path,
        )
        active_findings = added_findings(
            translation.outline.active,
            source.outline.active if source else (),
            path,
        )
        outcomes = {
            "So this translation is not published.": template_findings,
            "The site leaves it out.": active_findings,
        }
        self.findings += [
            replace(findings[0], message=f"{findings[0].message} {outcome}", level="warning")
            for outcome, findings in outcomes.items()
            if findings
        ]
        return not template_findings

    def _add_document(self, subsite: Subsite, name: str, document: Page, row: Row | None) -> None:
        address = document.address
        other, top = subsite.pages.get(address), address.partition("/")[0]
        is_in_another_language = not subsite.prefix and top != subsite.tag and top in self.tree.pages
        if not (other or is_in_another_language):
            title = document.title or subsite.folder_title(address) or _title_from(address)
            page = SitePage(
                subsite,
                address,
                name,
                title or subsite.say("Home"),
                document=document,
                row=row,
            )
            subsite.pages[address] = subsite.documents[name] = page
        elif document.language == subsite.language:
            message = f"Another page is at /{subsite.prefix}{address}/, so this one is not published."
            if self.tree.is_for_mkdocs and other and not other.document:
                message = f"This page is at /{subsite.prefix}{address}/, so “{other.title}” is not published."
            self.findings.append(RuleName.ADDRESS_TAKEN.warning(message, document.path, fix="Rename it."))

    def _add_overviews(self, subsite: Subsite) -> None:
        """Adds the pages that list others, wherever no document has taken the address."""
        if self.schemas.versions.states:
            subsite.add_generated(SCHEMA, "versions", subsite.say("Schema"))
        subsite.versions[SPECIFICATION] = specification_list(self.repo, subsite.documents)
        versions = tuple(f"{SPECIFICATION}/{name}/" for name in subsite.versions[SPECIFICATION].states)
        for address in list(subsite.pages):
            # A MkDocs site gets only the listings that the menu of versions leads to.
            is_listed = not self.tree.is_for_mkdocs or f"{address}/".startswith(versions)
            while is_listed and (address := posixpath.dirname(address)) and address not in subsite.pages:
                subsite.add_generated(
                    address,
                    "listing",
                    subsite.folder_title(address) or _title_from(address),
                )
        subsite.add_generated("", "listing", subsite.say("Home"))
        if self.tree.languages.others and all(page.kind != "dashboard" for page in subsite.pages.values()):
            address = f"{DASHBOARD}-status" if DASHBOARD in subsite.pages else DASHBOARD
            subsite.add_generated(address, "dashboard", subsite.say("Translations"))

    def _static_files(self) -> Iterator[tuple[str, Path]]:
        for name, path in self.tree.shared.items():
            if self.settings.is_excluded(path) or name.lower() == "readme.md":
                continue
            if is_page(name) and not self.tree.is_for_mkdocs:
                warning = RuleName.PAGE_UNPUBLISHED.warning(
                    "This page is in no language's folder, so it is not published.",
                    path,
                    fix=f"Move it to {self.tree.layout.folder(self.base.language.spelling)}/.",
                )
                self.findings.append(warning)
            else:
                yield name, path
        for tag, subsite in self.subsites.items():
            for name, path in self.tree.files[tag].items():
                if not self.settings.is_excluded(path):
                    yield subsite.prefix + name, path

    def _all_dests(self) -> Iterator[str]:
        """Yields the dest of every file that the site has or reserves, apart from `copies`."""
        yield from (*_RESERVED, *self.written, *self.static, *self.schemas.raw_files)
        yield from (page.dest for page in self.pages())
        if theme := self.tree.layout.mkdocs.theme_folder:
            yield from (relative_name(path, theme) for path in theme.rglob("*") if path.is_file())
        for subsite in self.subsites.values():
            yield from (redirect.dest for redirect, _ in self.redirects(subsite))
            yield from (subsite.prefix + name for name in ("404.html", SEARCH_INDEX))


def _published_part(tree: Tree, settings: MkDocsSettings) -> Tree:
    """Returns the docs without the unbuilt languages, and without translations' files that could run code."""
    findings = list(tree.findings)
    if settings.unbuilt:
        tags = ", ".join(sorted(settings.unbuilt))
        message = f"Not built, since static-i18n's `languages` leave it out or say `build: false`: {tags}."
        findings.append(Finding(RuleName.LANGUAGE_UNBUILT, message, tree.layout.mkdocs.path, level="notice"))
    base = tree.languages.base.tag
    others = tuple(language for language in tree.languages.others if language.tag not in settings.unbuilt)
    files = {base: tree.files[base]}
    for language in others:
        included = {
            name: path for name, path in tree.files[language.tag].items() if not settings.is_excluded(path)
        }
        dangers = {name: file_finding(path, files[base].get(name)) for name, path in included.items()}
        findings += [replace(danger, level="warning") for danger in dangers.values() if danger]
        files[language.tag] = {name: path for name, path in included.items() if not dangers[name]}
    return replace(
        tree,
        languages=replace(tree.languages, others=others),
        pages={tag: tree.pages[tag] for tag in files},
        claims={language.tag: tree.claims[language.tag] for language in others},
        files=files,
        findings=findings,
    )


def _title_from(address: str) -> str:
    """Makes a title from the last segment of an address: "Getting started" for `01-getting-started`."""
    name = posixpath.basename(address)
    text = name if parse_version_name(name) else re.sub(r"[-_]+", " ", _NUMBER_PREFIX.sub("", name))
    return text[:1].upper() + text[1:]


def _with_version(path: str, version: str) -> str:
    """Replaces the version in an address or a file name, which is its second segment."""
    section, _, *rest = path.split("/")
    return "/".join([section, version, *rest])
