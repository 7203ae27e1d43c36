"""The MkDocs plugin. With it, plain `mkdocs build` and `mkdocs serve` give the pages of `specmill site`."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader
from markupsafe import escape
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import CombinedEvent, get_plugin_logger
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from specmill.core.cache import Cache
from specmill.core.findings import SpecmillError
from specmill.core.recursion import allow_deep_input
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.extras import BuiltPages
from specmill.site.mkdocs import patches
from specmill.site.mkdocs.config import THEME, apply_defaults, i18n_options, site_settings
from specmill.site.mkdocs.files import LanguageBuild, walk_nav
from specmill.site.mkdocs.pages import FIRST, LAST, PageEvents, without_markup
from specmill.site.output import files_in, write_manifest
from specmill.site.pages.content import Content
from specmill.site.pages.header import page_header, theme_values
from specmill.site.pages.templating import DIAGRAM
from specmill.site.plan.planning import Site, SitePage, Subsite
from specmill.site.sources import read_origin, site_sources
from specmill.site.words import theme_language

_log = get_plugin_logger("specmill")


class SpecmillPlugin(PageEvents):
    """Adds to `PageEvents` the events for the settings, the files, the theme and the finished site.

    Most run before or after those of all other plugins, so that these work as they would without specmill.
    The events stand in the order in which they run, once for each language.
    """

    _is_started = False
    _is_standalone = False
    """Whether plain `mkdocs` runs the plugin, in which case the findings go to its log."""

    def start(self, config: MkDocsConfig, content: Content, *, is_incremental: bool) -> None:
        site = content.site
        self._is_started = True
        self._has_our_palette = apply_defaults(config, content.has_tabs, site.tree.is_for_mkdocs)
        super().start(config, content, is_incremental=is_incremental)
        self._built_pages = BuiltPages(content)
        self._source_nav_titles: set[str | None] = set()
        self._docs_dir = config.docs_dir
        configured = i18n_options(config, site.tree)
        languages = [
            _language_options(subsite, site, configured.get(tag, {}))
            for tag, subsite in site.subsites.items()
        ]
        self._language_names = {options["locale"]: options["name"] for options in languages}
        if self._is_for_mkdocs:
            languages[0]["theme"] |= {
                "language": config.theme["language"],
                "direction": config.theme["direction"] or "",
            }
        else:
            config.site_name = str(escape(site.name))
        self.i18n = patches.install_plugins(config, site, languages)

    def _start_standalone(self, config: MkDocsConfig) -> None:
        """Plans the site for plain `mkdocs`, where no `Backend` has done it."""
        allow_deep_input()
        repo = Repo(Path(config.config_file_path).resolve().parent)
        try:
            tree = read_tree(repo)
            settings = site_settings(config, tree, read_origin(repo))
            site = Site(tree, settings, Cache(repo.root, "site", writable=False), "")
            self.start(config, Content(site), is_incremental=False)
        except SpecmillError as error:
            raise PluginError(str(error)) from error
        self._is_standalone = True

    @FIRST
    def on_config(self, config: MkDocsConfig) -> None:
        if not self._is_started:
            self._start_standalone(config)
        site = self._site
        language = site.tree.languages.get((self.i18n and self.i18n.current_language) or "")
        subsite = site.subsites[language.tag] if language else site.base
        if subsite is site.base:
            self._out = config.site_dir
        elif not (self._is_incremental or site.settings.has_own_i18n):
            # What plugins write at the root, such as redirects and feeds, must stay the base language's.
            config.site_dir = tempfile.mkdtemp(dir=self._out)
        self.language = LanguageBuild(
            self._content, subsite, config, self._docs_dir, is_incremental=self._is_incremental
        )

    @FIRST
    def _before_files(self, files: Files, /, **_: Any) -> Files:
        self._load_extensions()
        return self.language.before_files(files)

    @LAST
    def _after_files(self, files: Files, /, **_: Any) -> None:
        self.language.after_files(files)

    on_files = CombinedEvent(_before_files, _after_files)

    @FIRST
    def _before_nav(self, nav: Navigation, /, **_: Any) -> None:
        self.language.before_nav()

    @LAST
    def _after_nav(self, nav: Navigation, /, *, files: Files, **_: Any) -> None:
        self.language.after_nav(nav, files)
        for item in walk_nav(nav.items) if self._site.settings.has_own_i18n else ():
            if self.language.subsite is self._site.base:
                self._source_nav_titles.add(item.title)
            elif item.title and item.title not in self._source_nav_titles:
                # A plugin may have taken the title from a file in the translation's folder.
                item.title = without_markup(item.title)

    on_nav = CombinedEvent(_before_nav, _after_nav)

    def on_env(self, env: Environment, /, *, config: MkDocsConfig, **_: Any) -> None:
        assert env.loader
        # The prefixes let our `base.html` extend Material's, and let a MkDocs site find our parts.
        prefixed = {
            "material": FileSystemLoader(patches.MATERIAL_TEMPLATES),
            "specmill": FileSystemLoader(THEME / "specmill"),
        }
        env.loader, self._env = ChoiceLoader([env.loader, PrefixLoader(prefixed)]), env
        if not self._is_for_mkdocs:
            env.trim_blocks = env.lstrip_blocks = True
            patches.speed_up_templates(env, config, is_incremental=self._is_incremental)

    @FIRST
    def on_template_context(self, context: TemplateContext, /, **_: Any) -> Any:
        """Gives a template that is no page, such as `404.html`, the values of the home page."""
        home = self.language.subsite.pages[""]
        self._context = {**context, "specmill": theme_values(self._site, home, page_header(self._site, home))}
        return self._context

    @LAST
    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, **_: Any
    ) -> Any:
        """Gives the templates the value `specmill`, and sets what Material reads from the settings."""
        site = self._site
        planned = self.current_page = self.language.planned(page.file)
        header, twins = page_header(site, planned), site.in_each_language(planned)
        for excerpt in patches.blog_excerpts(context):
            excerpt.content = self._sanitized(self.language.planned(excerpt.post.file), excerpt.content)
        if not self._is_incremental:
            self._built_pages.add(
                planned, page.title or "", page.content or "", self._search_passages(page, planned)
            )
        if self._has_our_palette:
            config.theme["palette"] = _palette(planned.subsite)
        menu = [
            (tag, self._language_names[tag], (twin or site.subsites[tag].pages[""]).url)
            for tag, twin in twins.items()
        ]
        # With instant navigation any page needs Mermaid, since a page that is swapped in brings no scripts.
        may_draw = DIAGRAM in (page.content or "") or "navigation.instant" in (config.theme["features"] or ())
        # A repo's own templates may expect these values from static-i18n.
        i18n_values = self.i18n and {
            "i18n_config": self.i18n.config,
            "i18n_file_locale": planned.document.language.tag if planned.document else planned.subsite.tag,
            "i18n_page_locale": planned.subsite.tag,
        }
        self._context = {
            **(i18n_values or {}),
            **context,
            "specmill": {
                **theme_values(site, planned, header),
                "languages": menu,
                "is_wrapped": planned.is_fallback or self._we_render(planned),
                "mermaid": may_draw and next(iter(self._content.mermaid), None),
            },
        }
        if self._is_for_mkdocs:
            page.content = self._render_part("content")
            patches.fill_language_menu(page, config, menu)
        else:
            page.edit_url = header.edit_url or None
            # `True` shows the menu of languages without hreflang links, which must be absolute.
            config.extra["alternate"] = len(twins) > 1 and (not site.settings.url or _alternates(site, twins))
        return self._context

    def _render_part(self, name: str) -> str:
        return self._env.get_template(f"specmill/{name}.html").render(self._context)

    @FIRST
    def on_post_page(self, output: str, /, **_: Any) -> str:
        self.current_page = None
        return patches.with_our_assets(output, self._render_part) if self._is_for_mkdocs else output

    on_post_template = on_post_page

    @LAST
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        """Moves a language's files into the site. After the last language, it adds specmill's other files."""
        out, language_out = Path(self._out), Path(config.site_dir)
        if language_out != out:
            for path in files_in(language_out).values():
                if not (target := out / path.relative_to(language_out)).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(target)
            shutil.rmtree(language_out)
            config.site_dir = self._out
        # static-i18n builds the other languages from within the base language's `on_post_build`.
        if self.i18n and self.i18n.building:
            return
        if self._is_for_mkdocs:
            shutil.copytree(THEME / "assets", out / "assets", dirs_exist_ok=True)
        added = self._built_pages.complete(out)
        write_manifest(out, {*added, *(name for name in files_in(out) if not name.startswith("."))})
        for finding in self._content.all_findings() if self._is_standalone else ():
            (_log.info if finding.level == "notice" else _log.warning)(str(SpecmillError(finding)))

    def on_serve(self, server: Any, /, **_: Any) -> None:
        for path in filter(Path.exists, site_sources(self._site.repo)):
            server.watch(str(path))


def _language_options(subsite: Subsite, site: Site, configured: dict[str, Any]) -> dict[str, Any]:
    """Completes a language's entry in static-i18n's `languages`. `configured` is the one in mkdocs.yml."""
    return configured | {
        "locale": subsite.tag,
        "name": configured.get("name") or subsite.language.name,
        "default": subsite is site.base,
        "build": True,
        "link": f"/{subsite.prefix}",
        "nav": None,
        "theme": {
            "direction": subsite.language.direction,
            **configured.get("theme", {}),
            "language": theme_language(subsite.language),
        },
    }


def _palette(subsite: Subsite) -> list[dict[str, Any]]:
    """Returns a `theme.palette` that follows the system, with a switch in the subsite's language."""
    labels = {"light": subsite.say("Light mode"), "dark": subsite.say("Dark mode")}
    return [
        {
            "media": f"(prefers-color-scheme: {media})",
            "scheme": scheme,
            "toggle": {"icon": f"material/{icon}", "name": labels[other]},
        }
        for media, scheme, icon, other in (
            ("light", "default", "weather-night", "dark"),
            ("dark", "slate", "weather-sunny", "light"),
        )
    ]


def _alternates(site: Site, twins: dict[str, SitePage | None]) -> list[dict[str, str]]:
    """Returns a page's hreflang links, in the form of `extra.alternate`."""
    links = {tag: site.settings.url + twin.url for tag, twin in twins.items() if twin}
    if site.base.tag in links:
        links["x-default"] = links[site.base.tag]
    return [{"lang": tag, "link": link} for tag, link in links.items()]
