"""A small HTTP proxy on loopback, which shares no code with the SDK and connects to one port only."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Proxy(ThreadingHTTPServer):
    """Passes every request to `upstream`, a port of loopback, as a reverse or a forward proxy.

    If the upstream fails, it answers with the status `failure` and a page of its own, or hangs up for None.
    """

    def __init__(self, upstream, failure=503):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream, self.failure = upstream, failure
        self.seen = []


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        self.server.seen.append((self.command, self.path, self.headers))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        target = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
        upstream = HTTPConnection("127.0.0.1", self.server.upstream)
        try:
            upstream.request(self.command, target, body, dict(self.headers))
            reply = upstream.getresponse()
            content = reply.read()
        except (OSError, HTTPException):
            if self.server.failure:
                self.send_error(self.server.failure)
            return
        finally:
            upstream.close()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = relay

    def do_CONNECT(self):
        self.server.seen.append((self.command, self.path, self.headers))
        if not self.server.upstream:
            return self.send_error(self.server.failure)
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream, suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {self.connection: upstream, upstream: self.connection}
            while True:
                ready = select.select(list(other_end), [], [])[0][0]
                data = ready.recv(65536)
                if not data:
                    return None
                other_end[ready].sendall(data)

    def log_message(self, *_):
        pass


@contextmanager
def proxy_to(upstream, failure=503):
    with Proxy(upstream, failure) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
