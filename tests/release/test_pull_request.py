"""`release --no-tag`, a merge, and `release --tag`."""

import json
import os

import pytest

from tests.release.protocol import DATE, QUICK, schema, settle, state
from tests.support import commit_all, git, read_tree, write_tree

PAGE = "docs/en/specification/draft/index.md"
LAYOUTS = {
    # The pattern, the released file and the tag.
    "folders": ("s/{version}/job.json", "s/1.1.0/job.json", "schema-1.1.0"),
    "file names": ("s/job-{version}.json", "s/job-1.1.0.json", "schema-1.1.0"),
    "tags": ("s/job.json", "s/job.json", "v1.1.0"),
}
MERGES = {
    "merge": [("merge", "--no-ff", "--no-edit", "proposal")],
    "squash": [("merge", "--squash", "proposal"), ("commit", "--message=Squashed")],
    "rebase": [("cherry-pick", "proposal")],
}


@pytest.fixture
def propose(tmp_path, release):
    """Releases 1.1.0 on the branch `proposal`, while `main` moves on. It gives the draft's path."""

    def run(files, more=""):
        draft = files.replace("{version}", "draft")
        settings = f'{QUICK}[schema]\nfiles = "{files}"\n{more}'
        settle(tmp_path, {"specmill.toml": settings, ".gitignore": "/site/\n", PAGE: "# Rules\n"})
        commit_all(write_tree(tmp_path, {files.replace("{version}", "1.0.0"): schema("1.0.0")}))
        git(tmp_path, "tag", "v1.0.0")
        settle(tmp_path, {draft: schema(note={}), PAGE: f"# Rules\n\nSee [it](../../../../{draft}).\n"})
        git(tmp_path, "switch", "--create", "proposal")
        assert "release --tag" in release("--no-tag").stdout
        assert git(tmp_path, "tag") == "v1.0.0"
        git(tmp_path, "switch", "main")
        commit_all(write_tree(tmp_path, {"README.md": "Meanwhile.\n"}))
        return draft

    return run


def merge(root, how):
    for command in MERGES[how]:
        git(root, *command)
    return git(root, "rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("layout", "how"), [("folders", "rebase"), ("file names", "merge"), ("tags", "squash"), ("tags", "merge")]
)
def test_the_commit_that_brought_it_is_tagged(tmp_path, specmill, propose, monkeypatch, layout, how):
    files, released, tag = LAYOUTS[layout]
    draft = propose(files)
    brought = merge(tmp_path, how)
    settle(tmp_path, {draft: schema(note={}, later={})})
    assert specmill("check").exit_code == 0
    (change,) = json.loads(specmill("diff", "--format=json").stdout)["changes"]
    assert "later" in change["message"]
    assert json.loads(specmill("release", "--dry-run", "--format=json").stdout)["version"] == "1.2.0"

    assert f"Would tag commit {brought[:10]}" in specmill("release", "--tag", "--dry-run").stdout
    report = json.loads(specmill("release", "--tag", "--format=json").stdout)
    assert report["tags"] == [{"tag": tag, "commit": brought}]
    assert git(tmp_path, "describe", brought) == tag
    assert specmill("release", "--tag").stdout == "No release waits for its tag.\n"
    assert (specmill("check").exit_code, git(tmp_path, "status", "--porcelain")) == (0, "")

    programs = write_tree(tmp_path / ".git/bin", {"gh": '#!/bin/sh\necho "$3"; cat "$9"\n'})
    (programs / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    url = json.loads(specmill("release", "--github", tag, "--format=json").stdout)["url"]
    assert url == f"{tag}\n{git(tmp_path, 'show', f'{tag}:{released}')}"


def test_the_merge_that_a_pull_makes_is_not_tagged(tmp_path, specmill, propose):
    propose(LAYOUTS["tags"][0])
    git(tmp_path, "branch", "mine")
    squash = merge(tmp_path, "squash")
    git(tmp_path, "switch", "mine")
    git(tmp_path, "branch", "--set-upstream-to=main")
    commit_all(write_tree(tmp_path, {"private.txt": "Never pushed.\n"}))
    git(tmp_path, "pull", "--no-rebase", "--no-edit")
    assert json.loads(specmill("release", "--tag", "--format=json").stdout)["tags"][0]["commit"] == squash


def test_a_tag_before_the_merge_gets_a_warning(tmp_path, specmill, propose):
    propose(LAYOUTS["tags"][0])
    git(tmp_path, "switch", "proposal")
    assert "[release-unmerged]" in specmill("release", "--tag", "--dry-run").stdout


def test_the_site_is_the_same_before_the_tag(tmp_path, specmill, propose):
    draft = propose("s/job.json")
    merge(tmp_path, "squash")
    settle(tmp_path, {draft: schema(note={}, later={})})
    assert specmill("site", "build").exit_code == 0
    before = read_tree(tmp_path / "site")
    specmill("release", "--tag")
    assert specmill("site", "build").exit_code == 0
    assert read_tree(tmp_path / "site") == before
    assert "schema/1.1.0/job.json" in before


@pytest.mark.parametrize(
    ("layout", "path", "content"),
    [
        ("tags", "s/job.json", schema(note={}, other={})),
        ("folders", "s/1.1.0/job.json", schema("1.1.0")),
        ("folders", "docs/en/specification/1.1.0/index.md", "# Other rules\n"),
        ("tags", "docs/en/specification/1.1.0/more.md", "# More\n"),
    ],
)
def test_a_merge_that_changed_the_release_is_not_tagged(tmp_path, specmill, propose, layout, path, content):
    propose(LAYOUTS[layout][0])
    git(tmp_path, "merge", "--squash", "proposal")
    assert "[uncommitted-changes]" in specmill("release", "--tag").output
    commit_all(write_tree(tmp_path, {path: content}))
    before, result = state(tmp_path), specmill("release", "--tag")
    assert (result.exit_code, path in result.output, state(tmp_path)) == (1, True, before)
    assert path in specmill("check").stdout


def test_a_release_that_cannot_be_tagged_stops_no_other(tmp_path, specmill, release, propose):
    draft = propose("s/job.json")
    git(tmp_path, "switch", "proposal")
    assert "[merge-changed-release]" not in specmill("check").stdout
    settle(tmp_path, {draft: schema(note={}, later={})})
    assert "git tag v1.1.0 COMMIT" in specmill("check").stdout
    git(tmp_path, "switch", "main")
    merge(tmp_path, "squash")
    release("--no-tag")
    result = specmill("release", "--tag")
    assert (result.exit_code, git(tmp_path, "tag").split()) == (1, ["v1.0.0", "v1.2.0"])
    assert "git tag v1.1.0 COMMIT" in result.stdout
    git(tmp_path, "tag", "v1.1.0", "proposal^")
    assert specmill("release", "--tag").stdout == "No release waits for its tag.\n"
    assert specmill("check").exit_code == 0


def test_only_what_no_tag_made_is_tagged(root, specmill, release):
    release()
    git(root, "tag", "--delete", f"schema-{DATE}")
    assert (specmill("release", "--tag").exit_code, git(root, "tag")) == (0, "")


def test_without_a_site_a_released_page_does_not_link_to_one(tmp_path, propose):
    propose("s/job.json", "[site]\nenabled = false\n")
    assert "(../../../../s/job.json)" in git(tmp_path, "show", f"proposal:{PAGE.replace('draft', '1.1.0')}")
