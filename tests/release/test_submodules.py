"""Docs and schemas that lie in a git submodule."""

import re
import shlex

import pytest

from specmill.repo.root import Repo
from tests.release import protocol
from tests.support import commit_all, git, write_tree

GERMAN = "# Spezifikation\n\nSiehe das [Schema](../../../../schema/draft/schema.json).\n"
RELEASE = ("release", "--date", protocol.DATE)


def make_submodule(root, folder):
    git(root, "rm", "-r", "--cached", "--ignore-unmatch", folder)
    commit_all(root / folder)
    git(root, "submodule", "add", f"https://github.com/us/{folder.replace('/', '-')}", folder)
    commit_all(root)


@pytest.fixture
def root(tmp_path, tmp_path_factory):
    protocol.fresh_repo(tmp_path_factory, tmp_path, quick=True)
    commit_all(protocol.record_all(tmp_path))
    return write_tree(tmp_path, {"docs/de/specification/draft/index.md": GERMAN})


def test_a_release_is_refused_and_its_advice_leads_to_a_whole_one(root, specmill):
    specmill("translations", "mark", root / "docs/de/specification/draft/index.md")
    make_submodule(root, "docs/de")
    before = protocol.state(root)
    for options in ((), ("--dry-run",)):
        refused = specmill(*RELEASE, *options)
        assert (refused.exit_code, "Add de to `release-omits`" in refused.stderr) == (1, True)
    assert protocol.state(root) == before

    commit_all(write_tree(root, {"specmill.toml": protocol.QUICK + '[translations]\nrelease-omits = ["de"]'}))
    released = specmill(*RELEASE)
    assert (released.exit_code, git(root, "status", "--porcelain")) == (0, "")
    specmill(*shlex.split(re.search(r"`specmill (translations new .*?)`", released.output)[1]))
    copy = (root / f"docs/de/specification/{protocol.DATE}/index.md").read_text(encoding="utf-8")
    assert copy.endswith(GERMAN.replace("draft", protocol.DATE))
    assert specmill("check").exit_code == 0


def test_a_candidate_writes_nothing_and_is_not_refused(root, specmill):
    make_submodule(root, "docs/de")
    assert specmill("release", "--candidate").exit_code == 0


@pytest.mark.parametrize("folder", ["schema/draft", "docs"])
def test_a_draft_in_a_submodule_is_not_released(root, specmill, folder):
    make_submodule(root, folder)
    refused = specmill(*RELEASE)
    assert (refused.exit_code, "[release-in-submodule]" in refused.stderr) == (1, True)


@pytest.mark.parametrize("folder", ["docs/de", "docs", "schema"])
def test_a_submodule_that_is_not_checked_out_is_no_empty_language(root, specmill, tmp_path_factory, folder):
    make_submodule(root, folder)
    clone = tmp_path_factory.mktemp("clone")
    git(root, "clone", ".", clone)
    for command in (["check"], ["site", "build"], ["init"], RELEASE):
        done = specmill(*command, repo=clone)
        assert (done.exit_code != 0, "[submodule-missing]" in done.output) == (True, True), command


def test_a_submodule_outside_the_docs_need_not_be_checked_out(root, specmill, tmp_path_factory):
    make_submodule(write_tree(root, {"vendor/README.md": "Theirs.\n"}), "vendor")
    clone = tmp_path_factory.mktemp("clone")
    git(root, "clone", ".", clone)
    assert specmill("translations", "status", repo=clone).exit_code == 0


def test_a_submodule_has_its_own_ignored_and_uncommitted_files(root):
    write_tree(root, {".gitignore": "*.txt\n", "docs/de/.gitignore": "*.key\n"})
    make_submodule(root, "docs/de")
    paths = [root / name for name in ("a.txt", "a.key", "docs/de/a.txt", "docs/de/a.key")]
    assert Repo(root).checkout.ignored(paths) == {paths[0], paths[3]}
    write_tree(root, {"docs/de/a.txt": "New.\n"})
    assert Repo(root).files.uncommitted([paths[2]]) == [root / "docs/de"]
