"""Runs one build: reads the docs, plans the site, and writes the pages and files that have changed."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from specmill.core.workers import run_jobs
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.extras import ExtraFile, extra_files
from specmill.site.mkdocs.backend import Backend, running_in
from specmill.site.output import MANIFEST, BuiltFile, BuiltSite, on_disk, prepare_output, stat_signature
from specmill.site.pages.templating import Passage, Searchable
from specmill.site.plan.planning import SitePage
from specmill.site.sources import Origin

_MIN_BATCH_PAGES = 24
"""Below this many pages, forking costs more than it saves."""
_MAX_BATCH_PAGES = 90
_TARGET_BATCHES = 24
"""Within the two limits, the pages are divided into about this many jobs."""

_Advance = Callable[[int, int, str], None]


def rebuild(
    repo: Repo,
    out: Path,
    setup: str,
    origin: Origin,
    site_url: str,
    last: BuiltSite,
    advance: _Advance,
    is_preview: bool,
) -> tuple[BuiltSite, bool]:
    """Brings `out` up to date. Returns the result, and whether the same inputs would give the same site.

    `setup` is the `setup_digest`, and `last` is the result of the last build into `out`.
    """
    with running_in(repo.root):
        backend = Backend(read_tree(repo), out, origin, setup, site_url)
        site = backend.site
        jobs = site.schemas.missing_jobs()
        for done, _ in enumerate(run_jobs(jobs), 1):
            advance(done, len(jobs), "schemas")
        content = backend.content
        built = BuiltSite(
            has_url=bool(site.settings.url),
            may_read_any_file=bool(backend.impure_parts),
        )
        if backend.is_incremental:
            built.link_targets, built.linked_files = content.linker.signature, content.linker.linked_files
            built.files, built.written = _write_stale_files(backend, last, advance)
            logged = [finding for page in site.pages() for finding in built.files[page.dest].findings]
        else:
            logged = backend.build_all(is_preview=is_preview)
            built.written = len(list(site.pages()))
            built.snippet_files = sorted(content.included)
        built.pages = len(list(site.pages()))
        built.ignored_pages = list(content.ignored)
        built.findings = list(dict.fromkeys([*backend.findings, *content.all_findings(), *logged]))
        built.schema_reads = {version.name: version.source.answers for version in repo.layout.versions}
        site.store.keep_only({*site.store_keys(), *content.store_keys()})
        # A script that npm failed to fetch may arrive next time.
        return built, backend.is_incremental and not (content.findings and shutil.which("npm"))


def _write_stale_files(
    backend: Backend, last: BuiltSite, advance: _Advance
) -> tuple[dict[str, BuiltFile], int]:
    """Runs an incremental build. Returns all the site's files, and the number of pages that it wrote."""
    content, site, out = backend.content, backend.site, backend.out

    def is_current(page: SitePage) -> bool:
        if not last.is_file_current(out, page.dest, content.page_key(page)):
            return False
        links = last.files[page.dest].links.items()
        return last.link_targets == content.linker.signature or all(
            content.linker.url(page, link) == url for link, url in links
        )

    def passages(page: SitePage) -> list[Passage]:
        key = content.body_key(page)
        body = site.store.get(key, Searchable)
        if not body:
            # The cache has lost the body. Writing the page stores it again.
            files.update(backend.write_pages([page]))
            body = site.store.get(key, Searchable)
        assert body
        return body.passages

    backend.start_incremental()
    pages = list(site.pages())
    skipped = {page.dest: last.files[page.dest] for page in pages if last.files and is_current(page)}
    files = dict(skipped) if last.files else _write_while_fetching(backend, pages, advance)
    other_files = {name: ExtraFile.copy_of(path) for name, path in backend.theme_files().items()}
    other_files |= extra_files(content, passages)
    prepare_output(out, {*other_files, *(page.dest for page in pages)})
    stale = [page for page in pages if page.dest not in files]
    for written in run_jobs([partial(backend.write_pages, batch) for batch in _batches(stale)]):
        files |= written
        advance(len(files) - len(skipped), len(pages) - len(skipped), "pages")
    for name, extra in other_files.items():
        if not last.is_file_current(out, name, extra.key):
            extra.write(out, name)
        files[name] = BuiltFile(extra.key, stat_signature(on_disk(out, name)))
    files[MANIFEST] = BuiltFile("", stat_signature(out / MANIFEST))
    return files, len(pages) - len(skipped)


def _write_while_fetching(backend: Backend, pages: list[SitePage], advance: _Advance) -> dict[str, BuiltFile]:
    """Starts a first build. Workers write the pages that need no npm package, while this process fetches."""
    content = backend.content
    prepare_output(backend.out, {page.dest for page in pages})
    # A dashboard's key needs the translation report, which should have every core before the pages do.
    for page in pages:
        if page.kind == "dashboard":
            content.body_key(page)
    ready = [page for page in pages if not content.waits_for_script(page)]
    # The first job is empty, so that this process gets a result, and so its turn, at once.
    jobs = [partial(backend.write_pages, batch) for batch in ([], *_batches(ready))]
    files: dict[str, BuiltFile] = {}
    for number, written in enumerate(run_jobs(jobs)):
        if number == 0:
            # This fetches the npm packages, and checks the links and diagrams.
            content.all_findings()
            files |= backend.write_pages([page for page in pages if content.waits_for_script(page)])
        files |= written
        advance(len(files), len(pages), "pages")
    return files


def _batches(pages: Sequence[SitePage]) -> Iterator[list[SitePage]]:
    """Divides the pages into jobs. A schema's reference is slow enough to be a job by itself.

    All languages of a page stay together, since they share its code blocks, its schema or its whole body.
    """
    by_address: dict[str, list[SitePage]] = {}
    for page in pages:
        by_address.setdefault(page.address, []).append(page)
    size = max(_MIN_BATCH_PAGES, min(_MAX_BATCH_PAGES, len(pages) // _TARGET_BATCHES))
    batch: list[SitePage] = []
    for in_all_languages in by_address.values():
        if in_all_languages[0].kind == "reference":
            yield in_all_languages
        elif len(batch := batch + in_all_languages) >= size:
            yield batch
            batch = []
    if batch:
        yield batch
