"""One build: reads the docs, plans the site, and has MkDocs write what changed."""

import shutil
from collections.abc import Callable
from pathlib import Path

from specmill.core.cache import Cache
from specmill.core.workers import run_jobs
from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.incremental.rebuild import rebuild
from specmill.site.incremental.state import BuildState
from specmill.site.mkdocs.backend import Backend
from specmill.site.pages.content import Content
from specmill.site.plan.origin import Origin
from specmill.site.plan.planning import Site


def run_build(
    repo: Repo,
    out: Path,
    setup: str,
    origin: Origin,
    site_url: str,
    last: BuildState,
    advance: Callable[[int, int, str], None],
    is_preview: bool,
) -> tuple[BuildState, int, bool]:
    """The new state, the number of pages built, and whether the same inputs would give the same site."""
    tree = read_tree(repo)
    backend = Backend(tree, out, site_url)
    site = Site(tree, backend.settings(origin), Cache(repo.root, "site"), setup)
    jobs = site.schemas.missing_jobs()
    for done, _ in enumerate(run_jobs(jobs), 1):
        advance(done, len(jobs), "schemas")
    content = Content(site)
    state = BuildState(
        pages=len(list(site.pages())),
        has_address=bool(site.settings.url),
        is_whole=bool(backend.opaque),
    )
    if backend.is_incremental:
        state.link_targets, state.probes = content.linker.signature, content.linker.probes
        state.files, written = rebuild(content, backend.writer(content), out, last, advance)
        logged = [finding for page in site.pages() for finding in state.files[page.dest].findings]
    else:
        logged = backend.build_whole(content, is_preview=is_preview)
        written = state.pages = len(list(site.pages()))
        state.included = sorted(content.included)
    state.ignored_pages = list(content.ignored)
    state.findings = list(dict.fromkeys([*backend.findings, *content.all_findings(), *logged]))
    state.schema_reads = {version.name: version.source.answers for version in repo.layout.versions}
    site.store.keep_only({*site.store_keys(), *content.store_keys()})
    # A script that npm failed to fetch may come next time.
    return state, written, backend.is_incremental and not (content.findings and shutil.which("npm"))
