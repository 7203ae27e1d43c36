import pytest
from jinja2 import FileSystemBytecodeCache


@pytest.fixture(scope="package", autouse=True)
def templates_compiled_once(tmp_path_factory):
    """Compiling the theme takes longer than building a small site."""
    shared = FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("specmill.site.mkdocs.renderer._bytecode_cache", lambda _: shared)
        yield


@pytest.fixture(scope="package", autouse=True)
def no_workers():
    """Each would import and warm up anew for a few pages. One test turns them on again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("specmill.core.workers.MAX_WORKERS", 1)
        yield
