"""Serves a built site on loopback, and reads it with Chromium."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=20_000)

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


@contextmanager
def watched(browser, url, **device):
    """Fails the test on a script error, a failed request, or one to another host, which is not sent."""
    faults = []
    with browser.new_context(base_url=url, reduced_motion="reduce", **device) as context:
        context.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        context.on("response", lambda got: got.status >= 400 and faults.append(got.url))
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
    assert [
        fault
        for fault in faults
        if not re.search("nowhere|/site/(en|es-419|zh(?!-CN|-TW)[^/]*)/", str(fault))
    ] == []


def scroll_to(page, selector):
    page.locator(selector).evaluate("element => element.scrollIntoView()")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def expect_at_the_top(page, selector):
    """Asserts that an element's text is in the window's top third, and below any sticky header."""
    page.wait_for_function(
        """selector => {
          if (!document.querySelector(selector)) return false;
          const text = document.createRange();
          text.selectNodeContents(document.querySelector(selector));
          const { top } = text.getBoundingClientRect();
          const cover = document.querySelector(".sm-bar") ?? document.querySelector(".md-header");
          return top >= cover.getBoundingClientRect().bottom && top < innerHeight / 3;
        }""",
        arg=selector,
    )


def search(page, query):
    page.keyboard.press("/")
    page.keyboard.insert_text(query)
    expect(page.locator(".md-search-result__meta")).to_have_text(re.compile(r"\d"))
    return page.locator(".md-search-result__item > a:first-child")
