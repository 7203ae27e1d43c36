"""The files of a folder that may be published."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from specmill.core.files import as_text
from specmill.core.findings import Finding
from specmill.repo.root import Repo

NEVER_PUBLISHED = ("__pycache__", "node_modules")

_UNUSABLE = re.compile(r"[\x00-\x1f\\\ufffd]")


def has_usable_name(name: str, findings: list[Finding]) -> bool:
    """If it has not, that is added to `findings`."""
    if not _UNUSABLE.search(name):
        return True
    message = (
        f"{name!a} is not published: its name is not UTF-8, or holds a backslash or a control character."
    )
    findings.append(Finding("name-unusable", message, fix="Rename it.", level="warning"))
    return False


def publishable(
    repo: Repo, top: Path, findings: list[Finding], skipped: Collection[str] = ()
) -> dict[str, Path]:
    """By name under `top`. A link that leaves docs/ and schema/ is added to `findings`, and not followed."""

    def walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
        if (real := folder.resolve()) in above:
            return
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            name, path = prefix + unicodedata.normalize("NFC", as_text(entry.name)), folder / entry.name
            if entry.name.startswith(".") or entry.name in NEVER_PUBLISHED or name in skipped:
                continue
            if entry.is_symlink() and not repo.holds(path):
                message = "This is a link to a place outside docs/ and schema/, so it is not published."
                fix = "Replace the link with what it points to."
                findings.append(Finding("link-outside", message, path, fix=fix, level="warning"))
            elif path.is_dir():
                yield from walk(path, f"{name}/", (*above, real))
            elif path.is_file() and has_usable_name(name, findings):
                yield name, path

    return dict(walk(top, "", ())) if top.is_dir() else {}
