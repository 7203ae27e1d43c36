"""Which pages and files the site has, in each language, and where."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from specmill.core.cache import Cache
from specmill.core.files import as_text, digest, relative_name
from specmill.core.findings import Finding
from specmill.docs.languages import Language
from specmill.docs.markdown.active import added_findings, file_finding
from specmill.docs.names import is_page
from specmill.docs.page import Page
from specmill.docs.tree import Tree
from specmill.repo.docs_layout import SCHEMA_CATALOG, SITE_CATALOG
from specmill.repo.root import Repo
from specmill.site.plan.edition import Edition, SitePage, humanized
from specmill.site.plan.generated import add_overviews, add_schema_pages, read_descriptions
from specmill.site.plan.origin import Origin
from specmill.site.plan.schemas import Schemas
from specmill.site.words.catalogs import words_of
from specmill.translations.status.states import Row, page_states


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
        self.schemas = Schemas(tree, writable=tree.save_cache)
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
