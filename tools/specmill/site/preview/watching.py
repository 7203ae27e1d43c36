"""Builds the site again whenever one of its sources is saved."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from specmill.core.cache import cache_folder
from specmill.core.findings import Finding
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.site.incremental.snapshot import stat_digest
from specmill.site.preview.server import PreviewServer
from specmill.site.sources import settings_files, site_sources

_PAUSE = 0.2
"""Seconds between two looks at the files."""


def preview(
    root: Path, port: int, build: Callable[[Repo, Path], Sequence[Finding]], announce: Callable[[str], None]
) -> None:
    """Serves the site of the repo at `root` until it is interrupted.

    `build` builds into a folder and gives its findings, a failure among them. `announce` gets the address.
    """
    with PreviewServer(port, cache_folder(root, "serve"), root) as server, suppress(KeyboardInterrupt):
        watched: list[Path] = []

        def rebuild() -> str:
            """Gives the state of the sources from before the build, so that a save during it counts."""
            # The settings may be what is broken. The build then says so, and the same files stay watched.
            with suppress(Exception):
                watched[:] = site_sources(Repo(root))
                server.mount = f"{read_mkdocs_yml(root).site_path}/"
            before = state()
            with server.building():
                server.findings = build(Repo(root), server.folder)
            return before

        def state() -> str:
            # The root's own entries tell of a new version's folder, and of a new settings file.
            return stat_digest([*watched, *settings_files(root)], shallow=[root])

        # The first build comes before the server's thread, since only a lone thread may start workers.
        built = rebuild()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        announce(server.url)
        while True:
            time.sleep(_PAUSE)
            if state() != built:
                built = rebuild()
