"""Runs MkDocs for the rest of the site. Another site generator would have to supply only `Backend`.

An incremental build writes single pages, with the steps and events of `mkdocs build`. If a plugin may read
any file, or the docs are written for MkDocs, a full build runs `mkdocs build` itself.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from jinja2 import Environment, MemcachedBytecodeCache, TemplateNotFound, TemplateSyntaxError
from mkdocs.commands.build import build
from mkdocs.exceptions import MkDocsException
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation, get_navigation
from mkdocs.structure.toc import get_toc

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.docs.tree import Tree
from specmill.site.extras import ExtraFile, extra_files
from specmill.site.mkdocs import patches
from specmill.site.mkdocs.config import impure_parts, logged_findings, read_config, site_settings, theme_files
from specmill.site.mkdocs.files import LanguageBuild
from specmill.site.mkdocs.plugin import SpecmillPlugin
from specmill.site.output import MANIFEST, BuiltFile, files_in, fresh_path, prepare_output, stat_signature
from specmill.site.pages import templating
from specmill.site.pages.content import Content
from specmill.site.plan.planning import Site, SitePage
from specmill.site.sources import Origin

_PLUGIN_FIX = 'If it works in `mkdocs build`, set `markdown = "mkdocs"` under [docs] in specmill.toml.'


@contextmanager
def running_in(root: Path) -> Iterator[None]:
    """Changes to the repo's root, and sends printing to stderr. It must surround all use of a `Backend`.

    Snippets and hooks take their paths from the current folder, and what they print must not spoil a report.
    """
    with chdir(root), redirect_stdout(sys.stderr), warnings.catch_warnings():
        # awesome-pages warns about the order of the plugins, but these two set their own priorities.
        warnings.filterwarnings("ignore", 'The plugin "(specmill|i18n)" might not work')
        yield


class Backend:
    """Reads mkdocs.yml and plans the site, for one build into `out`.

    `setup` is the `setup_digest`. `site_url` is used if mkdocs.yml has none.
    """

    def __init__(self, tree: Tree, out: Path, origin: Origin, setup: str = "", site_url: str = "") -> None:
        self.out = out
        patches.clear_plugin_cache()
        self._config, self.findings = read_config(tree, out, site_url)
        if "specmill" not in self._config.plugins:
            self._config.plugins["specmill"] = SpecmillPlugin()
        self._plugin = cast(SpecmillPlugin, self._config.plugins["specmill"])
        self.impure_parts = impure_parts(self._config, tree)
        self.is_incremental = not (self.impure_parts or tree.is_for_mkdocs)
        """If true, use `start_incremental` and `write_pages`. Otherwise use `build_all`."""
        self.site = Site(tree, site_settings(self._config, tree, origin), tree.repo.cache("site"), setup)

    @cached_property
    def content(self) -> Content:
        """The site's content. It is made on first use, so that a build can first read schemas in parallel."""
        return Content(self.site)

    def start_incremental(self) -> None:
        """Completes the settings, and gets ready for `write_pages` and `theme_files`."""
        self._plugin.start(self._config, self.content, is_incremental=True)
        self._languages: dict[str, tuple[LanguageBuild, Files, Navigation]] = {}
        # Compiling the templates takes longer than writing a few pages. Jinja's class needs no Memcached,
        # only these two functions.
        cache = self.site.repo.cache("site-templates")
        client = SimpleNamespace(get=partial(cache.get, value_type=bytes), set=cache.put)
        templating.environment().bytecode_cache = MemcachedBytecodeCache(client)

    def theme_files(self) -> dict[str, Path]:
        """Returns the theme's scripts, styles and images, by their path on the site."""
        return theme_files(self._config, self.site.repo)

    def write_pages(self, pages: Sequence[SitePage]) -> dict[str, BuiltFile]:
        """Writes the pages in the theme, and keeps each one's body in the site's store."""
        written = {}
        for page in sorted(pages, key=lambda page: page.subsite.tag):
            path = page.document.path if page.document else None
            file = fresh_path(self.out, page.dest)
            with logged_findings(path) as findings:
                try:
                    self._write_page(page)
                except Exception as error:
                    raise _build_error(error, path) from error
            written[page.dest] = BuiltFile(
                self.content.page_key(page),
                stat_signature(file),
                findings,
                self._plugin.followed_links,
            )
        return written

    def _write_page(self, planned: SitePage) -> None:
        config, plugin, tag = self._config, self._plugin, planned.subsite.tag
        assert isinstance(plugin.i18n, patches.LanguageLoop)
        if plugin.i18n.current_language != tag or not self._languages:
            plugin.i18n.select(tag)
            config.plugins.on_config(config)
        if tag not in self._languages:
            files = config.plugins.on_files(Files([]), config=config)
            nav = config.plugins.on_nav(get_navigation(files, config), config=config, files=files)
            self._languages[tag] = plugin.language, files, nav
        plugin.language, files, nav = self._languages[tag]
        page = files.src_uris[planned.name].page
        assert page
        patches.write_page(page, config, files, nav, self._env)
        # The navigation keeps every page alive, so free the memory of its content.
        page.content, page.markdown, page.meta, page.toc = "", "", {}, get_toc([])

    @cached_property
    def _env(self) -> Environment:
        config = self._config
        env: Environment = config.plugins.on_env(config.theme.get_env(), config=config, files=Files([]))
        env.bytecode_cache = templating.environment().bytecode_cache
        return env

    def build_all(self, *, is_preview: bool = False) -> list[Finding]:
        """Runs `mkdocs build`, and returns its warnings. The preview of a MkDocs site includes its drafts."""
        config, tree = self._config, self.site.tree
        config_path = tree.layout.mkdocs.path
        self._plugin.start(config, self.content, is_incremental=False)
        has_drafts = is_preview and tree.is_for_mkdocs
        # MkDocs empties its folder first, and `out` may hold files of the user's.
        with tempfile.TemporaryDirectory() as folder, logged_findings(config_path) as findings:
            config.site_dir = folder
            try:
                config.plugins.on_startup(command="serve" if has_drafts else "build", dirty=False)
                try:
                    build(config, serve_url="/" if has_drafts else None)
                finally:
                    config.plugins.on_shutdown()
            except (Exception, SystemExit) as error:
                page = self._plugin.current_page and self._plugin.current_page.document
                plugin = patches.failed_plugin(error, config)
                fix = _PLUGIN_FIX if plugin and not tree.is_for_mkdocs else None
                raise _build_error(
                    error, page.path if page else config_path, findings, plugin, fix
                ) from error
            files = files_in(Path(folder))
            del files[MANIFEST]
            prepare_output(self.out, files)
            for name, file in files.items():
                ExtraFile.copy_of(file).write(self.out, name)
        if self.impure_parts and not tree.is_for_mkdocs:
            message = (
                "Every page is built every time, "
                f"because specmill cannot know what {self.impure_parts[0]} reads."
            )
            findings.insert(0, Finding(RuleName.BUILD_WHOLE, message, config_path, level="notice"))
        return findings

    def trial_build(self) -> list[Finding]:
        """Builds enough pages to raise if the repo's settings, templates or plugins would fail a build.

        The repo's own code may fail on any page. Without such code, a translation that names no template
        uses nothing that its source and its language's home page do not.
        """
        if not self.is_incremental or self._config.theme.custom_dir:
            return [finding for finding in self.build_all() if finding.level != "notice"]
        self.start_incremental()
        pages = list(self.site.pages())
        prepare_output(
            self.out,
            {*self.theme_files(), *extra_files(self.content, lambda _: []), *(page.dest for page in pages)},
        )
        sample = [
            page
            for page in pages
            if not page.address
            or (page.document and (page.subsite is self.site.base or b"template" in page.document.data))
        ]
        return [finding for file in self.write_pages(sample).values() for finding in file.findings]


def _build_error(
    error: BaseException,
    path: Path | None,
    logged: Sequence[Finding] = (),
    plugin: str | None = None,
    fix: str | None = None,
) -> Exception:
    """Words an error for the user. Plugins, extensions and templates can raise anything, even SystemExit."""
    if isinstance(error, SpecmillError) or (isinstance(error, OSError) and error.errno):
        return error
    if isinstance(error, TemplateNotFound):
        message = f"The theme has no template or icon {error.name}."
        fix = "Correct its name in mkdocs.yml, in the page's front matter or in the theme's templates."
    elif isinstance(error, TemplateSyntaxError):
        message = (
            f"The template {error.name} cannot be used, because of its line {error.lineno}: {error.message}"
        )
        fix = None
    else:
        # MkDocs logs the cause, and then raises an exception that only says that it gave up.
        cause = (
            logged[-1].message
            if logged and isinstance(error, MkDocsException)
            else f"{type(error).__name__}: {error}"
        )
        opening = f"The plugin {plugin} failed" if plugin else "Cannot build this"
        message = f"{opening}: {cause.rstrip('.')}."
    return SpecmillError(Finding(RuleName.BUILD_FAILED, message, path, fix=fix))
