"""`specmill site serve`: the site on loopback, built again whenever a source is saved."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from mkdocs.livereload import LiveReloadServer

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import SETTINGS_FILE, Repo
from specmill.site.mkdocs.config import read_config

HOST = "127.0.0.1"


def serve(repo: Repo, port: int, build: Callable[[Path], None], announce: Callable[[str], None]) -> None:
    """Runs until it is interrupted. `build` must report its own failures, or the server stops answering."""
    out = repo.cache_dir("serve")
    config, _ = read_config(repo, out)
    server = LiveReloadServer(lambda: build(out), HOST, port, str(out), urlsplit(config.site_url or "/").path)
    server.error_handler = lambda code: (
        page.read_bytes() if (page := out / f"{code}.html").is_file() else None
    )
    watched = (
        repo.docs_dir,
        repo.schema_dir,
        repo.root / SETTINGS_FILE,
        repo.mkdocs_file,
        config.theme.custom_dir,
    )
    for path in filter(None, (*watched, *config.watch)):
        if Path(path).exists():
            server.watch(str(path))
    build(out)
    announce(server.url)
    try:
        server.serve()  # type: ignore[no-untyped-call]
    except KeyboardInterrupt:
        pass
    except OSError as error:
        message = f"Cannot listen on {HOST}:{port}: {error.strerror}."
        raise SpecmillError(Finding("port-unavailable", message, fix="Name another with --port.")) from error
    finally:
        server.shutdown()
