import pytest

from specmill.core import workers
from tests.release import protocol


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Starting them takes longer than these small jobs do."""
    monkeypatch.setattr(workers, "MAX_WORKERS", 1)


@pytest.fixture
def root(tmp_path, tmp_path_factory):
    return protocol.fresh_repo(tmp_path_factory, tmp_path, quick=True)


@pytest.fixture
def release(specmill):
    def run(*options, date=protocol.DATE, **where):
        return specmill("release", "--date", date, *options, **where)

    return run
