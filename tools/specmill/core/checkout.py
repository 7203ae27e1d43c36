"""A git checkout, driven through GitPython."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from os import fsencode
from pathlib import Path
from typing import Any, BinaryIO

from specmill.core.findings import Finding, SpecmillError


class GitFailure(SpecmillError):
    def __init__(self, command: str, output: str) -> None:
        super().__init__(Finding("git-failed", f"`git {command}` failed.\n{output}".strip()))


class Checkout:
    def __init__(self, folder: Path) -> None:
        try:
            from git import Git
        except ImportError as error:
            message = "This command needs git, which is not on the PATH."
            raise SpecmillError(Finding("git-missing", message, fix="Install git.")) from error
        self._git = Git(folder)
        try:
            self.root = Path(self.run("rev-parse", "--show-toplevel")).resolve()
        except GitFailure as error:
            if "not a git repository" not in error.finding.message:
                raise
            message = f"{folder} is not in a git repository."
            fix = "Run `git init`, and commit the files."
            raise SpecmillError(Finding("git-missing", message, fix=fix)) from error
        self._git = Git(self.root)

    def run(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: BinaryIO | None = None
    ) -> str:
        # Optional locks and housekeeping would leave files behind when the process is killed.
        options = ["--no-optional-locks", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]
        result: Any = self._git.execute(
            [str(self._git.GIT_PYTHON_GIT_EXECUTABLE), *options, *map(str, arguments)],
            istream=stdin,
            env=env,
            with_extended_output=True,
            with_exceptions=False,
        )
        status, output, errors = result
        if status:
            command = next(str(word) for word in arguments if "=" not in str(word) and word != "-c")
            raise GitFailure(command, str(errors or output))
        return str(output)

    def ask(self, *arguments: str | Path) -> str | None:
        """The output of a command whose failure means "no"."""
        with suppress(GitFailure):
            return self.run(*arguments)
        return None

    def feed(self, lines: Iterable[str], *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
        """Runs a command that reads a list, of any length, from its standard input."""
        with tempfile.TemporaryFile() as stream:
            stream.writelines(map(fsencode, lines))
            stream.seek(0)
            return self.run(*arguments, env=env, stdin=stream)

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", name)

    def paths(self, *arguments: str | Path) -> list[Path]:
        """The files that a command lists, each ended by a NUL."""
        return [self.root / name for name in self.run(*arguments).split("\0") if name]

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def pathspec(self, path: Path) -> str:
        return f":(literal){self.name(path)}"

    @cached_property
    def git_dir(self) -> Path:
        """Git's folder for this worktree."""
        return self.root / self.run("rev-parse", "--git-dir")

    @cached_property
    def common_dir(self) -> Path:
        """Git's folder for what all worktrees share."""
        return self.root / self.run("rev-parse", "--git-common-dir")

    def require_identity(self) -> None:
        if not (self.ask("var", "GIT_AUTHOR_IDENT") and self.ask("var", "GIT_COMMITTER_IDENT")):
            message = "Git has no identity to make the commit with."
            fix = "Set one with `git config user.name NAME` and `git config user.email ADDRESS`."
            raise SpecmillError(Finding("git-identity", message, fix=fix))
