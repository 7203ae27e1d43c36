"""A built site on loopback, and Chromium to read it with."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHROMIUM = ("chromium", "chromium-browser", "google-chrome")


class PagesHandler(SimpleHTTPRequestHandler):
    """Serves the root's 404.html for whatever is missing, as GitHub Pages does."""

    def send_error(self, code, *_):
        self.send_response(code)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(Path(self.directory, "site/404.html").read_bytes())

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=600")
        super().end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(root):
    """Yields the address of `root/site`: a sub-path that the build was not told of."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PagesHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/site/"
        finally:
            server.shutdown()
