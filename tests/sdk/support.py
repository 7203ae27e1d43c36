"""Documents, and servers on loopback, for the SDK's tests."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import uvicorn

SKILL_SHARING = [sys.executable, "-m", "skill_sharing"]
WELL_KNOWN = "/.well-known/skill-sharing"
HTML = (b"<!doctype html><h1>Something went wrong</h1>", {"Content-Type": "text/html"})


def descriptor(base, endpoint=None, **fields):
    urls = {
        "url": f"{base}/run",
        "method": "POST",
        "status_url": f"{base}/status/{{execution_id}}",
        "result_url": f"{base}/result/{{execution_id}}",
        "retry": {"max_attempts": 3, "backoff_ms": 1},
    }
    return {
        "protocol": {"version": "1.0.0"},
        "id": "echo",
        "name": "Echo",
        "version": "1.0.0",
        "capability_type": "api",
        "description": "Echoes.",
        "provider": {"name": "Minimal"},
        "endpoint": {key: value for key, value in (urls | (endpoint or {})).items() if value is not None},
        "inputs": [],
        "output": {"content_type": "application/json"},
        "auth": {"type": "none"},
        "access": "public",
    } | fields


def parameter(name, type="string", required=True, **fields):
    return {"name": name, "type": type, "description": name, "required": required} | fields


def entry(url, **fields):
    shared = ("id", "name", "capability_type", "description", "access", "version")
    return {key: descriptor("")[key] for key in shared} | {"descriptor_url": url} | fields


def index(*entries, version="1.0.0"):
    return {"protocol": {"version": version}, "provider": {"name": "Minimal"}, "skills": list(entries)}


def state(status, execution_id="e1", **fields):
    timestamps = {"created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z"}
    return {
        "execution_id": execution_id,
        "status": status,
        "skill_id": "echo",
        "timestamps": timestamps,
    } | fields


def error(code, message="Refused.", **fields):
    return {"error": {"code": code, "message": message} | fields}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return outcome


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    at: float


class MinimalProvider(ThreadingHTTPServer):
    """A scripted server that shares no code with the SDK."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.seen = []

    def on(self, path, *replies):
        """The replies come in turn, and the last one repeats.

        Each is a JSON value, (status, body[, headers]), or a function of the request that gives one of those.
        An iterator of bytes is written to the socket as it is.
        """
        self.routes[path] = list(replies)
        return self.url + path

    def skill(self, endpoint=None, **fields):
        return self.on("/skill", descriptor(self.url, endpoint, **fields))

    def requests(self, path):
        return [each for each in self.seen if each.path == path]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        parts = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        seen = Seen(self.command, parts.path, query, self.headers, body, time.monotonic())
        self.server.seen.append(seen)
        replies = self.server.routes.get(parts.path, [(404, error("SKILL_NOT_FOUND"))])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(seen) if callable(reply) else reply
        if hasattr(reply, "__next__"):
            for chunk in reply:
                self.wfile.write(chunk)
            return
        status, content, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def minimal_provider():
    with MinimalProvider() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serving(app, **config):
    """Runs an ASGI app in a thread, and yields its URL."""
    server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", 0, log_config=None, access_log=False, **config))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started or not thread.is_alive())
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def server_process(command, cwd, environment=None, **options):
    """Runs a server command until it listens, and kills it afterwards."""
    log = cwd / f"server-{time.monotonic_ns()}.log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            command, cwd=cwd, stderr=stream, env=os.environ | (environment or {}), **options
        )
    try:
        wait_until(lambda: "running on" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.kill()
        process.wait()
