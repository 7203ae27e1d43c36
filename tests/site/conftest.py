import shutil

import pytest
from jinja2 import FileSystemBytecodeCache
from playwright.sync_api import sync_playwright

from specmill.site.npm import VALIDATOR, Package
from tests.site.browser import CHROMIUM


@pytest.fixture(scope="package", autouse=True)
def templates_compiled_once(tmp_path_factory):
    """Shares the compiled theme between tests, since compiling takes longer than building a small site."""
    shared = FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("specmill.site.mkdocs.backend.MemcachedBytecodeCache", lambda _: shared)
        yield


@pytest.fixture(scope="package", autouse=True)
def no_workers():
    """A worker would import and warm up anew for only a few pages. One test turns workers on again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("specmill.core.workers.MAX_WORKERS", 1)
        yield


@pytest.fixture(scope="package", autouse=True)
def no_editor_without_npm():
    """Skips the editor where npm is missing, or every build with a schema would have an unexpected notice."""
    fetch = Package.fetch

    def fetch_unless_validator(package, *arguments):
        return {} if package is VALIDATOR else fetch(package, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        if not shutil.which("npm"):
            patch.setattr(Package, "fetch", fetch_unless_validator)
        yield


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        # No other host can be reached. Intercepting requests would do too, but turns off the browser's cache.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program(*CHROMIUM), args=[offline])
