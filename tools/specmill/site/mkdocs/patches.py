"""Every patch of MkDocs, static-i18n and Material: private names, replaced methods and rewritten text.

`tests/site/test_patches.py` has a test for each, which fails when an upgrade moves what it relies on. The
patches of Material's scripts have to run in the browser, and are in `theme/assets/specmill/material.js`.
"""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from traceback import walk_tb
from types import SimpleNamespace
from typing import Any, cast

import material
from jinja2 import Environment, pass_context
from jinja2.ext import Extension
from jinja2.runtime import Context
from mkdocs.commands.build import _build_page, _populate_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import PluginCollection, event_priority, get_plugins
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Navigation, _add_parent_links, _data_to_navigation
from mkdocs.structure.pages import Page
from mkdocs_static_i18n.plugin import I18n

from specmill.site.mkdocs.config import KNOWN_PLUGINS
from specmill.site.plan.planning import Site

MATERIAL_TEMPLATES = Path(material.__file__).parent / "templates"
AFTER_META_PLUGIN = event_priority(49)
"""Runs an `on_page_markdown` handler right after that of Material's meta plugin, which has priority 50."""
MATERIAL_DIAGRAM = re.compile(r'<pre class="mermaid"><code>(.*?)</code></pre>', re.S)
"""A diagram in the form that Material's script draws, with no limit on what the diagram may load."""

_ABSOLUTE_URL = re.compile(r"[/#]|[a-zA-Z][a-zA-Z0-9+.-]*:")
_MATERIAL_STYLE = re.compile(r"<link [^<>]*assets/stylesheets/main\.[^<>]*>")
_MATERIAL_SCRIPT = re.compile(r"<script [^<>]*assets/javascripts/bundle\.[^<>]*></script>")
_NAV_ITEM_REWRITES = {
    "{% for item in nav_item.children %}\n              {% if not index or": (
        '{% set render_once = once(render, "nav", base_url, nav_item.active) %}'
        "{% for item in nav_item.children %}\n              {% if not index or"
    ),
    '{{ render(item, path ~ "_"': '{{ (render if item.active else render_once)(item, path ~ "_"',
}
_INVARIANT_INCLUDE = re.compile(
    r'{% include ("partials/(?:search|palette|logo|top|copyright|social|source|icons'
    r'|javascripts/(?:base|palette|content))\.html"|"\.icons/[^%]*?) %}'
)
"""Matches an icon, or a partial that depends only on the language and on the way to the site's root."""


# MkDocs


class PageFile(File):
    """A page whatever its suffix. MkDocs would not take `.mdx` for one."""

    def is_documentation_page(self) -> bool:
        return True


class StaticFile(File):
    """A file that is copied whatever its suffix. MkDocs would render `.markdown` as a page."""

    def is_documentation_page(self) -> bool:
        return False


def write_page(page: Page, config: MkDocsConfig, files: Files, nav: Navigation, env: Environment) -> None:
    """Reads, renders and writes one page. MkDocs' public `build` can only do that for all of them."""
    _populate_page(page, config, files)
    _build_page(page, config, [], nav, env)


def replace_page_steps(
    page: Page, title: str, read: Callable[[MkDocsConfig], None], render: Callable[..., None]
) -> None:
    """Has specmill read and render a page. No event can replace these two steps of MkDocs.

    The page keeps its class, and a plugin's subclass such as a blog post keeps its own way of reading.
    """
    if type(page).read_source is Page.read_source:
        page.read_source = read  # type: ignore[method-assign, assignment]
        vars(page).setdefault("title", title)
    page.render = render  # type: ignore[method-assign]


def reset_url(file: File, config: MkDocsConfig) -> None:
    """Has MkDocs work out the URLs of a file that has moved, since it caches them."""
    vars(file).pop("url", None)
    if file.page:
        file.page._set_canonical_url(config.site_url)


def nav_items(setting: list[Any], files: Files, config: MkDocsConfig) -> list[Any]:
    """Makes navigation items from a part of `nav`. MkDocs' public function takes only the whole setting."""
    items: list[Any] = _data_to_navigation(setting, files, config)
    _add_parent_links(items)
    return items


def clear_plugin_cache() -> None:
    """Keeps MkDocs from giving the next build of this process the plugins that the last one shut down."""
    cast(Any, MkDocsConfig).plugins.plugin_cache.clear()


def failed_plugin(error: BaseException, config: MkDocsConfig) -> str | None:
    """Returns the name of the plugin or hook whose event raised the error. MkDocs does not report it."""
    tracebacks = (cause.__traceback__ for cause in (error, error.__context__) if cause)
    frames = [frame for traceback in tracebacks for frame, _ in walk_tb(traceback)]
    events = [frame for frame in frames if frame.f_code is PluginCollection.run_event.__code__]
    names = [config.plugins._event_origins.get(frame.f_locals["method"]) for frame in events]
    return next((name for name in reversed(names) if name not in KNOWN_PLUGINS), None)


def install_plugins(config: MkDocsConfig, site: Site, languages: list[dict[str, Any]]) -> I18n | None:
    """Replaces the plugins for search and languages, and returns the one that now builds the languages.

    `languages` is the value for static-i18n's option of that name. A MkDocs site in one language gets none.
    """
    plugins, is_for_mkdocs = config.plugins, site.tree.is_for_mkdocs
    needs_i18n = "i18n" in plugins or len(languages) > 1 or not is_for_mkdocs
    stays = {
        "i18n": site.settings.has_own_i18n,
        "search": False,
        "material/search": is_for_mkdocs,
    }
    for plugin in [plugins.pop(name) for name in stays if name in plugins and not stays[name]]:
        # MkDocs has no way to unregister a plugin's events.
        for handlers in plugins.events.values():
            handlers[:] = [method for method in handlers if getattr(method, "__self__", None) is not plugin]
    repo_plugins = [name for name in plugins if name != "specmill"]
    # Material shows its search box only if it finds this entry.
    if not is_for_mkdocs:
        plugins["material/search"] = SimpleNamespace(config=SimpleNamespace(enabled=True))  # type: ignore[assignment]
    elif "material/search" not in plugins:
        search = plugins["material/search"] = get_plugins()["material/search"].load()()
        search.load_config({})
    if needs_i18n:
        _install_i18n(config, site, languages)
    # Some plugins insist on being listed last. Assigning an entry would register its events a second time.
    dict.update(plugins, {name: plugins.pop(name) for name in repo_plugins})
    return plugins.get("i18n")


@pass_context
def _url_from_root(context: Context, value: object) -> str:
    """Replaces MkDocs' `url` filter. A URL by way of the site's root is far quicker to work out."""
    path = str(value)
    return path if _ABSOLUTE_URL.match(path) else f"{context['base_url']}/{path.removeprefix('./')}"


# static-i18n


class LanguageLoop(I18n):  # type: ignore[misc]
    """static-i18n, reduced to building each language with its settings and translated titles.

    The stock plugin also pairs files by their names and merges the search indexes. Specmill does both itself.
    """

    def _leave_unchanged(self, value: Any, *_: object, **__: object) -> Any:
        return value

    on_files = reconfigure_page_context = reconfigure_material_blog = _leave_unchanged
    extend_search_entries = reconfigure_search_index = _leave_unchanged

    @event_priority(50)
    def on_page_markdown(self, markdown: str, **arguments: Any) -> Any:
        """Skips the stock event, which scans every line, if there is no admonition title to translate."""
        has_titles = self.current_language_config.admonition_translations
        return super().on_page_markdown(markdown, **arguments) if has_titles else markdown

    def reset_to_original_config(self, config: MkDocsConfig) -> Any:
        """Keeps one language's settings from the next. The stock method hands out its saved ones uncopied."""
        saved = deepcopy((self.original_configs, self.original_theme_configs))  # type: ignore[has-type]
        super().reset_to_original_config(config)
        self.original_configs, self.original_theme_configs = saved
        return config

    def select(self, tag: str) -> None:
        """Switches to a language, as the stock plugin's own loop does before it builds one."""
        self.current_language, self.building = tag, True


def _install_i18n(config: MkDocsConfig, site: Site, languages: list[dict[str, Any]]) -> None:
    """Adds a `LanguageLoop`. If the repo's own static-i18n stays, that gets the languages that it lacks."""
    loop = LanguageLoop()
    # The plugin's validation refuses tags such as fil and es-419, although it builds them well enough.
    loop.load_config(
        {
            "languages": [options | {"locale": "en"} for options in languages],
            "reconfigure_search": False,
        }
    )
    for options, subsite in zip(loop.config.languages, site.subsites.values(), strict=True):
        options.locale = subsite.prefix[:-1] or subsite.tag
    if stock := config.plugins.get("i18n"):
        # A language that has a folder need not be listed in mkdocs.yml.
        listed = {site.tree.languages.get(options.locale) for options in stock.config["languages"]}
        stock.config["languages"] += [
            options
            for options in loop.config.languages[1:]
            if site.tree.languages.get(options.locale) not in listed
        ]
    else:
        # static-i18n lets a language override a theme's value only with one of the same type.
        config.theme["direction"] = config.theme["direction"] or ""
        config.plugins["i18n"] = loop


def fill_language_menu(page: Page, config: MkDocsConfig, menu: list[tuple[str, str, str]]) -> None:
    """Gives Material's menu each language's tag, name and URL, on a page that static-i18n has not paired."""
    if len(menu) < 2 or hasattr(page.file, "alternates"):
        return
    entries = [{"lang": tag, "name": name, "link": url} for tag, name, url in menu]
    if "alternate" in vars(config.extra):
        # static-i18n hides the setting behind an attribute of the same name.
        vars(config.extra)["alternate"] = entries
    elif isinstance(config.plugins["i18n"], LanguageLoop):
        config.extra["alternate"] = entries


# Material


def blog_excerpts(context: Mapping[str, Any]) -> list[Any]:
    """Returns the excerpts that a blog page shows. Material renders them without running any event."""
    return [item for item in context.get("posts") or () if isinstance(item, Page) and hasattr(item, "post")]


def with_our_assets(html: str, render: Callable[[str], str]) -> str:
    """Adds our style and scripts beside Material's. `render` renders a template of `theme/specmill/`.

    This rewrites the finished page, since a MkDocs site's own templates may override any block.
    """
    html = _MATERIAL_STYLE.sub(lambda style: style[0] + render("styles"), html, 1)
    return _MATERIAL_SCRIPT.sub(lambda script: render("before") + script[0] + render("after"), html, 1)


def speed_up_templates(env: Environment, config: MkDocsConfig, *, is_incremental: bool) -> None:
    """Lets the templates render only once what is the same on many pages.

    A template calls `once(macro, *key)` on a macro whose result depends only on `key` and its arguments. In
    an incremental build no plugin can change Material's parts from page to page, so its templates are
    rewritten to do that too.
    """
    results: dict[tuple[object, ...], str] = {}

    def once(macro: Callable[..., str], *key: object) -> Callable[..., str]:
        def call(*arguments: object) -> str:
            # MkDocs' pages cannot be hashed, but they live as long as the environment, so their ids will do.
            call_key = (*key, *(value if isinstance(value, str | int) else id(value) for value in arguments))
            if call_key not in results:
                results[call_key] = macro(*arguments)
            return results[call_key]

        return call

    env.globals["once"] = once
    env.globals["include_once"] = lambda *key, caller: once(caller, *key)()
    env.filters["url"] = _url_from_root
    # A plain dict is quicker than Jinja's own cache of templates, which takes a lock.
    env.cache = {}
    if is_incremental:
        env.add_extension(_NavigationOnce)
    if is_incremental and not config.theme.custom_dir:
        env.add_extension(_IncludesOnce)


class _NavigationOnce(Extension):
    """Renders an inactive navigation item once. Such items are most of a page, and Material repeats them."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if Path(filename or "") == MATERIAL_TEMPLATES / "partials/nav-item.html":
            for old, new in _NAV_ITEM_REWRITES.items():
                if old not in source:
                    raise LookupError(f"Material's {name} has changed, and no longer has {old!r}")
                source = source.replace(old, new)
        return source


class _IncludesOnce(Extension):
    """Renders each `_INVARIANT_INCLUDE` once for a language and a depth of folders."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return _INVARIANT_INCLUDE.sub(
            r"{% call include_once(\1, specmill.language, base_url) %}\g<0>{% endcall %}", source
        )
