"""`specmill site build`. With nothing to do it imports nothing heavy."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from specmill.core.cache import CACHE_FOLDER, cache_folder
from specmill.core.files import digest
from specmill.core.findings import Finding, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.names import is_page
from specmill.repo.root import Repo
from specmill.site.output import BuildState, require_ours
from specmill.site.sources import read_origin, setup_digest, site_sources, sources_digest, stat_digest

_MOST_NAMED = 3


@dataclass(frozen=True)
class BuiltSite:
    state: BuildState
    written: int
    """The number of pages that were built anew."""

    @property
    def pages(self) -> int:
        return self.state.pages

    @property
    def findings(self) -> list[Finding]:
        """An error means that a page or a schema could not be read, so the site is incomplete."""
        return self.state.findings

    def omissions(self, repo: Repo) -> Iterator[Finding]:
        """Notices of what the site lacks, though nothing is wrong."""
        if ignored := self.state.ignored_pages:
            names = ", ".join(
                [*map(repo.relative, ignored[:_MOST_NAMED]), *["…"] * (len(ignored) > _MOST_NAMED)]
            )
            kind = "page" if all(is_page(path.name) for path in ignored) else "file"
            message = f"Left out {counted(len(ignored), kind)} that git ignores: {names}."
            fix = f"To publish generated {kind}s, name them in `include-ignored` under [site]."
            yield Finding("pages-ignored", message, fix=fix, level="notice")
        if not self.state.has_address:
            message = "There is no sitemap and no hreflang, since these need the site's full address."
            fix = "Set `site_url` in mkdocs.yml, or pass --site-url."
            yield Finding("site-url-unknown", message, fix=fix, level="notice")


def build_site(
    repo: Repo,
    out: Path,
    *,
    clean: bool = False,
    is_preview: bool = False,
    site_url: str = "",
    advance: Callable[[int, int, str], None] = lambda *_: None,
) -> BuiltSite:
    """Builds into `out`, which must be missing, empty, or made by an earlier build.

    `site_url` is the site's address where mkdocs.yml has none. `advance` is told of the progress.
    """
    out = out.resolve()
    sources = site_sources(repo)
    try:
        require_ours(out, repo.root, sources)
    except SpecmillError:
        if out.parent != (repo.root / CACHE_FOLDER).resolve():
            raise
        # The preview and a publication are built in the cache, where damage must cost only time.
        shutil.rmtree(out)
    saved = stat_digest(sources)
    setup, origin = setup_digest(repo, site_url), read_origin(repo)
    inputs = digest(setup, ascii((origin, shutil.which("npm"))), sources_digest(repo, sources))
    states, key = repo.cache("site-state"), digest(os.fsencode(out))
    last = BuildState() if clean else states.get(key, BuildState) or BuildState()
    if last.is_current(repo, inputs, out):
        return BuiltSite(last, 0)

    from filelock import FileLock

    from specmill.site.mkdocs.backend import started_in
    from specmill.site.rebuild import run_build

    with FileLock(cache_folder(repo.root, "locks") / "site"), started_in(repo.root):
        for entry in (repo.root / CACHE_FOLDER).glob("*/*.entry") if clean else ():
            entry.unlink(missing_ok=True)
        state, written, is_lasting = run_build(repo, out, setup, origin, site_url, last, advance, is_preview)
        # A file that was saved meanwhile may have been read before or after that.
        if is_lasting and stat_digest(sources) == saved:
            state.inputs = inputs
        states.put(key, state)
    return BuiltSite(state, written)
