"""Lists the files of the docs, once for all who need them."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from specmill.core.files import as_text
from specmill.core.findings import Finding
from specmill.repo.docs_layout import DocsLayout
from specmill.repo.root import Repo


@dataclass
class Listing:
    files: list[tuple[str, Path]] = field(default_factory=list)
    """Each file with its place, in the order of those."""
    empty_folders: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def places(self) -> list[str]:
        return [*(place for place, _ in self.files), *self.empty_folders]


def list_docs(repo: Repo, layout: DocsLayout) -> Listing:
    listing = Listing()

    def stays_inside(path: Path) -> bool:
        if not path.is_symlink() or repo.holds(path):
            return True
        message = "This is a link to a place outside docs/ and schema/, so it is not read."
        fix = "Replace the link with what it points to."
        listing.findings.append(Finding("link-outside", message, path, fix=fix, level="warning"))
        return False

    def walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
        if not folder.is_dir() or not stays_inside(folder) or (real := folder.resolve()) in above:
            return
        entries = list(os.scandir(folder))
        if not entries:
            listing.empty_folders.append(prefix)
        for entry in entries:
            if entry.name.startswith(".") or entry.name in ("node_modules", "__pycache__"):
                continue
            name = prefix + unicodedata.normalize("NFC", as_text(entry.name))
            path = folder / entry.name
            if entry.is_dir():
                yield from walk(path, f"{name}/", (*above, real))
            elif entry.is_file() and (not entry.is_symlink() or stays_inside(path)):
                yield name, path

    listing.files = sorted(walk(layout.directory, f"{layout.top}/", ()))
    return listing
