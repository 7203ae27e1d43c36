"""The one way to ask git. A command that fails raises, so no failure can pass for "nothing found"."""

import json
import os
import re
import subprocess
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

from specmill.core.findings import Finding, SpecmillError

# Optional locks and housekeeping would leave files behind when the process is killed.
_OPTIONS = ("--no-optional-locks", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
# Git sets these for a hook. They are wrong in any other folder, such as a subfolder or a submodule.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
)
# An editor that runs `git --literal-pathspecs commit` passes that on to hooks, and our pathspecs would fail.
_PATHSPEC_VARIABLES = tuple(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))
_ORIGIN = "refs/remotes/origin/"
_SUBMODULE_ENTRY = re.compile(r"\x00160000 [^\t]*\t([^\0]*)")


class GitFailure(SpecmillError):
    """A git command ended with the exit status `status`."""

    def __init__(self, command: str, output: str, status: int = 128) -> None:
        super().__init__(Finding("git-failed", f"`git {command}` failed.\n{output}".strip()))
        self.status = status

    def __reduce__(self) -> tuple[Any, ...]:
        # Lets a worker process hand the failure to its parent.
        return SpecmillError, (self.finding,)


class Checkout:
    """The git working tree that holds `folder`. Commands run at its top, `root`."""

    def __init__(self, folder: Path) -> None:
        if not _is_under_git(folder):
            message = f"{folder} is not in a git repository."
            raise SpecmillError(Finding("git-missing", message, fix="Run `git init`, and commit the files."))
        # A working tree without a `.git` of its own has only the variables to name its repository.
        unwanted = _PATHSPEC_VARIABLES + (_REPOSITORY_VARIABLES if _has_git_folder(folder) else ())
        self.env = {name: value for name, value in os.environ.items() if name not in unwanted}
        """The environment for git, and for programs that run it. It is the same in a hook as outside."""
        self.root = folder
        self.root = Path(self.run("rev-parse", "--show-toplevel")).resolve()
        self._readers: dict[int, Any] = {}
        self.read_by_id = lru_cache(maxsize=256)(self.read_object)
        """`read_object` for an id, whose content never changes. Most are the same from tag to tag."""

    @classmethod
    def find(cls, folder: Path) -> "Checkout | None":
        """The checkout around `folder`, or None outside git. Raises where git cannot read it."""
        return cls(folder) if _is_under_git(folder) else None

    def run_bytes(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: IO[bytes] | None = None
    ) -> bytes:
        """Runs a git command and gives its output as it is."""
        try:
            done = subprocess.run(
                ["git", *_OPTIONS, *arguments],
                cwd=self.root,
                env={**self.env, "LC_ALL": "C", "LANGUAGE": "C", **(env or {})},
                stdin=stdin or subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            message = "This command needs git, which is not on the PATH."
            raise SpecmillError(Finding("git-missing", message, fix="Install git.")) from error
        if done.returncode:
            command = next(str(word) for word in arguments if "=" not in str(word) and word != "-c")
            raise GitFailure(command, os.fsdecode(done.stderr or done.stdout), done.returncode)
        return done.stdout

    def run(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: IO[bytes] | None = None
    ) -> str:
        """Runs a git command and gives its output as text, without the last line end."""
        return os.fsdecode(self.run_bytes(*arguments, env=env, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str | Path) -> str | None:
        """Like `run`, but gives None where git answers "no" with exit status 1, as `config` does."""
        try:
            return self.run(*arguments)
        except GitFailure as failure:
            if failure.status != 1:
                raise
        return None

    def feed(self, lines: Iterable[str], *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
        """Runs a command that reads a list, of any length, from its standard input."""
        with tempfile.TemporaryFile() as stream:
            stream.writelines(map(os.fsencode, lines))
            stream.seek(0)
            return self.run(*arguments, env=env, stdin=stream)

    def read_object(self, name: str) -> bytes | None:
        """The content of an object, named by its id or as `REF:path`. None where git has no such object."""
        # GitPython takes longer to import than a command with nothing to do takes to run.
        from specmill.core.git_objects import ObjectReader, ReaderEnded

        # A forked worker must not share its parent's pipes.
        if os.getpid() not in self._readers:
            self._readers[os.getpid()] = ObjectReader(self.root, self.env)
            weakref.finalize(self, self._readers[os.getpid()].end, os.getpid())
        reader: ObjectReader = self._readers[os.getpid()]
        try:
            return reader.content_of(name)
        except ReaderEnded as error:
            del self._readers[os.getpid()]
            raise GitFailure("cat-file", f"It ended while reading {name}. Try `git fsck`.") from error

    def resolve(self, name: str) -> str | None:
        """The object id that a ref or an expression such as `v1^{commit}` stands for, if any."""
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", name)

    def require_commit(self, ref: str) -> str:
        """The id of the commit that a ref names. Raises where git knows none."""
        commit = self.resolve(f"{ref}^{{commit}}")
        if not commit:
            fix = "Name a branch, a tag or a commit. In a shallow clone, fetch it first."
            raise SpecmillError(Finding("git-ref-unknown", f"Git does not know {ref}.", fix=fix))
        return commit

    def merged_tags(self) -> list[str]:
        """The tags whose commits this branch holds."""
        return self.run("tag", "--no-column", "--merged", "HEAD").split("\n")

    def paths(self, *arguments: str | Path) -> list[Path]:
        """The files that a command lists, each ended by a NUL."""
        return [self.root / name for name in self.run(*arguments).split("\0") if name]

    def name(self, path: Path) -> str:
        """The path as git spells it, from the top of the checkout."""
        return path.relative_to(self.root).as_posix()

    def pathspec(self, path: Path) -> str:
        """The path as an argument in which `*` and `[` are plain characters."""
        return f":(literal){self.name(path)}"

    def ignored(self, paths: Iterable[Path]) -> frozenset[Path]:
        """Those of the paths, which need not exist yet, that git ignores. A submodule has its own rules."""
        by_checkout: dict[Path, list[Path]] = {}
        for path in paths:
            by_checkout.setdefault(self.submodule_of(path) or self.root, []).append(path)
        lines = [f"./{self.name(path)}\0" for path in by_checkout.pop(self.root, ())]
        try:
            names = self.feed(lines, "check-ignore", "-z", "--stdin")
        except GitFailure as failure:
            if failure.status != 1:
                raise
            names = ""
        own = frozenset(self.root / name for name in names.split("\0") if name)
        return own.union(
            *(Checkout(folder).ignored(inner) for folder, inner in by_checkout.items() if is_top(folder))
        )

    def submodule_of(self, path: Path) -> Path | None:
        """The submodule that the path lies in, if any."""
        return next((folder for folder in self.submodules if folder in path.parents), None)

    @cached_property
    def submodules(self) -> list[Path]:
        """Their folders, whether or not they are checked out."""
        entries = self.run("ls-files", "--stage", "-z")
        return [self.root / name for name in _SUBMODULE_ENTRY.findall(f"\0{entries}")]

    @cached_property
    def git_dir(self) -> Path:
        """Git's folder for this worktree."""
        return self.root / self.run("rev-parse", "--git-dir")

    @cached_property
    def common_dir(self) -> Path:
        """Git's folder for what all worktrees share."""
        return self.root / self.run("rev-parse", "--git-common-dir")

    @cached_property
    def is_shallow(self) -> bool:
        """Whether the clone lacks older commits, and so perhaps their tags."""
        return self.run("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def origin_url(self) -> str:
        """The address of the remote `origin`, or an empty text."""
        return self.ask("config", "remote.origin.url") or ""

    @cached_property
    def ignores_case(self) -> bool:
        """Whether names that differ only in letter case are one file, as is usual on Windows and macOS."""
        return self.ask("config", "--type=bool", "core.ignoreCase") == "true"

    @cached_property
    def default_branch(self) -> str:
        """The branch that `origin` or GitHub's workflow run names. Where neither does, the likeliest one."""
        listed = self.run("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", _ORIGIN)
        targets = dict(line.split(" ") for line in listed.split("\n") if line)
        if named := targets.get(f"{_ORIGIN}HEAD", "").removeprefix(_ORIGIN) or self._default_on_github():
            return named
        remote = {ref.removeprefix(_ORIGIN) for ref in targets if ref.startswith(_ORIGIN)} - {"gh-pages"}
        for usual in ("main", "master"):
            if usual in remote or f"refs/heads/{usual}" in targets:
                return usual
        return remote.pop() if len(remote) == 1 else self.run("branch", "--show-current") or "main"

    def _default_on_github(self) -> str | None:
        """actions/checkout leaves no `origin/HEAD`, but the event that started the run names the branch."""
        with suppress(KeyError, OSError, ValueError):
            repository = json.loads(Path(self.env["GITHUB_EVENT_PATH"]).read_bytes())["repository"]
            # A run may check out other repositories too.
            origin = self.origin_url.lower().rstrip("/").removesuffix(".git")
            if origin.endswith(repository.get("full_name", "").lower()):
                return str(repository["default_branch"])
        return None

    def require_identity(self) -> None:
        """Raises unless git knows the name and address to make a commit with."""
        try:
            self.run("var", "GIT_AUTHOR_IDENT")
            self.run("var", "GIT_COMMITTER_IDENT")
        except GitFailure as error:
            message = "Git has no identity to make the commit with."
            fix = "Set one with `git config user.name NAME` and `git config user.email ADDRESS`."
            raise SpecmillError(Finding("git-identity", message, fix=fix)) from error


def is_top(folder: Path) -> bool:
    """Whether a checkout starts at this folder. A submodule's does once it is checked out."""
    return (folder / ".git").exists()


def _has_git_folder(folder: Path) -> bool:
    folder = folder.resolve()
    return any(map(is_top, (folder, *folder.parents)))


def _is_under_git(folder: Path) -> bool:
    return "GIT_DIR" in os.environ or _has_git_folder(folder)
