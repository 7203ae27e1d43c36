import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

from tests.site.repos import schema
from tests.support import write_tree

FILES = {
    "docs/en/index.md": "# Home\n",
    "docs/en/a.md": "# First\n",
    "schema/draft/schema.json": schema(),
    "mkdocs.yml": "site_name: A\nsite_url: https://example.org/p/\n",
}


def test_a_busy_port_is_reported_before_the_build(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = specmill("site", "serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "port-unavailable" in result.stderr
    assert not list(tmp_path.rglob("index.html"))


def test_a_saved_mistake_is_shown_until_it_is_mended(tmp_path):
    write_tree(tmp_path, FILES)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def get(path):
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("GET", path)
            answer = connection.getresponse()
            return answer.status, answer.headers, answer.read().decode()

    def page_after(files):
        before = get("/.specmill-build")[2]
        write_tree(tmp_path, files)
        deadline = time.monotonic() + 60
        while get("/.specmill-build")[2] == before and time.monotonic() < deadline:
            time.sleep(0.05)
        page = get("/p/a/")[2]
        assert "location.reload" in page
        return page

    command = [sys.executable, "-m", "specmill", "-C", tmp_path, "site", "serve", "--port", str(port)]
    # A shell's background job ignores Ctrl-C, and so would the server.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, preexec_fn=heed_interrupts
    ) as server:
        try:
            assert f":{port}/p/ " in next(line for line in server.stdout if line.startswith("Serving"))
            assert [get(path)[1]["Location"] for path in ("/", "/p/a")] == ["/p/", "/p/a/"]
            assert get("/p/schema/draft/schema.ts")[1]["Content-Type"] == "text/plain; charset=utf-8"
            assert get("/p/../../mkdocs.yml")[0] == 404
            assert "<code>docs/en/a.md:2</code>" in page_after({"docs/en/a.md": "---\ntitle: a: b\n---\n"})
            assert "<code>mkdocs.yml:2</code>" in page_after({"mkdocs.yml": "site_name: [\n"})
            for failure in ("SystemExit(3)", "KeyError(3)"):
                hook = {
                    "mkdocs.yml": f"{FILES['mkdocs.yml']}hooks: [own.py]\n",
                    "own.py": f"raise {failure}\n",
                }
                assert "specmill-findings" in page_after(hook)
            mended = page_after({"mkdocs.yml": FILES["mkdocs.yml"], "docs/en/a.md": "# Mended\n"})
            assert "Mended" in mended and "specmill-findings" not in mended
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.mark.parametrize("tool", ["specmill", "mkdocs"])
def test_the_preview_reloads_when_a_page_or_schema_is_saved(browser, tmp_path, tool):
    config = "site_name: A\ntheme: material\nplugins: [specmill]\n"
    write_tree(
        tmp_path, {"docs/en/index.md": "# Old\n", "schema/draft/schema.json": schema(), "mkdocs.yml": config}
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = (
        ["site", "serve", f"--port={port}"]
        if tool == "specmill"
        else ["serve", "--livereload", f"-a127.0.0.1:{port}"]
    )
    with (
        subprocess.Popen([sys.executable, "-m", tool, *arguments], cwd=tmp_path) as server,
        browser.new_page() as page,
    ):
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            page.goto(f"http://127.0.0.1:{port}/")
            write_tree(tmp_path, {"docs/en/index.md": "# New\n"})
            expect(page.locator("h1")).to_contain_text("New")
            page.goto(f"http://127.0.0.1:{port}/schema/draft/")
            write_tree(tmp_path, {"schema/draft/schema.json": schema(colour={"type": "string"})})
            expect(page.locator("article")).to_contain_text("colour")
        finally:
            server.terminate()
