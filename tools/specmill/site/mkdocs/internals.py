"""Every reach past the public interfaces of MkDocs and static-i18n.

Material's scripts are reached into in `theme/assets/specmill/material.js` alone.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from traceback import walk_tb
from types import SimpleNamespace
from typing import Any, cast

from jinja2 import Environment
from jinja2.ext import Extension
from mkdocs.commands.build import _build_page, _populate_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import BasePlugin, PluginCollection, event_priority, get_plugins
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Navigation, _add_parent_links, _data_to_navigation
from mkdocs.structure.pages import Page
from mkdocs_static_i18n.plugin import I18n

from specmill.site.mkdocs.config import OWN_PLUGINS
from specmill.site.plan.planning import Site


class LanguageLoop(I18n):  # type: ignore[misc]
    """static-i18n builds each language, with its settings and translated titles. It pairs files by name and
    merges the search indexes, so those two jobs are taken from it."""

    def _leave(self, *_: object, **__: object) -> None:
        """Does nothing."""

    on_files = extend_search_entries = reconfigure_search_index = _leave

    def _keep(self, value: Any, *_: object) -> Any:
        return value

    reconfigure_page_context = reconfigure_material_blog = _keep

    @event_priority(50)
    def on_page_markdown(self, markdown: str, **rest: Any) -> Any:
        """It goes through every line, even with no title of an admonition to translate."""
        has_titles = self.current_language_config.admonition_translations
        return super().on_page_markdown(markdown, **rest) if has_titles else markdown

    def reset_to_original_config(self, config: MkDocsConfig) -> Any:
        """It hands out its saved settings to be changed, so one language's would reach the next."""
        saved = deepcopy((self.original_configs, self.original_theme_configs))  # type: ignore[has-type]
        super().reset_to_original_config(config)
        self.original_configs, self.original_theme_configs = saved
        return config

    def build_only(self, tag: str) -> None:
        self.current_language, self.building = tag, True


def install_languages(config: MkDocsConfig, site: Site, languages: list[dict[str, Any]]) -> I18n | None:
    """The plugin that builds the languages with these settings. A MkDocs site in one needs none."""
    own, is_for_mkdocs = config.plugins.get("i18n"), site.tree.is_for_mkdocs
    stays = {"i18n": site.settings.has_own_i18n, "search": False, "material/search": is_for_mkdocs}
    for name in (name for name in stays if not stays[name]):
        plugin: BasePlugin[Any] | None = config.plugins.pop(name, None)
        for handlers in config.plugins.events.values() if plugin else ():
            handlers[:] = [each for each in handlers if getattr(each, "__self__", None) is not plugin]
    theirs = [name for name in config.plugins if name != "specmill"]
    # Material shows its search box only if it finds this entry.
    if not is_for_mkdocs:
        config.plugins["material/search"] = SimpleNamespace(config=SimpleNamespace(enabled=True))  # type: ignore[assignment]
    elif "material/search" not in config.plugins:
        search = config.plugins["material/search"] = get_plugins()["material/search"].load()()
        search.load_config({})
    if own or languages[1:] or not is_for_mkdocs:
        _add_languages(config, site, languages)
    # Some plugins insist on being listed last. Setting an entry would register its events again.
    dict.update(config.plugins, {name: config.plugins.pop(name) for name in theirs})
    return config.plugins.get("i18n")


def _add_languages(config: MkDocsConfig, site: Site, languages: list[dict[str, Any]]) -> None:
    loop = LanguageLoop()
    # The plugin refuses tags such as fil and es-419, which it builds well enough.
    loop.load_config(
        {"languages": [each | {"locale": "en"} for each in languages], "reconfigure_search": False}
    )
    for options, edition in zip(loop.config.languages, site.editions.values(), strict=True):
        options.locale = edition.prefix[:-1] or edition.tag
    if own := config.plugins.get("i18n"):
        # A language's folder needs no entry.
        declared = {site.tree.languages.get(each.locale) for each in own.config["languages"]}
        others = loop.config.languages[1:]
        own.config["languages"] += [
            each for each in others if site.tree.languages.get(each.locale) not in declared
        ]
    else:
        # static-i18n lets a language override only a value of the same type.
        config.theme["direction"] = config.theme["direction"] or ""
        config.plugins["i18n"] = loop


def forget_plugins() -> None:
    """MkDocs would hand a later build of this process the plugins that have been shut down."""
    cast(Any, MkDocsConfig).plugins.plugin_cache.clear()


def show_languages(config: MkDocsConfig, menu: list[tuple[str, str, str]]) -> None:
    """Fills Material's menu with the tag, the name and the address of each language."""
    entries = [{"lang": tag, "name": name, "link": url} for tag, name, url in menu]
    if "alternate" in vars(config.extra):
        # static-i18n hides the setting behind an attribute of the same name.
        vars(config.extra)["alternate"] = entries
    elif isinstance(config.plugins["i18n"], LanguageLoop):
        config.extra["alternate"] = entries


def forget_address(file: File, config: MkDocsConfig) -> None:
    """Has MkDocs work out the address of a file that has moved."""
    vars(file).pop("url", None)
    if file.page:
        file.page._set_canonical_url(config.site_url)


def menu_of(setting: list[Any], files: Files, config: MkDocsConfig) -> list[Any]:
    """The entries for a part of `nav`."""
    items: list[Any] = _data_to_navigation(setting, files, config)
    _add_parent_links(items)
    return items


def blog_excerpts(context: Mapping[str, Any]) -> list[Any]:
    """Material's blog renders the start of each post a second time, and past all events."""
    return [each for each in context.get("posts") or () if isinstance(each, Page) and hasattr(each, "post")]


def failed_plugin(error: BaseException, config: MkDocsConfig) -> str | None:
    """The name of the plugin or hook in whose event the error arose."""
    causes = (each.__traceback__ for each in (error, error.__context__) if each)
    frames = [frame for cause in causes for frame, _ in walk_tb(cause)]
    events = [frame for frame in frames if frame.f_code is PluginCollection.run_event.__code__]
    names = [config.plugins._event_origins.get(frame.f_locals["method"]) for frame in events]
    return next((name for name in reversed(names) if name not in OWN_PLUGINS), None)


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
