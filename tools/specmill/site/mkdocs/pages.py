"""The site's pages as MkDocs sees them."""

import logging
import re
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from markupsafe import escape
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import get_toc

from specmill.docs.markdown.frontmatter import split_page
from specmill.repo.root import Repo
from specmill.site.output import on_disk
from specmill.site.pages.body import Body, make_body
from specmill.site.pages.content import Content
from specmill.site.pages.markdown.converter import HtmlConverter
from specmill.site.pages.sanitize import sanitized, sanitized_meta
from specmill.site.plan.edition import SitePage
from specmill.site.plan.linking import Followed
from specmill.site.plan.navigation import Item

_TEXT_KEYS = ("title", "description", "author")
_SHOWN_ON_OTHER_PAGES = ("icon", "status", "subtitle")
_log = logging.getLogger("mkdocs.plugins.specmill")


class Converter:
    """Makes the body of a page. With `reuse`, one that the store holds is not made again."""

    def __init__(self, content: Content, config: MkDocsConfig, *, reuse: bool) -> None:
        self.content, self._reuse = content, reuse
        self._markdown = HtmlConverter(config.markdown_extensions, config.mdx_configs)
        self.original = lru_cache(maxsize=128)(self._original)

    def _original(self, name: str) -> tuple[str, dict[str, Any]]:
        """The HTML and the front matter of the source of this name. Both are empty if it is not shown."""
        page = self.content.site.base.documents.get(name)
        if not (page and page.document):
            return "", {}
        meta, text, _ = split_page(page.document.data, page.document.path)
        # The stored body is the one to use even without `reuse`: it has what plugins added.
        body = self.content.site.store.get(self.content.body_key(page), Body) or self.body(page, text, meta)
        return body.html, meta

    def _may_include(self, page: SitePage, snippet: str, file: Path | None) -> bool:
        """Only the project's files are included. A translation gets Markdown, and what its source names."""
        site = self.content.site
        if page.document and page.document.language != site.base.language:
            source = site.tree.sources.get(page.name)
            named = re.compile(rf"""(?<![^\s"']){re.escape(snippet)}(?![^\s"':])""")
            is_markdown = file and snippet.endswith(".md")
            if not (is_markdown or (source and named.search(source.data.decode(errors="replace")))):
                return False
        if not file:
            return True
        if _is_private(site.repo, file):
            _log.warning(
                f"{page.name} includes {snippet}, which git ignores or does not hold, so it is left out. "
                "To publish a generated file, name it in `include-ignored` under [site]."
            )
            return False
        self.content.included.add(file)
        return True

    def body(self, page: SitePage, text: str, meta: dict[str, Any]) -> Body:
        store, key = self.content.site.store, self.content.body_key(page)
        kept = store.get(key, Body) if self._reuse else None
        return kept or store.put(key, self._convert(page, text, meta))

    def _convert(self, page: SitePage, text: str, meta: dict[str, Any]) -> Body:
        if not page.document:
            return self.content.generated_body(page)
        content, toc = self._markdown.convert(
            text,
            mdx=page.document.path.suffix.lower() == ".mdx",
            may_include=partial(self._may_include, page),
        )
        excluded = isinstance(search := meta.get("search"), dict) and search.get("exclude")
        return make_body(content, toc, searchable=not excluded)


def _is_private(repo: Repo, file: Path) -> bool:
    """A file outside the checkout is not, since only `base_path` in mkdocs.yml can lead there."""
    if not (repo.checkout and file.is_relative_to(repo.checkout.root)):
        return False
    return not (repo.files.belongs(file) and repo.files.real(file).is_relative_to(repo.checkout.root))


class PlannedFile(File):
    def is_documentation_page(self) -> bool:
        return True


class PlannedPage(Page):
    """Its links are resolved through the pairing of translations, and not by MkDocs."""

    def __init__(self, planned: SitePage, converter: Converter, config: MkDocsConfig) -> None:
        file = PlannedFile(
            planned.name,
            None,
            config.site_dir,
            config.use_directory_urls,
            dest_uri=planned.dest,
            inclusion=InclusionLevel.NOT_IN_NAV,
        )
        file.edit_uri, file.abs_dest_path = None, on_disk(config.site_dir, planned.dest)
        if planned.document:
            file.abs_src_path = str(planned.document.path)
        super().__init__(escape(planned.title), file, config)
        self.planned, self._converter = planned, converter
        self.followed: Followed = {}
        base = converter.content.site.base
        self._is_translated = bool(planned.document and planned.document.language != base.language)

    def read_source(self, config: MkDocsConfig) -> None:
        document = self.planned.document
        meta, self.markdown, _ = split_page(document.data, document.path) if document else ({}, "", 1)
        self.meta = _for_the_theme(meta)
        if self._is_translated:
            self.meta = sanitized_meta(self.meta, self._converter.original(self.planned.name)[1])
        if self.planned.kind == "dashboard" or not (document or self.planned.address):
            self.meta["hide"] = ["toc", *["navigation"] * ("navigation.tabs" in config.theme["features"])]

    def render(self, config: MkDocsConfig, files: Files) -> None:
        body = self._converter.body(self.planned, self.markdown or "", dict(self.meta))
        self.content = body.html
        if self._is_translated:
            self.content = sanitized(body.html, self._converter.original(self.planned.name)[0])
        if self.planned.document:
            self.content = self._converter.content.linker.linked(self.planned, self.content, self.followed)
        self.toc = get_toc(body.toc)


def _for_the_theme(meta: dict[str, Any]) -> dict[str, Any]:
    """Other site generators give some of Material's keys another meaning, which would break its templates."""
    foreign = {
        *_SHOWN_ON_OTHER_PAGES,
        *["hide"] * (not isinstance(meta.get("hide"), list)),
        *["template"] * (not str(meta.get("template")).endswith(".html")),
    }
    kept = {key: value for key, value in meta.items() if key not in foreign and value is not None}
    return kept | {key: escape(kept[key]) for key in _TEXT_KEYS if key in kept}


def nav_setting(items: Iterable[Item], pages: dict[SitePage, PlannedPage], is_written: bool) -> list[Any]:
    """The items in the form of `nav` in mkdocs.yml."""
    setting: list[Any] = []
    for item in items:
        title = escape(item.title)
        own = [item.page.name] if item.page else []
        if item.page and item.children:
            pages[item.page].file.name = "index"
        elif item.page:
            pages[item.page].title = title
            # Material would take the index of a folder with no other page for the index of its parent.
            if not is_written:
                pages[item.page].file.name = item.page.address or "index"
        if item.children:
            setting.append({title: own + nav_setting(item.children, pages, is_written)})
        else:
            setting += own or [{title: item.link}]
    return setting
