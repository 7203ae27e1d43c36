import unicodedata

import pytest

from specmill.core.findings import SpecmillError
from specmill.repo.root import Repo
from tests.support import commit_all, git, write_tree

FILES = {".gitignore": "*.pem\nprivate/\napi/\n", "docs/a.md": "A", "docs/img/b.svg": "B"}
IGNORED = {"docs/key.pem": "", "docs/private/c.md": "", "docs/new/key.pem": "", "docs/api/made.md": ""}


@pytest.fixture
def root(tmp_path):
    commit_all(write_tree(tmp_path / "repo", FILES))
    return write_tree(tmp_path / "repo", IGNORED)


def walk(root):
    return Repo(root).files.walk(root / "docs", [root / "docs"])


def uncommitted(root, folder="docs"):
    return [path.relative_to(root).as_posix() for path in Repo(root).files.uncommitted([root / folder])]


def test_new_files_belong_and_ignored_ones_do_not(root):
    write_tree(root, {unicodedata.normalize("NFD", "docs/new/é.md"): "", "docs/.hidden": ""})
    listing = walk(root)
    assert list(listing.files) == ["a.md", "img/b.svg", "new/é.md"]
    assert set(listing.ignored) == {root / name for name in IGNORED}


def test_ignored_files_belong_once_tracked_or_named(root):
    git(root, "add", "--force", "docs/key.pem")
    write_tree(root, {"specmill.toml": '[site]\ninclude-ignored = ["docs/api/"]'})
    assert list(walk(root).files) == ["a.md", "api/made.md", "img/b.svg", "key.pem"]


def test_a_link_brings_in_nothing_ignored_or_outside(root):
    for link, target in {
        "open": "private",
        "key.txt": "key.pem",
        "pics": "img",
        "up": "../..",
        "loop": ".",
    }.items():
        (root / "docs" / link).symlink_to(target)
    listing = walk(root)
    assert list(listing.files) == ["a.md", "img/b.svg", "pics/b.svg"]
    assert [finding.path.name for finding in listing.findings] == ["up"]


def test_a_link_out_of_the_protocols_folder_brings_in_nothing_ignored(root):
    (root / "spec").mkdir()
    (root / "spec/docs").symlink_to("../docs")
    assert list(walk(root / "spec").files) == ["a.md", "img/b.svg"]


def test_a_nested_repo_has_its_own_ignored_files(root):
    commit_all(write_tree(root / "docs/inner", {".gitignore": "*.key", "page.md": "", "my.key": ""}))
    assert [name for name in walk(root).files if name.startswith("inner")] == ["inner/page.md"]


def test_a_project_in_an_ignored_folder_is_outside_that_git_repo(root):
    inner = write_tree(root / "private", {"docs/a.md": ""})
    assert (list(walk(inner).files), Repo(inner).checkout) == (["a.md"], None)


@pytest.mark.parametrize("damaged", ["index", "HEAD", "config"])
def test_when_git_cannot_answer_nothing_is_listed(root, damaged):
    (root / ".git" / damaged).write_text("[damaged")
    with pytest.raises(SpecmillError, match="failed"):
        walk(root)


@pytest.mark.parametrize("mark", ["--no-assume-unchanged", "--assume-unchanged", "--skip-worktree"])
def test_an_edit_is_uncommitted_even_where_git_was_told_not_to_look(root, mark):
    git(root, "update-index", mark, "docs/a.md")
    assert uncommitted(root) == []
    write_tree(root, {"docs/a.md": "Edited", "docs/b.md": "New", "other.md": ""})
    assert uncommitted(root) == ["docs/a.md", "docs/b.md"]


def test_an_edit_behind_a_link_is_uncommitted(root):
    (root / "spec").mkdir()
    (root / "spec/img").symlink_to("../docs/img")
    commit_all(root)
    write_tree(root, {"docs/img/b.svg": "Edited"})
    assert uncommitted(root, "spec") == ["docs/img/b.svg"]
