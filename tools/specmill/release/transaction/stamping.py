"""Runs `[release] run`, and puts back the tracked files that it changed unless the release commits them.

Nobody knows beforehand which files it will change. So every tracked file must be committed when it starts,
and git has what they held. After a kill, the time at which the release died tells the command's changes from
the user's later ones. A watcher outside our process group outlives the kill, and notes that time.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.core.git import Checkout
from specmill.core.words import first_few
from specmill.release.transaction import locks
from specmill.release.transaction.commit import ReleaseJournal, Say, read_journal
from specmill.repo.journal import content, flush, state_dir

_MOST_NAMED = 10
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules")


def is_interrupted(checkout: Checkout) -> bool:
    """Whether a release has begun to change files and has not ended. It may still be running."""
    return _marker(checkout).exists() or bool(read_journal(checkout))


def changed_files(checkout: Checkout) -> list[Path]:
    """The tracked files that differ from HEAD, staged or not."""
    return [checkout.root / entry[3:] for entry in checkout.run(*_STATUS).split("\0") if entry]


@contextmanager
def stamping(
    checkout: Checkout, command: str, folder: Path, variables: Mapping[str, str], say: Say
) -> Iterator[list[Path]]:
    """Runs the command in `folder`, and yields the files that it changed. The caller holds `sole_release`."""
    base, untracked = checkout.resolve("HEAD"), _untracked(checkout)
    if changed_files(checkout):
        message = "A file was changed while the release was being prepared."
        raise SpecmillError(Finding("git-busy", message, fix="Run the release again."))
    is_committed = False
    try:
        with _watched(checkout) as pipe:
            _others_list(checkout).write_bytes(checkout.run_bytes("ls-files", "-z", "--others"))
            _run(command, folder, {**checkout.env, **variables}, pipe, say)
            if checkout.resolve("HEAD") != base:
                message = "`run` under [release] has made a commit, so nothing was released."
                fix = "Take that commit back, with any tag on it, and let the command only edit files."
                raise SpecmillError(Finding("run-failed", message, fix=fix))
            _unstage_others(checkout, say)
            yield changed_files(checkout)
            is_committed = checkout.resolve("HEAD") != base
    finally:
        _unstage_others(checkout, say)
        # While a journal remains, the next release has to settle that first.
        if not read_journal(checkout):
            _restore(checkout, [] if is_committed else changed_files(checkout), say)
        if made := [checkout.name(path) for path in _untracked(checkout) - untracked]:
            names = first_few(sorted(made), _MOST_NAMED)
            say(f"The command made files that git does not track. They stay, uncommitted: {names}.")


def restore_after_kill(checkout: Checkout, taken_back: ReleaseJournal | None, say: Say) -> None:
    """Puts back what the command of a killed release changed. A file that was edited since stays as it is."""
    if not _marker(checkout).exists():
        return
    waiting = "Waiting for the command that an interrupted release started."
    with locks.locked(_marker(checkout), lambda: say(waiting)):
        marker = _marker(checkout).stat()
    _unstage_others(checkout, say)
    # After a loss of power the watcher has noted nothing, and every change counts as the command's.
    died = marker.st_mtime_ns if marker.st_size else float("inf")
    changed = changed_files(checkout)
    edited = {path for path in changed if _last_change(path) > died}
    if taken_back:
        # Taking the release back has just touched its files, and the folders of those that were deleted.
        stamped = (checkout.root / name for name in taken_back.stamped)
        edited -= {path for path in stamped if checkout.name(path) in taken_back.files or not path.exists()}
    if edited:
        names = first_few(sorted(map(checkout.name, edited)), _MOST_NAMED)
        say(f"These were edited after a release was interrupted, and may also hold its stamp: {names}.")
    _restore(checkout, [path for path in changed if path not in edited], say)


def _marker(checkout: Checkout) -> Path:
    """It exists until the changes are committed or put back. The watcher locks it, and writes to it last."""
    return state_dir(checkout) / "stamping"


def _others_list(checkout: Checkout) -> Path:
    """Names the files that git did not track before the command ran, ignored ones included."""
    return state_dir(checkout) / "untracked"


def _unstage_others(checkout: Checkout, say: Say) -> None:
    """A `git add -A` takes the user's own files too. They must be neither released nor removed."""
    others = set(os.fsdecode(content(_others_list(checkout)) or b"").split("\0"))
    added = checkout.paths("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD")
    if names := [name for name in map(checkout.name, added) if name in others]:
        checkout.feed((f"{name}\0" for name in names), "update-index", "--force-remove", "-z", "--stdin")
        say(f"These were untracked before the command, and stay so: {first_few(names, _MOST_NAMED)}.")
    _others_list(checkout).unlink(missing_ok=True)


@contextmanager
def _watched(checkout: Checkout) -> Iterator[int]:
    """Yields a pipe to the watcher, which writes to the marker once no process has that pipe open."""
    state_dir(checkout).mkdir(exist_ok=True)
    with locks.locked(_marker(checkout)) as marker:
        flush([_marker(checkout)])
        # Any program would do that reads to the end of its input, and then prints.
        watcher = subprocess.Popen(
            ["git", "hash-object", "--stdin"],
            cwd=checkout.root,
            env=checkout.env,
            stdin=subprocess.PIPE,
            stdout=marker,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    assert watcher.stdin
    try:
        yield watcher.stdin.fileno()
    finally:
        # What the command started gets a moment to end, but a daemon is not waited for.
        with suppress(subprocess.TimeoutExpired):
            watcher.communicate(timeout=locks.BRIEF_SECONDS)
        watcher.kill()
        watcher.wait()


def _run(command: str, folder: Path, env: Mapping[str, str], pipe: int, say: Say) -> None:
    say(f"Running: {command}")
    # The output goes to a file, since a daemon would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        status = subprocess.call(
            ["sh", "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[pipe] if os.name == "posix" else [],
        )
        output.seek(0)
        if said := output.read().decode(errors="replace").rstrip():
            say(said)
    if status:
        message = f"`run` under [release] failed with exit status {status}, so nothing was released."
        raise SpecmillError(Finding("run-failed", message, fix="Correct it, and run the release again."))


def _restore(checkout: Checkout, paths: Sequence[Path], say: Say) -> None:
    """Someone else may have edited these files while the command ran, so a copy of each is kept."""
    if paths:
        rescued = Path(tempfile.mkdtemp(prefix="rescued-", dir=state_dir(checkout)))
        for path in filter(Path.is_file, paths):
            copy = rescued / checkout.name(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        restore = ("restore", "--source=HEAD", "--staged", "--worktree")
        specs = (f"{checkout.pathspec(path)}\0" for path in paths)
        checkout.feed(specs, *restore, "--pathspec-from-file=-", "--pathspec-file-nul")
        names = first_few(list(map(checkout.name, paths)), _MOST_NAMED)
        say(f"Put back what `run` under [release] had changed: {names}. Copies are kept in {rescued}.")
    _marker(checkout).unlink(missing_ok=True)


def _untracked(checkout: Checkout) -> set[Path]:
    return set(checkout.paths("ls-files", "-z", "--others", "--exclude-standard"))


def _last_change(path: Path) -> int:
    """A deleted file has the time of the nearest folder that is left."""
    status = next(each for each in (path, *path.parents) if os.path.lexists(each)).lstat()
    return max(status.st_ctime_ns, status.st_mtime_ns)
