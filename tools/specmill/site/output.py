"""The folder that a site is built into. It lists the files that are ours, and no other is ever deleted.

What the last build into one folder read and wrote.
"""

import os
import posixpath
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from specmill.core.files import as_text, digest, relative_name, write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo

MANIFEST = ".specmill-site"
_HEADER = "# The files that `specmill site build` wrote here, and may delete. Format 1."
_HASHED_UP_TO = 2**20


def on_disk(folder: str | Path, name: str) -> str:
    """The path of a file of the site. Its name is stored as UTF-8, whatever the locale."""
    return f"{folder}/{os.fsdecode(name.encode())}"


def files_in(folder: Path) -> dict[str, Path]:
    """The files of a built site, by their names on it."""
    return {
        as_text(path.relative_to(folder).as_posix()): path for path in folder.rglob("*") if path.is_file()
    }


def stat_signature(path: str | Path) -> str:
    """Changes when the file is written. Empty where there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def signature(path: str | Path) -> str:
    """As `stat_signature`, but a small file is hashed, since two saves can share a timestamp."""
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            small = os.fstat(stream.fileno()).st_size <= _HASHED_UP_TO
            return digest(stream.readall()) if small else stat_signature(path)
    except OSError:
        return ""


def require_ours(out: Path, root: Path, sources: Iterable[Path]) -> None:
    """Raises unless a build of the repo at `root` can write to `out` and destroy nothing."""

    def refuse(message: str, fix: str = "Name another folder with --out.") -> SpecmillError:
        return SpecmillError(Finding("site-folder-refused", message, out, fix=fix))

    if root.resolve().is_relative_to(out):
        raise refuse("The site cannot be built into a folder that holds the repo.")
    for source in sources:
        if out.is_relative_to(source.resolve()) or source.resolve().is_relative_to(out):
            raise refuse(
                f"The site cannot be built here, since it is made from {relative_name(source, root)}."
            )
    if out.exists() and not out.is_dir():
        raise refuse("This is a file, not a folder.")
    if (out / MANIFEST).is_file():
        if not (out / MANIFEST).read_bytes().startswith(_HEADER.encode()):
            raise refuse(f"Its {MANIFEST} is damaged, or from a newer specmill.", "Delete the folder.")
    elif out.exists() and any(path.name != ".git" and MANIFEST not in path.name for path in out.iterdir()):
        message = "This folder holds files that specmill did not build, so it was left alone."
        raise refuse(message, "Delete it yourself, or name another with --out.")


def manifest_names(manifest: bytes) -> list[str]:
    """The files that a manifest lists. Raises for one of another format."""
    header, *names = [line.decode(errors="replace") for line in manifest.splitlines()] or [""]
    if header != _HEADER:
        message = f"The site's {MANIFEST} is damaged, or from a newer specmill."
        raise SpecmillError(
            Finding("manifest-unreadable", message, fix="Upgrade specmill, or restore the file.")
        )
    return names


def write_manifest(out: Path, names: Iterable[str]) -> None:
    """Claims the files of these names as ours."""
    write_atomically(out / MANIFEST, "\n".join([_HEADER, *sorted(names), ""]))


def make_way(out: Path, names: Collection[str]) -> None:
    """Deletes our files other than `names`, then claims those, so that a killed build leaves no stray."""
    _require_room(names)
    listed = manifest_names((out / MANIFEST).read_bytes()) if (out / MANIFEST).is_file() else []
    for name in set(listed).difference(names):
        path = Path(on_disk(out, name))
        if path.parent.resolve().is_relative_to(out) and not path.is_dir():
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
            with suppress(OSError):
                while (path := path.parent) != out:
                    with suppress(FileNotFoundError):
                        path.rmdir()
    if listed != sorted(names):
        for scratch in out.glob(f".{MANIFEST}.*.tmp"):
            scratch.unlink()
        write_manifest(out, names)


def _require_room(names: Collection[str]) -> None:
    """Raises where one name would be both a file and a folder."""
    for name in sorted(names):
        folder = name
        while folder := posixpath.dirname(folder):
            if folder in names:
                message = f"The site cannot have both the file /{folder} and /{name} below it."
                raise SpecmillError(Finding("address-taken", message, fix="Rename the page or the file."))


def fresh_path(out: Path, name: str) -> Path:
    """A place to write to, where no link from an earlier copy leads elsewhere."""
    path = Path(on_disk(out, name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


class Written(msgspec.Struct, array_like=True, gc=False):
    """One file of the site."""

    key: str
    """Covers all that the file was made from."""
    signature: str
    """Tells whether the file was touched since."""
    findings: list[Finding] = []
    links: dict[str, str | None] = {}
    """Each link of a page as written, and where it led."""


class BuildState(msgspec.Struct):
    inputs: str = ""
    """Covers the settings, the commit and the sources. Empty if the next build must look at every page."""
    link_targets: str = ""
    """While this stays the same, so does the end of every link."""
    probes: dict[str, bool] = {}
    """Whether each file outside the docs that a page links to exists."""
    schema_reads: dict[str, dict[str, str]] = {}
    """For each version, what was read to resolve it, wherever its references led."""
    files: dict[str, Written] = {}
    """By place on the site."""
    findings: list[Finding] = []
    pages: int = 0
    ignored_pages: list[Path] = []
    included: list[Path] = []
    """The files that pages took snippets from."""
    has_address: bool = False
    is_whole: bool = False
    """Whether something that may read any file took part, so that every page was built."""

    def holds(self, out: Path, name: str, key: str) -> bool:
        """Whether the file in `out` is still the one that was made from `key`."""
        written = self.files.get(name)
        if not written or written.key != key:
            return False
        return written.signature == stat_signature(on_disk(out, name))

    def is_current(self, repo: Repo, inputs: str, out: Path) -> bool:
        """Whether a build would change nothing."""
        return (
            self.inputs == inputs
            and all(os.path.exists(path) == found for path, found in self.probes.items())  # noqa: PTH110
            and all(self.holds(out, name, written.key) for name, written in self.files.items())
            and all(
                each.source.still_answers(self.schema_reads.get(each.name, {}))
                for each in repo.layout.versions
            )
        )
