"""Builds the pages whose inputs have changed, in parallel, with the steps and events of `mkdocs build`."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache
from mkdocs.commands.build import build
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation, get_navigation

from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.repo import Repo
from specmill.site import internals, templating
from specmill.site.body import Passage, Searchable
from specmill.site.config import logged_findings, opaque_parts, read_config, site_settings
from specmill.site.content import LINK_FINDINGS, Content
from specmill.site.extras import Extra, extras
from specmill.site.origin import Origin
from specmill.site.output import MANIFEST, fresh_path, make_way
from specmill.site.parallel import run_jobs
from specmill.site.plan import Site, SitePage
from specmill.site.plugin import UNUSED_ASSETS, SpecmillPlugin
from specmill.site.snapshot import folders_digest, stat_signature
from specmill.site.state import Advance, State, Written
from specmill.site.store import Store
from specmill.translations.tree import read_tree

_PAGES_IN_A_JOB = 90
_MOST_SMALL_JOBS = 24
_FEW_PAGES = 24
"""Fewer are built sooner than a process starts."""


def run_build(
    repo: Repo, out: Path, setup: str, origin: Origin, last: State, advance: Advance
) -> tuple[State, int, bool]:
    """The new state, the number of pages built, and whether the same inputs would give the same site."""
    config, findings = read_config(repo, out)
    if "specmill" not in config.plugins:
        config.plugins["specmill"] = SpecmillPlugin()
    tree = read_tree(repo)
    uses_snippets = any(b"--8<--" in page.data for pages in tree.pages.values() for page in pages.values())
    theme_folder = Path(config.theme.custom_dir) if config.theme.custom_dir else None
    state = State(theme_folder=theme_folder, theme=folders_digest(theme_folder) if theme_folder else "")
    store = Store(repo.cache_dir("site") / "values")
    site = Site(tree, site_settings(config, tree.languages, origin), store, digest(setup, state.theme))
    _read_schemas(site, advance)
    state.pages = len(list(site.pages()))
    plugin = config.plugins["specmill"]
    assert isinstance(plugin, SpecmillPlugin)
    if opaque := opaque_parts(config, uses_snippets):
        message = f"Every page is built every time, because specmill cannot know what {opaque[0]} reads."
        findings.append(Finding("build-whole", message, Path(config.config_file_path), level="notice"))
        content = plugin.start(config, site, driven=False)
        state.findings = [*findings, *content.all_findings(), *_build_whole(config, out)]
        return state, state.pages, False

    content = plugin.start(config, site, driven=True)
    renderer = _Renderer(config, plugin, content)
    keys = {page: content.page_key(page) for page in site.pages()}
    others = dict(_theme_files(config)) | extras(content, renderer.passages)
    all_keys = {page.dest: key for page, key in keys.items()} | {
        name: own.key for name, own in others.items()
    }
    state.files = {name: last.files[name] for name, key in all_keys.items() if last.holds(out, name, key)}
    make_way(out, all_keys)

    stale = [page for page in keys if page.dest not in state.files]
    done = 0
    for built in run_jobs([partial(renderer.write, pages) for pages in _batches(stale)]):
        for dest, logged in built.items():
            state.files[dest] = Written(all_keys[dest], stat_signature(out / dest), logged)
        done += len(built)
        advance(done, len(stale), "pages")
    for name, extra in others.items():
        if name not in state.files:
            extra.write(out, name)
            state.files[name] = Written(extra.key, stat_signature(out / name))

    logged = [finding for page in keys for finding in state.files[page.dest].findings]
    state.findings = list(dict.fromkeys([*findings, *content.all_findings(), *logged]))
    state.probes = content.linker.probes
    store.keep_only({LINK_FINDINGS, *site.schemas.keys(), *map(content.body_key, keys)})
    return state, len(stale), not content.findings


def _read_schemas(site: Site, advance: Advance) -> None:
    jobs = site.schemas.missing_jobs() if site.schemas.versions else []
    for done, _ in enumerate(run_jobs(jobs), 1):
        advance(done, len(jobs), "schemas")


def _batches(pages: Sequence[SitePage]) -> Iterator[list[SitePage]]:
    """All languages of a page go together, as they share its code blocks, its schema or its whole body."""
    by_address: dict[str, list[SitePage]] = {}
    for page in pages:
        by_address.setdefault(page.address, []).append(page)
    size = max(_FEW_PAGES, min(_PAGES_IN_A_JOB, len(pages) // _MOST_SMALL_JOBS))
    batch: list[SitePage] = []
    for twins in by_address.values():
        if twins[0].kind == "reference":
            yield twins
        elif len(batch := batch + twins) >= size:
            yield batch
            batch = []
    yield from filter(None, [batch])


def _theme_files(config: MkDocsConfig) -> Iterator[tuple[str, Extra]]:
    """Those that MkDocs would copy, found without a walk through Material's 14,000 icons."""
    for top in reversed(config.theme.dirs):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not name.startswith((".", "__", "locales"))]
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                name = path.relative_to(top).as_posix()
                is_source = path.suffix in (".html", ".py", ".pyc", ".md") or "readme" in name.lower()
                if not (is_source or name.startswith((*UNUSED_ASSETS, "mkdocs_theme.yml", "sitemap.xml"))):
                    yield name, Extra.copy_of(path)


def _build_whole(config: MkDocsConfig, out: Path) -> list[Finding]:
    path = Path(config.config_file_path)
    with tempfile.TemporaryDirectory() as folder, logged_findings(path) as findings:
        config.site_dir = folder
        config.plugins.on_startup(command="build", dirty=False)
        try:
            build(config)
        except Exception as error:
            raise _failure(error, path, findings) from error
        finally:
            config.plugins.on_shutdown()
        files = {
            each.relative_to(folder).as_posix(): each for each in Path(folder).rglob("*") if each.is_file()
        }
        del files[MANIFEST]
        make_way(out, files)
        for name, file in files.items():
            Extra.copy_of(file).write(out, name)
    return findings


def _failure(error: Exception, path: Path | None, logged: Sequence[Finding] = ()) -> Exception:
    """Plugins, extensions and templates can raise anything."""
    if isinstance(error, SpecmillError) or (isinstance(error, OSError) and error.errno):
        return error
    cause = (
        logged[-1].message
        if logged and isinstance(error, MkDocsException)
        else f"{type(error).__name__}: {error}"
    )
    return SpecmillError(Finding("build-failed", f"Cannot build this: {cause}", path))


def _bytecode_cache(site: Site) -> FileSystemBytecodeCache:
    folder = site.repo.cache_dir("site") / "templates" / site.setup
    if not folder.exists():
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.mkdir(parents=True)
    return FileSystemBytecodeCache(str(folder))


class _Renderer:
    def __init__(self, config: MkDocsConfig, plugin: SpecmillPlugin, content: Content) -> None:
        self._config, self._plugin, self._content = config, plugin, content
        self._editions: dict[str, tuple[Files, Navigation]] = {}
        self._env: Environment | None = None
        self._bytecode = templating.environment().bytecode_cache = _bytecode_cache(content.site)

    def write(self, pages: Sequence[SitePage]) -> Mapping[str, list[Finding]]:
        built = {}
        for page in sorted(pages, key=lambda page: page.edition.tag):
            path = page.document.path if page.document else None
            with logged_findings(path) as built[page.dest]:
                try:
                    self._write(page)
                except Exception as error:
                    raise _failure(error, path) from error
        return built

    def passages(self, page: SitePage) -> list[Passage]:
        content = self._content
        if not (body := content.site.store.get(content.body_key(page), Searchable)):
            self.write([page])
            return self.passages(page)
        return body.passages

    def _write(self, planned: SitePage) -> None:
        config = self._config
        files, nav = self._enter(planned.edition.tag)
        page = files.src_uris[planned.name].page
        assert page and self._env
        internals.populate_page(page, config, files)
        fresh_path(Path(config.site_dir), planned.dest)
        internals.write_page(page, config, [], nav, self._env)
        page.content = page.markdown = ""
        page.meta = {}

    def _enter(self, tag: str) -> tuple[Files, Navigation]:
        config, plugins = self._config, self._config.plugins
        if self._plugin.languages.current_language != tag or not self._editions:
            self._plugin.languages.build_only(tag)
            plugins.on_config(config)
        if tag not in self._editions:
            files = plugins.on_files(Files([]), config=config)
            self._editions[tag] = (
                files,
                plugins.on_nav(get_navigation(files, config), config=config, files=files),
            )
        if not self._env:
            self._env = plugins.on_env(config.theme.get_env(), config=config, files=Files([]))
            self._env.bytecode_cache = self._bytecode
        return self._editions[tag]
