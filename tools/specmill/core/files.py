"""Atomic writes, digests, and file names as text."""

import hashlib
import os
import shutil
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def as_text(path: str | Path) -> str:
    """File names are UTF-8 whatever the locale says, as the links to them are."""
    return os.fsencode(path).decode(errors="replace")


def digest(*parts: str | bytes) -> str:
    """A SHA-256 of the parts, in which their boundaries count."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()
