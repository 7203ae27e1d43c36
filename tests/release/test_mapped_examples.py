import pytest

from tests.schema.test_examples import BAD, DRAFT, GOOD, ORDER, settings
from tests.support import commit_all, write_tree


@pytest.mark.parametrize(
    ("committed", "edit", "rule"),
    [
        (BAD, lambda path: None, "[type]"),
        (GOOD, lambda path: path.write_text('{"name": "Ada" }'), "[uncommitted-changes]"),
        (GOOD, lambda path: path.unlink(), "[uncommitted-changes]"),
    ],
)
def test_a_mapped_example_must_pass_and_be_committed(tmp_path, specmill, release, committed, edit, rule):
    write_tree(tmp_path, {DRAFT: ORDER, "t/a.json": committed, "t/b.json": GOOD} | settings("t/*"))
    specmill("generate")
    commit_all(tmp_path)
    edit(tmp_path / "t/a.json")
    result = release()
    assert result.exit_code == 1 and rule in result.stdout + result.stderr
