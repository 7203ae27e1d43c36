import json
from subprocess import CalledProcessError

import pytest

from specmill.core.findings import Refusal, SpecmillError
from specmill.repo.root import Repo
from specmill.site.output import MANIFEST, write_manifest
from specmill.site.publish import publish, require_committed
from tests.release import protocol
from tests.site.repos import article, build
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

    def put(files, push=False, dropped=()):
        site = write_tree(tmp_path_factory.mktemp("site"), files | {"stray.txt": "Not in the list"})
        write_manifest(site, files)
        return publish(Repo(root), site, push, dropped)

    return put


@pytest.fixture
def elsewhere(remote, tmp_path_factory):
    """Commits to the remote's gh-pages, as GitHub does when the domain is set."""

    def commit(files, message="Change"):
        commit_all(clone := tmp_path_factory.mktemp("clone"), "Unrelated")
        if git(remote, "branch"):
            git(clone, "fetch", remote, "gh-pages")
            git(clone, "reset", "--hard", "FETCH_HEAD")
        for name in [name for name, content in files.items() if content is None]:
            (clone / name).unlink()
        commit_all(write_tree(clone, {name: content for name, content in files.items() if content}), message)
        git(clone, "push", remote, "HEAD:refs/heads/gh-pages")
        return git(clone, "rev-parse", "HEAD")

    return commit


def published(repo):
    names = git(repo, "ls-tree", "-rz", "--name-only", "gh-pages").split("\0")
    return {name: git(repo, "show", f"gh-pages:{name}") for name in names if name not in ("", MANIFEST)}


def test_the_command_leaves_the_working_tree_and_pushes_only_when_asked(root, remote, specmill):
    protocol.leave_work_in_progress(root)
    before, head = read_tree(root), git(root, "rev-parse", "--symbolic-full-name", "HEAD", "HEAD")
    assert specmill("site", "publish", repo=root).exit_code == 0
    assert not git(remote, "branch")
    report = json.loads(specmill("site", "publish", "--push", "--format=json", repo=root).stdout)
    assert (report["changed"], report["commit"]) == (False, git(remote, "rev-parse", "gh-pages"))
    names = git(remote, "ls-tree", "--name-only", "gh-pages").split()
    assert {"index.html", ".nojekyll", MANIFEST} <= set(names)
    assert "README.md" not in names
    assert {name: data for name, data in read_tree(root).items() if ".specmill-cache" not in name} == before
    assert git(root, "status", "--porcelain") == protocol.WORK_IN_PROGRESS
    assert git(root, "rev-parse", "--symbolic-full-name", "HEAD", "HEAD") == head


def edit_unseen_by_git(root):
    git(root, "update-index", "--assume-unchanged", "docs/en/index.md")
    write_tree(root, {"docs/en/index.md": "# Not ready"})


def edit_a_snippet(root):
    settings = f"site_name: A\nmarkdown_extensions: [pymdownx.snippets: {{base_path: {root}}}]"
    commit_all(write_tree(root, {"mkdocs.yml": settings, "docs/en/index.md": '--8<-- "README.md"'}))
    write_tree(root, {"README.md": "Not ready"})


@pytest.mark.parametrize(
    ("prepare", "words"),
    [
        (lambda root: git(root, "switch", "-c", "gh-pages"), "checked out"),
        (lambda root: git(root, "remote", "remove", "origin"), "no remote"),
        (lambda root: commit_all(write_tree(root, {"schema/draft/schema.json": "{"})), "Not JSON"),
        (lambda root: write_tree(root, {"docs/en/new.md": "# New"}), "docs/en/new.md"),
        (lambda root: write_tree(root, {"mkdocs.yml": "site_name: New"}), "mkdocs.yml"),
        (edit_unseen_by_git, "docs/en/index.md"),
        (edit_a_snippet, "README.md"),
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
    assert published(remote) == {"CNAME": "docs.example.org", "index.html": "One", "old.html": "Old"}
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


def test_nothing_that_git_ignores_is_published(root, specmill):
    ignored = (
        "docs/en/private/plan.md",
        "docs/en/index.md~",
        "schema/draft/key.pem",
        "own/key.pem",
        "docs/fr/index.md",
    )
    files = {
        ".gitignore": "private/\n*.pem\n*~\napi/\nfr/\n",
        "mkdocs.yml": "site_name: A\ntheme: {name: material, custom_dir: own}",
        "specmill.toml": '[site]\ninclude-ignored = ["docs/en/api/"]',
        "own/logo.svg": "<svg/>",
        "schema/draft/schema.json": {},
        "docs/en/api/index.md": "# Generated",
    }
    commit_all(write_tree(root, files | dict.fromkeys(ignored, "# TOPSECRET")))
    result = specmill("site", "publish", repo=root)
    assert result.exit_code == 0 and "Left out 2 pages that git ignores" in result.stdout
    names = git(root, "ls-tree", "-r", "--name-only", "gh-pages").split()
    assert {"api/index.html", "logo.svg"} <= set(names) and "fr/index.html" not in names
    with pytest.raises(CalledProcessError):
        git(root, "grep", "-l", "TOPSECRET", "gh-pages")


def test_files_of_others_stay_unless_the_site_needs_their_place(remote, put, elsewhere):
    theirs = {"v1/index.html": "Old", ".well-known/security.txt": "Mail us"}
    elsewhere(
        theirs | {"index.html": "Theirs", "guide": "A file", "a.html/b": "In a folder"}, "Publish the site"
    )
    site = {"index.html": "One", "guide/index.html": "Guide", "a.html": "A"}
    (finding,) = put(site, push=True).findings
    assert "a.html/b, guide, index.html." in finding.message
    assert published(remote) == theirs | site
    assert put({"index.html": "Two"}, push=True).findings == []
    assert published(remote) == theirs | {"index.html": "Two"}


def test_on_a_branch_with_no_list_the_files_of_our_commits_are_ours(remote, put, elsewhere):
    """The first specmill named its commits so, and committed the site without a list."""
    first = {
        "assets/specmill/site.css": "a {}",
        "old.html": "Old",
        "gone.html": "Gone",
        "CNAME": "example.org",
    }
    elsewhere(first, "Publish the site at 0123456789")
    elsewhere({"gone.html": None}, "Publish the site at abcdef0123")
    elsewhere({"gone.html": "Theirs now", "robots.txt": "Theirs"})
    put({"index.html": "One"}, push=True)
    assert published(remote).keys() == {"index.html", "CNAME", "gone.html", "robots.txt"}


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("schema/2025-01-01/index.html", {}, "2025-01-01"),
        ("specification/v1.2/intro/index.html", {}, "v1.2"),
        ("schema/1.2/index.html", {"schema/1.2/index.html": '<meta http-equiv="refresh">'}, "1.2"),
        ("schema/draft/index.html", {}, None),
        ("schema/2.0-rc.1/index.html", {}, None),
        ("blog/2025-01-01/index.html", {}, None),
    ],
)
def test_a_release_leaves_the_site_only_when_asked(root, put, before, after, lost):
    put({before: "Page"})
    if lost:
        with pytest.raises(Refusal, match=f"--drop {lost}"):
            put(after)
        assert published(root) == {before: "Page"}
    put(after, dropped=[lost] if lost else [])
    assert published(root) == after


def test_a_theme_above_the_protocols_folder_gives_no_ignored_file(root, specmill):
    settings = "site_name: A\ntheme: {name: material, custom_dir: ../theme}"
    files = {"p/mkdocs.yml": settings, "p/docs/a.md": "# A", "theme/a.css": "", "theme/key.pem": ""}
    commit_all(write_tree(root, files | {".gitignore": "*.pem"}))
    assert specmill("site", "publish", repo=root / "p").exit_code == 0
    assert {"a.css", "key.pem"} & {*git(root, "ls-tree", "--name-only", "gh-pages").split()} == {"a.css"}


def test_a_snippet_is_published_only_from_a_committed_file_or_one_that_the_settings_name(root, monkeypatch):
    monkeypatch.chdir(root)
    names = ("public", "ignored", "generated", "link", ".git/config", "new")
    files = {
        "mkdocs.yml": "site_name: A\ntheme: material\nmarkdown_extensions: [pymdownx.snippets]\n",
        "specmill.toml": '[site]\ninclude-ignored = ["generated"]\n',
        ".gitignore": "ignored\ngenerated\nsite\n",
        "docs/en/index.md": "".join(f'-8<- "{name}"\n\n' for name in names),
        "public": 'PUBLIC\n\n-8<- "ignored"\n',
    }
    (root / "link").symlink_to("ignored")
    commit_all(write_tree(root, files | {"ignored": "SECRET", "generated": "GENERATED"}))
    built = build(root, {"new": "NEW"})
    content = article(root, "/")
    assert all(word in content for word in ("PUBLIC", "GENERATED", "NEW"))
    assert "SECRET" not in content and "remote.git" not in content
    left_out = {finding.message.split()[2] for finding in built.findings if finding.level == "warning"}
    assert left_out == {"ignored,", "link,", ".git/config,"}
    with pytest.raises(Refusal, match=r"uncommitted changes:\n +new"):
        require_committed(Repo(root), built)
