"""Makes the commit and the tag of a release, in a private index.

The commit decides. Until it exists, an interrupted release is taken back; once it does, it is finished.
The files go to the real working tree first, because hooks look for them there, and for their own tools.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from os import fsencode
from os.path import lexists
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.release.transaction import locks
from specmill.repo.journal import Journal, content, flush, load_journal, state_dir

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
        locks.lock_index(checkout)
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
    locks.lock_index(checkout)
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
        if locks.holds_index(checkout):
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
        with locks.git_turn(checkout, lambda: self._say(waiting)):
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
        locks.unlock_index(self._checkout)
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
            locks.unlock_index(self._checkout)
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
        with locks.git_turn(self._checkout) as turn:
            env = {"GIT_INDEX_FILE": str(self._index)}
            self._checkout.run("-c", "core.fsync=all", *arguments, env=env, stdin=turn)
