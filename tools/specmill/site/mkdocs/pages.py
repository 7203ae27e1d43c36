"""The plugin's events for each page: they render its content, and guard against what a translation may hold.

Specmill renders its generated pages, and the pages that are written for GitHub. MkDocs renders all others.
"""

import html
import logging
import os
import re
import sys
from collections.abc import Collection, Container, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from markupsafe import escape
from mkdocs.config.base import Config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import get_toc

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.frontmatter import split_page
from specmill.repo.root import Repo
from specmill.site.mkdocs import patches
from specmill.site.mkdocs.files import LanguageBuild
from specmill.site.pages.content import Content
from specmill.site.pages.markdown import HtmlConverter, MayInclude, SnippetGuard
from specmill.site.pages.sanitize import sanitized, sanitized_meta
from specmill.site.pages.templating import DIAGRAM, Body, Passage, make_body
from specmill.site.plan.linking import LinkUrls
from specmill.site.plan.planning import SitePage

FIRST, LAST = event_priority(1000), event_priority(-1000)

_TEXT_KEYS = ("title", "description", "author")
_NAVIGATION_KEYS = ("icon", "status", "subtitle")
"""Material shows these keys of a page's front matter on other pages, in the navigation."""
_MACROS_KEYS = ("render_macros", "ignore_macros")
"""These keys decide whether a page is run as a template, so a translation takes them from its source."""
_SPLIT_FORMULA = re.compile(r"<(?:p|h[12])\b[^<>]*>(?:\$\$|\\begin\{)")
_log = logging.getLogger("mkdocs.plugins.specmill")


class _NoOptions(Config):
    """The plugin takes its settings from the rest of mkdocs.yml."""


class PageEvents(BasePlugin[_NoOptions]):
    """The half of `SpecmillPlugin` that handles a page from its Markdown to its content in HTML."""

    language: LanguageBuild
    """The language that is being built."""
    current_page: SitePage | None = None
    """The page that is being read or written."""
    followed_links: LinkUrls
    """Where the links of the last rendered page led."""
    _converter: HtmlConverter | None = None

    def start(self, config: MkDocsConfig, content: Content, *, is_incremental: bool) -> None:
        """Begins a build. In an incremental one, the caller picks the pages and writes the other files."""
        self._config, self._content, self._site = config, content, content.site
        self._is_incremental = is_incremental
        self._is_for_mkdocs = content.site.tree.is_for_mkdocs
        self._source_html = lru_cache(maxsize=128)(self._render_source)
        self._source_meta: dict[str, dict[str, Any]] = {}
        self._source_html_by_mkdocs: dict[str, str] = {}
        self._passages: dict[SitePage, list[Passage]] = {}
        if not is_incremental and "pymdownx.snippets" in config.markdown_extensions:
            config.markdown_extensions.append(SnippetGuard(self._snippet_rule))  # type: ignore[arg-type]

    def _load_extensions(self) -> None:
        """Makes the converter. It must be called after the other plugins have added their extensions."""
        if not (self._is_for_mkdocs or (self._is_incremental and self._converter)):
            self._converter = HtmlConverter(self._config.markdown_extensions, self._config.mdx_configs)

    def _we_render(self, planned: SitePage) -> bool:
        """Tells whether specmill renders the page, and not MkDocs."""
        return not self._is_for_mkdocs if planned.document else planned.kind != "plugin"

    def _is_untrusted(self, planned: SitePage) -> bool:
        """Tells whether it is a translation, or a page that a plugin may have made from translations."""
        return self._site.is_translated(planned) or (
            planned.kind == "plugin" and planned.subsite is not self._site.base
        )

    # The events, in the order in which they run

    @LAST
    def on_pre_page(self, page: Page, /, **_: Any) -> None:
        planned = self.current_page = self.language.planned(page.file)
        _READ_GUARD.forbid(() if self._is_incremental else self._content.ignored)
        if self._we_render(planned):
            patches.replace_page_steps(
                page,
                escape(planned.title),
                read=partial(self._read, page, planned),
                render=lambda *_: self._render(page, planned),
            )

    @FIRST
    def _sanitize_front_matter(self, markdown: str, /, *, page: Page, **_: Any) -> None:
        """Sanitizes a translation's front matter before any other plugin sees it."""
        planned = self.language.planned(page.file)
        if planned.document and self._is_untrusted(planned):
            source = self._site.base.documents.get(planned.name)
            source_meta = (
                split_page(source.document.data, source.document.path)[0]
                if source and source.document
                else {}
            )
            meta = {key: value for key, value in page.meta.items() if key not in _MACROS_KEYS}
            meta |= {key: source_meta[key] for key in _MACROS_KEYS if key in source_meta}
            page.meta = sanitized_meta(meta, source_meta)

    @patches.AFTER_META_PLUGIN
    def _sanitize_folder_meta(self, markdown: str, /, *, page: Page, **_: Any) -> None:
        """Sanitizes what Material's meta plugin has added from a `.meta.yml` in a translation's folder."""
        planned = self.language.planned(page.file)
        if planned.subsite is self._site.base:
            self._source_meta[planned.name] = dict(page.meta)
        elif self._is_untrusted(planned) and self._site.settings.has_own_i18n:
            page.meta = sanitized_meta(page.meta, self._source_meta.get(planned.name, {}))

    on_page_markdown = CombinedEvent(_sanitize_front_matter, _sanitize_folder_meta)

    @FIRST
    def _sanitize_content(self, content: str, /, *, page: Page, **_: Any) -> str:
        """Sanitizes a translation that MkDocs has rendered, before any other plugin sees its HTML."""
        planned = self.language.planned(page.file)
        if self._we_render(planned):
            return content
        if planned.subsite is self._site.base:
            self._source_html_by_mkdocs[planned.name] = content
        elif self._is_untrusted(planned):
            page.title = without_markup(page.title or "")
            if "<" in html.unescape(page.title):
                # Without this, Material undoes the escapes when it writes the window's title.
                page.meta.setdefault("title", page.title)
            headings = list(page.toc)
            for heading in headings:
                heading.id, heading.title = without_markup(heading.id), without_markup(heading.title)
                headings += heading.children
        return self._sanitized(planned, content)

    @LAST
    def _complete_links(self, content: str, /, *, page: Page, **_: Any) -> str:
        """Points the links that MkDocs could not resolve at the generated page or file that they mean."""
        planned, self.current_page = self.language.planned(page.file), None
        _READ_GUARD.forbid(())
        if self._we_render(planned) or not planned.document:
            return content
        return self._content.linker.complete_links(planned, content, self.language.destinations)

    on_page_content = CombinedEvent(_sanitize_content, _complete_links)

    def on_build_error(self, *, error: Exception) -> None:
        _READ_GUARD.forbid(())

    # The pages that specmill renders

    def _read(self, page: Page, planned: SitePage, config: MkDocsConfig) -> None:
        document = planned.document
        meta: dict[str, Any] = {}
        page.markdown = ""
        if document:
            # A plugin may have given the page another file.
            is_same_file = page.file.abs_src_path == str(document.path)
            data = document.data if is_same_file else page.file.content_bytes
            meta, page.markdown, _ = split_page(data, document.path)
        page.meta = _meta_for_theme(meta)
        if planned.kind == "dashboard" or not (document or planned.address):
            has_tabs = "navigation.tabs" in config.theme["features"]
            page.meta["hide"] = ["toc", "navigation"] if has_tabs else ["toc"]

    def _render(self, page: Page, planned: SitePage) -> None:
        body = self._body(planned, page.markdown or "", dict(page.meta))
        page.content, page.toc, self.followed_links = body.html, get_toc(body.toc), {}
        if not self._is_incremental:
            self._passages[planned] = body.passages
        if self._is_untrusted(planned):
            page.content = sanitized(body.html, self._source_html(planned.name))
        if planned.document:
            page.content = self._content.linker.resolve_links(planned, page.content, self.followed_links)

    def _render_source(self, name: str) -> str:
        """Returns the HTML of the source page of this name, or an empty text if that is not published."""
        source = self._site.base.documents.get(name)
        if not (source and source.document and self._converter):
            return ""
        # The stored body is used even in a full build, since it has what the plugins added.
        if body := self._site.store.get(self._content.body_key(source), Body):
            return body.html
        meta, text, _ = split_page(source.document.data, source.document.path)
        return self._body(source, text, meta).html

    def _body(self, planned: SitePage, text: str, meta: dict[str, Any]) -> Body:
        """Makes the page's body and stores it. An incremental build uses a stored one if there is one."""
        store, key = self._site.store, self._content.body_key(planned)
        stored = store.get(key, Body) if self._is_incremental else None
        return stored or store.put(key, self._convert(planned, text, meta))

    def _convert(self, planned: SitePage, text: str, meta: dict[str, Any]) -> Body:
        if not planned.document:
            return self._content.generated_body(planned)
        assert self._converter
        content, toc = self._converter.convert(
            text,
            mdx=planned.document.path.suffix.lower() == ".mdx",
            may_include=partial(self._may_include, planned),
        )
        if "pymdownx.arithmatex" in self._config.markdown_extensions and _SPLIT_FORMULA.search(content):
            _log.warning(
                f"{planned.name} has a formula with a line that reads as a heading or a list. "
                'Join its lines, or set `markdown = "mkdocs"` under [docs] in specmill.toml.'
            )
        return make_body(content, toc, searchable=_is_searchable(meta))

    def _search_passages(self, page: Page, planned: SitePage) -> list[Passage]:
        """Returns a page's text for the search index, in a full build."""
        if self._we_render(planned):
            return self._passages[planned]
        return make_body(page.content or "", [], _is_searchable(page.meta)).passages

    # The guards

    def _sanitized(self, planned: SitePage, content: str) -> str:
        """Removes from HTML that MkDocs or the blog has rendered the active content that the source lacks."""
        if not self._is_untrusted(planned):
            return content
        source = self._source_html_by_mkdocs.get(planned.name) or self._source_html(planned.name)
        # Our script draws a translation's diagrams, in a frame that can reach no other host.
        return sanitized(patches.MATERIAL_DIAGRAM.sub(rf"{DIAGRAM}\1</div>", content), source)

    def _snippet_rule(self) -> MayInclude:
        """Binds `_may_include` to the current page, since the blog renders a post's excerpt much later."""
        return partial(self._may_include, self.current_page or self._site.base.pages[""])

    def _may_include(self, planned: SitePage, snippet: str, file: Path | None) -> bool:
        """Tells whether a page may include a snippet. One from the web has no `file`.

        A file must belong to the project. A translation gets only Markdown files, and what its source names.
        """
        if self._is_untrusted(planned) and (planned.document or file not in self._content.included):
            source = self._site.tree.sources.get(planned.name)
            mention = re.compile(rf"""(?<![^\s"']){re.escape(snippet)}(?![^\s"':])""")
            is_markdown = file and snippet.endswith(".md")
            if not (is_markdown or (source and mention.search(source.data.decode(errors="replace")))):
                return False
        if not file:
            return True
        if _is_private(self._site.repo, file):
            _log.warning(
                f"{planned.name} includes {snippet}, which git ignores or does not hold, so it is left out. "
                "To publish a generated file, name it in `include-ignored` under [site]."
            )
            return False
        self._content.included.add(file)
        return True


class _ReadGuard:
    """Stops a plugin that opens a file which git ignores, while a page is being rendered."""

    _forbidden: Container[Path] = ()
    _is_installed = False

    def forbid(self, files: Collection[Path]) -> None:
        """Replaces the set of files that must not be read."""
        self._forbidden = files
        if files and not self._is_installed:
            # An audit hook cannot be removed, which is why the process has only one guard.
            sys.addaudithook(self._audit)
            self._is_installed = True

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._forbidden and isinstance(arguments[0], str | Path):
            path = Path(os.path.abspath(arguments[0]))  # noqa: PTH100
            if path in self._forbidden and "r" in (arguments[1] or ""):
                message = "Git ignores this file, but a plugin or an extension would put it into a page."
                fix = "To publish a generated file, name it in `include-ignored` under [site]."
                raise SpecmillError(Finding(RuleName.BUILD_FAILED, message, path, fix=fix))


_READ_GUARD = _ReadGuard()


def without_markup(title: str) -> str:
    """Escapes any markup in a title. MkDocs' titles are HTML, which the theme writes out unescaped."""
    return escape(html.unescape(title)) if re.search('[<>"]', str(title)) else title


def _is_searchable(meta: Mapping[str, Any]) -> bool:
    return not (isinstance(search := meta.get("search"), dict) and search.get("exclude"))


def _is_private(repo: Repo, file: Path) -> bool:
    """Tells whether a file lies in the checkout, but does not belong to the project or links out of it.

    A file outside the checkout is not private, since only `base_path` in mkdocs.yml can lead there.
    """
    if not (repo.checkout and file.is_relative_to(repo.checkout.root)):
        return False
    return not (repo.files.belongs(file) and repo.files.real(file).is_relative_to(repo.checkout.root))


def _meta_for_theme(meta: dict[str, Any]) -> dict[str, Any]:
    """Escapes the front matter's texts, and drops the keys that would break Material's templates.

    Other site generators use some of Material's keys with another meaning.
    """
    is_foreign = dict.fromkeys(_NAVIGATION_KEYS, True) | {
        "hide": not isinstance(meta.get("hide"), list),
        "template": not str(meta.get("template")).endswith(".html"),
    }
    return {
        key: escape(value) if key in _TEXT_KEYS else value
        for key, value in meta.items()
        if value is not None and not is_foreign.get(key)
    }
