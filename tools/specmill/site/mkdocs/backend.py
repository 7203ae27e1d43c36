"""Writes single pages with the steps and events of `mkdocs build`.

What the rest of the site asks of MkDocs: the settings of mkdocs.yml, and pages in the theme.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

from jinja2 import BytecodeCache, Environment, TemplateNotFound, TemplateSyntaxError
from jinja2.bccache import Bucket
from mkdocs.commands.build import build
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation, get_navigation
from mkdocs.structure.toc import get_toc

from specmill.core.cache import Cache
from specmill.core.findings import Finding, SpecmillError
from specmill.docs.tree import Tree
from specmill.site.extras import Extra, extras
from specmill.site.mkdocs import internals
from specmill.site.mkdocs.config import logged_findings, opaque_parts, read_config, site_settings, theme_files
from specmill.site.mkdocs.files import LanguageBuild
from specmill.site.mkdocs.internals import failed_plugin, forget_plugins
from specmill.site.mkdocs.plugin import SpecmillPlugin
from specmill.site.output import MANIFEST, BuiltFile, files_in, fresh_path, prepare_output, stat_signature
from specmill.site.pages import templating
from specmill.site.pages.content import Content
from specmill.site.plan.linking import Followed
from specmill.site.plan.planning import Settings, Site, SitePage
from specmill.site.sources import Origin


def failure(
    error: BaseException,
    path: Path | None,
    logged: Sequence[Finding] = (),
    plugin: str | None = None,
    fix: str | None = None,
) -> Exception:
    """Plugins, extensions and templates can raise anything, and even try to end the program."""
    if isinstance(error, SpecmillError) or (isinstance(error, OSError) and error.errno):
        return error
    if isinstance(error, TemplateNotFound):
        message = f"The theme has no template or icon {error.name}."
        fix = "Correct its name in mkdocs.yml, in the page's front matter or in the theme's templates."
        return SpecmillError(Finding("build-failed", message, path, fix=fix))
    if isinstance(error, TemplateSyntaxError):
        message = (
            f"The template {error.name} cannot be used, because of its line {error.lineno}: {error.message}"
        )
        return SpecmillError(Finding("build-failed", message, path))
    cause = (
        logged[-1].message
        if logged and isinstance(error, MkDocsException)
        else f"{type(error).__name__}: {error}"
    )
    opening = f"The plugin {plugin} failed" if plugin else "Cannot build this"
    return SpecmillError(Finding("build-failed", f"{opening}: {cause.rstrip('.')}.", path, fix=fix))


class _CompiledTemplates(BytecodeCache):
    """Keeps them in the cache, since compiling the theme takes longer than writing a few pages."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := self._cache.get(bucket.key, bytes):
            bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._cache.put(bucket.key, bucket.bytecode_to_string())


def _bytecode_cache(site: Site) -> BytecodeCache:
    return _CompiledTemplates(site.repo.cache("site-templates"))


class Renderer:
    """The `PageWriter` of an incremental build."""

    def __init__(self, config: MkDocsConfig, plugin: SpecmillPlugin, content: Content) -> None:
        self.config, self._plugin, self.content = config, plugin, content
        self._editions: dict[str, tuple[LanguageBuild, Files, Navigation]] = {}
        self._env: Environment | None = None
        self._bytecode = templating.environment().bytecode_cache = _bytecode_cache(content.site)

    def write(self, pages: Sequence[SitePage]) -> dict[str, BuiltFile]:
        built = {}
        for page in sorted(pages, key=lambda page: page.edition.tag):
            path = page.document.path if page.document else None
            out = fresh_path(Path(self.config.site_dir), page.dest)
            with logged_findings(path) as findings:
                try:
                    links = self._write(page)
                except Exception as error:
                    raise failure(error, path) from error
            built[page.dest] = BuiltFile(self.content.page_key(page), stat_signature(out), findings, links)
        return built

    def theme_files(self) -> dict[str, Path]:
        return theme_files(self.config, self.content.site.repo)

    def _write(self, planned: SitePage) -> Followed:
        config = self.config
        files, nav = self._enter(planned.edition.tag)
        page = files.src_uris[planned.name].page
        assert page and self._env
        internals.populate_page(page, config, files)
        internals.write_page(page, config, [], nav, self._env)
        # The navigation keeps every page alive.
        page.content, page.markdown, page.meta, page.toc = "", "", {}, get_toc([])
        return self._plugin.pages.followed

    def _enter(self, tag: str) -> tuple[Files, Navigation]:
        config, plugins = self.config, self.config.plugins
        languages = self._plugin.languages
        assert isinstance(languages, internals.LanguageLoop)
        if languages.current_language != tag or not self._editions:
            languages.build_only(tag)
            plugins.on_config(config)
        if tag not in self._editions:
            files = plugins.on_files(Files([]), config=config)
            nav = plugins.on_nav(get_navigation(files, config), config=config, files=files)
            self._editions[tag] = self._plugin.build, files, nav
        if not self._env:
            self._env = plugins.on_env(config.theme.get_env(), config=config, files=Files([]))
            self._env.bytecode_cache = self._bytecode
        self._plugin.build = self._editions[tag][0]
        return self._editions[tag][1:]


_IF_A_PLUGIN_FAILS = 'If it works in `mkdocs build`, set `markdown = "mkdocs"` under [docs] in specmill.toml.'


@contextmanager
def started_in(root: Path) -> Iterator[None]:
    """Surrounds all use of MkDocs. Snippets and hooks take paths from the current folder, and may print."""
    with chdir(root), redirect_stdout(sys.stderr), warnings.catch_warnings():
        # awesome-pages goes by the order of the plugins, but ours set their own priorities.
        warnings.filterwarnings("ignore", 'The plugin "(specmill|i18n)" might not work')
        yield


class Backend:
    """Reads mkdocs.yml for a build into `out`. `site_url` stands in where the file gives no address."""

    def __init__(self, tree: Tree, out: Path, site_url: str = "") -> None:
        self._tree, self._out = tree, out
        forget_plugins()
        self._config, self.findings = read_config(tree, out)
        self._config.site_url = self._config.site_url or site_url or None
        self._config.strict = False
        if "specmill" not in self._config.plugins:
            self._config.plugins["specmill"] = SpecmillPlugin()
        plugin = self._config.plugins["specmill"]
        assert isinstance(plugin, SpecmillPlugin)
        self._plugin = plugin
        has_snippets = any(b"-8<-" in page.data for pages in tree.pages.values() for page in pages.values())
        self.opaque = opaque_parts(self._config, has_snippets)
        self.is_incremental = not (self.opaque or tree.is_for_mkdocs)
        """Whether single pages can be written. If not, use `build_whole`."""

    def settings(self, origin: Origin) -> Settings:
        return site_settings(self._config, self._tree, origin)

    def writer(self, content: Content) -> Renderer:
        self._plugin.start(self._config, content, driven=True)
        return Renderer(self._config, self._plugin, content)

    def try_out(self, content: Content) -> list[Finding]:
        """Builds enough to raise where the repo's settings, templates or plugins would fail a build.

        Code of the repo's own may fail on any page. Otherwise a translation that names no template uses
        nothing that its source and its language's home page do not.
        """
        site = content.site
        if not self.is_incremental or self._config.theme.custom_dir:
            return [each for each in self.build_whole(content) if each.level != "notice"]
        writer, pages = self.writer(content), list(site.pages())
        prepare_output(
            self._out, {*writer.theme_files(), *extras(content, lambda _: []), *(page.dest for page in pages)}
        )
        written = writer.write(
            [
                page
                for page in pages
                if not page.address
                or (page.document and (page.edition is site.base or b"template" in page.document.data))
            ]
        )
        return [finding for page in written.values() for finding in page.findings]

    def build_whole(self, content: Content, *, is_preview: bool = False) -> list[Finding]:
        """Runs `mkdocs build`, and gives what it warned of. A MkDocs site's preview has its drafts."""
        config, path = self._config, self._tree.layout.mkdocs.path
        self._plugin.start(config, content, driven=False)
        has_drafts = is_preview and self._tree.is_for_mkdocs
        # MkDocs empties its folder first, and ours may hold files of the user's.
        with tempfile.TemporaryDirectory() as folder, logged_findings(path) as findings:
            config.site_dir = folder
            try:
                config.plugins.on_startup(command="serve" if has_drafts else "build", dirty=False)
                try:
                    build(config, serve_url="/" if has_drafts else None)
                finally:
                    config.plugins.on_shutdown()
            except (Exception, SystemExit) as error:
                page = self._plugin.current and self._plugin.current.document
                plugin = failed_plugin(error, config)
                fix = _IF_A_PLUGIN_FAILS if plugin and not self._tree.is_for_mkdocs else None
                raise failure(error, page.path if page else path, findings, plugin, fix) from error
            files = files_in(Path(folder))
            del files[MANIFEST]
            prepare_output(self._out, files)
            for name, file in files.items():
                Extra.copy_of(file).write(self._out, name)
        if self.opaque and not self._tree.is_for_mkdocs:
            message = (
                f"Every page is built every time, because specmill cannot know what {self.opaque[0]} reads."
            )
            findings.insert(0, Finding("build-whole", message, path, level="notice"))
        return findings
