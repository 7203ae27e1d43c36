"""Every reach past the public interfaces of MkDocs, static-i18n, Python-Markdown and pymdownx.

Material's scripts are reached into in `theme/assets/specmill/material.js` alone.
"""

import html
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment
from markdown import Markdown
from markdown.treeprocessors import InlineProcessor
from markdown.util import INLINE_PLACEHOLDER_RE, AtomicString
from mkdocs.commands.build import _build_page, _populate_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs_static_i18n.plugin import I18n
from pymdownx.superfences import SuperFencesCodeExtension

from specmill.site.mkdocs.config import OWN_PLUGINS


class LanguageLoop(I18n):  # type: ignore[misc]
    """static-i18n builds each language, with its settings and translated titles. It pairs files by name and
    merges the search indexes, so those two jobs are taken from it."""

    def _leave(self, *_: object, **__: object) -> None:
        """Does nothing."""

    on_files = extend_search_entries = reconfigure_search_index = _leave

    def reconfigure_page_context(self, context: Any, *_: object) -> Any:
        return context

    def reset_to_original_config(self, config: MkDocsConfig) -> Any:
        """It hands out its saved settings to be changed, so one language's would reach the next."""
        saved = deepcopy((self.original_configs, self.original_theme_configs))  # type: ignore[has-type]
        super().reset_to_original_config(config)
        self.original_configs, self.original_theme_configs = saved
        return config

    def build_only(self, tag: str) -> None:
        self.current_language, self.building = tag, True


def install_languages(config: MkDocsConfig, languages: list[dict[str, Any]]) -> LanguageLoop:
    """Replaces the `i18n` and `search` plugins, if they are listed."""
    for name in OWN_PLUGINS[1:]:
        plugin: BasePlugin[Any] | None = config.plugins.pop(name, None)
        for handlers in config.plugins.events.values() if plugin else ():
            handlers[:] = [each for each in handlers if getattr(each, "__self__", None) is not plugin]
    loop = LanguageLoop()
    # The plugin refuses tags such as fil and es-419, which it builds well enough.
    loop.load_config(
        {"languages": [own | {"locale": "en"} for own in languages], "reconfigure_search": False}
    )
    for options, own in zip(loop.config.languages, languages, strict=True):
        options.locale = own["locale"]
    config.plugins["i18n"] = loop
    # Material shows its search box only if this entry says so.
    config.plugins["material/search"] = SimpleNamespace(config=SimpleNamespace(enabled=True))  # type: ignore[assignment]
    return loop


def populate_page(page: Page, config: MkDocsConfig, files: Any) -> None:
    _populate_page(page, config, files)


def write_page(
    page: Page, config: MkDocsConfig, files: Sequence[File], nav: Navigation, env: Environment
) -> None:
    _build_page(page, config, files, nav, env)


class _QuickInlineProcessor(InlineProcessor):
    """Python-Markdown spends most of its time on patterns that do not occur in the text. This skips them."""

    @cached_property
    def _searches(self) -> list[tuple[Any, Callable[[str], object]]]:
        patterns: Any = self.inlinePatterns
        return [(pattern, pattern.getCompiledRegExp().search) for pattern in patterns]

    def _InlineProcessor__handleInline(self, data: str, first: int = 0) -> str:
        apply = self._InlineProcessor__applyPattern  # type: ignore[attr-defined]
        for index, (pattern, search) in enumerate(
            () if isinstance(data, AtomicString) else self._searches[first:], first
        ):
            matched, start = bool(search(data)), 0
            while matched:
                data, matched, start = apply(pattern, data, index, start)
        return data


def skip_absent_patterns(markdown: Markdown) -> None:
    markdown.treeprocessors["inline"].__class__ = _QuickInlineProcessor


class _References(dict[str, Any]):
    """By the time a link's label is looked up, each code span in it has become a placeholder."""

    def __init__(self, inline: Any) -> None:
        self._inline = inline

    def _as_written(self, label: object) -> str:
        def code(placeholder: re.Match[str]) -> str:
            node = self._inline.stashed_nodes.get(placeholder[1])
            return f"`{html.unescape(node.text).lower()}`" if getattr(node, "tag", "") == "code" else ""

        return INLINE_PLACEHOLDER_RE.sub(code, str(label))

    def __contains__(self, label: object) -> bool:
        return super().__contains__(self._as_written(label))

    def __getitem__(self, label: str) -> Any:
        return super().__getitem__(self._as_written(label))


def allow_code_in_link_labels(markdown: Markdown) -> None:
    markdown.references = _References(markdown.treeprocessors["inline"])


def keep_text_in_braces(markdown: Markdown) -> None:
    """attr_list takes any braces at the end of a heading, cell or paragraph for attributes, `{id}` too."""
    lists = markdown.treeprocessors["attr_list"]
    only_attributes = r"\{(?=:|[ ]*(?:[#.][\w-]|[\w-]+=|data-|download\b))"
    for name in ("HEADER_RE", "BLOCK_RE", "INLINE_RE"):
        setattr(lists, name, re.compile(getattr(lists, name).pattern.replace(r"\{", only_attributes, 1)))


def share_highlighting(markdown: Markdown) -> None:
    """Highlights a block of code once, though every translation repeats it."""
    fences = next(
        each for each in markdown.registeredExtensions if isinstance(each, SuperFencesCodeExtension)
    )
    highlight: Callable[..., str] = fences.superfences[0]["formatter"]

    @lru_cache(maxsize=1024)
    def plain(source: str, language: str) -> str:
        return highlight(
            src=source, language=language, md=markdown, options={}, classes=[], id_value="", attrs={}
        )

    def formatter(src: str, language: str, md: Markdown, **rest: Any) -> str:
        return (
            highlight(src=src, language=language, md=md, **rest)
            if any(rest.values())
            else plain(src, language)
        )

    fences.superfences[0]["formatter"] = formatter
