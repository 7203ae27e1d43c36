"""Faults at every step of a release, in real processes and real git repos."""

import errno
import multiprocessing
import os
import shutil
import signal
import sys
import time
from itertools import count

import pytest

from specmill.core.findings import SpecmillError
from specmill.core.git import Checkout
from specmill.release import transaction as locks
from specmill.release.transaction import ReleaseCommit, carry_out, read_journal, recover
from tests.release import protocol
from tests.release.protocol import DATE, WORK_IN_PROGRESS, assert_one_complete_release, hook, state
from tests.support import commit_all, git, write_tree

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

NO_STEP_LEFT = 99
SMALL_RELEASE = {"record": '["1", "2"]', "new/schema": "New.", "ignored": "New."}
GIT_WRITERS = {"read-tree", "rm", "add", "commit", "tag", "reset", "update-ref"}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(locks, "BRIEF_SECONDS", 0.2)


def start(work):
    """Runs `work` in a process group of its own. Its result is the exit status."""

    def child():
        os.setsid()
        # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os._exit(work())

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    return process


def finished(process):
    process.join()
    return process.exitcode


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_step(root, event, arguments):
    """Tells whether an audit event changes the repo. Finding the steps this way misses none of them."""
    if event == "subprocess.Popen":
        return not GIT_WRITERS.isdisjoint(arguments[1])
    if event == "open":
        return str(arguments[0]).startswith(str(root)) and arguments[2] & os.O_WRONLY
    if event == "os.mkdir":
        return str(arguments[0]).startswith(str(root)) and not os.path.exists(arguments[0])  # noqa: PTH110
    if event in ("os.rename", "os.remove", "os.rmdir"):
        return str(arguments[0]).startswith(str(root)) and os.path.exists(arguments[0])  # noqa: PTH110
    return False


def small_release(root):
    """The transaction of `release` with three files, so that trying every step stays quick."""
    checkout = Checkout(root)
    journal = read_journal(checkout)
    if (journal and recover(checkout, journal, print)) or (root / ".git/refs/tags/v2").exists():
        return 0
    files = {root / name: text.encode() for name, text in SMALL_RELEASE.items()}
    base, ignored = checkout.resolve("HEAD"), frozenset([root / "ignored"])
    try:
        carry_out(
            checkout, ReleaseCommit("2", "2", base, "2", "v2", "2", files, root / "record", ignored), print
        )
    except (SpecmillError, OSError):
        return 2
    return 0


def assert_released_once(root, base):
    assert git(root, "rev-parse", "HEAD^", "v2^{}^").split() == [base, base]
    assert git(root, "status", "--porcelain") == WORK_IN_PROGRESS
    assert {name: (root / name).read_text() for name in SMALL_RELEASE} == SMALL_RELEASE
    assert not protocol.locks(root)


def release_with_fault(root, step, fault):
    def work():
        steps = count()

        def audit(event, arguments):
            if is_step(root, event, arguments) and next(steps) == step:
                fault()

        sys.addaudithook(audit)
        status = small_release(root)
        return status if next(steps) > step else NO_STEP_LEFT

    return finished(start(work))


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def busy_repos(tmp_path):
    """Numbered repos, each with work of the user's in progress."""
    files = {"README.md": "", "record": '["1"]', "ignored": "Old.", ".gitignore": "ignored"}
    template = write_tree(tmp_path / "template", files)
    commit_all(template)
    protocol.leave_work_in_progress(template)
    shutil.rmtree(template / ".git/hooks", ignore_errors=True)
    base = git(template, "rev-parse", "HEAD")
    return ((step, shutil.copytree(template, tmp_path / str(step)), base) for step in count())


def test_after_a_kill_at_any_step_the_same_command_ends_in_one_release(busy_repos):
    for step, root, base in busy_repos:
        status = release_with_fault(root, step, kill)
        if status == NO_STEP_LEFT:
            break
        assert status == -signal.SIGKILL
        assert small_release(root) == 0, step
        assert_released_once(root, base)
    assert step > 20


def test_a_full_disk_at_any_step_restores_the_repo(busy_repos):
    restored = []
    for step, root, base in busy_repos:
        before = state(root)
        status = release_with_fault(root, step, fill_disk)
        if status == NO_STEP_LEFT:
            break
        assert status == 2, step
        restored.append(state(root) == before)
        if not restored[-1]:
            assert small_release(root) == 0
            assert_released_once(root, base)
    # The last three steps only remove the scratch file, the lock and the journal of a complete release.
    assert restored == [True] * (len(restored) - 3) + [False] * 3
    assert step > 20


def test_a_kill_while_a_release_is_taken_back(busy_repos):
    """The tag is rejected, so the later steps take back a commit."""
    for step, root, base in busy_repos:
        rejection = hook(root, "reference-transaction", "! grep -q refs/tags/")
        if release_with_fault(root, 17 + 2 * step, kill) == NO_STEP_LEFT:
            break
        rejection.unlink()
        assert small_release(root) == 0, step
        assert_released_once(root, base)
    assert step > 5


def test_the_journal_is_on_the_disk_before_a_file_is_written_and_the_files_before_the_commit(
    busy_repos, monkeypatch
):
    _, root, base = next(busy_repos)
    flushed = {}

    def note(descriptor):
        untouched = not (root / "new").exists()
        flushed[os.fstat(descriptor).st_ino] = (untouched, git(root, "rev-parse", "HEAD") == base)
        if (root / ".git/specmill/journal.json").exists():
            journal.add((root / ".git/specmill/journal.json").stat().st_ino)

    journal = set()
    monkeypatch.setattr(os, "fsync", note)
    assert small_release(root) == 0
    assert flushed[journal.pop()] == flushed[(root / ".git/specmill").stat().st_ino] == (True, True)
    assert {flushed[(root / name).stat().st_ino] for name in (*SMALL_RELEASE, "new")} == {(False, True)}


ONCE = 'rm "$0"'
KILLS_INSIDE_GIT = {
    "pre-commit": ("pre-commit", f"{ONCE}; kill -9 0"),
    "commit-msg": ("commit-msg", f"{ONCE}; kill -9 0"),
    "post-commit": ("post-commit", f"{ONCE}; kill -9 0"),
    "index written": ("post-index-change", f"[ -e .git/index.lock ] || exit 0; {ONCE}; kill -9 0"),
    "branch locked": ("reference-transaction", f"grep -q refs/heads/ || exit 0; {ONCE}; kill -9 0"),
    "tag locked": ("reference-transaction", f"grep -q refs/tags/ || exit 0; {ONCE}; kill -9 0"),
}


@pytest.mark.parametrize(("name", "script"), KILLS_INSIDE_GIT.values(), ids=KILLS_INSIDE_GIT)
def test_a_kill_inside_git(root, release, name, script):
    base = git(root, "rev-parse", "HEAD")
    protocol.leave_work_in_progress(root)
    hook(root, name, script)
    assert finished(start(lambda: release().exit_code)) == -signal.SIGKILL
    assert "index.lock" in protocol.locks(root)
    assert release().exit_code == 0
    assert_one_complete_release(root, base, WORK_IN_PROGRESS)


def test_a_kill_while_git_add_holds_the_lock_of_its_index(root, release):
    base = git(root, "rev-parse", "HEAD")
    write_tree(root, {".git/info/attributes": "CHANGES.md filter=fatal\n"})
    git(root, "config", "filter.fatal.clean", "kill -9 0")
    assert finished(start(lambda: release().exit_code)) == -signal.SIGKILL
    assert protocol.locks(root).count("index.lock") == 2
    git(root, "config", "--unset", "filter.fatal.clean")
    assert release().exit_code == 0
    assert_one_complete_release(root, base)


@pytest.mark.parametrize(("name", "script"), KILLS_INSIDE_GIT.values(), ids=KILLS_INSIDE_GIT)
def test_a_kill_of_git_alone_restores_the_repo(root, release, name, script):
    before = state(root)
    hook(root, name, script.replace("kill -9 0", "kill -9 $PPID"))
    assert release().exit_code == 2
    assert state(root) == before


def paused_in_a_hook(root, release):
    hook(root, "pre-commit", f"{ONCE}; touch .git/paused; until [ -e .git/go ]; do sleep 0.05; done")
    process = start(lambda: release().exit_code)
    wait_for(root / ".git/paused")
    return process


def test_a_git_commit_that_outlives_the_kill_is_waited_for(root, release, monkeypatch):
    base = git(root, "rev-parse", "HEAD")
    process = paused_in_a_hook(root, release)
    process.kill()
    process.join()
    with monkeypatch.context() as patch:
        patch.setattr(locks, "ORPHAN_SECONDS", 0.1)
        result = release()
    (root / ".git/go").touch()
    assert "still running" in result.stderr
    assert release().exit_code == 0
    assert_one_complete_release(root, base)


def test_a_second_release_is_refused_from_any_worktree(root, release, tmp_path_factory):
    base, linked = git(root, "rev-parse", "HEAD"), tmp_path_factory.mktemp("linked")
    git(root, "worktree", "add", "-b", "other", linked)
    first = paused_in_a_hook(root, release)
    results = [release(), release(date="2026-03-01", repo=linked)]
    (root / ".git/go").touch()
    assert finished(first) == 0
    assert [(result.exit_code, "Another release" in result.stderr) for result in results] == [(1, True)] * 2
    assert_one_complete_release(root, base)


def test_of_several_that_start_together_one_proceeds(root, release):
    base = git(root, "rev-parse", "HEAD")
    processes = [start(lambda: release().exit_code) for _ in range(3)]
    assert sorted(map(finished, processes)) == [0, 1, 1]
    assert_one_complete_release(root, base)


def test_ctrl_c_restores_the_repo(root, release):
    before = state(root)
    process = paused_in_a_hook(root, release)
    os.killpg(process.pid, signal.SIGINT)
    assert finished(process) == 1
    assert state(root) == before


REJECTIONS = {
    "pre-commit": ("pre-commit", "echo Not today >&2; exit 1"),
    "commit-msg": ("commit-msg", "echo Not today; exit 1"),
    "a formatter": (
        "pre-commit",
        "echo Not today | tee -a schema/releases.json schema/2026-*/CHANGES.md; exit 1",
    ),
    "the tag": ("reference-transaction", "grep -q refs/tags/ || exit 0; echo Not today >&2; exit 1"),
}


@pytest.mark.parametrize(("name", "script"), REJECTIONS.values(), ids=REJECTIONS)
def test_a_hook_that_rejects_restores_the_repo(root, specmill, release, name, script):
    specmill("init", "--source", "https://example.org/specmill.whl")
    commit_all(root)
    protocol.leave_work_in_progress(root)
    hook(root, name, script)
    before = state(root)
    result = release()
    assert result.exit_code == 2
    assert "Not today" in result.stderr
    assert "as it was" in result.stderr
    assert state(root) == before


def test_a_tag_that_cannot_be_signed_takes_the_commit_back(root, release):
    git(root, "config", "tag.gpgSign", "true")
    git(root, "config", "gpg.program", "false")
    before = state(root)
    assert release().exit_code == 2
    assert state(root) == before


def test_what_a_hook_stages_in_the_release_is_committed(root, release):
    base, notes = git(root, "rev-parse", "HEAD"), f"schema/{DATE}/CHANGES.md"
    hook(root, "pre-commit", f"echo Formatted >> {notes}; git add {notes}")
    assert release().exit_code == 0
    assert_one_complete_release(root, base)


def test_without_an_identity_it_says_how_to_set_one(root, release, monkeypatch):
    git(root, "config", "--remove-section", "user")
    git(root, "config", "user.useConfigOnly", "true")
    for name in ("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    before = state(root)
    result = release()
    assert (result.exit_code, "git config user.name" in result.stderr) == (2, True)
    assert state(root) == before


@pytest.mark.parametrize("content", [b"", b"DIRC"])
def test_an_index_lock_of_someone_elses_is_respected(root, release, content):
    write_tree(root, {".git/index.lock": content})
    os.utime(root / ".git/index.lock", (0, 0))
    before = state(root)
    result = release()
    assert (result.exit_code, "holds the index" in result.stderr) == (1, True)
    assert state(root) == before


@pytest.mark.parametrize("name", ["refs/heads/main.lock", "HEAD.lock"])
def test_a_ref_lock_of_someone_elses_is_left_alone_however_new(root, release, name):
    killed_in(root, release, "pre-commit")
    write_tree(root / ".git", {name: git(root, "rev-parse", "HEAD")})
    result = release()
    assert (result.exit_code, name in result.stderr) == (2, True)
    assert (root / ".git" / name).exists()


def test_a_record_that_git_was_told_not_to_look_at_is_committed(busy_repos):
    _, root, _ = next(busy_repos)
    git(root, "update-index", "--assume-unchanged", "record")
    assert small_release(root) == 0
    assert git(root, "show", "v2:record") == git(root, "show", ":record") == SMALL_RELEASE["record"]


def killed_in(root, release, name):
    hook(root, name, f"{ONCE}; kill -9 0")
    assert finished(start(lambda: release().exit_code)) == -signal.SIGKILL


def test_edits_made_after_a_kill_are_not_lost(root, release):
    killed_in(root, release, "pre-commit")
    write_tree(root, {f"schema/{DATE}/CHANGES.md": "My words.", f"schema/{DATE}/mine.txt": "My file."})
    result = release()
    (rescued,) = (root / ".git/specmill").glob("rescued-*")
    assert result.exit_code == 0
    assert str(rescued) in result.stderr
    assert sorted(path.read_text() for path in rescued.rglob("*.*")) == ["My file.", "My words."]


def test_a_commit_made_after_a_kill_stays(root, release):
    killed_in(root, release, "pre-commit")
    (root / ".git/index.lock").unlink()
    write_tree(root, {"README.md": "Better.\n"})
    git(root, "commit", "-m", "Improve", "README.md")
    git(root, "add", "schema")
    base = git(root, "rev-parse", "HEAD")
    assert release().exit_code == 0
    assert_one_complete_release(root, base)


def test_a_killed_release_is_finished_even_on_a_later_day(root, release, specmill):
    base = git(root, "rev-parse", "HEAD")
    killed_in(root, release, "post-commit")
    before = state(root)
    assert release("--dry-run").exit_code == 1
    assert state(root) == before
    assert f"Released 1.1.0 ({DATE})" in specmill("release").stdout
    assert_one_complete_release(root, base)
