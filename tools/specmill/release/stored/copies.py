"""The copy that `.frozen/` keeps of a released file.

With the copy, a change can be shown in a shallow clone, after a rewrite of history, and without git.
"""

import gzip
from collections.abc import Iterable
from pathlib import Path

from specmill.repo.frozen import FROZEN_FOLDER, Suffix, checksum, copy_path, read_copy
from specmill.repo.root import Repo


def copies_folder(repo: Repo) -> Path:
    return repo.layout.records / FROZEN_FOLDER


def frozen_copy(repo: Repo, wanted: str, suffix: Suffix) -> bytes | None:
    """The content that has this checksum, unless its copy is gone or damaged."""
    return read_copy(repo.layout.records, wanted, suffix)


def new_copies(repo: Repo, contents: Iterable[bytes], suffix: Suffix) -> dict[Path, bytes]:
    """The files to write, so that there is a copy of each of the contents."""
    return {
        copy_path(repo.layout.records, checksum(content), suffix): gzip.compress(content, mtime=0)
        for content in contents
        if frozen_copy(repo, checksum(content), suffix) is None
    }
