"""Writes, commits and tags a release, so that a failure or a kill at any point leaves nothing half done.

An interrupted release is taken back if its commit does not exist yet, and is finished if it does.
A journal holds what is needed for either. The commit is made from a private index, but the files go to the
real working tree first, because hooks look for them there, and for their own tools.

The journal is flushed before the first file is written, and the files before the commit. Meanwhile the
release holds git's `index.lock`. It removes only the locks that it can prove to be its own: that one, and a
ref's lock that names its commit.

`[release] run` may change any tracked file before that. So every tracked file must be committed when the
command starts, and git can restore them. After a kill, the time at which the release died tells the command's
changes from the user's later ones. A watcher outside our process group outlives the kill, and notes the time.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock, Timeout, lock_descriptor

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, RuleName, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.repo.journal import Journal, content, flush, load_journal, state_dir

ORPHAN_SECONDS = 120
"""A process that a killed release has left running is waited for this long."""
BRIEF_SECONDS = 2
"""This is longer than an editor's `git status` holds the index."""
MOST_NAMED = 10
"""A message lists at most this many files."""

# These three files lie in `state_dir`.
_JOURNAL = "journal.json"
_COMMAND_MARKER = "stamping"
"""It exists until the command's changes are committed or restored. The watcher locks it, and writes to it."""
_UNTRACKED_LIST = "untracked"
"""It names the files that git did not track before the command ran, ignored ones included."""

_OUR_LOCK = b"Held by `specmill release`. If that was interrupted, run it again.\n"
"""We write this into git's `index.lock`, so that a later release knows whose lock it is."""

Say = Callable[[str], None]
"""Shows the user a line of progress."""


@dataclass(frozen=True)
class ReleaseCommit:
    """All that a release writes and commits."""

    name: str
    number: str
    base: str
    """The parent commit."""
    message: str
    tag: str
    """It is empty for a release that is tagged after a merge."""
    tag_message: str
    files: dict[Path, bytes]
    record: Path
    """The path of `releases.json`. It is among the files, and holds the release's number."""
    ignored: frozenset[Path] = frozenset()
    """The files to write but not to commit: generated ones that the repo has git ignore."""
    changed_by_command: tuple[Path, ...] = ()
    """The files that `[release] run` has changed or deleted. They are committed as they are."""


class ReleaseJournal(Journal, frozen=True):
    """A journal that also holds what it takes to finish the release. Most fields are `ReleaseCommit`'s."""

    name: str
    number: str
    tag: str
    tag_message: str
    branch: str
    """A full ref, or `HEAD` when detached."""
    base: str
    record: str
    changed_by_command: tuple[str, ...] = msgspec.field(default=(), name="stamped")


def carry_out(checkout: Checkout, planned: ReleaseCommit, say: Say) -> str:
    """Writes, commits and tags a release, and returns the commit. The caller holds `release_lock`."""
    journal = ReleaseJournal.of(
        checkout.root,
        planned.files,
        name=planned.name,
        number=planned.number,
        tag=planned.tag,
        tag_message=planned.tag_message,
        branch=checkout.ask("symbolic-ref", "--quiet", "HEAD") or "HEAD",
        base=planned.base,
        record=checkout.name(planned.record),
        changed_by_command=tuple(map(checkout.name, planned.changed_by_command)),
    )
    transaction = _Transaction(checkout, journal, say)
    with transaction.all_or_nothing():
        journal.save(state_dir(checkout) / _JOURNAL)
        transaction.lock_index()
        if checkout.resolve("HEAD") != planned.base:
            message = "A commit was made while the release was being prepared."
            raise Refusal(Finding(RuleName.GIT_BUSY, message, fix="Run the release again."))
        # The record goes last, so a commit that holds it holds everything.
        for path in sorted(planned.files, key=lambda path: path == planned.record):
            write_atomically(path, planned.files[path])
        transaction.flush_files()
        commit = transaction.commit(planned)
        transaction.finish(commit)
    return commit


def recover(checkout: Checkout, journal: ReleaseJournal, say: Say) -> str | None:
    """Finishes an interrupted release and returns its commit, or takes it back and returns None."""
    transaction = _Transaction(checkout, journal, say)
    transaction.free_refs()
    transaction.lock_index()
    if commit := transaction.find_commit(journal.branch):
        say(f"Finishing the interrupted release of {journal.name}.")
        with transaction.all_or_nothing():
            transaction.finish(commit)
    else:
        say(f"Taking back the interrupted release of {journal.name}.")
        transaction.undo()
    return commit


def read_journal(checkout: Checkout) -> ReleaseJournal | None:
    """Reads the journal of a release that is running or was interrupted, if there is one."""
    return load_journal(state_dir(checkout) / _JOURNAL, ReleaseJournal)


def is_interrupted(checkout: Checkout) -> bool:
    """Tells whether a release has begun to change files and has not ended. It may still be running."""
    return (state_dir(checkout) / _COMMAND_MARKER).exists() or bool(read_journal(checkout))


def require_not_interrupted(checkout: Checkout | None) -> None:
    """Refuses to go on after an interrupted release. Taking it back would drop a change to the record."""
    if checkout and is_interrupted(checkout):
        message = "A release was interrupted."
        raise Refusal(
            Finding(RuleName.RELEASE_INTERRUPTED, message, fix="Run `specmill release` again first.")
        )


def release_lock(checkout: Checkout) -> AbstractContextManager[object]:
    """Keeps out a second release, from any worktree. The system frees the lock when the process dies."""
    try:
        return FileLock(checkout.common_dir / "specmill-release").acquire(blocking=False)
    except Timeout as error:
        message = "Another release is running in this repository."
        raise Refusal(Finding(RuleName.RELEASE_RUNNING, message, fix="Wait for it to end.")) from error


class _Transaction:
    """The git steps of one release, which `carry_out` and `recover` put in order."""

    def __init__(self, checkout: Checkout, journal: ReleaseJournal, say: Say) -> None:
        self._checkout = checkout
        self._journal = journal
        self._say = say
        self._tag_ref = f"refs/tags/{journal.tag}"
        self._private_index = state_dir(checkout) / "index"
        self._index_lock = checkout.git_dir / "index.lock"
        self._git_lock = state_dir(checkout) / "turn"
        """Each git command of a release holds this lock for as long as it lives."""

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Closes the transaction after the block, or takes the release back if the block fails."""
        try:
            yield
        except BaseException as error:
            outcome = "The release could not be taken back yet. Remove the cause, and run it again."
            with suppress(OSError, SpecmillError):
                self.undo()
                outcome = "Nothing was released, and the repository is as it was."
            self._unlock_index()
            if isinstance(error, OSError):
                finding = Finding(RuleName.RELEASE_FAILED, f"{error.strerror or error}.", fix=outcome)
                raise SpecmillError(finding) from error
            if isinstance(error, SpecmillError):
                error.finding = replace(error.finding, fix=f"{outcome} {error.finding.fix or ''}".strip())
            raise
        self._close()

    def commit(self, planned: ReleaseCommit) -> str:
        """Commits HEAD's files together with the release's, so the user's staged work stays out."""
        paths = [
            path for path in (*planned.files, *planned.changed_by_command) if path not in planned.ignored
        ]
        self._reset_private_index()
        pathspec = self._pathspec_options(paths)
        self._git("read-tree", "--reset", "HEAD")
        # `add` would pass over a file that git has been told not to look at.
        self._git("rm", "--quiet", "--cached", "--force", "--sparse", "--ignore-unmatch", *pathspec)
        pathspec = self._pathspec_options(filter(os.path.lexists, paths))
        self._git("-c", "core.safecrlf=false", "add", "--force", "--sparse", *pathspec)
        self._git("commit", "--quiet", "--cleanup=whitespace", f"--message={planned.message}")
        commit = self.find_commit(self._journal.branch)
        if not commit:
            message = "Git made no commit that holds the release."
            raise SpecmillError(Finding(RuleName.GIT_FAILED, message, fix="Look at what the git hooks do."))
        return commit

    def find_commit(self, tip: str) -> str | None:
        """Finds the commit, up to `tip`, that put the release in the record."""
        journal = self._journal
        if not self._checkout.resolve(tip):
            return None
        search = ("--reverse", "--no-show-signature", "--no-follow", "--format=%H", f'-S"{journal.number}"')
        commits = self._checkout.run(
            "log", *search, f"{journal.base}..{tip}", "--", f":(literal){journal.record}"
        )
        return commits.partition("\n")[0] or None

    def finish(self, commit: str) -> None:
        """Tags the release's commit, and brings the real index up to date."""
        journal = self._journal
        if journal.tag and not self._checkout.resolve(self._tag_ref):
            self._git("tag", "--annotate", f"--message={journal.tag_message}", "--", journal.tag, commit)
        self._update_real_index()

    def undo(self) -> None:
        """Takes back the tag, the commit and the files. If we never locked the index, there are none."""
        checkout, journal = self._checkout, self._journal
        if self._holds_index():
            self.free_refs()
            if commit := self.find_commit(journal.branch):
                if checkout.resolve(f"{self._tag_ref}^{{commit}}") == commit:
                    self._git("update-ref", "-d", self._tag_ref)
                self._git("update-ref", "-m", "specmill: take back", journal.branch, f"{commit}^", commit)
            committed_since = checkout.paths("diff-tree", "-r", "-z", "--name-only", journal.base, "HEAD")
            if rescued := journal.restore(checkout.root, state_dir(checkout), set(committed_since)):
                self._say(f"Files of the release that something else had changed are kept in {rescued}.")
            self.flush_files()
            self._update_real_index()
        self._close()

    def free_refs(self) -> None:
        """Waits for our git command. If it was killed while it moved a ref, removes that ref's lock.

        Git writes the ref's new value into the lock, so a lock that names our commit is ours.
        """
        checkout = self._checkout
        waiting = "Waiting for a git command that an interrupted release started."
        with _inheritable_lock(self._git_lock, lambda: self._say(waiting)):
            for ref in (self._journal.branch, self._tag_ref):
                lock = (checkout.git_dir if ref == "HEAD" else checkout.common_dir) / f"{ref}.lock"
                value = (content(lock) or b"").strip()
                commit = checkout.resolve(f"{value.decode()}^{{commit}}") if value.isalnum() else None
                if commit and self.find_commit(commit) == commit:
                    if ref != self._tag_ref:
                        # The same command locked HEAD, to write its log.
                        (checkout.git_dir / "HEAD.lock").unlink(missing_ok=True)
                    lock.unlink(missing_ok=True)

    def flush_files(self) -> None:
        names = (*self._journal.files, *self._journal.changed_by_command, *self._journal.new_folders)
        flush(self._checkout.root / name for name in names)

    def lock_index(self) -> None:
        """Takes git's own lock on the index, which keeps other git commands out."""
        if not (self._holds_index() or _succeeds_within(BRIEF_SECONDS, self._try_to_lock_index)):
            message = "Another git command holds the index."
            fix = "Let it finish. If none is running, remove this file."
            raise Refusal(Finding(RuleName.GIT_BUSY, message, self._index_lock, fix=fix))

    def _try_to_lock_index(self) -> bool:
        with suppress(FileExistsError), self._index_lock.open("xb", buffering=0) as stream:
            try:
                stream.write(_OUR_LOCK)
                os.fsync(stream.fileno())
            except OSError:
                self._index_lock.unlink()
                raise
            return True
        return False

    def _holds_index(self) -> bool:
        """Tells whether a release has taken git's lock: this one, or one that was killed."""
        with suppress(FileNotFoundError):
            return self._index_lock.read_bytes() == _OUR_LOCK
        return False

    def _unlock_index(self) -> None:
        if self._holds_index():
            self._index_lock.unlink()

    def _close(self) -> None:
        for leftover in state_dir(self._checkout).glob("index*"):
            leftover.unlink()
        self._unlock_index()
        (state_dir(self._checkout) / _JOURNAL).unlink(missing_ok=True)

    def _update_real_index(self) -> None:
        """Makes the real index agree with HEAD on the release's files, and leaves the rest as it is."""
        checkout = self._checkout
        staged = checkout.paths("diff-index", "--cached", "-z", "--name-only", "HEAD")
        released = {*self._journal.files, *self._journal.changed_by_command}
        if paths := [path for path in staged if checkout.name(path) in released]:
            self._reset_private_index()
            self._git("reset", "--quiet", *self._pathspec_options(paths))
            flush([self._private_index.replace(checkout.git_dir / "index")])

    def _reset_private_index(self) -> None:
        self._private_index.with_suffix(".lock").unlink(missing_ok=True)
        shutil.copy2(self._checkout.git_dir / "index", self._private_index)

    def _pathspec_options(self, paths: Iterable[Path]) -> list[str]:
        """Lists the paths in a file, and returns the options that make git read them from it."""
        listing = self._private_index.with_suffix(".paths")
        listing.write_bytes(b"\0".join(os.fsencode(self._checkout.pathspec(path)) for path in paths))
        return [f"--pathspec-from-file={listing}", "--pathspec-file-nul"]

    def _git(self, *arguments: str) -> None:
        """Runs git on the private index, once no earlier git command of a release is alive.

        Git gets the lock as its standard input. It does not hand that on to hooks, so no daemon inherits it.
        """
        with _inheritable_lock(self._git_lock) as lock:
            env = {"GIT_INDEX_FILE": str(self._private_index)}
            self._checkout.run("-c", "core.fsync=all", *arguments, env=env, stdin=lock)


@contextmanager
def _inheritable_lock(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """Locks a file, and yields it. A child that is given the file holds the lock even if we are killed."""
    with path.open("a+b") as stream:
        if not lock_descriptor(stream.fileno(), blocking=False):
            on_wait()
            if not _succeeds_within(ORPHAN_SECONDS, lambda: lock_descriptor(stream.fileno(), blocking=False)):
                message = "A command that an interrupted release started is still running."
                fix = "Let it finish or end it, then run the release again."
                raise Refusal(Finding(RuleName.RELEASE_RUNNING, message, fix=fix))
        yield stream


def _succeeds_within(seconds: float, attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


# The command of `[release] run`


@contextmanager
def run_command(
    checkout: Checkout,
    command: str,
    folder: Path,
    variables: Mapping[str, str],
    say: Say,
) -> Iterator[list[Path]]:
    """Runs the command in `folder`, and yields the tracked files that it has changed.

    They are restored afterwards, unless the block commits them. The caller holds `release_lock`.
    """
    base, untracked = checkout.resolve("HEAD"), _untracked_files(checkout)
    if changed_files(checkout):
        message = "A file was changed while the release was being prepared."
        raise SpecmillError(Finding(RuleName.GIT_BUSY, message, fix="Run the release again."))
    is_committed = False
    try:
        with _watcher(checkout) as pipe:
            listing = checkout.run_bytes("ls-files", "-z", "--others")
            (state_dir(checkout) / _UNTRACKED_LIST).write_bytes(listing)
            _run_shell(command, folder, {**checkout.env, **variables}, pipe, say)
            if checkout.resolve("HEAD") != base:
                message = "`run` under [release] has made a commit, so nothing was released."
                fix = "Take that commit back, with any tag on it, and let the command only edit files."
                raise SpecmillError(Finding(RuleName.RUN_FAILED, message, fix=fix))
            _unstage_untracked(checkout, say)
            yield changed_files(checkout)
            is_committed = checkout.resolve("HEAD") != base
    finally:
        _unstage_untracked(checkout, say)
        # While a journal remains, the next release has to recover from that first.
        if not read_journal(checkout):
            _restore(checkout, [] if is_committed else changed_files(checkout), say)
        if created := _untracked_files(checkout) - untracked:
            names = first_few(sorted(map(checkout.name, created)), MOST_NAMED)
            say(f"The command made files that git does not track. They stay, uncommitted: {names}.")


def restore_after_kill(checkout: Checkout, taken_back: ReleaseJournal | None, say: Say) -> None:
    """Restores what the command of a killed release has changed. A file edited since stays as it is."""
    marker = state_dir(checkout) / _COMMAND_MARKER
    if not marker.exists():
        return
    waiting = "Waiting for the command that an interrupted release started."
    with _inheritable_lock(marker, lambda: say(waiting)):
        status = marker.stat()
    _unstage_untracked(checkout, say)
    # After a loss of power the watcher has noted nothing, and every change counts as the command's.
    time_of_kill = status.st_mtime_ns if status.st_size else float("inf")
    changed = changed_files(checkout)
    edited = {path for path in changed if _time_of_last_change(path) > time_of_kill}
    if taken_back:
        # Taking the release back has just touched its files, and the folders of those that were deleted.
        paths = (checkout.root / name for name in taken_back.changed_by_command)
        edited -= {path for path in paths if checkout.name(path) in taken_back.files or not path.exists()}
    if edited:
        names = first_few(sorted(map(checkout.name, edited)), MOST_NAMED)
        say(f"These were edited after a release was interrupted, and may also hold its stamp: {names}.")
    _restore(checkout, [path for path in changed if path not in edited], say)


def changed_files(checkout: Checkout) -> list[Path]:
    """Lists the tracked files that differ from HEAD, staged or not."""
    status = checkout.run(
        "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules"
    )
    return [checkout.root / entry[3:] for entry in status.split("\0") if entry]


@contextmanager
def _watcher(checkout: Checkout) -> Iterator[int]:
    """Starts the watcher, and yields a pipe to it. It writes to the marker once nobody has the pipe open."""
    marker = state_dir(checkout) / _COMMAND_MARKER
    marker.parent.mkdir(exist_ok=True)
    with _inheritable_lock(marker) as lock:
        flush([marker])
        # Any program would do that reads to the end of its input, and then prints.
        watcher = subprocess.Popen(
            ["git", "hash-object", "--stdin"],
            cwd=checkout.root,
            env=checkout.env,
            stdin=subprocess.PIPE,
            stdout=lock,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    assert watcher.stdin
    try:
        yield watcher.stdin.fileno()
    finally:
        # What the command started gets a moment to end, but a daemon is not waited for.
        with suppress(subprocess.TimeoutExpired):
            watcher.communicate(timeout=BRIEF_SECONDS)
        watcher.kill()
        watcher.wait()


def _run_shell(command: str, folder: Path, env: Mapping[str, str], watcher_pipe: int, say: Say) -> None:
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
            pass_fds=[watcher_pipe] if os.name == "posix" else [],
        )
        output.seek(0)
        if text := output.read().decode(errors="replace").rstrip():
            say(text)
    if status:
        message = f"`run` under [release] failed with exit status {status}, so nothing was released."
        raise SpecmillError(
            Finding(RuleName.RUN_FAILED, message, fix="Correct it, and run the release again.")
        )


def _unstage_untracked(checkout: Checkout, say: Say) -> None:
    """Unstages the user's own files if the command ran `git add -A`. They must not be released or removed."""
    listing = state_dir(checkout) / _UNTRACKED_LIST
    untracked = set(os.fsdecode(content(listing) or b"").split("\0"))
    added = checkout.paths("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", "HEAD")
    if names := [name for name in map(checkout.name, added) if name in untracked]:
        checkout.feed((f"{name}\0" for name in names), "update-index", "--force-remove", "-z", "--stdin")
        say(f"These were untracked before the command, and stay so: {first_few(names, MOST_NAMED)}.")
    listing.unlink(missing_ok=True)


def _restore(checkout: Checkout, paths: Sequence[Path], say: Say) -> None:
    """Restores files from HEAD. Someone may have edited them while the command ran, so copies are kept."""
    if paths:
        rescued = Path(tempfile.mkdtemp(prefix="rescued-", dir=state_dir(checkout)))
        for path in filter(Path.is_file, paths):
            copy = rescued / checkout.name(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        restore = ("restore", "--source=HEAD", "--staged", "--worktree")
        pathspecs = (f"{checkout.pathspec(path)}\0" for path in paths)
        checkout.feed(pathspecs, *restore, "--pathspec-from-file=-", "--pathspec-file-nul")
        names = first_few(list(map(checkout.name, paths)), MOST_NAMED)
        say(f"Put back what `run` under [release] had changed: {names}. Copies are kept in {rescued}.")
    (state_dir(checkout) / _COMMAND_MARKER).unlink(missing_ok=True)


def _untracked_files(checkout: Checkout) -> set[Path]:
    return set(checkout.paths("ls-files", "-z", "--others", "--exclude-standard"))


def _time_of_last_change(path: Path) -> int:
    """Returns when a file last changed. For a deleted file, the nearest remaining folder tells."""
    status = next(filter(os.path.lexists, (path, *path.parents))).lstat()
    return max(status.st_ctime_ns, status.st_mtime_ns)
