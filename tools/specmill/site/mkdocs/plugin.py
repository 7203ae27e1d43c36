"""The MkDocs plugin. With it, plain `mkdocs build` and `mkdocs serve` give the pages of `specmill site`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import material
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, pass_context
from jinja2.runtime import Context
from markupsafe import escape
from mkdocs.config.base import Config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority, get_plugin_logger
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from specmill.core.cache import Cache
from specmill.core.files import as_text
from specmill.core.findings import SpecmillError
from specmill.core.recursion import allow_deep_input
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site import mermaid
from specmill.site.extras import extras
from specmill.site.mkdocs import internals
from specmill.site.mkdocs.config import complete, language_options, palette, site_settings, theme_files
from specmill.site.mkdocs.pages import Converter, PlannedPage, nav_setting
from specmill.site.output import write_manifest
from specmill.site.pages.body import DIAGRAM, Body, Passage
from specmill.site.pages.content import Content
from specmill.site.pages.frame import frame_of, theme_values
from specmill.site.plan.edition import Edition, SitePage
from specmill.site.plan.origin import read_origin
from specmill.site.plan.planning import Site
from specmill.site.sources import site_sources
from specmill.site.words.catalogs import theme_language

if TYPE_CHECKING:
    from mkdocs.livereload import LiveReloadServer

MATERIAL = Path(material.__file__).parent / "templates"

_ABSOLUTE = re.compile(r"[/#]|[a-zA-Z][a-zA-Z0-9+.-]*:")
log = get_plugin_logger("specmill")


class NoOptions(Config):  # type: ignore[no-untyped-call]
    """The site takes its settings from the rest of mkdocs.yml."""


class SpecmillPlugin(BasePlugin[NoOptions]):  # type: ignore[no-untyped-call]
    _converter: Converter | None = None

    def start(self, config: MkDocsConfig, content: Content, *, driven: bool) -> None:
        """If `driven`, the caller builds the pages that it wants, and writes the other files."""
        self._content, site = content, content.site
        complete(config, content.has_tabs)
        self._driven, self._own_palette = driven, not config.theme.get("palette")
        self._converter = Converter(content, config, reuse=driven)
        options = language_options(config, site.tree.languages)
        languages = [
            options.get(tag, {}) | _language_settings(edition, site, options.get(tag, {}))
            for tag, edition in site.editions.items()
        ]
        self.languages = internals.install_languages(config, languages)
        self._names = {own["locale"]: own["name"] for own in languages}
        config.site_name = str(escape(site.name))

    @property
    def _edition(self) -> Edition:
        return self._content.site.editions[self.languages.current_language]

    @event_priority(100)
    def on_config(self, config: MkDocsConfig) -> None:
        if self._converter:
            return
        allow_deep_input()
        repo = Repo(Path(config.config_file_path).resolve().parent)
        try:
            tree = read_tree(repo)
            settings = site_settings(config, tree.languages, read_origin(repo))
            content = Content(Site(tree, settings, Cache(repo.root, "site", writable=False), ""))
            self.start(config, content, driven=False)
            for finding in content.all_findings():
                (log.info if finding.level == "notice" else log.warning)(str(SpecmillError(finding)))
        except SpecmillError as error:
            raise PluginError(str(error)) from error

    @event_priority(100)
    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        assert self._converter
        edition, site = self._edition, self._content.site
        pages = {page: PlannedPage(page, self._converter, config) for page in edition.pages.values()}
        is_written = bool(site.settings.navigations.get(edition.tag))
        config.nav = nav_setting(self._content.navigations[edition.tag], pages, is_written)
        assets = []
        if edition is site.base:
            wanted = theme_files(config, site.repo)
            assets = [
                file
                for file in files
                if file.src_dir != config.docs_dir and (file.generated_by or file.src_uri in wanted)
            ]
        return Files([*assets, *(page.file for page in pages.values())])

    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        assert env.loader
        env.loader = ChoiceLoader([env.loader, PrefixLoader({"material": FileSystemLoader(MATERIAL)})])
        env.trim_blocks = env.lstrip_blocks = True
        env.filters["url"] = _url
        internals.remember_repeats(env, config, driven=self._driven)

    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> Any:
        site, edition = self._content.site, self._edition
        planned = page.planned if isinstance(page, PlannedPage) else edition.pages[""]
        twins = site.twins(planned)
        links = {tag: site.settings.url + twin.url for tag, twin in twins.items() if twin}
        if site.base.tag in links:
            links["x-default"] = links[site.base.tag]
        alternates = [{"lang": tag, "link": link} for tag, link in links.items()]
        # `True` shows the menu of languages without hreflang links, which must be absolute.
        config.extra["alternate"] = len(twins) > 1 and (alternates if site.settings.url else True)
        if self._own_palette:
            config.theme["palette"] = palette(edition.say("Light mode"), edition.say("Dark mode"))
        frame = frame_of(site, planned)
        page.edit_url = frame.edit_url or None
        has_diagram = DIAGRAM in (page.content or "") and self._content.mermaid
        values = {
            **theme_values(site, planned, frame),
            "languages": [
                (tag, self._names[tag], (twin or site.editions[tag].pages[""]).url)
                for tag, twin in twins.items()
            ],
            "mermaid": has_diagram and mermaid.ADDRESS,
        }
        # What static-i18n gives to a repo's own templates.
        written_in = planned.document.language.tag if planned.document else edition.tag
        i18n = {
            "i18n_config": self.languages.config,
            "i18n_file_locale": written_in,
            "i18n_page_locale": edition.tag,
        }
        return {**context, **i18n, "specmill": values}

    @event_priority(-200)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if self._driven or self.languages.building:
            return
        content, out = self._content, Path(config.site_dir)

        def passages(page: SitePage) -> list[Passage]:
            body = content.site.store.get(content.body_key(page), Body)
            return body.passages if body else []

        found = extras(content, passages)
        for name, extra in found.items():
            extra.write(out, name)
        names = (as_text(path.relative_to(out).as_posix()) for path in out.rglob("*") if path.is_file())
        write_manifest(out, {*found, *(name for name in names if not name.startswith("."))})

    def on_serve(
        self, server: "LiveReloadServer", /, *, config: MkDocsConfig, builder: Callable[..., Any]
    ) -> None:
        for path in filter(Path.exists, site_sources(self._content.site.repo)):
            server.watch(str(path))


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
