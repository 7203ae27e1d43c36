"""Every reach past the public interfaces of MkDocs and static-i18n.

Material's scripts are reached into in `theme/assets/specmill/material.js` alone.
"""

import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jinja2 import Environment
from jinja2.ext import Extension
from mkdocs.commands.build import _build_page, _populate_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs_static_i18n.plugin import I18n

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


def remember_repeats(env: Environment, config: MkDocsConfig, *, driven: bool) -> None:
    """Lets templates render once what is the same on many pages.

    They call `once(macro, *key)` for a macro that gives the same for the same `key` and arguments. In a
    `driven` build no plugin can change Material's own parts from page to page, so they are treated alike.
    """
    results: dict[tuple[object, ...], str] = {}

    def once(macro: Callable[..., str], *key: object) -> Callable[..., str]:
        def call(*arguments: object) -> str:
            # MkDocs' pages cannot be hashed. They last as long as the environment does.
            own = (*key, *(each if isinstance(each, str | int) else id(each) for each in arguments))
            if own not in results:
                results[own] = macro(*arguments)
            return results[own]

        return call

    env.globals["once"] = once
    env.globals["include_once"] = lambda *key, caller: once(caller, *key)()
    # A plain dict is quicker than Jinja's own cache, which takes a lock.
    env.cache = {}
    if driven:
        env.add_extension(_RepeatedNavigation)
    if driven and not config.theme.custom_dir:
        env.add_extension(_RepeatedPartials)


class _RepeatedNavigation(Extension):
    """Most of a page is the entries of its neighbours, which Material renders anew for each of them."""

    _LOOP = "{% for item in nav_item.children %}\n              {% if not index or"
    _CALL = '{{ render(item, path ~ "_"'

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if not Path(filename or "").match("material/templates/partials/nav-item.html"):
            return source
        remembered = '{% set render_once = once(render, "nav", base_url, nav_item.active) %}'
        call = self._CALL.replace("render", "(render if item.active else render_once)")
        return source.replace(self._LOOP, remembered + self._LOOP).replace(self._CALL, call)


class _RepeatedPartials(Extension):
    """The icons, and the partials that depend only on the language and the way to the site's root."""

    _NAMES = "search|palette|logo|top|copyright|social|source|icons|javascripts/(?:base|palette|content)"
    _INCLUDE = re.compile(rf'{{% include ("partials/(?:{_NAMES})\.html"|"\.icons/[^%]*?) %}}')

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return self._INCLUDE.sub(
            r"{% call include_once(\1, specmill.language, base_url) %}\g<0>{% endcall %}", source
        )
