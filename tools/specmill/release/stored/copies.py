"""The checksum of a released file, and the copy of it that `.frozen/` keeps.

With the copy, a change can be shown in a shallow clone, after a rewrite of history, and without git.
"""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from specmill.repo.root import Repo
from specmill.repo.sources import MAX_BYTES

Suffix = Literal["json", "md"]


def checksum(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def copies_folder(repo: Repo) -> Path:
    return repo.layout.records / ".frozen"


def frozen_copy(repo: Repo, wanted: str, suffix: Suffix) -> bytes | None:
    """The content that has this checksum, unless its copy is gone or damaged."""
    try:
        with gzip.open(_copy_path(repo, wanted, suffix)) as stream:
            content = stream.read(MAX_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    return content if checksum(content) == wanted else None


def new_copies(repo: Repo, contents: Iterable[bytes], suffix: Suffix) -> dict[Path, bytes]:
    """The files to write, so that there is a copy of each of the contents."""
    return {
        _copy_path(repo, checksum(content), suffix): gzip.compress(content, mtime=0)
        for content in contents
        if frozen_copy(repo, checksum(content), suffix) is None
    }


def _copy_path(repo: Repo, wanted: str, suffix: Suffix) -> Path:
    return copies_folder(repo) / f"{wanted.removeprefix('sha256:')[:16]}.{suffix}.gz"
