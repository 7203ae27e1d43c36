"""Fingerprints of all that a build reads, quick enough to take before anything heavy is imported."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import specmill
from specmill.core.files import digest
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import SETTINGS_FILE, Repo
from specmill.site.plan.sources import NEVER_PUBLISHED

_HASHED_UP_TO = 2**20
_SKIPPED = (*NEVER_PUBLISHED, ".git")


def stat_signature(path: str | Path) -> str:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def signature(path: str | Path) -> str:
    """A small file is hashed, since two saves can share a timestamp."""
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            small = os.fstat(stream.fileno()).st_size <= _HASHED_UP_TO
            return digest(stream.readall()) if small else stat_signature(path)
    except OSError:
        return ""


def folders_digest(*folders: Path) -> str:
    return digest(*(os.fsencode(line) for folder in folders for line in _listing(str(folder))))


def _listing(folder: str) -> Iterator[str]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        yield entry.path
        if entry.is_symlink():
            yield os.path.realpath(entry.path)
        if entry.is_file():
            yield signature(entry.path)
        elif entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED:
            yield from _listing(entry.path)


def setup_digest(repo: Repo) -> str:
    """Covers the code that builds, and the settings."""
    code = folders_digest(Path(specmill.__file__).parent)
    settings = signature(repo.root / SETTINGS_FILE)
    parts = (str(repo.root), sys.version, code, settings, *_libraries(), read_mkdocs_yml(repo.root).settings)
    return digest(ascii(parts))


def _libraries() -> Iterable[str]:
    found = set()
    for folder in sys.path:
        with suppress(OSError):
            found |= {
                f"{path.name} {stat_signature(path / 'METADATA')}"
                for path in Path(folder).iterdir()
                if path.name.endswith(".dist-info")
            }
    return sorted(found)
