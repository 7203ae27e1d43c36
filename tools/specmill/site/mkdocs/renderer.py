"""Writes single pages with the steps and events of `mkdocs build`."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import BytecodeCache, Environment, TemplateNotFound, TemplateSyntaxError
from jinja2.bccache import Bucket
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation, get_navigation
from mkdocs.structure.toc import get_toc

from specmill.core.cache import Cache
from specmill.core.findings import Finding, SpecmillError
from specmill.site.incremental.state import Written
from specmill.site.mkdocs import internals
from specmill.site.mkdocs.config import logged_findings, theme_files
from specmill.site.mkdocs.files import LanguageBuild
from specmill.site.mkdocs.plugin import SpecmillPlugin
from specmill.site.output import fresh_path, stat_signature
from specmill.site.pages import templating
from specmill.site.pages.content import Content
from specmill.site.plan.edition import SitePage
from specmill.site.plan.linking import Followed
from specmill.site.plan.planning import Site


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
    return _CompiledTemplates(Cache(site.repo.root, "site-templates", writable=site.tree.save_cache))


class Renderer:
    """The `PageWriter` of an incremental build."""

    def __init__(self, config: MkDocsConfig, plugin: SpecmillPlugin, content: Content) -> None:
        self.config, self._plugin, self.content = config, plugin, content
        self._editions: dict[str, tuple[LanguageBuild, Files, Navigation]] = {}
        self._env: Environment | None = None
        self._bytecode = templating.environment().bytecode_cache = _bytecode_cache(content.site)

    def write(self, pages: Sequence[SitePage]) -> dict[str, Written]:
        built = {}
        for page in sorted(pages, key=lambda page: page.edition.tag):
            path = page.document.path if page.document else None
            out = fresh_path(Path(self.config.site_dir), page.dest)
            with logged_findings(path) as findings:
                try:
                    links = self._write(page)
                except Exception as error:
                    raise failure(error, path) from error
            built[page.dest] = Written(self.content.page_key(page), stat_signature(out), findings, links)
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
