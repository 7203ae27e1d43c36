"""Where edit links lead."""

import json

import pytest

from specmill.repo.root import Repo
from specmill.site.sources import read_origin
from tests.support import commit_all, git, write_tree

PAGE = "docs/en/index.md"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Makes a repo as actions/checkout does for a pull request or a tag: detached, with no `origin/HEAD`."""
    monkeypatch.delenv("GITHUB_EVENT_PATH", raising=False)
    commit_all(write_tree(tmp_path, {PAGE: "# Home\n"}))
    git(tmp_path, "remote", "add", "origin", "https://github.com/Us/Spec.git")
    git(tmp_path, "checkout", "--detach")
    git(tmp_path, "branch", "--delete", "main")
    return tmp_path


@pytest.mark.parametrize(
    ("branches", "current", "event", "expected"),
    [
        ("main develop", "develop", {"full_name": "us/spec", "default_branch": "develop"}, "develop"),
        ("main next/2 topic", "topic", {"full_name": "us/spec", "default_branch": "next/2"}, "next/2"),
        ("main develop", None, {"full_name": "us/spec", "default_branch": "develop"}, "develop"),
        ("master topic", None, {"full_name": "us/another", "default_branch": "develop"}, "master"),
        ("trunk gh-pages", "topic", None, "trunk"),
        ("", "trunk", None, "trunk"),
    ],
)
def test_the_default_branch(root, monkeypatch, branches, current, event, expected):
    for branch in branches.split():
        git(root, "update-ref", f"refs/remotes/origin/{branch}", "HEAD")
    if current:
        git(root, "checkout", "-b", current)
    if event:
        (root / "event.json").write_text(json.dumps({"repository": event}))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(root / "event.json"))
    assert read_origin(Repo(root)).edit_url(PAGE) == f"https://github.com/Us/Spec/edit/{expected}/{PAGE}"


def test_a_page_of_a_submodule_is_edited_in_its_own_repository(root):
    german = write_tree(root / "docs/de", {"index.md": "# Start\n"})
    commit_all(german)
    git(german, "remote", "add", "origin", "git@gitlab.com:them/german.git")
    git(german, "update-ref", "refs/remotes/origin/arbeit", "HEAD")
    git(german, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/arbeit")
    commit_all(root)
    origin = read_origin(Repo(root))
    assert origin.edit_url("docs/de/index.md") == "https://gitlab.com/them/german/-/edit/arbeit/index.md"
    assert (
        origin.create_url("docs/de/a/b.md") == "https://gitlab.com/them/german/-/new/arbeit/a?file_name=b.md"
    )
    assert origin.edit_url("docs/de-AT/index.md").startswith("https://github.com/Us/Spec/")
