"""How a page's content is made and guarded.

Specmill renders its generated pages, and those that are written for GitHub. MkDocs renders all others.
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
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import get_toc

from specmill.core.findings import Finding, SpecmillError
from specmill.docs.frontmatter import split_page
from specmill.repo.root import Repo
from specmill.site.pages.content import Content
from specmill.site.pages.markdown import HtmlConverter
from specmill.site.pages.sanitize import sanitized, sanitized_meta
from specmill.site.pages.templating import DIAGRAM, Body, Passage, make_body
from specmill.site.plan.linking import Followed
from specmill.site.plan.planning import SitePage

_TEXT_KEYS = ("title", "description", "author")
_SHOWN_ON_OTHER_PAGES = ("icon", "status", "subtitle")
_TURN_ON_TEMPLATES = ("render_macros", "ignore_macros")
_MATERIALS_DIAGRAM = re.compile(r'<pre class="mermaid"><code>(.*?)</code></pre>', re.S)
_CUT_FORMULA = re.compile(r"<(?:p|h[12])\b[^<>]*>(?:\$\$|\\begin\{)")
_log = logging.getLogger("mkdocs.plugins.specmill")


class Pages:
    """Those of one build. With `reuse`, a body that the store holds is not made again."""

    def __init__(self, content: Content, config: MkDocsConfig, *, reuse: bool) -> None:
        self._content, self._site, self._config, self._reuse = content, content.site, config, reuse
        self._markdown: HtmlConverter | None = None
        self._original = lru_cache(maxsize=128)(self._render_original)
        self._source_meta: dict[str, dict[str, Any]] = {}
        self._source_html: dict[str, str] = {}
        """That of each page of the base language that MkDocs has rendered, by its name."""
        self.followed: Followed = {}
        """Where the links of the last page led."""
        self._passages: dict[SitePage, list[Passage]] = {}

    def take_extensions(self) -> None:
        """Call it when the plugins have added theirs."""
        config = self._config
        if not (self._site.tree.is_for_mkdocs or (self._reuse and self._markdown)):
            self._markdown = HtmlConverter(config.markdown_extensions, config.mdx_configs)

    def renders(self, planned: SitePage) -> bool:
        """Whether specmill renders the page, and not MkDocs."""
        return not self._site.tree.is_for_mkdocs if planned.document else planned.kind != "plugin"

    def take_over(self, page: Page, planned: SitePage) -> None:
        """Replaces two steps of one page. Its class stays, since a plugin may have one of its own."""
        if type(page).read_source is Page.read_source:
            page.read_source = partial(self._read, page, planned)  # type: ignore[method-assign]
            vars(page).setdefault("title", escape(planned.title))
        page.render = lambda *_: self._render(page, planned)  # type: ignore[method-assign]

    def _read(self, page: Page, planned: SitePage, config: MkDocsConfig) -> None:
        document = planned.document
        meta: dict[str, Any] = {}
        page.markdown = ""
        if document:
            is_as_read = page.file.abs_src_path == str(document.path)
            data = document.data if is_as_read else page.file.content_bytes
            meta, page.markdown, _ = split_page(data, document.path)
        page.meta = _for_the_theme(meta)
        if planned.kind == "dashboard" or not (document or planned.address):
            page.meta["hide"] = ["toc", *["navigation"] * ("navigation.tabs" in config.theme["features"])]

    def _render(self, page: Page, planned: SitePage) -> None:
        body = self._body(planned, page.markdown or "", dict(page.meta))
        page.content, page.toc, self.followed = body.html, get_toc(body.toc), {}
        if not self._reuse:
            self._passages[planned] = body.passages
        if self._is_untrusted(planned):
            page.content = sanitized(body.html, self._original(planned.name))
        if planned.document:
            page.content = self._content.linker.linked(planned, page.content, self.followed)

    def passages(self, page: Page, planned: SitePage) -> list[Passage]:
        """What the search knows of a page of a whole build."""
        if self.renders(planned):
            return self._passages[planned]
        return make_body(page.content or "", [], _is_searchable(page.meta)).passages

    def _render_original(self, name: str) -> str:
        """The HTML of the source of this name. It is empty if that is not shown."""
        page = self._site.base.documents.get(name)
        if not (page and page.document and self._markdown):
            return ""
        # The stored body is the one to use even without `reuse`: it has what plugins added.
        if body := self._site.store.get(self._content.body_key(page), Body):
            return body.html
        meta, text, _ = split_page(page.document.data, page.document.path)
        return self._body(page, text, meta).html

    def _body(self, page: SitePage, text: str, meta: dict[str, Any]) -> Body:
        store, key = self._site.store, self._content.body_key(page)
        kept = store.get(key, Body) if self._reuse else None
        return kept or store.put(key, self._convert(page, text, meta))

    def _convert(self, page: SitePage, text: str, meta: dict[str, Any]) -> Body:
        if not page.document:
            return self._content.generated_body(page)
        assert self._markdown
        is_mdx = page.document.path.suffix.lower() == ".mdx"
        content, toc = self._markdown.convert(text, mdx=is_mdx, may_include=partial(self.may_include, page))
        if "pymdownx.arithmatex" in self._config.markdown_extensions and _CUT_FORMULA.search(content):
            _log.warning(
                f"{page.name} has a formula with a line that reads as a heading or a list. "
                'Join its lines, or set `markdown = "mkdocs"` under [docs] in specmill.toml.'
            )
        return make_body(content, toc, searchable=_is_searchable(meta))

    def _is_untrusted(self, page: SitePage) -> bool:
        """Whether it is a translation, or a page that a plugin may have made from translations."""
        site = self._site
        return site.is_translated(page) or (page.kind == "plugin" and page.edition is not site.base)

    def may_include(self, page: SitePage, snippet: str, file: Path | None) -> bool:
        """Only the project's files are included. A translation gets Markdown, and what its source names."""
        if self._is_untrusted(page) and (page.document or file not in self._content.included):
            source = self._site.tree.sources.get(page.name)
            named = re.compile(rf"""(?<![^\s"']){re.escape(snippet)}(?![^\s"':])""")
            is_markdown = file and snippet.endswith(".md")
            if not (is_markdown or (source and named.search(source.data.decode(errors="replace")))):
                return False
        if not file:
            return True
        if _is_private(self._site.repo, file):
            _log.warning(
                f"{page.name} includes {snippet}, which git ignores or does not hold, so it is left out. "
                "To publish a generated file, name it in `include-ignored` under [site]."
            )
            return False
        self._content.included.add(file)
        return True

    def guard_meta(self, page: Page, planned: SitePage) -> None:
        """Runs before any plugin has seen the front matter."""
        if planned.document and self._is_untrusted(planned):
            source = self._site.base.documents.get(planned.name)
            meta = (
                split_page(source.document.data, source.document.path)[0]
                if source and source.document
                else {}
            )
            own = {key: value for key, value in page.meta.items() if key not in _TURN_ON_TEMPLATES}
            page.meta = sanitized_meta(
                own | {key: meta[key] for key in _TURN_ON_TEMPLATES if key in meta}, meta
            )

    def guard_shared_meta(self, page: Page, planned: SitePage) -> None:
        """Runs right after Material's meta plugin, which adds that of a translation's own `.meta.yml`."""
        if planned.edition is self._site.base:
            self._source_meta[planned.name] = dict(page.meta)
        elif self._is_untrusted(planned) and self._site.settings.has_own_i18n:
            page.meta = sanitized_meta(page.meta, self._source_meta.get(planned.name, {}))

    def guard_content(self, page: Page, planned: SitePage, content: str) -> str:
        """Runs before any plugin has seen the HTML, for a page that MkDocs has rendered."""
        if planned.edition is self._site.base:
            self._source_html[planned.name] = content
        elif self._is_untrusted(planned):
            page.title = as_text_only(page.title or "")
            if "<" in html.unescape(page.title):
                # Without this, Material undoes the escapes when it writes the window's title.
                page.meta.setdefault("title", page.title)
            waiting = list(page.toc)
            for heading in waiting:
                heading.id, heading.title = as_text_only(heading.id), as_text_only(heading.title)
                waiting += heading.children
        return self.guarded(planned, content)

    def guarded(self, planned: SitePage, content: str) -> str:
        """The HTML of a page or of its excerpt, without the active content that its source lacks."""
        if not self._is_untrusted(planned):
            return content
        source = self._source_html.get(planned.name) or self._original(planned.name)
        # Material would draw these unguarded.
        return sanitized(_MATERIALS_DIAGRAM.sub(rf"{DIAGRAM}\1</div>", content), source)


class ReadingGuard:
    """Stops a plugin that would put a file into a page, although the build has left that file out."""

    def __init__(self) -> None:
        self._forbidden: Container[Path] = ()
        self._is_installed = False

    def forbid(self, files: Collection[Path]) -> None:
        self._forbidden = files
        if files and not self._is_installed:
            # Such a hook stays for the life of the process.
            sys.addaudithook(self._audit)
            self._is_installed = True

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._forbidden and isinstance(arguments[0], str | Path):
            path = Path(os.path.abspath(arguments[0]))  # noqa: PTH100
            if path in self._forbidden and "r" in (arguments[1] or ""):
                message = "Git ignores this file, but a plugin or an extension would put it into a page."
                fix = "To publish a generated file, name it in `include-ignored` under [site]."
                raise SpecmillError(Finding("build-failed", message, path, fix=fix))


READING = ReadingGuard()


def as_text_only(title: str) -> str:
    """MkDocs' titles are HTML, which the theme writes out as it is."""
    return escape(html.unescape(title)) if re.search('[<>"]', str(title)) else title


def _is_searchable(meta: Mapping[str, Any]) -> bool:
    return not (isinstance(search := meta.get("search"), dict) and search.get("exclude"))


def _is_private(repo: Repo, file: Path) -> bool:
    """A file outside the checkout is not, since only `base_path` in mkdocs.yml can lead there."""
    if not (repo.checkout and file.is_relative_to(repo.checkout.root)):
        return False
    return not (repo.files.belongs(file) and repo.files.real(file).is_relative_to(repo.checkout.root))


def _for_the_theme(meta: dict[str, Any]) -> dict[str, Any]:
    """Other site generators give some of Material's keys another meaning, which would break its templates."""
    foreign = {
        *_SHOWN_ON_OTHER_PAGES,
        *["hide"] * (not isinstance(meta.get("hide"), list)),
        *["template"] * (not str(meta.get("template")).endswith(".html")),
    }
    kept = {key: value for key, value in meta.items() if key not in foreign and value is not None}
    return kept | {key: escape(kept[key]) for key in _TEXT_KEYS if key in kept}
