"""Serves a built site on loopback. Each page shows the last build's mistakes, and reloads after the next.

Builds the site again whenever one of its sources is saved.
"""

import mimetypes
import posixpath
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from jinja2 import Environment, FileSystemLoader

from specmill.core.cache import cache_folder
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.site.output import on_disk
from specmill.site.sources import settings_files, site_sources, stat_digest

HOST = "127.0.0.1"

_BUILD_ADDRESS = "/.specmill-build"
"""Answers with the number of the last build. The script in each page asks for it."""
_PLAIN_TEXT = (".ts", ".py", ".md", ".mdx", ".yaml", ".yml", ".po", ".toml")
_EMPTY_PAGE = b'<!doctype html><meta charset="utf-8"><title>Not built</title><body></body>'
_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


class PreviewServer(ThreadingHTTPServer):
    """Takes the port when it is made, and answers once `serve_forever` runs."""

    def __init__(self, port: int, folder: Path, root: Path) -> None:
        self.folder = folder
        self.root = root
        """The repo's, which the paths in messages start from."""
        self.mount = "/"
        """The path of the site's address, with both slashes."""
        self.findings: Sequence[Finding] = ()
        self.build = 0
        self.lock = threading.Lock()
        try:
            super().__init__((HOST, port), _Request)
        except OSError as error:
            message = f"Cannot listen on {HOST}:{port}: {error.strerror}."
            fix = "Name another with --port."
            raise SpecmillError(Finding("port-unavailable", message, fix=fix)) from error

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_port}{quote(self.mount)}"

    @contextmanager
    def building(self) -> Iterator[None]:
        """Holds requests back, so that none sees half a site. Afterwards each open page reloads."""
        with self.lock:
            yield
            self.build = time.time_ns()

    def overlay(self) -> bytes:
        """What is added to each page."""
        shown = [finding for finding in self.findings if finding.level != "notice"]
        template = _TEMPLATES.get_template("overlay.html.jinja")
        text = template.render(findings=shown, place=self._place, build=self.build, address=_BUILD_ADDRESS)
        return text.encode(errors="replace")

    def _place(self, finding: Finding) -> str:
        path = finding.path
        name = path.relative_to(self.root).as_posix() if path and path.is_relative_to(self.root) else path
        return ":".join(str(part) for part in (name, finding.line) if part)


class _Request(BaseHTTPRequestHandler):
    server: PreviewServer

    def do_GET(self) -> None:
        # On Windows a backslash separates folders too, so `..\` could lead out of the site.
        path = unquote(urlsplit(self.path).path).replace("\\", "/")
        with self.server.lock:
            status, headers, content = self._answer(path)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {
                **headers,
                "Content-Length": len(content),
                "Cache-Control": "no-store",
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the terminal for the builds' findings."""

    def _answer(self, path: str) -> tuple[HTTPStatus, dict[str, str], bytes]:
        server = self.server
        if path == _BUILD_ADDRESS:
            return HTTPStatus.OK, {"Content-Type": "text/plain"}, b"%d" % server.build
        if server.mount != "/" and path in ("/", server.mount[:-1]):
            return HTTPStatus.FOUND, {"Location": quote(server.mount)}, b""
        if path.startswith(server.mount):
            # Starting from a slash, no number of `..` leaves the folder.
            name = posixpath.normpath("/" + path.removeprefix(server.mount)).lstrip("/")
            file = Path(on_disk(server.folder, name))
            if not path.endswith("/") and _read(file / "index.html") is not None:
                return HTTPStatus.FOUND, {"Location": quote(f"{server.mount}{name}/")}, b""
            file = file / "index.html" if path.endswith("/") else file
            if (content := _read(file)) is not None:
                return self._file(HTTPStatus.OK, file.name, content)
        return self._file(HTTPStatus.NOT_FOUND, "404.html", _read(server.folder / "404.html") or _EMPTY_PAGE)

    def _file(
        self, status: HTTPStatus, name: str, content: bytes
    ) -> tuple[HTTPStatus, dict[str, str], bytes]:
        kind = _content_type(name)
        if kind.startswith("text/html"):
            start, end, rest = content.rpartition(b"</body>")
            content = start + self.server.overlay() + end + rest if end else content + self.server.overlay()
        return status, {"Content-Type": kind}, content


def _read(file: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        return file.read_bytes()
    return None


def _content_type(name: str) -> str:
    """Source files are shown as text. The usual tables take `.ts` for a video."""
    kind = "text/plain" if name.lower().endswith(_PLAIN_TEXT) else mimetypes.guess_type(name)[0]
    if kind and kind.startswith(("text/", "application/json")):
        return f"{kind}; charset=utf-8"
    return kind or "application/octet-stream"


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
