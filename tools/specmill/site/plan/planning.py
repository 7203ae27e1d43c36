"""Which pages and files the site has, in each language, and where."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from specmill.core.files import as_text
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.languages import INDEX_STEMS, Language, is_page
from specmill.docs.links import DASHBOARD
from specmill.docs.page import SPECIFICATION, Page, stem
from specmill.docs.tree import Tree
from specmill.repo.root import DATE, DRAFT, Repo
from specmill.site.incremental.store import Store
from specmill.site.pages.strings import words
from specmill.site.plan.origin import Origin
from specmill.site.plan.schemas import Schemas
from specmill.site.plan.sources import has_usable_name, publishable
from specmill.translations.exchange.catalog import catalog_path, description_lookup, is_machine_translated
from specmill.translations.status.states import Row, page_states

SCHEMA = "schema"
CHANGES = "changes"

Kind = Literal["document", "listing", "versions", "reference", "changes", "dashboard"]

_NUMBER = re.compile(r"(?<![^/])[0-9]+[-_](?![0-9])")
_FOLDER_TITLES = {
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
SECTION_ORDER = tuple(_FOLDER_TITLES)


@dataclass(frozen=True)
class Settings:
    """What the plan takes from mkdocs.yml."""

    name: str
    url: str
    directory_urls: bool
    origin: Origin
    is_excluded: Callable[[str], bool]
    is_unlisted: Callable[[str], bool]
    navigations: Mapping[str, Any]
    """The `nav` that a maintainer wrote, by language tag."""
    admonitions: Mapping[str, Any]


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

    @cached_property
    def version(self) -> str | None:
        section, version, *_ = f"{self.address}/".split("/")
        return version if version in self.edition.versions.get(section, ()) else None

    @property
    def section(self) -> str:
        return self.address.partition("/")[0]

    @property
    def is_copy(self) -> bool:
        """A translation that is still mostly in the source's language. It is shown, for the rest's sake."""
        return bool(self.row and self.row.copy)

    @property
    def is_fallback(self) -> bool:
        return bool(self.document and self.document.language != self.edition.language)


@dataclass(eq=False)
class Edition:
    """The site in one language."""

    language: Language
    prefix: str
    directory_urls: bool
    pages: dict[str, SitePage] = field(default_factory=dict)
    """By address."""
    documents: dict[str, SitePage] = field(default_factory=dict)
    """By name."""
    versions: dict[str, list[str]] = field(default_factory=dict)
    """For the specification and the schema: oldest first, the draft last."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """The translation of each description in the schemas."""
    machine_descriptions: bool = False

    @property
    def tag(self) -> str:
        return self.language.tag

    def say(self, english: str, *parts: object) -> str:
        return words(self.language, english).format(*parts)

    def latest(self, section: str) -> str:
        versions = self.versions.get(section, [])
        return max(filter(DATE.fullmatch, versions), default=versions[-1] if versions else "")

    def folder_title(self, address: str) -> str | None:
        """For a folder whose name the site knows."""
        english = _FOLDER_TITLES.get(posixpath.basename(address).lower())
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


class Site:
    def __init__(self, tree: Tree, settings: Settings, store: Store, setup: str) -> None:
        self.repo: Repo = tree.repo
        self.tree, self.settings, self.store, self.setup = tree, settings, store, setup
        self.schemas = Schemas(self.repo, store, setup)
        self.findings = list(tree.findings)
        self.rows = page_states(tree)
        self.editions = {language.tag: self._edition(language) for language in tree.languages}
        self.base = self.editions[tree.languages.base.tag]
        self.static = dict(self._static_files())
        """The files of docs/ that are copied, by their place on the site."""

    def pages(self) -> Iterator[SitePage]:
        return (page for edition in self.editions.values() for page in edition.pages.values())

    def twins(self, page: SitePage) -> dict[str, SitePage | None]:
        """The page in each language."""
        return {tag: edition.pages.get(page.address) for tag, edition in self.editions.items()}

    def path_of(self, document: Page) -> str:
        """As `Repo.relative`, which is too slow to call for every page of every build."""
        return as_text(document.path)[len(as_text(self.repo.root)) :].replace(os.sep, "/").lstrip("/")

    def documents(self) -> list[Page]:
        """Each file that is shown, once."""
        return list(dict.fromkeys(page.document for page in self.pages() if page.document))

    @cached_property
    def name(self) -> str:
        home = self.base.pages[""].document
        if name := self.settings.name or (home and home.title):
            return name
        on_the_web = posixpath.basename(self.settings.origin.url.rstrip("/"))
        title = self.schemas.facts(self.schemas.latest).title if self.schemas.latest else ""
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
        edition = Edition(language, "" if is_base else f"{language.tag}/", self.settings.directory_urls)
        edition.versions[SCHEMA] = self.schemas.versions
        for version in self.schemas.versions:
            label = edition.say("Draft") if version == DRAFT else version
            edition.add(f"{SCHEMA}/{version}", "reference", edition.say("Schema reference: {0}", label))
            if version in self.schemas.dated or (version == DRAFT and self.schemas.dated):
                title = edition.say("Changes: {0}", label)
                edition.add(f"{SCHEMA}/{version}/{CHANGES}", "changes", title, folder=False)
        if self.schemas.versions and not is_base:
            self._read_descriptions(edition)
        for name, document, row in self._documents(language):
            self._add_document(edition, name, document, row)
        if self.schemas.versions:
            edition.add(SCHEMA, "versions", edition.say("Schema"))
        for address in list(edition.pages):
            while (address := posixpath.dirname(address)) and address not in edition.pages:
                edition.add(address, "listing", edition.folder_title(address) or _humanized(address))
        edition.add("", "listing", edition.say("Home"))
        if self.tree.languages.others:
            address = f"{DASHBOARD}-status" if DASHBOARD in edition.pages else DASHBOARD
            edition.add(address, "dashboard", edition.say("Translations"), folder=False)
        places = (posixpath.split(address) for address in edition.pages)
        names = [name for folder, name in places if folder == SPECIFICATION]
        edition.versions[SPECIFICATION] = sorted(filter(DATE.fullmatch, names)) + [DRAFT] * (DRAFT in names)
        return edition

    def _read_descriptions(self, edition: Edition) -> None:
        if not self.repo.holds(catalog_path(self.repo, edition.language)):
            return
        try:
            edition.descriptions = description_lookup(self.repo, edition.language, self.tree.save_cache)
        except SpecmillError as error:
            self.findings.append(error.finding)
        if edition.descriptions:
            edition.machine_descriptions = is_machine_translated(self.repo, edition.language)

    def _documents(self, language: Language) -> Iterator[tuple[str, Page, Row | None]]:
        tree, tag = self.tree, language.tag
        own = tree.pages[tag].values()
        self.findings += [page.fault for page in own if page.fault and language != tree.languages.base]
        for name, source in tree.sources.items():
            translation, row = tree.translation(tag, name), self._rows.get((tag, name))
            if translation and self._is_shown(translation):
                yield name, translation, row
            elif self._is_shown(source):
                yield name, source, row
        yield from ((page.name, page, None) for page in own if not page.source and self._is_shown(page))

    def _is_shown(self, page: Page) -> bool:
        names = (page.name, page.source or page.name)
        folders = (page.language.folder, self.tree.languages.base.folder)
        usable = page.readable and has_usable_name(page.name, self.findings)
        return usable and not any(map(self.settings.is_excluded, map(posixpath.join, folders, names)))

    def _add_document(self, edition: Edition, name: str, document: Page, row: Row | None) -> None:
        folder, file = posixpath.split(address := stem(name))
        beside = (posixpath.join(folder, f"index{suffix}") for suffix in (".md", ".mdx"))
        if file == "index" or (file.lower() in INDEX_STEMS and not any(map(self.tree.sources.get, beside))):
            address = folder
        first = address.partition("/")[0]
        if address in edition.pages or (
            not edition.prefix and first != edition.tag and first in self.tree.pages
        ):
            if document.language == edition.language:
                message = f"Another page is at /{edition.prefix}{address}/, so this one is not published."
                self.findings.append(
                    Finding("address-taken", message, document.path, fix="Rename it.", level="warning")
                )
            return
        title = document.title or edition.folder_title(address) or _humanized(address) or edition.say("Home")
        page = SitePage(edition, address, name, title, document=document, row=row)
        edition.pages[address] = edition.documents[name] = page

    def _static_files(self) -> Iterator[tuple[str, Path]]:
        languages = self.tree.languages
        if languages.base.folder:
            folders = [language.folder for language in languages]
            for name, path in publishable(self.repo, self.repo.docs_dir, self.findings, folders).items():
                if self.settings.is_excluded(name) or name.lower() == "readme.md":
                    continue
                if not is_page(name):
                    yield name, path
                    continue
                message = "This page is in no language's folder, so it is not published."
                fix = f"Move it to docs/{languages.base.folder}/."
                self.findings.append(Finding("page-unpublished", message, path, fix=fix, level="warning"))
        for language in languages:
            for name, path in self.tree.files[language.tag].items():
                excluded = self.settings.is_excluded(posixpath.join(language.folder, name))
                if not excluded and has_usable_name(name, self.findings):
                    yield self.editions[language.tag].prefix + name, path


def _humanized(address: str) -> str:
    name = posixpath.basename(address)
    text = name if DATE.fullmatch(name) else re.sub(r"[-_]+", " ", _NUMBER.sub("", name))
    return text[:1].upper() + text[1:]
