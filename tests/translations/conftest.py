import pytest

from tests.support import commit_all, write_tree
from tests.translations.samples import FILES


@pytest.fixture
def unmarked(tmp_path):
    commit_all(write_tree(tmp_path, FILES))
    return tmp_path


@pytest.fixture
def marked(tmp_path, specmill):
    write_tree(tmp_path, FILES)
    assert specmill("translations", "mark", "docs/ja").exit_code == 0
    commit_all(tmp_path)
    return tmp_path
