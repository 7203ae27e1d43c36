"""Serves the site on loopback, and builds it again whenever one of its sources is saved.

Each page gets `overlay.html.jinja`, which shows the last build's findings and reloads after the next build.
"""

import mimetypes
import posixpath
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from jinja2 import Environment, FileSystemLoader

from specmill.core.cache import cache_folder
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.site.output import on_disk
from specmill.site.sources import settings_files, site_sources, stat_digest

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.2
_BUILD_ID_PATH = "/.specmill-build"
"""The overlay's script polls this path, which answers with the id of the last build."""
_PLAIN_TEXT_SUFFIXES = (".ts", ".py", ".md", ".mdx", ".yaml", ".yml", ".po", ".toml")
"""Source files are shown as text. The usual MIME tables take `.ts` for a video."""
_EMPTY_PAGE = b'<!doctype html><meta charset="utf-8"><title>Not built</title><body></body>'
_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)

_Build = Callable[[Repo, Path], Sequence[Finding]]
_Response = tuple[HTTPStatus, dict[str, str], bytes]


def preview(root: Path, port: int, build: _Build, announce: Callable[[str], None]) -> None:
    """Serves the site of the repo at `root` until it is interrupted.

    `build` builds the site into a folder and returns the findings. It reports a failure as a finding too.
    `announce` is called with the site's URL once the server answers.
    """
    with _Server(root, port) as server, suppress(KeyboardInterrupt):
        # The first build comes before the server's thread, since only a lone thread may start workers.
        built_from = server.rebuild(build)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        announce(f"http://{_HOST}:{server.server_port}{quote(server.mount)}")
        while True:
            time.sleep(_POLL_SECONDS)
            if server.sources_state() != built_from:
                built_from = server.rebuild(build)


class _Server(ThreadingHTTPServer):
    """Holds the last build. It takes the port at once, so that a busy one is reported before any build."""

    mount = "/"
    """The path of the site's URL, with a slash at both ends."""
    _sources: Sequence[Path] = ()

    def __init__(self, root: Path, port: int) -> None:
        self._root = root
        self._folder = cache_folder(root, "serve")
        self.lock = threading.Lock()
        """A build holds this, so that no request sees half a site."""
        try:
            super().__init__((_HOST, port), _RequestHandler)
        except OSError as error:
            message = f"Cannot listen on {_HOST}:{port}: {error.strerror}."
            fix = "Name another with --port."
            raise SpecmillError(Finding(RuleName.PORT_UNAVAILABLE, message, fix=fix)) from error

    def rebuild(self, build: _Build) -> object:
        """Builds the site. Returns the `sources_state` from before that, so that a save meanwhile counts."""
        # The settings may be what is broken. The build then says so, and the same files stay watched.
        with suppress(Exception):
            self._sources = site_sources(Repo(self._root))
            self.mount = f"{read_mkdocs_yml(self._root).site_path}/"
        state = self.sources_state()
        with self.lock:
            self._findings = build(Repo(self._root), self._folder)
            self._build_id = time.time_ns()
        return state

    def sources_state(self) -> object:
        """Returns a value that changes when a source is saved, or a new version's folder appears."""
        return (
            stat_digest([*self._sources, *settings_files(self._root)]),
            sorted(self._root.glob("[!.]*")),
        )

    def respond(self, path: str) -> _Response:
        """Returns the status, the headers and the body for a request's path."""
        if path == _BUILD_ID_PATH:
            return HTTPStatus.OK, {"Content-Type": "text/plain"}, b"%d" % self._build_id
        if self.mount != "/" and path in ("/", self.mount[:-1]):
            return HTTPStatus.FOUND, {"Location": quote(self.mount)}, b""
        if path.startswith(self.mount):
            # In a path that starts with a slash, no number of `..` leaves the folder.
            name = posixpath.normpath("/" + path.removeprefix(self.mount)).lstrip("/")
            file = Path(on_disk(self._folder, name))
            if path.endswith("/"):
                file /= "index.html"
            elif _read(file / "index.html") is not None:
                return HTTPStatus.FOUND, {"Location": quote(f"{self.mount}{name}/")}, b""
            if (content := _read(file)) is not None:
                return self._file_response(HTTPStatus.OK, file.name, content)
        content = _read(self._folder / "404.html") or _EMPTY_PAGE
        return self._file_response(HTTPStatus.NOT_FOUND, "404.html", content)

    def _file_response(self, status: HTTPStatus, name: str, content: bytes) -> _Response:
        content_type = _content_type(name)
        if content_type.startswith("text/html"):
            start, end_tag, rest = content.rpartition(b"</body>")
            content = start + self._overlay() + end_tag + rest if end_tag else content + self._overlay()
        return status, {"Content-Type": content_type}, content

    def _overlay(self) -> bytes:
        text = _TEMPLATES.get_template("overlay.html.jinja").render(
            findings=[finding for finding in self._findings if finding.level != "notice"],
            place=self._location,
            build=self._build_id,
            address=_BUILD_ID_PATH,
        )
        return text.encode(errors="replace")

    def _location(self, finding: Finding) -> str:
        path = finding.path
        name = path.relative_to(self._root).as_posix() if path and path.is_relative_to(self._root) else path
        return ":".join(str(part) for part in (name, finding.line) if part)


class _RequestHandler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        # On Windows a backslash separates folders too, so `..\` could lead out of the site.
        path = unquote(urlsplit(self.path).path).replace("\\", "/")
        with self.server.lock:
            status, headers, content = self.server.respond(path)
        headers |= {"Content-Length": str(len(content)), "Cache-Control": "no-store"}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, so that the terminal shows only the builds' findings."""


def _read(file: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        return file.read_bytes()
    return None


def _content_type(name: str) -> str:
    is_source = name.lower().endswith(_PLAIN_TEXT_SUFFIXES)
    mime_type = "text/plain" if is_source else mimetypes.guess_type(name)[0]
    if mime_type and mime_type.startswith(("text/", "application/json")):
        return f"{mime_type}; charset=utf-8"
    return mime_type or "application/octet-stream"
