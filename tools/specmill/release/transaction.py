"""Writes, commits and tags a planned release: all of it or none.

The commit decides. Until it exists, an interrupted release is taken back; once it does, it is finished.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import fsencode
from pathlib import Path

import msgspec

from specmill.core.checkout import Checkout
from specmill.core.files import write_atomically
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.release.journal import Journal, describe_writes, journal_path, restore_files
from specmill.release.locks import Index, clear_ref_locks, git_turn, state_dir
from specmill.release.plan import Plan

Say = Callable[[str], None]


def carry_out(checkout: Checkout, plan: Plan, say: Say) -> str:
    """Returns the commit. The caller holds `sole_release`."""
    journal = Journal(
        plan.release.date,
        plan.release.version,
        plan.tag,
        checkout.ask("symbolic-ref", "--quiet", "HEAD") or "HEAD",
        plan.base,
        checkout.name(plan.record),
        checkout.name(plan.schema),
        *describe_writes(checkout, plan.files),
    )
    transaction = _Transaction(checkout, journal, say)
    write_atomically(journal_path(checkout), msgspec.json.encode(journal))
    with transaction.undone_on_failure():
        transaction.index.lock()
        if checkout.resolve("HEAD") != plan.base:
            message = "A commit was made while the release was being prepared."
            raise Refusal(Finding("git-busy", message, fix="Run the release again."))
        # The record goes last, so a commit that holds it holds everything.
        for path in sorted(plan.files, key=lambda path: path == plan.record):
            write_atomically(path, plan.files[path])
        commit = transaction.commit(plan)
        transaction.finish(commit)
    transaction.close()
    return commit


def recover(checkout: Checkout, journal: Journal, say: Say) -> str | None:
    """Finishes an interrupted release and returns its commit, or takes it back."""
    transaction = _Transaction(checkout, journal, say)
    with git_turn(checkout, lambda: say("Waiting for a git command that an interrupted release started.")):
        clear_ref_locks(checkout, [journal.branch, f"refs/tags/{journal.tag}"], transaction.began)
        transaction.index.unlock_after_kill(transaction.began)
    journal_path(checkout).touch()
    transaction.index.lock()
    commit = transaction.find_commit()
    if not commit:
        say(f"Taking back the interrupted release of {journal.date}.")
        transaction.undo()
        return None
    say(f"Finishing the interrupted release of {journal.date}.")
    with transaction.undone_on_failure():
        transaction.finish(commit)
    transaction.close()
    return commit


class _Transaction:
    def __init__(self, checkout: Checkout, journal: Journal, say: Say) -> None:
        self._checkout = checkout
        self._journal = journal
        self._say = say
        self._tag_ref = f"refs/tags/{journal.tag}"
        self.index = Index(checkout)

    @property
    def began(self) -> float:
        return journal_path(self._checkout).stat().st_mtime

    def commit(self, plan: Plan) -> str:
        """Commits from an index that holds HEAD and the release, so the user's staged work stays out."""
        env = self.index.copy()
        self._git("read-tree", "--reset", "HEAD", env=env)
        paths = self._pathspecs([path for path in plan.files if path not in plan.ignored])
        self._git("-c", "core.safecrlf=false", "add", "--force", "--sparse", *paths, env=env)
        self._git("commit", "--quiet", "--cleanup=whitespace", f"--message={plan.commit_message}", env=env)
        if not (commit := self.find_commit()):
            message = "Git made no commit that holds the release."
            raise SpecmillError(Finding("git-failed", message, fix="Look at what the git hooks do."))
        return commit

    def find_commit(self) -> str | None:
        journal, ask = self._journal, self._checkout.ask
        span = f"{journal.base}..{journal.branch}"
        commits = (ask("rev-list", "--reverse", span, "--", f":(literal){journal.record}") or "").split()
        return next((each for each in commits if self._checkout.resolve(f"{each}:{journal.schema}")), None)

    def finish(self, commit: str) -> None:
        journal = self._journal
        if not self._checkout.resolve(self._tag_ref):
            message = f"--message=Schema {journal.version}, released on {journal.date}"
            self._git("tag", "--annotate", message, "--", journal.tag, commit)
        self._align_index()

    def undo(self) -> None:
        checkout, journal = self._checkout, self._journal
        with git_turn(checkout):
            clear_ref_locks(checkout, [journal.branch, self._tag_ref], self.began)
        if commit := self.find_commit():
            if checkout.resolve(f"{self._tag_ref}^{{commit}}") == commit:
                self._git("update-ref", "-d", self._tag_ref)
            self._git("update-ref", "-m", "specmill: take back", journal.branch, f"{commit}^", commit)
        committed_since = checkout.paths("diff-tree", "-r", "-z", "--name-only", journal.base, "HEAD")
        if rescued := restore_files(checkout, journal, set(committed_since)):
            self._say(f"Files of the release that something else had changed are kept in {rescued}.")
        if self.index.is_held:
            self._align_index()
        self.close()

    def close(self) -> None:
        self.index.unlock()
        journal_path(self._checkout).unlink()

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            try:
                self.undo()
                outcome = "Nothing was released, and the repository is as it was."
            except (OSError, SpecmillError):
                self.index.unlock()
                outcome = "The release could not be taken back yet. Remove the cause, and run it again."
            if isinstance(error, OSError):
                finding = Finding("release-failed", f"{error.strerror or error}.", fix=outcome)
                raise SpecmillError(finding) from error
            if isinstance(error, SpecmillError):
                error.finding = replace(error.finding, fix=f"{outcome} {error.finding.fix or ''}".strip())
            raise

    def _align_index(self) -> None:
        """Makes the index agree with HEAD on the release's files, and on nothing else."""
        checkout = self._checkout
        staged = checkout.paths("diff-index", "--cached", "-z", "--name-only", "HEAD")
        if paths := [path for path in staged if checkout.name(path) in self._journal.files]:
            self._git("reset", "--quiet", *self._pathspecs(paths), env=self.index.copy())
            self.index.install_copy()

    def _pathspecs(self, paths: list[Path]) -> list[str]:
        listing = state_dir(self._checkout) / "index.paths"
        listing.write_bytes(b"\0".join(fsencode(self._checkout.pathspec(path)) for path in paths))
        return [f"--pathspec-from-file={listing}", "--pathspec-file-nul"]

    def _git(self, *arguments: str, env: dict[str, str] | None = None) -> None:
        with git_turn(self._checkout) as turn:
            self._checkout.run(*arguments, env=env, stdin=turn)
