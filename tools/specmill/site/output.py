"""The folder that a site is built into. It lists the files that are ours, and no other is ever deleted."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from specmill.core.files import write_atomically
from specmill.core.findings import Finding, SpecmillError
from specmill.repo.root import Repo
from specmill.site.plan.sources import on_disk

MANIFEST = ".specmill-site"
_HEADER = "# The files that `specmill site build` wrote here, and may delete. Format 1."


def require_ours(repo: Repo, out: Path) -> None:
    def refuse(message: str, fix: str = "Name another folder with --out.") -> SpecmillError:
        return SpecmillError(Finding("site-folder-refused", message, out, fix=fix))

    if repo.holds(out):
        raise refuse("The site cannot be built inside docs/ or schema/.")
    if repo.root.resolve().is_relative_to(out):
        raise refuse("The site cannot be built into a folder that holds the repo.")
    if out.exists() and not out.is_dir():
        raise refuse("This is a file, not a folder.")
    if (out / MANIFEST).is_file():
        if not (out / MANIFEST).read_bytes().startswith(_HEADER.encode()):
            raise refuse(f"Its {MANIFEST} is damaged, or from a newer specmill.", "Delete the folder.")
    elif out.exists() and any(path.name != ".git" and MANIFEST not in path.name for path in out.iterdir()):
        message = "This folder holds files that specmill did not build, so it was left alone."
        raise refuse(message, "Delete it yourself, or name another with --out.")


def write_manifest(out: Path, names: Iterable[str]) -> None:
    write_atomically(out / MANIFEST, "\n".join([_HEADER, *sorted(names), ""]))


def make_way(out: Path, names: Collection[str]) -> None:
    """Deletes our files other than `names`, then claims those, so that a killed build leaves no stray."""
    listed = (out / MANIFEST).read_bytes().decode().split("\n")[1:-1] if (out / MANIFEST).is_file() else []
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


def fresh_path(out: Path, name: str) -> Path:
    """A place to write to, where no link from an earlier copy leads elsewhere."""
    path = Path(on_disk(out, name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
