"""Several files change together or not at all, with git and without."""

import errno
import os
import signal
import sys
from itertools import count

import pytest

from specmill.core.findings import SpecmillError
from specmill.repo.journal import records_lock, write_together
from specmill.repo.root import Repo
from tests.support import commit_all, read_tree, write_tree

BEFORE = {"a.md": b"a", "b.md": b"b"}
AFTER = {"a.md": b"A", "b.md": None, "new/c.md": b"C"}


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def write_with_fault(root, step, fault):
    """Says whether the fault struck."""
    steps, repo = count(), Repo(root)

    def audit(event, arguments):
        is_write = event in ("os.rename", "os.remove", "os.mkdir") or (
            event == "open" and arguments[2] & os.O_WRONLY
        )
        if is_write and str(arguments[0]).startswith(str(root)) and next(steps) == step:
            fault()

    if not (child := os.fork()):
        try:
            sys.addaudithook(audit)
            write_together(repo, {root / "docs" / name: data for name, data in AFTER.items()})
        finally:
            os._exit(next(steps) > step)
    return bool(os.waitpid(child, 0)[1])


def recovered(root):
    with records_lock(Repo(root)):
        return read_tree(root / "docs")


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("fault", [kill, fill_disk])
def test_a_fault_at_any_step_leaves_all_or_nothing(tmp_path, has_git, fault):
    whole = {name: data for name, data in AFTER.items() if data}
    for step in count():
        root = write_tree(tmp_path / str(step) / "docs", BEFORE).parent
        if has_git:
            commit_all(root)
        if not write_with_fault(root, step, fault):
            break
        assert recovered(root) in (BEFORE, whole)
    assert (step > 8, recovered(root)) == (True, whole)
    assert not (root / ".specmill-journal").exists()


def test_what_was_edited_after_a_kill_stays(tmp_path, caplog):
    write_tree(tmp_path / "docs", BEFORE)
    for step in count():
        write_with_fault(tmp_path, step, kill)
        if (tmp_path / "docs/new/c.md").exists():
            break
        recovered(tmp_path)
    write_tree(tmp_path / "docs", {"a.md": "Mine", "new/mine.md": "Mine"})
    assert recovered(tmp_path) == {"a.md": b"Mine", "b.md": b"b", "new/mine.md": b"Mine"}
    (rescued,) = tmp_path.glob(".specmill-journal/*/docs/a.md")
    assert (rescued.read_text(), str(rescued.parents[1]) in caplog.text) == ("a", True)


def test_what_was_committed_after_a_kill_stays(tmp_path, caplog):
    commit_all(write_tree(tmp_path / "docs", BEFORE).parent)
    for step in count():
        write_with_fault(tmp_path, step, kill)
        if (tmp_path / "docs/new/c.md").exists():
            break
        recovered(tmp_path)
    commit_all(tmp_path)
    assert (recovered(tmp_path), "docs/new/c.md" in caplog.text) == ({"a.md": b"A", "new/c.md": b"C"}, True)


def test_a_journal_cannot_name_a_file_outside_the_repo(tmp_path):
    journal = {"files": {"../out": {"before": "eA==", "after": ""}}, "new_folders": []}
    root = write_tree(tmp_path / "repo", {".specmill-journal/files.json": journal})
    with pytest.raises(SpecmillError, match="outside the repo"):
        recovered(root)
