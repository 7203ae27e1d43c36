"""The MkDocs plugin. With it, plain `mkdocs build` and `mkdocs serve` give the pages of `specmill site`."""

import re
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import material
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, pass_context
from jinja2.runtime import Context
from markupsafe import escape
from mkdocs.config.base import Config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority, get_plugin_logger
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
from specmill.site.mkdocs import internals
from specmill.site.mkdocs.config import THEME, complete, language_options, palette, site_settings
from specmill.site.mkdocs.files import LanguageBuild, menu_entries
from specmill.site.mkdocs.pages import READING, Pages, as_text_only
from specmill.site.output import files_in, write_manifest
from specmill.site.pages.content import Content
from specmill.site.pages.frame import frame_of, theme_values
from specmill.site.pages.markdown import SnippetGuard
from specmill.site.pages.templating import DIAGRAM
from specmill.site.plan.planning import Edition, Site, SitePage
from specmill.site.sources import read_origin, site_sources
from specmill.site.words import theme_language

if TYPE_CHECKING:
    from mkdocs.livereload import LiveReloadServer

MATERIAL = Path(material.__file__).parent / "templates"

_FIRST, _LAST = event_priority(1000), event_priority(-1000)
_ABSOLUTE = re.compile(r"[/#]|[a-zA-Z][a-zA-Z0-9+.-]*:")
_MATERIALS_STYLE = re.compile(r"<link [^<>]*assets/stylesheets/main\.[^<>]*>")
_MATERIALS_SCRIPT = re.compile(r"<script [^<>]*assets/javascripts/bundle\.[^<>]*></script>")
log = get_plugin_logger("specmill")


class NoOptions(Config):
    """The site takes its settings from the rest of mkdocs.yml."""


class SpecmillPlugin(BasePlugin[NoOptions]):
    """Its events run before or after those of all other plugins, which so do their work as without it."""

    _is_started = False
    _is_standalone = False
    """Whether plain `mkdocs` runs it, so that the findings go to its log."""

    def start(self, config: MkDocsConfig, content: Content, *, driven: bool) -> None:
        """If `driven`, the caller builds the pages that it wants, and writes the other files."""
        self._content, self._site, self._driven, self._is_started = content, content.site, driven, True
        site, self._is_for_mkdocs = content.site, content.site.tree.is_for_mkdocs
        self._is_styled = complete(config, content.has_tabs, self._is_for_mkdocs)
        self._own_palette = self._is_styled and not config.theme.get("palette")
        self.pages, self.built = Pages(content, config, reuse=driven), BuiltPages(content)
        self._titles: set[str | None] = set()
        self._docs_dir = config.docs_dir
        self.current: SitePage | None = None
        """The page that is being read or written."""
        if not driven and "pymdownx.snippets" in config.markdown_extensions:
            config.markdown_extensions.append(SnippetGuard(self._snippets_judge))  # type: ignore[arg-type]
        options = language_options(config, site.tree.languages)
        languages = [
            options.get(tag, {}) | _language_settings(edition, site, options.get(tag, {}))
            for tag, edition in site.editions.items()
        ]
        self._names = {own["locale"]: own["name"] for own in languages}
        if self._is_for_mkdocs:
            languages[0]["theme"] |= {"language": config.theme["language"]}
            languages[0]["theme"] |= {"direction": config.theme["direction"] or ""}
        else:
            config.site_name = str(escape(site.name))
        self.languages = internals.install_languages(config, site, languages)

    def _snippets_judge(self) -> Callable[[str, Path | None], bool]:
        """For the page that is being read. The blog renders a post's excerpt much later."""
        return partial(self.pages.may_include, self.current or self._site.base.pages[""])

    @_FIRST
    def on_config(self, config: MkDocsConfig) -> None:
        if not self._is_started:
            allow_deep_input()
            repo = Repo(Path(config.config_file_path).resolve().parent)
            try:
                tree = read_tree(repo)
                settings = site_settings(config, tree, read_origin(repo))
                content = Content(Site(tree, settings, Cache(repo.root, "site", writable=False), ""))
                self.start(config, content, driven=False)
            except SpecmillError as error:
                raise PluginError(str(error)) from error
            self._is_standalone = True
        site = self._site
        language = site.tree.languages.get((self.languages and self.languages.current_language) or "")
        edition = site.editions[language.tag] if language else site.base
        if edition is site.base:
            self._out = config.site_dir
        elif not (self._driven or site.settings.has_own_i18n):
            # What plugins write at the root, such as redirects and feeds, must stay the base language's.
            config.site_dir = tempfile.mkdtemp(dir=self._out)
        self.build = LanguageBuild(self._content, edition, config, self._docs_dir, driven=self._driven)

    @_FIRST
    def _choose_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        self.pages.take_extensions()
        return self.build.choose_files(files)

    @_LAST
    def _settle_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        self.build.settle_files(files)

    on_files = CombinedEvent(_choose_files, _settle_files)

    @_FIRST
    def _open_menu(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        self.build.open_menu()

    @_LAST
    def _settle_menu(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        self.build.settle_menu(nav, files)
        for item in menu_entries(nav.items) if self._site.settings.has_own_i18n else ():
            if self.build.edition is self._site.base:
                self._titles.add(item.title)
            elif item.title and item.title not in self._titles:
                # A plugin may have taken it from a file of the translation's own.
                item.title = as_text_only(item.title)

    on_nav = CombinedEvent(_open_menu, _settle_menu)

    def _planned(self, page: Page) -> SitePage:
        file, build = page.file, self.build
        if file.src_uri not in build.planned:
            build.planned[file.src_uri] = build.edition.add_from_plugin(file.src_uri, file.dest_uri)
        return build.planned[file.src_uri]

    @_LAST
    def on_pre_page(self, page: Page, /, *, config: MkDocsConfig, files: Files) -> None:
        planned = self.current = self._planned(page)
        READING.forbid(() if self._driven else self._content.ignored)
        if self.pages.renders(planned):
            self.pages.take_over(page, planned)

    @_FIRST
    def _guard_meta(self, markdown: str, /, *, page: Page, **_: Any) -> None:
        self.pages.guard_meta(page, self._planned(page))

    @event_priority(49)
    def _guard_shared_meta(self, markdown: str, /, *, page: Page, **_: Any) -> None:
        self.pages.guard_shared_meta(page, self._planned(page))

    on_page_markdown = CombinedEvent(_guard_meta, _guard_shared_meta)

    @_FIRST
    def _guard_content(self, html: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        planned = self._planned(page)
        return html if self.pages.renders(planned) else self.pages.guard_content(page, planned, html)

    @_LAST
    def _complete_links(self, html: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        planned, self.current = self._planned(page), None
        READING.forbid(())
        if self.pages.renders(planned) or not planned.document:
            return html
        return self._content.linker.completed(planned, html, self.build.places)

    on_page_content = CombinedEvent(_guard_content, _complete_links)

    def on_build_error(self, *, error: Exception) -> None:
        READING.forbid(())

    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        assert env.loader
        folders = {"material": MATERIAL, "specmill": THEME / "specmill"}
        loaders = {name: FileSystemLoader(folder) for name, folder in folders.items()}
        env.loader, self._env = ChoiceLoader([env.loader, PrefixLoader(loaders)]), env
        if not self._is_for_mkdocs:
            env.trim_blocks = env.lstrip_blocks = True
            env.filters["url"] = _url
            internals.remember_repeats(env, config, driven=self._driven)

    @_LAST
    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> Any:
        site, planned = self._site, self._planned(page)
        edition, frame, self.current = planned.edition, frame_of(site, planned), planned
        for excerpt in internals.blog_excerpts(context):
            excerpt.content = self.pages.guarded(self._planned(excerpt.post), excerpt.content)
        if not self._driven:
            self.built.add(planned, page.title or "", page.content or "", self.pages.passages(page, planned))
        if self._own_palette:
            config.theme["palette"] = palette(edition.say("Light mode"), edition.say("Dark mode"))
        twins = site.twins(planned)
        menu = [
            (tag, self._names[tag], (twin or site.editions[tag].pages[""]).url) for tag, twin in twins.items()
        ]
        # A page that Material swaps in without a load brings no scripts of its own.
        may_draw = DIAGRAM in (page.content or "") or "navigation.instant" in (config.theme["features"] or ())
        values = {
            **theme_values(site, planned, frame),
            "languages": menu,
            "is_wrapped": planned.is_fallback or self.pages.renders(planned),
            "mermaid": may_draw and next(iter(self._content.mermaid), None),
        }
        # What static-i18n gives to a repo's own templates.
        written_in = planned.document.language.tag if planned.document else edition.tag
        i18n = {
            "i18n_config": self.languages and self.languages.config,
            "i18n_file_locale": written_in,
            "i18n_page_locale": edition.tag,
        }
        self._context = {**(i18n if self.languages else {}), **context, "specmill": values}
        if self._is_for_mkdocs:
            page.content = self._part("content")
            if len(menu) > 1 and not hasattr(page.file, "alternates"):
                internals.show_languages(config, menu)
        else:
            page.edit_url = frame.edit_url or None
            # `True` shows the menu of languages without hreflang links, which must be absolute.
            config.extra["alternate"] = len(twins) > 1 and (not site.settings.url or _alternates(site, twins))
        return self._context

    @_FIRST
    def on_template_context(self, context: TemplateContext, /, **_: Any) -> Any:
        home = self.build.edition.pages[""]
        self._context = {**context, "specmill": theme_values(self._site, home, frame_of(self._site, home))}
        return self._context

    def _part(self, name: str) -> str:
        return self._env.get_template(f"specmill/{name}.html").render(self._context)

    @_FIRST
    def on_post_page(self, output: str, /, **_: Any) -> str:
        """Adds our styles and scripts to the repo's own theme, whichever of its templates wrote the page."""
        self.current = None
        if not self._is_for_mkdocs:
            return output
        output = _MATERIALS_STYLE.sub(lambda own: own[0] + self._part("styles"), output, 1)
        return _MATERIALS_SCRIPT.sub(
            lambda own: self._part("before") + own[0] + self._part("after"), output, 1
        )

    on_post_template = on_post_page

    @_LAST
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        out, own = Path(self._out), Path(config.site_dir)
        if own != out:
            for path in files_in(own).values():
                if not (target := out / path.relative_to(own)).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(target)
            shutil.rmtree(own)
            config.site_dir = self._out
        if self.languages and self.languages.building:
            return
        if self._is_for_mkdocs:
            shutil.copytree(THEME / "assets", out / "assets", dirs_exist_ok=True)
        ours = self.built.complete(out)
        write_manifest(out, {*ours, *(name for name in files_in(out) if not name.startswith("."))})
        for finding in self._content.all_findings() if self._is_standalone else ():
            (log.info if finding.level == "notice" else log.warning)(str(SpecmillError(finding)))

    def on_serve(
        self, server: "LiveReloadServer", /, *, config: MkDocsConfig, builder: Callable[..., Any]
    ) -> None:
        for path in filter(Path.exists, site_sources(self._site.repo)):
            server.watch(str(path))


def _alternates(site: Site, twins: dict[str, SitePage | None]) -> list[dict[str, str]]:
    links = {tag: site.settings.url + twin.url for tag, twin in twins.items() if twin}
    if site.base.tag in links:
        links["x-default"] = links[site.base.tag]
    return [{"lang": tag, "link": link} for tag, link in links.items()]


def _language_settings(edition: Edition, site: Site, written: dict[str, Any]) -> dict[str, Any]:
    language = edition.language
    return {
        "locale": edition.tag,
        "name": written.get("name") or edition.language.name,
        "default": edition is site.base,
        "build": True,
        "link": f"/{edition.prefix}",
        "nav": None,
        "theme": {"direction": language.direction}
        | written.get("theme", {})
        | {"language": theme_language(language)},
    }


@pass_context
def _url(context: Context, value: object) -> str:
    """As the filter of MkDocs, but by way of the site's root, which is far quicker to work out."""
    path = str(value)
    return path if _ABSOLUTE.match(path) else f"{context['base_url']}/{path.removeprefix('./')}"
