"""Decides which files belong to the project. The site, the translations and a release all ask here.

In a git repo these are the tracked files, the new ones that git does not ignore, and those that
`[site] include-ignored` names. Without git, every file belongs.
"""

import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from specmill.core.files import as_text, relative_name
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.git import Checkout, is_top

TOOL_FOLDERS = ("__pycache__", "node_modules")
"""Folders that other tools create. Like hidden files, they are never read."""

_UNUSABLE_NAME = re.compile(r"[\x00-\x1f\\\ufffd]")
_MOST_NAMED = 10
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
# Each of these settings lets git take a file for unchanged without looking at it.
_LOOK_AT_EVERY_FILE = [
    word
    for setting in ("fsmonitor", "ignoreStat", "sparseCheckout", "splitIndex", "untrackedCache")
    for word in ("-c", f"core.{setting}=false")
]


@dataclass
class Listing:
    """What a walk through a folder found."""

    files: dict[str, Path] = field(default_factory=dict)
    """The project's files, by their path under the folder in composed Unicode (NFC)."""
    ignored: list[Path] = field(default_factory=list)
    """The files that were left out because git ignores them."""
    findings: list[Finding] = field(default_factory=list)
    """A finding for each symbolic link or unusable name that was left out."""


@dataclass
class _KnownToGit:
    names: set[str] = field(default_factory=set)
    """The files that git tracks or would add, normalised by `ProjectFiles._key`."""
    absent: list[Path] = field(default_factory=list)
    """The submodules that are not checked out."""


class ProjectFiles:
    """The files under `root`, as they were when first asked for. Make a new one after adding files."""

    def __init__(self, root: Path, checkout: Checkout | None, include_ignored: Sequence[str] = ()) -> None:
        self._root = root
        self._checkout = checkout
        self._include_ignored = include_ignored
        self._known_to_git: dict[Path, _KnownToGit] = {}
        self._real_folders: dict[str, str] = {}

    def real(self, path: Path) -> Path:
        """Resolves every symbolic link in the path. A folder is resolved once for all its files."""
        folder, name = os.path.split(path)
        if name == os.pardir or os.path.islink(path):  # noqa: PTH114
            return Path(os.path.realpath(path))
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return path if self._real_folders[folder] == folder else Path(self._real_folders[folder], name)

    def belongs(self, path: Path) -> bool:
        """Tells whether an existing file is the project's. For a symbolic link, its target must be too."""
        real = self.real(path)
        if real == path:
            return self._is_listed(path)
        links = [step for step in (path, *path.parents) if self._root in step.parents and step.is_symlink()]
        stops = [*(Path(os.path.realpath(link.parent), link.name) for link in links), real]
        # Git knows nothing of files outside the checkout, so callers limit where a link may lead.
        top = self._checkout.root if self._checkout else self._root
        return all(self._is_listed(stop) for stop in stops if stop.is_relative_to(top))

    def walk(self, folder: Path, reach: Sequence[Path]) -> Listing:
        """Lists the files below `folder`, but no hidden ones. A link must lead into a folder of `reach`."""
        listing = Listing()
        real_reach = [place.resolve() for place in reach]

        def visit(here: Path, prefix: str, above: tuple[Path, ...]) -> None:
            real = here.resolve()
            if real in above:
                return
            for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name in TOOL_FOLDERS:
                    continue
                path = here / entry.name
                name = prefix + unicodedata.normalize("NFC", as_text(entry.name))
                is_linked = entry.is_symlink() or real != here
                if entry.is_symlink() and not _leads_into(path, real_reach):
                    listing.findings.append(self._link_outside(path, reach))
                elif path.is_dir() if is_linked else entry.is_dir():
                    visit(path, f"{name}/", (*above, real))
                elif not (path.is_file() if is_linked else entry.is_file()):
                    continue
                elif not (self.belongs(path) if is_linked else self._is_listed(path)):
                    listing.ignored.append(path)
                elif _UNUSABLE_NAME.search(name):
                    listing.findings.append(_unusable_name(name))
                elif name in listing.files:
                    message = "Another file has this name, with its accents encoded in another way."
                    listing.findings.append(
                        Finding(RuleName.PAGE_TWICE, message, path, fix="Keep one of the two.")
                    )
                else:
                    listing.files[name] = path

        if folder.is_dir():
            visit(folder, "", ())
        return listing

    def require_checked_out(self, folders: Sequence[Path]) -> None:
        """Raises if a submodule in or around these folders is missing, since it would pass for empty."""
        for submodule in self._known(self._root).absent if self._checkout else ():
            if any(
                submodule.is_relative_to(folder) or folder.is_relative_to(submodule) for folder in folders
            ):
                message = "This submodule is not checked out, so its files cannot be read."
                fix = (
                    "Run `git submodule update --init --recursive`. "
                    "In a workflow, give actions/checkout `submodules: recursive`."
                )
                raise SpecmillError(Finding(RuleName.SUBMODULE_MISSING, message, submodule, fix=fix))

    def uncommitted(self, paths: Iterable[Path]) -> list[Path]:
        """Lists the files at or below `paths`, or behind their links, that differ from the last commit.

        It also finds the changes that git was told to overlook. It raises outside git.
        """
        checkout = self._checkout or Checkout(self._root)
        asked = list(paths)
        behind_links = {
            file.resolve()
            for path in asked
            for file in (path, *self.walk(path, [checkout.root]).files.values())
            if file.resolve() != file and file.resolve().is_relative_to(checkout.root)
        }
        # Git reports a change within a submodule only under the submodule's own path.
        places = (checkout.submodule_of(path) or path for path in (*asked, *sorted(behind_links)))
        specs = [checkout.pathspec(place) for place in dict.fromkeys(places)]
        if not specs:
            return []
        entries = checkout.run(*_STATUS, "--", *specs).split("\0")
        if checkout.resolve("HEAD"):
            # A fresh index has no `assume-unchanged` or `skip-worktree` marks.
            with tempfile.TemporaryDirectory() as scratch:
                fresh = {"GIT_INDEX_FILE": f"{scratch}/index"}
                checkout.run(*_LOOK_AT_EVERY_FILE, "read-tree", "HEAD", env=fresh)
                entries += checkout.run(*_LOOK_AT_EVERY_FILE, *_STATUS, "--", *specs, env=fresh).split("\0")
        return sorted({checkout.root / entry[3:] for entry in entries if entry})

    def uncommitted_findings(self, paths: Iterable[Path]) -> Iterator[Finding]:
        """Yields one error that names the uncommitted files, if there are any."""
        names = [relative_name(path, self._root) for path in self.uncommitted(paths)]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
        if names:
            message = "\n  ".join(["These files have uncommitted changes:", *names])
            yield Finding(RuleName.UNCOMMITTED_CHANGES, message, fix="Commit them or stash them first.")

    def _is_listed(self, path: Path) -> bool:
        """Tells whether git tracks or would add the file, or `include-ignored` names it."""
        if not self._checkout:
            return True
        name = relative_name(path, self._root)
        # A protocol may be one folder of a large checkout. The rest is listed only if a link leads there.
        top = self._checkout.root if name.startswith("../") else self._root
        if self._key(relative_name(path, self._checkout.root)) in self._known(top).names:
            return True
        return bool(self._include_ignored) and self._is_included(name)

    def _key(self, name: str) -> str:
        """Normalises a name's Unicode form and, where the file system ignores it, its letter case."""
        composed = unicodedata.normalize("NFC", name)
        return composed.lower() if self._checkout and self._checkout.ignores_case else composed

    def _known(self, top: Path) -> _KnownToGit:
        if top not in self._known_to_git:
            assert self._checkout
            known = _KnownToGit()
            known.names.update(map(self._key, _unignored(self._checkout, top, known.absent)))
            self._known_to_git[top] = known
        return self._known_to_git[top]

    @cached_property
    def _is_included(self) -> Callable[[str], bool]:
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(self._include_ignored).match_file

    def _link_outside(self, path: Path, reach: Sequence[Path]) -> Finding:
        places = " and ".join(f"{relative_name(place, self._root)}/" for place in reach)
        message = f"This is a link to a place outside {places}, so it is not published."
        return Finding(
            RuleName.LINK_OUTSIDE,
            message,
            path,
            fix="Replace the link with what it points to.",
            level="warning",
        )


def _unignored(checkout: Checkout, folder: Path, absent: list[Path]) -> Iterator[str]:
    """Yields the files under `folder` that git tracks or would add, including those in submodules.

    The submodules that are not checked out are added to `absent`.
    """
    where = ("-z", "--", checkout.pathspec(folder))
    nested = []
    for entry in checkout.run("ls-files", "--stage", *where).split("\0")[:-1]:
        details, _, name = entry.partition("\t")
        yield name
        if details.startswith("160000"):
            nested.append(checkout.root / name)
    for name in checkout.run("ls-files", "--others", "--exclude-standard", *where).split("\0")[:-1]:
        yield name
        if name.endswith("/"):
            nested.append(checkout.root / name)
    for inner in nested:
        if not is_top(inner):
            absent.append(inner)
        elif inner != folder:
            start = checkout.name(inner)
            yield from (f"{start}/{name}" for name in _unignored(Checkout(inner), inner, absent))


def _leads_into(link: Path, folders: Sequence[Path]) -> bool:
    return any(map(Path(os.path.realpath(link)).is_relative_to, folders))


def _unusable_name(name: str) -> Finding:
    message = (
        f"{name!a} is not published: its name is not UTF-8, or holds a backslash or a control character."
    )
    return Finding(RuleName.NAME_UNUSABLE, message, fix="Rename it.", level="warning")
