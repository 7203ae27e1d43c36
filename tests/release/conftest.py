import pytest

from tests.release import protocol


@pytest.fixture
def root(tmp_path, tmp_path_factory):
    return protocol.fresh_repo(tmp_path_factory, tmp_path)


@pytest.fixture
def release(specmill):
    def run(*options, date=protocol.DATE, **where):
        return specmill("release", "--date", date, *options, **where)

    return run
