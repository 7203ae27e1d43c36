"""The one way to ask git. A command that fails raises, so no failure can pass for "nothing found".

GitPython reads file contents and trees. Other questions run git directly: importing GitPython takes longer
than most commands do, and its classes for tags and commits refuse repositories with SHA-256 ids.
"""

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
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.grouping import group_by

if TYPE_CHECKING:
    from git import Git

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
_TREE_ENTRY = re.compile(r"([0-7]+) \w+ (\w+)\t([^\0]*)")


class TreeEntry(NamedTuple):
    """A file, folder, symbolic link or submodule in a commit."""

    mode: int
    object_id: str


class GitFailure(SpecmillError):
    """A git command ended with the exit status `status`."""

    def __init__(self, command: str, output: str, status: int = 128) -> None:
        super().__init__(Finding(RuleName.GIT_FAILED, f"`git {command}` failed.\n{output}".strip()))
        self.status = status

    def __reduce__(self) -> tuple[Any, ...]:
        # Lets a worker process hand the failure to its parent.
        return SpecmillError, (self.finding,)


class Checkout:
    """The git working tree that holds `folder`. Commands run at its top, `root`."""

    def __init__(self, folder: Path) -> None:
        if not _is_under_git(folder):
            message = f"{folder} is not in a git repository."
            raise SpecmillError(
                Finding(RuleName.GIT_MISSING, message, fix="Run `git init`, and commit the files.")
            )
        # A working tree that has no `.git` needs the variables, since only they name its repository.
        unwanted = _PATHSPEC_VARIABLES + (_REPOSITORY_VARIABLES if _has_git_folder(folder) else ())
        self.env = {name: value for name, value in os.environ.items() if name not in unwanted}
        """The environment for git, and for programs that run it. It is the same in a hook as outside."""
        self.root = folder
        self.root = Path(self.run("rev-parse", "--show-toplevel")).resolve()
        self._readers: dict[int, Git] = {}
        self.read_by_id = lru_cache(maxsize=256)(self.read_object)
        """A memoised `read_object` for ids, whose content never changes. Tags share most of their objects."""

    @classmethod
    def find(cls, folder: Path) -> "Checkout | None":
        """Returns the checkout around `folder`, or None outside git. Raises if git cannot read it."""
        return cls(folder) if _is_under_git(folder) else None

    def run_bytes(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: IO[bytes] | None = None
    ) -> bytes:
        """Runs a git command, and returns its output unchanged."""
        try:
            process = subprocess.run(
                ["git", *_OPTIONS, *arguments],
                cwd=self.root,
                env={**self.env, "LC_ALL": "C", "LANGUAGE": "C", **(env or {})},
                stdin=stdin or subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            message = "This command needs git, which is not on the PATH."
            raise SpecmillError(Finding(RuleName.GIT_MISSING, message, fix="Install git.")) from error
        if process.returncode:
            command = next(str(word) for word in arguments if "=" not in str(word) and word != "-c")
            raise GitFailure(command, os.fsdecode(process.stderr or process.stdout), process.returncode)
        return process.stdout

    def run(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: IO[bytes] | None = None
    ) -> str:
        """Runs a git command, and returns its output as text, without the last line end."""
        return os.fsdecode(self.run_bytes(*arguments, env=env, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str | Path) -> str | None:
        """Like `run`, but returns None where git answers "no" with exit status 1, as `config` does."""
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
        """Returns an object's content, or None if git has none. `name` is its id, or `REF:path`."""
        if not self._uses_sha256:
            with suppress(ValueError, BrokenPipeError):
                return self._gitpython().get_object_data(name)[3]
        # GitPython refuses SHA-256 ids, and raises the same error for a missing object as for a dead process.
        try:
            answer = self.feed([f"{name}\n"], "cat-file", "--batch")
        except GitFailure as error:
            raise GitFailure("cat-file", f"It ended while reading {name}. Try `git fsck`.") from error
        _, is_present, content = answer.partition("\n")
        return os.fsencode(content) if is_present else None

    def tree_entries(self, tree: str) -> dict[str, TreeEntry] | None:
        """Returns the entries of one folder of a commit by name, or None if git has lost the tree object."""
        from git.objects.fun import tree_entries_from_data

        content = self.read_by_id(tree)
        if content is None:
            return None
        if not self._uses_sha256:
            with suppress(ValueError):
                return {
                    name: TreeEntry(mode, sha.hex()) for sha, mode, name in tree_entries_from_data(content)
                }
        # GitPython also refuses a whole tree for one name that it would not check out, such as `git~1`.
        listed = _TREE_ENTRY.findall(self.run("ls-tree", "-z", tree))
        return {name: TreeEntry(int(mode, 8), object_id) for mode, object_id, name in listed}

    def _gitpython(self) -> "Git":
        """Returns this process's GitPython handle, which keeps one `git cat-file` running for all reads."""
        # GitPython takes longer to import than a command with nothing to do takes to run.
        from git import Git

        # A forked worker must not share its parent's pipes.
        if os.getpid() not in self._readers:
            reader = self._readers[os.getpid()] = Git(self.root)
            reader.update_environment(**self._corrected_hook_variables())
            weakref.finalize(self, _stop_reader, reader, os.getpid())
        return self._readers[os.getpid()]

    def _corrected_hook_variables(self) -> dict[str, str]:
        """Returns the right values for the variables that a hook has, since GitPython cannot unset them."""
        if os.environ.keys() <= self.env.keys():
            return {}
        return {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_COMMON_DIR": str(self.common_dir),
            "GIT_INDEX_FILE": str(self.git_dir / "index"),
            "GIT_OBJECT_DIRECTORY": str(self.common_dir / "objects"),
        }

    @cached_property
    def _uses_sha256(self) -> bool:
        return self.run("rev-parse", "--show-object-format") == "sha256"

    def resolve(self, name: str) -> str | None:
        """Returns the object id that a ref or an expression such as `v1^{commit}` stands for, if any."""
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", name)

    def require_commit(self, ref: str) -> str:
        """Returns the id of the commit that a ref names. Raises if git knows none."""
        commit = self.resolve(f"{ref}^{{commit}}")
        if not commit:
            fix = "Name a branch, a tag or a commit. In a shallow clone, fetch it first."
            raise SpecmillError(Finding(RuleName.GIT_REF_UNKNOWN, f"Git does not know {ref}.", fix=fix))
        return commit

    def merged_tags(self) -> list[str]:
        """Lists the tags whose commits are in the history of HEAD."""
        return self.run("tag", "--no-column", "--merged", "HEAD").split("\n")

    def paths(self, *arguments: str | Path) -> list[Path]:
        """Runs a command that lists NUL-separated file names, and returns them as paths."""
        return [self.root / name for name in self.run(*arguments).split("\0") if name]

    def name(self, path: Path) -> str:
        """Returns the path as git spells it, from the top of the checkout."""
        return path.relative_to(self.root).as_posix()

    def pathspec(self, path: Path) -> str:
        """Returns the path as an argument for git in which `*` and `[` are plain characters."""
        return f":(literal){self.name(path)}"

    def ignored(self, paths: Iterable[Path]) -> frozenset[Path]:
        """Returns the paths that git ignores. They need not exist yet. A submodule has its own rules."""
        by_checkout = group_by(paths, lambda path: self.submodule_of(path) or self.root)
        lines = [f"./{self.name(path)}\0" for path in by_checkout.pop(self.root, ())]
        try:
            names = self.feed(lines, "check-ignore", "-z", "--stdin")
        except GitFailure as failure:
            if failure.status != 1:
                raise
            names = ""
        ignored_here = frozenset(self.root / name for name in names.split("\0") if name)
        return ignored_here.union(
            *(Checkout(folder).ignored(inner) for folder, inner in by_checkout.items() if is_top(folder))
        )

    def submodule_of(self, path: Path) -> Path | None:
        """Returns the submodule that the path lies in, if any."""
        return next((folder for folder in self.submodules if folder in path.parents), None)

    @cached_property
    def submodules(self) -> list[Path]:
        """The folder of each submodule, whether or not it is checked out."""
        entries = self.run("ls-files", "--stage", "-z")
        return [self.root / name for name in _SUBMODULE_ENTRY.findall(f"\0{entries}")]

    @cached_property
    def git_dir(self) -> Path:
        """The `.git` folder of this worktree."""
        return self.root / self.run("rev-parse", "--git-dir")

    @cached_property
    def common_dir(self) -> Path:
        """The `.git` folder that all worktrees share."""
        return self.root / self.run("rev-parse", "--git-common-dir")

    @cached_property
    def is_shallow(self) -> bool:
        """Whether the clone lacks older commits, and so perhaps their tags."""
        return self.run("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def origin_url(self) -> str:
        """The URL of the remote `origin`, or an empty string."""
        return self.ask("config", "remote.origin.url") or ""

    @cached_property
    def ignores_case(self) -> bool:
        """Whether names that differ only in letter case are one file, as is usual on Windows and macOS."""
        return self.ask("config", "--type=bool", "core.ignoreCase") == "true"

    @cached_property
    def default_branch(self) -> str:
        """The default branch that `origin` or GitHub's workflow run names, or else the likeliest one."""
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
        """Reads the default branch from the workflow's event, as actions/checkout sets no `origin/HEAD`."""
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
            raise SpecmillError(Finding(RuleName.GIT_IDENTITY, message, fix=fix)) from error


def is_top(folder: Path) -> bool:
    """Tells whether a checkout starts at this folder, which includes a submodule that is checked out."""
    return (folder / ".git").exists()


def _stop_reader(reader: "Git", owner: int) -> None:
    """Ends the `git cat-file` process, unless this is a fork of the process `owner` that started it."""
    if os.getpid() == owner:
        reader.clear_cache()


def _has_git_folder(folder: Path) -> bool:
    folder = folder.resolve()
    return any(map(is_top, (folder, *folder.parents)))


def _is_under_git(folder: Path) -> bool:
    return "GIT_DIR" in os.environ or _has_git_folder(folder)
