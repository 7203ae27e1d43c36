"""The site in one language, and each of its pages.

Plans the pages that the site makes itself: references, changes, lists and the dashboard.

Which pages and files the site has, in each language, and where.

Ways between versions: the same page in another one, and the further addresses that lead to a page.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import quote

from specmill.core.cache import Cache
from specmill.core.files import as_text, digest, relative_name
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.active_content import added_findings, file_finding
from specmill.docs.languages import Language
from specmill.docs.links import CHANGES, DASHBOARD, LATEST, SCHEMA
from specmill.docs.names import is_page, stem
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG, SPECIFICATION
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT
from specmill.repo.version import VersionState, parse_version_name
from specmill.site.plan.schemas import Schemas
from specmill.site.plan.versions import VersionList, specification_list
from specmill.site.sources import Origin
from specmill.site.words import words_of
from specmill.translations.catalog import shown_descriptions
from specmill.translations.states import Row, page_states

Kind = Literal["document", "listing", "versions", "reference", "changes", "dashboard", "plugin"]

_NUMBER = re.compile(r"(?<![^/])[0-9]+[-_](?![0-9])")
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
SECTION_ORDER = tuple(FOLDER_TITLES)


@dataclass(eq=False)
class SitePage:
    edition: "Edition"
    address: str
    """Its place under the language's root, the same in every language. Empty for the home page."""
    name: str
    """Its file name for MkDocs: that of the source."""
    title: str
    kind: Kind = "document"
    document: Page | None = None
    """The file that is shown."""
    row: Row | None = None

    @cached_property
    def dest(self) -> str:
        in_folder = self.edition.directory_urls or stem(self.name) != self.address
        file = posixpath.join(self.address, "index.html") if in_folder else f"{self.address}.html"
        return self.edition.prefix + file

    @cached_property
    def url(self) -> str:
        """Relative to the site's root."""
        return quote(self.dest.removesuffix("index.html") if self.edition.directory_urls else self.dest)

    @cached_property
    def root(self) -> str:
        """The way from this page up to the site's root."""
        return "../" * self.dest.count("/") or "./"

    def move_to(self, dest: str) -> None:
        """For a page that MkDocs or a plugin puts at another place than the plan."""
        self.dest = dest
        for derived in ("url", "root"):
            vars(self).pop(derived, None)

    @cached_property
    def version(self) -> str | None:
        section, version, *_ = f"{self.address}/".split("/")
        return version if version in self.edition.versions.get(section, ()) else None

    @property
    def state(self) -> VersionState | None:
        """That of its version."""
        return self.edition.versions[self.section].states[self.version] if self.version else None

    @property
    def section(self) -> str:
        return self.address.partition("/")[0]

    @property
    def is_copy(self) -> bool:
        """A translation that is still mostly in the source's language. It is shown, for the rest's sake."""
        return bool(self.row and self.row.copy)

    @property
    def content_language(self) -> Language:
        """The language that the page's text is really in."""
        if self.row and self.row.copy and self.row.source:
            return self.row.source.language
        return self.document.language if self.document else self.edition.language

    @property
    def is_fallback(self) -> bool:
        return bool(self.document and self.document.language != self.edition.language)


@dataclass(eq=False)
class Edition:
    """The site in one language."""

    language: Language
    prefix: str
    directory_urls: bool
    words: dict[str, str]
    """The translation of each of the site's own texts."""
    pages: dict[str, SitePage] = field(default_factory=dict)
    """By address."""
    documents: dict[str, SitePage] = field(default_factory=dict)
    """By name."""
    from_plugins: dict[str, SitePage | str] = field(default_factory=dict)
    """By name, the pages that plugins have made, and the places of their other files."""
    versions: dict[str, VersionList] = field(default_factory=dict)
    """For the sections `specification` and `schema`."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """The translation of each description in the schemas."""
    machine_descriptions: set[str] = field(default_factory=set)
    """The descriptions that a machine translated."""

    @property
    def tag(self) -> str:
        return self.language.tag

    def say(self, english: str, *parts: object) -> str:
        """The text in this language, with its placeholders filled in."""
        return self.template(english).format(*parts)

    def template(self, english: str) -> str:
        """The text in this language, with its placeholders as they are."""
        return self.words.get(english, english)

    def version_name(self, section: str, version: str) -> str:
        """The name for a reader: its own, "Draft", or the first and last tag that share its page."""
        versions = self.versions[section]
        if versions.states[version] == "draft":
            return self.say("Draft")
        first = versions.first_name(version)
        return version if first == version else f"{first} \N{EN DASH} {version}"

    def version_label(self, section: str, version: str) -> str:
        """The name, and whether it is the latest."""
        name = self.version_name(section, version)
        return self.say("{0} (latest)", name) if version == self.versions[section].latest else name

    def folder_title(self, address: str) -> str | None:
        """For a folder whose name the site knows."""
        english = FOLDER_TITLES.get(posixpath.basename(address).lower())
        return english and self.say(english)

    def renumbered(self, address: str) -> SitePage | None:
        """The page whose address is this one but for the number in front of its name."""
        return self._unnumbered.get(_NUMBER.sub("", address))

    @cached_property
    def _unnumbered(self) -> dict[str, SitePage]:
        return {_NUMBER.sub("", address): page for address, page in self.pages.items()}

    def add(self, address: str, kind: Kind, title: str, *, folder: bool = True) -> None:
        name = posixpath.join(address, "index.md") if folder else f"{address}.md"
        self.pages.setdefault(address, SitePage(self, address, name, title, kind))

    def add_from_plugin(self, name: str, dest: str) -> SitePage:
        """Adds a page that MkDocs builds, although it is none of the docs' own."""
        address = re.sub(r"(?:(?:^|/)index)?\.html$", "", dest.removeprefix(self.prefix))
        page = SitePage(self, address, name, humanized(address), "plugin")
        page.move_to(dest)
        if address not in self.pages or not self.pages[address].document:
            self.pages[address] = page
        return page


def humanized(address: str) -> str:
    """A title made from the last step of an address."""
    name = posixpath.basename(address)
    text = name if parse_version_name(name) else re.sub(r"[-_]+", " ", _NUMBER.sub("", name))
    return text[:1].upper() + text[1:]


def add_schema_pages(edition: Edition, schemas: Schemas) -> None:
    """Adds each version's reference and changes. No document can take their addresses."""
    edition.versions[SCHEMA] = schemas.versions
    states = schemas.versions.states
    for version, state in states.items():
        name = edition.version_name(SCHEMA, version)
        edition.add(f"{SCHEMA}/{version}", "reference", edition.say("Schema reference: {0}", name))
        if state != "draft" or len(states) > 1:
            title = edition.say("Changes: {0}", name)
            edition.add(f"{SCHEMA}/{version}/{CHANGES}", "changes", title, folder=False)


def read_descriptions(edition: Edition, tree: Tree) -> list[Finding]:
    """Gives the edition its translations of the schemas' descriptions. Returns what kept it from that."""
    if (edition.tag, SCHEMA_CATALOG) not in tree.catalogs:
        return []
    try:
        edition.descriptions, edition.machine_descriptions = shown_descriptions(tree.repo, edition.language)
    except SpecmillError as error:
        return [error.finding]
    return []


def add_overviews(edition: Edition, tree: Tree) -> None:
    """Adds the pages that list others, wherever no document has taken the address."""
    if edition.versions[SCHEMA].states:
        edition.add(SCHEMA, "versions", edition.say("Schema"))
    edition.versions[SPECIFICATION] = specification_list(tree.repo, edition.documents)
    versions = tuple(f"{SPECIFICATION}/{name}/" for name in edition.versions[SPECIFICATION].states)
    for address in list(edition.pages):
        # A MkDocs site gets only the lists that the menu of versions leads to.
        is_listed = not tree.is_for_mkdocs or (f"{address}/".startswith(versions))
        while is_listed and (address := posixpath.dirname(address)) and address not in edition.pages:
            edition.add(address, "listing", edition.folder_title(address) or humanized(address))
    edition.add("", "listing", edition.say("Home"))
    if tree.languages.others and all(page.kind != "dashboard" for page in edition.pages.values()):
        address = f"{DASHBOARD}-status" if DASHBOARD in edition.pages else DASHBOARD
        edition.add(address, "dashboard", edition.say("Translations"), folder=False)


@dataclass(frozen=True)
class Settings:
    """What the plan takes from mkdocs.yml."""

    name: str
    url: str
    directory_urls: bool
    origin: Origin
    is_excluded: Callable[[Path], bool]
    is_unlisted: Callable[[Path], bool]
    navigations: Mapping[str, Any]
    """The `nav` that a maintainer wrote, by language tag."""
    admonitions: Mapping[str, Any]
    nav_root: str
    """The place of the folder that the paths in `nav` start from."""
    unbuilt: frozenset[str]
    """The tags of the languages that are left out."""
    falls_back: bool
    """Whether a language shows the source of a page that it lacks."""
    has_own_i18n: bool
    """Whether the repo's own static-i18n builds the languages, as it does in `mkdocs build`."""


class Site:
    """The plan of the whole site. `setup` covers the code and the settings, for the keys of `store`."""

    def __init__(self, tree: Tree, settings: Settings, store: Cache, setup: str) -> None:
        self.written_languages = tree.languages
        """Also those that are not built."""
        tree = _published_part(tree, settings)
        self.repo: Repo = tree.repo
        self.tree, self.settings, self.store = tree, settings, store
        own_words = [
            (key, path.read_bytes()) for key, path in tree.catalogs.items() if key[1] != SCHEMA_CATALOG
        ]
        self.setup = digest(setup, ascii(own_words))
        """Changes with all that any page may depend on: the code, the settings, site.po and glossary.po."""
        self.schemas = Schemas(tree)
        self.findings = list(tree.findings)
        self.rows = page_states(tree)
        self.dropped: set[str] = set()
        """The names of the sources that MkDocs or a plugin has left out."""
        self.editions = {language.tag: self._edition(language) for language in tree.languages}
        self.base = self.editions[tree.languages.base.tag]
        self.static = dict(self._static_files())
        """The files of the docs that are copied, by their place on the site."""
        self.written: dict[str, Path] = {}
        """Likewise all that a whole MkDocs build has written, once it is done."""

    def pages(self) -> Iterator[SitePage]:
        return (page for edition in self.editions.values() for page in edition.pages.values())

    def store_keys(self) -> list[str]:
        """Those of the plan's own entries."""
        return [f"words {tag}" for tag in self.editions]

    def twins(self, page: SitePage) -> dict[str, SitePage | None]:
        """The page in each language."""
        return {tag: edition.pages.get(page.address) for tag, edition in self.editions.items()}

    def named_in_nav(self, edition: Edition, written: str) -> SitePage | None:
        """The page that an entry of `nav` means: by its source's file, its own, or its address."""
        place = posixpath.normpath(f"{self.settings.nav_root}/{written}")
        _, name = self.tree.languages.locate(place) or (None, written)
        own = self.tree.pages[edition.tag].get(name)
        address = name.removesuffix(".md").removesuffix("index").rstrip("/")
        return edition.documents.get((own and own.source) or name) or edition.pages.get(address)

    def is_translated(self, page: SitePage) -> bool:
        """Whether it shows a translation, and neither a source nor generated content."""
        return bool(page.document and page.document.language != self.base.language)

    def is_unlisted(self, page: SitePage) -> bool:
        """Whether `not_in_nav` names its source."""
        return bool(page.document) and self.settings.is_unlisted(
            self.tree.path_of(self.base.language, page.name)
        )

    def drop(self, pages: Collection[SitePage]) -> None:
        """Takes out pages that MkDocs or a plugin has left out. A source takes its translations along."""
        for page in pages:
            is_source = page.edition is self.base
            self.dropped.update([page.name] * is_source)
            for edition in self.editions.values() if is_source else [page.edition]:
                if edition.documents.pop(page.name, None):
                    del edition.pages[page.address]
        for edition in self.editions.values() if pages else ():
            shown = (page.address for page in edition.pages.values() if page.kind != "listing")
            folders = {folder.as_posix() for address in shown for folder in PurePosixPath(address).parents}
            for page in list(edition.pages.values()):
                if page.kind == "listing" and page.address not in ("", *folders):
                    del edition.pages[page.address]
            add_overviews(edition, self.tree)

    def path_of(self, document: Page) -> str:
        """As `Repo.relative`, which is too slow to call for every page of every build."""
        return as_text(relative_name(document.path, self.repo.root))

    def documents(self) -> list[Page]:
        """Each file that is shown, once."""
        return list(dict.fromkeys(page.document for page in self.pages() if page.document))

    @cached_property
    def name(self) -> str:
        home = self.base.pages[""].document
        if name := self.settings.name or (home and home.title):
            return name
        on_the_web = posixpath.basename(self.settings.origin.url.rstrip("/"))
        title = "".join(self.schemas.facts(name).title for name in self.schemas.versions.by_interest[:1])
        return (
            re.sub(r"(?: JSON)? schema$", "", " ".join(title.split()), flags=re.I)
            or on_the_web
            or "Documentation"
        )

    @cached_property
    def _rows(self) -> dict[tuple[str, str], Row]:
        return {(row.language, row.source.name): row for row in self.rows if row.source}

    def _edition(self, language: Language) -> Edition:
        is_base = language == self.tree.languages.base
        own_words = self.tree.catalogs.get((language.tag, SITE_CATALOG))
        if own_words:
            words = words_of(language, own_words, self.findings)
        else:
            words = self.store.remember(
                f"words {language.tag}", dict[str, str], lambda: words_of(language, None, [])
            )
        edition = Edition(
            language, "" if is_base else self._prefix(language), self.settings.directory_urls, words
        )
        add_schema_pages(edition, self.schemas)
        if self.schemas.versions.states and not is_base:
            self.findings += read_descriptions(edition, self.tree)
        for name, document, row in self._documents(language):
            self._add_document(edition, name, document, row)
        add_overviews(edition, self.tree)
        return edition

    def _prefix(self, language: Language) -> str:
        """A MkDocs site keeps the spelling that it has, such as `pt_BR`."""
        return f"{language.spelling if self.tree.is_for_mkdocs else language.tag}/"

    def _documents(self, language: Language) -> Iterator[tuple[str, Page, Row | None]]:
        tree, tag = self.tree, language.tag
        own = tree.pages[tag].values()
        self.findings += [page.fault for page in own if page.fault and language != tree.languages.base]
        for name, source in tree.sources.items():
            translation, row = tree.translation(tag, name), self._rows.get((tag, name))
            if (
                translation
                and self._is_shown(translation)
                and (translation is source or self._is_safe(translation))
            ):
                yield name, translation, row
            elif self._is_shown(source) and (self.settings.falls_back or tree.is_exempt(name)):
                yield name, source, row
        orphans = (page for page in own if not page.source)
        yield from (
            (page.name, page, None) for page in orphans if self._is_shown(page) and self._is_safe(page)
        )

    def _is_shown(self, page: Page) -> bool:
        source = self.tree.sources.get(page.source or "", page)
        return page.readable and not (
            self.settings.is_excluded(page.path) or self.settings.is_excluded(source.path)
        )

    def _is_safe(self, page: Page) -> bool:
        """A plugin would run a template tag before it could be removed, so such a translation is left out.

        Any other active content is removed, which is told too.
        """
        source = self.tree.sources.get(page.source or "")
        added = added_findings(page.template_tags, source.template_tags if source else (), page.path)
        for finding in added[:1]:
            message = f"{finding.message} So this translation is not published."
            self.findings.append(replace(finding, message=message, level="warning"))
        for finding in added_findings(
            page.outline.active, source.outline.active if source else (), page.path
        )[:1]:
            self.findings.append(
                replace(finding, message=f"{finding.message} The site leaves it out.", level="warning")
            )
        return not added

    def _add_document(self, edition: Edition, name: str, document: Page, row: Row | None) -> None:
        address = document.address
        first = address.partition("/")[0]
        if address in edition.pages or (
            not edition.prefix and first != edition.tag and first in self.tree.pages
        ):
            if document.language == edition.language:
                other = edition.pages.get(address)
                message = f"Another page is at /{edition.prefix}{address}/, so this one is not published."
                if self.tree.is_for_mkdocs and other and not other.document:
                    message = (
                        f"This page is at /{edition.prefix}{address}/, so “{other.title}” is not published."
                    )
                self.findings.append(
                    Finding("address-taken", message, document.path, fix="Rename it.", level="warning")
                )
            return
        title = document.title or edition.folder_title(address) or humanized(address) or edition.say("Home")
        page = SitePage(edition, address, name, title, document=document, row=row)
        edition.pages[address] = edition.documents[name] = page

    def _static_files(self) -> Iterator[tuple[str, Path]]:
        languages = self.tree.languages
        for name, path in self.tree.shared.items():
            if self.settings.is_excluded(path) or name.lower() == "readme.md":
                continue
            if is_page(name) and not self.tree.is_for_mkdocs:
                message = "This page is in no language's folder, so it is not published."
                fix = f"Move it to {self.tree.layout.folder(languages.base.spelling)}/."
                self.findings.append(Finding("page-unpublished", message, path, fix=fix, level="warning"))
            else:
                yield name, path
        for language in languages:
            for name, path in self.tree.files[language.tag].items():
                if not self.settings.is_excluded(path):
                    yield self.editions[language.tag].prefix + name, path


def _published_part(tree: Tree, settings: Settings) -> Tree:
    """The docs without the languages that are not built, and without translations' files that could run."""
    findings = list(tree.findings)
    if settings.unbuilt:
        tags = ", ".join(sorted(settings.unbuilt))
        message = f"Not built, since static-i18n's `languages` leave it out or say `build: false`: {tags}."
        findings.append(Finding("language-unbuilt", message, tree.layout.mkdocs.path, level="notice"))
    base = tree.languages.base.tag
    others = tuple(language for language in tree.languages.others if language.tag not in settings.unbuilt)
    files = {base: tree.files[base]}
    for language in others:
        own = {
            name: path for name, path in tree.files[language.tag].items() if not settings.is_excluded(path)
        }
        dangers = {name: file_finding(path, files[base].get(name)) for name, path in own.items()}
        findings += [replace(danger, level="warning") for danger in dangers.values() if danger]
        files[language.tag] = {name: path for name, path in own.items() if not dangers[name]}
    return replace(
        tree,
        languages=replace(tree.languages, others=others),
        pages={tag: tree.pages[tag] for tag in files},
        claims={language.tag: tree.claims[language.tag] for language in others},
        files=files,
        findings=findings,
    )


def counterpart(page: SitePage, version: str) -> SitePage:
    """The same page in another version, even if it was renumbered, or else the nearest above it."""
    pages = page.edition.pages
    address = _in_version(page.address, version)
    while address not in pages:
        if alike := page.edition.renumbered(address):
            return alike
        address = posixpath.dirname(address)
    return pages[address]


def revised_pages(site: Site, page: SitePage) -> list[tuple[str, str]]:
    """The title and address, if any, of each page of the specification that the page's version changed."""
    names = site.schemas.steps.to(page.version).revised if page.version else ()
    shown = {name: page.edition.documents.get(f"{SPECIFICATION}/{page.version}/{name}") for name in names}
    return [(own.title, own.url) if own else (name, "") for name, own in shown.items()]


def redirects(site: Site, edition: Edition) -> Iterator[tuple[SitePage, SitePage]]:
    """Each further address, as a page, with the page that it leads to."""
    newest = edition.versions[SPECIFICATION].by_interest[:1]
    aliases = {SCHEMA: site.schemas.aliases, SPECIFICATION: {LATEST: newest[0]} if newest else {}}
    for page in edition.pages.values():
        for alias, version in aliases[page.section].items() if page.version else ():
            address = _in_version(page.address, alias)
            if page.version == version and address not in edition.pages:
                name = _in_version(page.name, alias)
                yield SitePage(edition, address, name, page.title), page


def _in_version(path: str, version: str) -> str:
    """The address or file name with its second step replaced."""
    section, _, *rest = path.split("/")
    return "/".join([section, version, *rest])
