"""Builds the pages whose inputs have changed, in parallel, and the files that go with them."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config.defaults import MkDocsConfig

from specmill.core.files import as_text, digest
from specmill.core.findings import Finding
from specmill.core.workers import run_jobs
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.extras import Extra, extras
from specmill.site.incremental.snapshot import folders_digest, stat_signature
from specmill.site.incremental.state import Advance, State, Written
from specmill.site.incremental.store import Store
from specmill.site.mkdocs.config import logged_findings, opaque_parts, read_config, site_settings
from specmill.site.mkdocs.plugin import UNUSED_ASSETS, SpecmillPlugin
from specmill.site.mkdocs.renderer import Renderer, failure
from specmill.site.output import MANIFEST, make_way
from specmill.site.plan.edition import SitePage
from specmill.site.plan.origin import Origin
from specmill.site.plan.planning import Site
from specmill.site.plan.sources import on_disk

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
        store.keep_only(content.store_keys())
        return state, state.pages, False

    content = plugin.start(config, site, driven=True)
    state.layout, state.probes = content.linker.signature, content.linker.probes
    state.files, written = _build_changes(Renderer(config, plugin, content), out, last, advance)
    logged = (finding for page in site.pages() for finding in state.files[page.dest].findings)
    state.findings = list(dict.fromkeys([*findings, *content.all_findings(), *logged]))
    store.keep_only(content.store_keys())
    return state, written, not content.findings


def _build_changes(
    renderer: Renderer, out: Path, last: State, advance: Advance
) -> tuple[dict[str, Written], int]:
    content, linker = renderer.content, renderer.content.linker

    def is_current(page: SitePage) -> bool:
        if not last.holds(out, page.dest, content.page_key(page)):
            return False
        links = last.files[page.dest].links.items() if last.layout != linker.signature else ()
        return all(linker.url(page, written) == url for written, url in links)

    pages = list(content.site.pages())
    files = {page.dest: last.files[page.dest] for page in pages if is_current(page)}
    others = dict(_theme_files(renderer.config)) | extras(content, renderer.passages)
    make_way(out, {*others, *(page.dest for page in pages)})
    stale = [page for page in pages if page.dest not in files]
    for built in run_jobs([partial(renderer.write, batch) for batch in _batches(stale)]):
        files |= built
        advance(len(files) + len(stale) - len(pages), len(stale), "pages")
    for name, extra in others.items():
        if last.holds(out, name, extra.key):
            files[name] = last.files[name]
        else:
            extra.write(out, name)
            files[name] = Written(extra.key, stat_signature(on_disk(out, name)))
    return files, len(stale)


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
                name = as_text(path.relative_to(top).as_posix())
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
            raise failure(error, path, findings) from error
        finally:
            config.plugins.on_shutdown()
        files = {
            as_text(each.relative_to(folder).as_posix()): each
            for each in Path(folder).rglob("*")
            if each.is_file()
        }
        del files[MANIFEST]
        make_way(out, files)
        for name, file in files.items():
            Extra.copy_of(file).write(out, name)
    return findings
