"""Builds the pages whose inputs have changed, in parallel, and the files that go with them.

One build: reads the docs, plans the site, and has MkDocs write what changed.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from specmill.core.workers import run_jobs
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.extras import Extra, extras
from specmill.site.mkdocs.backend import Backend, started_in
from specmill.site.output import MANIFEST, BuiltFile, BuiltSite, on_disk, prepare_output, stat_signature
from specmill.site.pages.content import Content
from specmill.site.pages.templating import Passage, Searchable
from specmill.site.plan.planning import Site, SitePage
from specmill.site.sources import Origin

_PAGES_IN_A_JOB = 90
_MOST_SMALL_JOBS = 24
_FEW_PAGES = 24
"""Fewer are built sooner than a process starts."""


class PageWriter(Protocol):
    """All that the site needs of a site generator."""

    def write(self, pages: Sequence[SitePage]) -> dict[str, BuiltFile]:
        """Writes the pages in the theme, and keeps each one's body in the site's store."""

    def theme_files(self) -> dict[str, Path]:
        """The theme's scripts, styles and images, by their place on the site."""


def _update(
    content: Content,
    writer: PageWriter,
    out: Path,
    last: BuiltSite,
    advance: Callable[[int, int, str], None],
) -> tuple[dict[str, BuiltFile], int]:
    """Brings `out` up to date. Gives all its files, and the number of pages that were written."""
    site, linker = content.site, content.linker

    def is_current(page: SitePage) -> bool:
        if not last.is_file_current(out, page.dest, content.page_key(page)):
            return False
        links = last.files[page.dest].links.items() if last.link_targets != linker.signature else ()
        return all(linker.url(page, written) == url for written, url in links)

    def passages(page: SitePage) -> list[Passage]:
        key = content.body_key(page)
        body = site.store.get(key, Searchable)
        if not body:
            # The cache has lost it.
            files.update(writer.write([page]))
            body = site.store.get(key, Searchable)
        assert body
        return body.passages

    pages = list(site.pages())
    early = {} if last.files else _write_while_preparing(content, writer, out, advance)
    files = {page.dest: last.files[page.dest] for page in pages if last.files and is_current(page)} | early
    others = {name: Extra.copy_of(path) for name, path in writer.theme_files().items()}
    others |= extras(content, passages)
    prepare_output(out, {*others, *(page.dest for page in pages)})
    stale = [page for page in pages if page.dest not in files]
    for built in run_jobs([partial(writer.write, batch) for batch in _batches(stale)]):
        files |= built
        advance(len(early) + len(files) + len(stale) - len(pages), len(early) + len(stale), "pages")
    for name, extra in others.items():
        if not last.is_file_current(out, name, extra.key):
            extra.write(out, name)
        files[name] = BuiltFile(extra.key, stat_signature(on_disk(out, name)))
    files[MANIFEST] = BuiltFile("", stat_signature(out / MANIFEST))
    return files, len(early) + len(stale)


def _write_while_preparing(
    content: Content, writer: PageWriter, out: Path, advance: Callable[[int, int, str], None]
) -> dict[str, BuiltFile]:
    """Starts a first build. Workers write most pages, and this process those that must wait for something."""
    pages = list(content.site.pages())
    prepare_output(out, {page.dest for page in pages})
    # The translators' pages need a report, which takes every core before the pages do.
    for page in (page for page in pages if page.kind == "dashboard"):
        content.body_key(page)
    ready = [page for page in pages if not content.waits_for_preparation(page)]
    files: dict[str, BuiltFile] = {}
    # The first job is empty, so that this process gets to its own work at once.
    for number, built in enumerate(
        run_jobs([partial(writer.write, each) for each in ([], *_batches(ready))])
    ):
        if not number:
            content.all_findings()
            files |= writer.write([page for page in pages if content.waits_for_preparation(page)])
        files |= built
        advance(len(files), len(pages), "pages")
    return files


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


def rebuild(
    repo: Repo,
    out: Path,
    setup: str,
    origin: Origin,
    site_url: str,
    last: BuiltSite,
    advance: Callable[[int, int, str], None],
    is_preview: bool,
) -> tuple[BuiltSite, bool]:
    """The new state, the number of pages built, and whether the same inputs would give the same site."""
    with started_in(repo.root):
        tree = read_tree(repo)
        backend = Backend(tree, out, site_url)
        site = Site(tree, backend.settings(origin), repo.cache("site"), setup)
        jobs = site.schemas.missing_jobs()
        for done, _ in enumerate(run_jobs(jobs), 1):
            advance(done, len(jobs), "schemas")
        content = Content(site)
        state = BuiltSite(
            pages=len(list(site.pages())),
            has_url=bool(site.settings.url),
            may_read_any_file=bool(backend.opaque),
        )
        if backend.is_incremental:
            state.link_targets, state.linked_files = content.linker.signature, content.linker.probes
            state.files, state.written = _update(content, backend.writer(content), out, last, advance)
            logged = [finding for page in site.pages() for finding in state.files[page.dest].findings]
        else:
            logged = backend.build_whole(content, is_preview=is_preview)
            state.written = state.pages = len(list(site.pages()))
            state.snippet_files = sorted(content.included)
        state.ignored_pages = list(content.ignored)
        state.findings = list(dict.fromkeys([*backend.findings, *content.all_findings(), *logged]))
        state.schema_reads = {version.name: version.source.answers for version in repo.layout.versions}
        site.store.keep_only({*site.store_keys(), *content.store_keys()})
        # A script that npm failed to fetch may come next time.
        return state, backend.is_incremental and not (content.findings and shutil.which("npm"))
