"""Builds the site, unless a fingerprint of its inputs shows that the last build is still current.

A build with nothing to do ends in this module, so it must import nothing heavy at its top.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from specmill.core.cache import CACHE_FOLDER, cache_folder
from specmill.core.files import digest
from specmill.core.findings import SpecmillError
from specmill.repo.root import Repo
from specmill.site.output import BuiltSite, require_output_folder
from specmill.site.sources import read_origin, setup_digest, site_sources, sources_digest, stat_digest


def build_site(
    repo: Repo,
    out: Path,
    *,
    clean: bool = False,
    is_preview: bool = False,
    site_url: str = "",
    advance: Callable[[int, int, str], None] = lambda *_: None,
) -> BuiltSite:
    """Builds the site into `out`, which must be missing, empty, or made by an earlier build.

    `site_url` is used if mkdocs.yml has none. `advance(done, total, label)` reports the progress.
    """
    out = out.resolve()
    sources = site_sources(repo)
    try:
        require_output_folder(out, repo.root, sources)
    except SpecmillError:
        if out.parent != (repo.root / CACHE_FOLDER).resolve():
            raise
        # `serve` and `publish` build into the cache, where damage must cost only time.
        shutil.rmtree(out)
    stats_before = stat_digest(sources)
    setup, origin = setup_digest(repo, site_url), read_origin(repo)
    inputs = digest(
        setup,
        ascii((origin, shutil.which("npm"))),
        sources_digest(repo, sources),
    )
    builds, key = repo.cache("site-state"), digest(os.fsencode(out))
    last = BuiltSite() if clean else builds.get(key, BuiltSite) or BuiltSite()
    if last.is_current(repo, inputs, out):
        last.written = 0
        return last

    from filelock import FileLock

    from specmill.site.rebuild import rebuild

    with FileLock(cache_folder(repo.root, "locks") / "site"):
        for entry in (repo.root / CACHE_FOLDER).glob("*/*.entry") if clean else ():
            entry.unlink(missing_ok=True)
        built, is_repeatable = rebuild(repo, out, setup, origin, site_url, last, advance, is_preview)
        # A file that was saved during the build may have been read before or after the save.
        if is_repeatable and stat_digest(sources) == stats_before:
            built.inputs = inputs
        return builds.put(key, built)
