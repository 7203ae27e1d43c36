"""What differs between operating systems, and between a git hook and a shell."""

import shlex
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from specmill.core.files import relative_name
from specmill.core.git import Checkout
from specmill.repo.files import ProjectFiles
from specmill.repo.root import Repo
from tests.release import protocol
from tests.support import commit_all, git, write_tree


@pytest.mark.parametrize(
    ("flavour", "path", "start", "expected"),
    [
        (PureWindowsPath, r"C:\repo\docs\a.md", r"C:\repo", "docs/a.md"),
        (PureWindowsPath, r"c:\Repo\docs\a.md", "C:/repo", "docs/a.md"),
        (PureWindowsPath, r"C:\docs\a.md", "C:\\", "docs/a.md"),
        (PureWindowsPath, r"C:\repo-2\a.md", r"C:\repo", "../repo-2/a.md"),
        (PureWindowsPath, r"\\host\share\docs\a.md", r"\\host\share", "docs/a.md"),
        (PureWindowsPath, r"D:\a.md", r"C:\repo", "D:/a.md"),
        (PureWindowsPath, r"C:\repo", r"C:\repo", "."),
        (PurePosixPath, "/", "/", "."),
        (PurePosixPath, "/repo", "/repo/a/b", "../.."),
        (PurePosixPath, r"/Repo/a\b.md", "/repo", r"../Repo/a\b.md"),
    ],
)
def test_a_relative_name_has_forward_slashes(flavour, path, start, expected):
    assert relative_name(flavour(path), flavour(start)) == expected


class MovedCheckout(Checkout):
    """Git's real answers about a folder, as if it lay at another place."""

    def __init__(self, folder, root):
        self.root, self.run = root, Checkout(folder).run


@pytest.mark.parametrize("top", [r"C:\work\repo", "D:\\", r"\\host\share\repo"])
def test_files_belong_under_the_paths_of_windows(tmp_path, monkeypatch, top):
    commit_all(write_tree(tmp_path, {".gitignore": "*.pem\napi/\n", "spec/docs/a.md": "", "other/b.md": ""}))
    write_tree(tmp_path, {"spec/docs/new.md": "", "spec/docs/key.pem": "", "spec/docs/api/made.md": ""})
    monkeypatch.setattr(ProjectFiles, "real", lambda _, path: path)
    top = PureWindowsPath(top)
    files = ProjectFiles(top / "spec", MovedCheckout(tmp_path, top), ["/docs/api/"])
    names = [r"spec\docs\a.md", r"spec\docs\new.md", r"spec\docs\api\made.md", r"other\b.md"]
    assert [name for name in [*names, r"spec\docs\key.pem"] if files.belongs(top / name)] == names


def test_where_letter_case_does_not_count_a_file_may_differ_in_it_from_gits_name(tmp_path):
    commit_all(write_tree(tmp_path, {"docs/Guide.md": ""}))
    git(tmp_path, "config", "core.ignoreCase", "true")
    (tmp_path / "docs/Guide.md").rename(tmp_path / "docs/guide.md")
    assert list(Repo(tmp_path).files.walk(tmp_path / "docs", []).files) == ["guide.md"]


def test_a_clone_with_the_line_ends_of_windows_passes_and_releases(tmp_path, tmp_path_factory, specmill):
    origin = protocol.fresh_repo(tmp_path_factory, tmp_path_factory.mktemp("origin"), quick=True)
    commit_all(protocol.record_all(origin))
    settings = ("core.autocrlf=true", "user.name=Maintainer", "user.email=maintainer@example.org")
    git(origin, "clone", *(f"--config={setting}" for setting in settings), ".", tmp_path)
    assert b"\r\n" in (tmp_path / "schema/draft/schema.json").read_bytes()
    for command in (["check"], ["release", "--date", protocol.DATE], ["check"]):
        done = specmill(*command)
        assert done.exit_code == 0, done.output


_REPORT = """
import sys
from pathlib import Path
from specmill.repo.root import Repo

repo = Repo(Path(sys.argv[1]))
pages = repo.files.walk(repo.root / "docs", []).files
committed = repo.checkout.read_object("HEAD:spec/docs/en/a.md")
Path(sys.argv[2]).write_text(f"{repo.checkout.root.name} {list(pages)} {committed}")
"""


@pytest.mark.parametrize(
    ("folder", "options"),
    [
        ("main", ()),
        ("main", ("--literal-pathspecs",)),
        ("linked", ()),
        ("linked/spec/docs/de", ()),
    ],
)
def test_a_hook_sees_the_repo_as_a_shell_does(tmp_path, folder, options):
    commit_all(write_tree(tmp_path / "main", {"spec/docs/en/a.md": "A", ".gitignore": "*.pem\n"}))
    top = tmp_path / folder.partition("/")[0]
    if not top.exists():
        git(tmp_path / "main", "worktree", "add", top)
    commit_all(write_tree(top / "spec/docs/de", {"a.md": "", "b.key": "", ".gitignore": "*.key\n"}))
    commit_all(write_tree(top, {"spec/docs/en/c.pem": ""}))
    words = [Path(sys.executable).as_posix(), "-c", _REPORT, str(top / "spec"), str(tmp_path / "seen")]
    write_tree(tmp_path, {"hooks/pre-commit": f"#!/bin/sh\nexec {shlex.join(words)}\n"})
    (tmp_path / "hooks/pre-commit").chmod(0o755)
    hooks = f"core.hooksPath={tmp_path / 'hooks'}"
    git(tmp_path / folder, *options, "-c", hooks, "commit", "--all", "--allow-empty", "--message=Change")
    assert (tmp_path / "seen").read_text() == f"{top.name} ['de/a.md', 'en/a.md'] b'A'"


def test_variables_still_name_the_repository_of_a_working_tree_without_one(tmp_path, monkeypatch):
    root = write_tree(tmp_path / "tree", {".gitignore": "*.pem\n", "docs/a.md": "", "docs/b.pem": ""})
    commit_all(root)
    monkeypatch.setenv("GIT_DIR", str((root / ".git").rename(tmp_path / "store")))
    monkeypatch.setenv("GIT_WORK_TREE", str(root))
    assert list(Repo(root).files.walk(root / "docs", []).files) == ["a.md"]
