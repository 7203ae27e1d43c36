"""The folder that a site is built into, and the record of the last build into it.

The folder's manifest lists the files that specmill wrote. No other file is ever deleted.
"""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from specmill.core.files import as_text, digest, relative_name, write_atomically
from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.phrases import counted
from specmill.docs.names import is_page
from specmill.repo.root import Repo

MANIFEST = ".specmill-site"

_MANIFEST_HEADER = "# The files that `specmill site build` wrote here, and may delete. Format 1."
_MAX_HASHED_BYTES = 2**20
_MAX_NAMED_PAGES = 3


class BuiltFile(msgspec.Struct, array_like=True, gc=False):
    """What a build records of one file that it wrote."""

    key: str
    """A digest of everything that the file was made from."""
    signature: str
    """The file's `stat_signature`, which shows whether it was touched since."""
    findings: list[Finding] = []
    links: dict[str, str | None] = {}
    """The URL that each of a page's links led to, by the link as it is written."""


class BuiltSite(msgspec.Struct):
    """The result of a build. It is cached, so that the next build can tell what has changed."""

    pages: int = 0
    written: int = 0
    """The number of pages that this build wrote. It skipped the others."""
    findings: list[Finding] = []
    """An error means that a page or a schema could not be read, so the site is incomplete."""
    ignored_pages: list[Path] = []
    """The pages that were left out because git ignores them."""
    snippet_files: list[Path] = []
    has_url: bool = False
    may_read_any_file: bool = False
    """Whether a plugin, hook or extension took part whose inputs specmill cannot know."""
    inputs: str = ""
    """A digest of the settings, the commit and the sources. If empty, the next build looks at every page."""
    link_targets: str = ""
    """A digest of all that links can lead to. While it stays the same, so does every link's URL."""
    linked_files: dict[str, bool] = {}
    """Whether each file outside the docs that a page links to exists."""
    schema_reads: dict[str, dict[str, str]] = {}
    """For each version, what was read to resolve its schema, wherever the references led."""
    files: dict[str, BuiltFile] = {}
    """The files in the output folder, by their path on the site."""

    def is_file_current(self, out: Path, name: str, key: str) -> bool:
        """Tells whether a file in `out` was made from `key`, and has not been touched since."""
        file = self.files.get(name)
        if not file or file.key != key:
            return False
        return file.signature == stat_signature(on_disk(out, name))

    def is_current(self, repo: Repo, inputs: str, out: Path) -> bool:
        """Tells whether another build would change nothing."""
        return (
            self.inputs == inputs
            and all(
                os.path.exists(path) == existed  # noqa: PTH110
                for path, existed in self.linked_files.items()
            )
            and all(self.is_file_current(out, name, file.key) for name, file in self.files.items())
            and all(
                version.source.still_answers(self.schema_reads.get(version.name, {}))
                for version in repo.layout.versions
            )
        )

    def omissions(self, repo: Repo) -> Iterator[Finding]:
        """Yields a notice for each thing that the site lacks although nothing is wrong."""
        if ignored := self.ignored_pages:
            names = ", ".join(map(repo.relative, ignored[:_MAX_NAMED_PAGES]))
            more = ", …" if len(ignored) > _MAX_NAMED_PAGES else ""
            kind = "page" if all(is_page(path.name) for path in ignored) else "file"
            message = f"Left out {counted(len(ignored), kind)} that git ignores: {names}{more}."
            fix = f"To publish generated {kind}s, name them in `include-ignored` under [site]."
            yield Finding(RuleName.PAGES_IGNORED, message, fix=fix, level="notice")
        if not self.has_url:
            message = "There is no sitemap and no hreflang, since these need the site's full address."
            fix = "Set `site_url` in mkdocs.yml, or pass --site-url."
            yield Finding(RuleName.SITE_URL_UNKNOWN, message, fix=fix, level="notice")


def require_output_folder(out: Path, root: Path, sources: Iterable[Path]) -> None:
    """Raises unless a build of the repo at `root` can write to `out` and destroy nothing."""

    def refusal(message: str, fix: str = "Name another folder with --out.") -> SpecmillError:
        return SpecmillError(Finding(RuleName.SITE_FOLDER_REFUSED, message, out, fix=fix))

    if root.resolve().is_relative_to(out):
        raise refusal("The site cannot be built into a folder that holds the repo.")
    for source in sources:
        if out.is_relative_to(source.resolve()) or source.resolve().is_relative_to(out):
            raise refusal(
                f"The site cannot be built here, since it is made from {relative_name(source, root)}."
            )
    if out.exists() and not out.is_dir():
        raise refusal("This is a file, not a folder.")
    if (out / MANIFEST).is_file():
        if not (out / MANIFEST).read_bytes().startswith(_MANIFEST_HEADER.encode()):
            raise refusal(f"Its {MANIFEST} is damaged, or from a newer specmill.", "Delete the folder.")
    elif out.exists() and any(path.name != ".git" and MANIFEST not in path.name for path in out.iterdir()):
        raise refusal(
            "This folder holds files that specmill did not build, so it was left alone.",
            "Delete it yourself, or name another with --out.",
        )


def prepare_output(out: Path, names: Collection[str]) -> None:
    """Deletes the manifest's files other than `names`, and then lists `names` in it.

    The manifest is written before the files are, so that a killed build leaves no file unlisted.
    """
    _require_no_clash(names)
    listed = manifest_names((out / MANIFEST).read_bytes()) if (out / MANIFEST).is_file() else []
    for name in set(listed).difference(names):
        path = Path(on_disk(out, name))
        if path.parent.resolve().is_relative_to(out) and not path.is_dir():
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
            # The first folder above it that is not empty ends the loop.
            with suppress(OSError):
                while (path := path.parent) != out:
                    with suppress(FileNotFoundError):
                        path.rmdir()
    if listed != sorted(names):
        for scratch in out.glob(f".{MANIFEST}.*.tmp"):
            scratch.unlink()
        write_manifest(out, names)


def _require_no_clash(names: Collection[str]) -> None:
    """Raises if one name would be both a file and a folder."""
    for name in sorted(names):
        for folder in folders_above(name):
            if folder in names:
                message = f"The site cannot have both the file /{folder} and /{name} below it."
                raise SpecmillError(
                    Finding(RuleName.ADDRESS_TAKEN, message, fix="Rename the page or the file.")
                )


def manifest_names(manifest: bytes) -> list[str]:
    """Returns the names that a manifest lists. Raises if it has another format."""
    header, *names = [line.decode(errors="replace") for line in manifest.splitlines()] or [""]
    if header != _MANIFEST_HEADER:
        message = f"The site's {MANIFEST} is damaged, or from a newer specmill."
        raise SpecmillError(
            Finding(RuleName.MANIFEST_UNREADABLE, message, fix="Upgrade specmill, or restore the file.")
        )
    return names


def write_manifest(out: Path, names: Iterable[str]) -> None:
    """Lists these files as written by specmill, which allows a later build to delete them."""
    write_atomically(out / MANIFEST, "\n".join([_MANIFEST_HEADER, *sorted(names), ""]))


def folders_above(dest: str) -> Iterator[str]:
    """Yields `a/b` and then `a` for `a/b/c`."""
    while dest := posixpath.dirname(dest):
        yield dest


def on_disk(folder: str | Path, name: str) -> str:
    """Returns the path of a file of the site. Its name is stored as UTF-8, whatever the locale."""
    return f"{folder}/{os.fsdecode(name.encode())}"


def fresh_path(out: Path, name: str) -> Path:
    """Returns the path to write a file to. An earlier file is removed, as it may be a link to elsewhere."""
    path = Path(on_disk(out, name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def files_in(folder: Path) -> dict[str, Path]:
    """Returns the files of a built site, by their path on the site."""
    return {
        as_text(path.relative_to(folder).as_posix()): path for path in folder.rglob("*") if path.is_file()
    }


def stat_signature(path: str | Path) -> str:
    """Returns a text that changes when the file is written. It is empty if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def signature(path: str | Path) -> str:
    """Returns a small file's hash, since two saves can share a timestamp, and else its `stat_signature`."""
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            is_small = os.fstat(stream.fileno()).st_size <= _MAX_HASHED_BYTES
            return digest(stream.readall()) if is_small else stat_signature(path)
    except OSError:
        return ""
