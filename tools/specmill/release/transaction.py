"""Keeps other releases, and other git commands, out while a release is written.

Makes the commit and the tag of a release, in a private index.

The commit decides. Until it exists, an interrupted release is taken back; once it does, it is finished.
The files go to the real working tree first, because hooks look for them there, and for their own tools.

Runs `[release] run`, and puts back the tracked files that it changed unless the release commits them.

Nobody knows beforehand which files it will change. So every tracked file must be committed when it starts,
and git has what they held. After a kill, the time at which the release died tells the command's changes from
the user's later ones. A watcher outside our process group outlives the kill, and notes that time.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from os import fsencode
from os.path import lexists
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout, lock_descriptor

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.repo.journal import Journal, content, flush, load_journal, state_dir

ORPHAN_SECONDS = 120
"""How long to wait for a command of a killed release."""
BRIEF_SECONDS = 2
"""Longer than an editor's `git status` holds the index."""

_MARK = b"Held by `specmill release`. If that was interrupted, run it again.\n"


@contextmanager
def sole_release(checkout: Checkout) -> Iterator[None]:
    """Keeps out a second release, from any worktree. The system frees it when the process dies."""
    try:
        held = FileLock(checkout.common_dir / "specmill-release").acquire(blocking=False)
    except Timeout as error:
        message = "Another release is running in this repository."
        raise Refusal(Finding("release-running", message, fix="Wait for it to end.")) from error
    with held:
        yield


def git_turn(
    checkout: Checkout, waiting: Callable[[], None] = lambda: None
) -> AbstractContextManager[BinaryIO]:
    """Waits until no earlier git command of a release is alive, and yields a locked file.

    A git command that has the file as its standard input holds the lock until it ends, even if
    this process is killed first. Git does not hand its input on to hooks, so no daemon inherits it.
    """
    return locked(state_dir(checkout) / "turn", waiting)


@contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[BinaryIO]:
    """Yields the file once no command that a release handed it to is alive."""
    with path.open("a+b") as stream:
        if not lock_descriptor(stream.fileno(), blocking=False):
            waiting()
            if not _within(ORPHAN_SECONDS, lambda: lock_descriptor(stream.fileno(), blocking=False)):
                message = "A command that an interrupted release started is still running."
                fix = "Let it finish or end it, then run the release again."
                raise Refusal(Finding("release-running", message, fix=fix))
        yield stream


def lock_index(checkout: Checkout) -> None:
    """Takes git's own lock, with a text in it that tells a later release whose it is."""
    lock = checkout.git_dir / "index.lock"
    if not holds_index(checkout) and not _within(BRIEF_SECONDS, lambda: _create(lock)):
        fix = "Let it finish. If none is running, remove this file."
        raise Refusal(Finding("git-busy", "Another git command holds the index.", lock, fix=fix))


def holds_index(checkout: Checkout) -> bool:
    """Whether a release took git's lock: this one, or one that was killed."""
    with suppress(FileNotFoundError):
        return (checkout.git_dir / "index.lock").read_bytes() == _MARK
    return False


def unlock_index(checkout: Checkout) -> None:
    """Frees the index if a release holds it."""
    if holds_index(checkout):
        (checkout.git_dir / "index.lock").unlink()


def _create(lock: Path) -> bool:
    try:
        stream = lock.open("xb", buffering=0)
    except FileExistsError:
        return False
    with stream:
        try:
            stream.write(_MARK)
            os.fsync(stream.fileno())
        except OSError:
            lock.unlink()
            raise
    return True


def _within(seconds: float, succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


Say = Callable[[str], None]


@dataclass(frozen=True)
class ReleaseCommit:
    """All that a release writes and commits."""

    name: str
    number: str
    base: str
    """The commit that the release follows."""
    message: str
    tag: str
    """Empty for a release that is tagged after a merge."""
    tag_message: str
    files: dict[Path, bytes]
    record: Path
    """The one of the files that lists the release by its number."""
    ignored: frozenset[Path] = frozenset()
    """The files to write but not to commit: generated ones that the repo has git ignore."""
    stamped: tuple[Path, ...] = ()
    """The files to commit as they lie: those that `[release] run` changed or deleted."""


class ReleaseJournal(Journal, frozen=True):
    """Also has what it takes to finish the release."""

    name: str
    number: str
    tag: str
    tag_message: str
    branch: str
    """A full ref, or `HEAD` when detached."""
    base: str
    record: str
    stamped: tuple[str, ...] = ()


def read_journal(checkout: Checkout) -> ReleaseJournal | None:
    """The journal of a release that is running or was interrupted, if there is one."""
    return load_journal(_journal_path(checkout), ReleaseJournal)


def _journal_path(checkout: Checkout) -> Path:
    return state_dir(checkout) / "journal.json"


def carry_out(checkout: Checkout, planned: ReleaseCommit, say: Say) -> str:
    """Writes, commits and tags, and returns the commit. The caller holds `sole_release`."""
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
        stamped=tuple(map(checkout.name, planned.stamped)),
    )
    transaction = _Transaction(checkout, journal, say)
    with transaction.undone_on_failure():
        journal.save(_journal_path(checkout))
        lock_index(checkout)
        if checkout.resolve("HEAD") != planned.base:
            message = "A commit was made while the release was being prepared."
            raise Refusal(Finding("git-busy", message, fix="Run the release again."))
        # The record goes last, so a commit that holds it holds everything.
        for path in sorted(planned.files, key=lambda path: path == planned.record):
            write_atomically(path, planned.files[path])
        transaction.flush_files()
        commit = transaction.commit(planned)
        transaction.finish(commit)
    transaction.close()
    return commit


def recover(checkout: Checkout, journal: ReleaseJournal, say: Say) -> str | None:
    """Finishes an interrupted release and returns its commit, or takes it back."""
    transaction = _Transaction(checkout, journal, say)
    transaction.free_refs()
    lock_index(checkout)
    commit = transaction.find_commit(journal.branch)
    if not commit:
        say(f"Taking back the interrupted release of {journal.name}.")
        transaction.undo()
        return None
    say(f"Finishing the interrupted release of {journal.name}.")
    with transaction.undone_on_failure():
        transaction.finish(commit)
    transaction.close()
    return commit


class _Transaction:
    def __init__(self, checkout: Checkout, journal: ReleaseJournal, say: Say) -> None:
        self._checkout = checkout
        self._journal = journal
        self._say = say
        self._tag_ref = f"refs/tags/{journal.tag}"
        self._index = state_dir(checkout) / "index"

    def commit(self, planned: ReleaseCommit) -> str:
        """Commits HEAD's files and the release's, so the user's staged work stays out."""
        changed = [path for path in (*planned.files, *planned.stamped) if path not in planned.ignored]
        paths = self._copy_index(changed)
        self._git("read-tree", "--reset", "HEAD")
        # `add` would pass over a file that git has been told not to look at.
        self._git("rm", "--quiet", "--cached", "--force", "--sparse", "--ignore-unmatch", *paths)
        present = self._path_options([path for path in changed if lexists(path)])
        self._git("-c", "core.safecrlf=false", "add", "--force", "--sparse", *present)
        self._git("commit", "--quiet", "--cleanup=whitespace", f"--message={planned.message}")
        commit = self.find_commit(self._journal.branch)
        if not commit:
            message = "Git made no commit that holds the release."
            raise SpecmillError(Finding("git-failed", message, fix="Look at what the git hooks do."))
        return commit

    def find_commit(self, tip: str) -> str | None:
        """The commit, up to `tip`, that put the release in the record."""
        journal = self._journal
        if not self._checkout.resolve(tip):
            return None
        search = ("--reverse", "--no-show-signature", "--no-follow", "--format=%H", f'-S"{journal.number}"')
        found = self._checkout.run(
            "log", *search, f"{journal.base}..{tip}", "--", f":(literal){journal.record}"
        )
        return found.partition("\n")[0] or None

    def finish(self, commit: str) -> None:
        journal = self._journal
        if journal.tag and not self._checkout.resolve(self._tag_ref):
            self._git("tag", "--annotate", f"--message={journal.tag_message}", "--", journal.tag, commit)
        self._align_index()

    def undo(self) -> None:
        checkout, journal = self._checkout, self._journal
        if holds_index(checkout):
            self.free_refs()
            commit = self.find_commit(journal.branch)
            if commit and checkout.resolve(f"{self._tag_ref}^{{commit}}") == commit:
                self._git("update-ref", "-d", self._tag_ref)
            if commit:
                self._git("update-ref", "-m", "specmill: take back", journal.branch, f"{commit}^", commit)
            committed_since = checkout.paths("diff-tree", "-r", "-z", "--name-only", journal.base, "HEAD")
            rescued = journal.restore(checkout.root, state_dir(checkout), set(committed_since))
            if rescued:
                self._say(f"Files of the release that something else had changed are kept in {rescued}.")
            self.flush_files()
            self._align_index()
        self.close()

    def free_refs(self) -> None:
        """Waits for our git command. If it was killed while it moved a ref, removes that ref's lock.

        Git writes the ref's new value into the lock, so a lock that names our commit is ours.
        """
        checkout = self._checkout
        waiting = "Waiting for a git command that an interrupted release started."
        with git_turn(checkout, lambda: self._say(waiting)):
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
        journal = self._journal
        flush(self._checkout.root / name for name in (*journal.files, *journal.stamped, *journal.new_folders))

    def close(self) -> None:
        for leftover in self._index.parent.glob("index*"):
            leftover.unlink()
        unlock_index(self._checkout)
        _journal_path(self._checkout).unlink(missing_ok=True)

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            outcome = "The release could not be taken back yet. Remove the cause, and run it again."
            with suppress(OSError, SpecmillError):
                self.undo()
                outcome = "Nothing was released, and the repository is as it was."
            unlock_index(self._checkout)
            if isinstance(error, OSError):
                finding = Finding("release-failed", f"{error.strerror or error}.", fix=outcome)
                raise SpecmillError(finding) from error
            if isinstance(error, SpecmillError):
                error.finding = replace(error.finding, fix=f"{outcome} {error.finding.fix or ''}".strip())
            raise

    def _align_index(self) -> None:
        """Makes the real index agree with HEAD on the release's files, and on nothing else."""
        checkout = self._checkout
        staged = checkout.paths("diff-index", "--cached", "-z", "--name-only", "HEAD")
        released = {*self._journal.files, *self._journal.stamped}
        paths = [path for path in staged if checkout.name(path) in released]
        if paths:
            self._git("reset", "--quiet", *self._copy_index(paths))
            flush([self._index.replace(checkout.git_dir / "index")])

    def _copy_index(self, paths: list[Path]) -> list[str]:
        """Starts the private index afresh from the real one, and gives the options that name these paths."""
        self._index.with_suffix(".lock").unlink(missing_ok=True)
        shutil.copy2(self._checkout.git_dir / "index", self._index)
        return self._path_options(paths)

    def _path_options(self, paths: list[Path]) -> list[str]:
        listing = self._index.with_suffix(".paths")
        listing.write_bytes(b"\0".join(fsencode(self._checkout.pathspec(path)) for path in paths))
        return [f"--pathspec-from-file={listing}", "--pathspec-file-nul"]

    def _git(self, *arguments: str) -> None:
        with git_turn(self._checkout) as turn:
            env = {"GIT_INDEX_FILE": str(self._index)}
            self._checkout.run("-c", "core.fsync=all", *arguments, env=env, stdin=turn)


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
    with locked(_marker(checkout), lambda: say(waiting)):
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
    with locked(_marker(checkout)) as marker:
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
            watcher.communicate(timeout=BRIEF_SECONDS)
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
