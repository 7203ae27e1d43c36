import json

import pytest

from specmill.core.checkout import Checkout
from specmill.core.findings import SpecmillError
from specmill.site.publish import publish
from tests.release import protocol
from tests.support import commit_all, git, read_tree, write_tree


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def root(tmp_path, remote):
    root = write_tree(tmp_path / "repo", {"docs/en/index.md": "# Home\n", "README.md": "Ours.\n"})
    commit_all(root)
    git(root, "remote", "add", "origin", remote)
    return root


@pytest.fixture
def put(root, tmp_path_factory):
    """Publishes a site made of the given files."""
    return lambda files, push=False: publish(
        Checkout(root), write_tree(tmp_path_factory.mktemp("site"), files), push
    )


@pytest.fixture
def elsewhere(remote, tmp_path_factory):
    """Commits to the remote's gh-pages, as GitHub does when the domain is set."""

    def commit(files):
        commit_all(clone := tmp_path_factory.mktemp("clone"), "Unrelated")
        if git(remote, "branch"):
            git(clone, "fetch", remote, "gh-pages")
            git(clone, "reset", "--hard", "FETCH_HEAD")
        for name in [name for name, content in files.items() if content is None]:
            (clone / name).unlink()
        commit_all(write_tree(clone, {name: content for name, content in files.items() if content}))
        git(clone, "push", remote, "HEAD:refs/heads/gh-pages")
        return git(clone, "rev-parse", "HEAD")

    return commit


def published(repo):
    names = git(repo, "ls-tree", "-rz", "--name-only", "gh-pages").split("\0")
    return {name: git(repo, "show", f"gh-pages:{name}") for name in names if name}


def test_the_command_leaves_the_working_tree_and_pushes_only_when_asked(root, remote, specmill):
    protocol.leave_work_in_progress(root)
    before, head = read_tree(root), git(root, "rev-parse", "--symbolic-full-name", "HEAD", "HEAD")
    assert specmill("site", "publish", repo=root).exit_code == 0
    assert not git(remote, "branch")
    report = json.loads(specmill("site", "publish", "--push", "--format=json", repo=root).stdout)
    assert (report["changed"], report["commit"]) == (False, git(remote, "rev-parse", "gh-pages"))
    names = git(remote, "ls-tree", "--name-only", "gh-pages").split()
    assert {"index.html", ".nojekyll"} <= set(names)
    assert not [name for name in names if "specmill" in name or name == "README.md"]
    assert {name: data for name, data in read_tree(root).items() if ".specmill-cache" not in name} == before
    assert git(root, "status", "--porcelain") == protocol.WORK_IN_PROGRESS
    assert git(root, "rev-parse", "--symbolic-full-name", "HEAD", "HEAD") == head


@pytest.mark.parametrize(
    ("prepare", "words"),
    [
        (lambda root: git(root, "switch", "-c", "gh-pages"), "checked out"),
        (lambda root: git(root, "remote", "remove", "origin"), "no remote"),
        (lambda root: write_tree(root, {"schema/draft/schema.json": "{"}), "Not JSON"),
    ],
)
def test_what_stops_it(root, specmill, prepare, words):
    prepare(root)
    before = git(root, "show-ref")
    result = specmill("site", "publish", "--push", repo=root)
    assert result.exit_code
    assert words in result.output
    assert git(root, "show-ref") == before


def test_files_are_stored_as_built_and_old_ones_go(root, put):
    write_tree(root, {".git/info/exclude": "*.html\n", ".git/info/attributes": "* text\n"})
    first = put({"old.html": "Old"}).commit
    files = {"index.html": "a\r\nb", 'ja/設計 "1"\\.html': "Design"}
    put(files)
    assert published(root).keys() == files.keys()
    assert git(root, "cat-file", "-s", "gh-pages:index.html") == "4"
    assert git(root, "rev-parse", "gh-pages^") == first


def test_the_domain_that_was_set_on_the_remote_is_kept(remote, put, elsewhere):
    theirs = elsewhere({"CNAME": "docs.example.org", "old.html": "Old"})
    done = put({"index.html": "One", "CNAME": "other.example.org"}, push=True)
    assert published(remote) == {"CNAME": "docs.example.org", "index.html": "One"}
    assert git(remote, "rev-parse", "gh-pages^") == theirs
    assert [finding.rule for finding in done.findings] == ["domain-kept"]


@pytest.mark.parametrize("domain", ["new.example.org", None])
def test_branches_that_parted_are_joined_without_force(remote, put, elsewhere, domain):
    git(remote, "config", "receive.denyNonFastForwards", "true")
    put({"index.html": "One", "CNAME": "old.example.org"}, push=True)
    ours, theirs = put({"index.html": "Two"}).commit, elsewhere({"CNAME": domain})
    put({"index.html": "Three"}, push=True)
    assert git(remote, "rev-parse", "gh-pages^@").split() == [theirs, ours]
    assert published(remote) == {"index.html": "Three"} | ({"CNAME": domain} if domain else {})


def test_a_rejected_push_says_where_the_site_is(root, remote, put):
    write_tree(remote, {"hooks/pre-receive": "#!/bin/sh\necho Protected; exit 1\n"})
    (remote / "hooks/pre-receive").chmod(0o755)
    with pytest.raises(SpecmillError, match=r"(?s)Protected.*local gh-pages"):
        put({"index.html": "One"}, push=True)
    assert published(root) == {"index.html": "One"}
