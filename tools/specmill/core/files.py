"""Atomic writes, digests, and file names as text."""

import hashlib
import os
import shutil
from codecs import BOM_UTF8
from pathlib import Path, PurePath


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replaces the file in one step, so that no reader ever sees half of it. Its permissions stay."""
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
    """Decodes a file name as UTF-8 whatever the locale says, since that is how links spell it."""
    return os.fsencode(path).decode(errors="replace")


def relative_name(path: PurePath, start: PurePath) -> str:
    """Returns `path` relative to the folder `start`, with forward slashes on every system."""
    # Nearly every path lies below, and for thousands of those `relative_to` is too slow.
    text, folder = path.as_posix(), start.as_posix().rstrip("/") + "/"
    if text.startswith(folder):
        return text.removeprefix(folder) or "."
    for steps_up, above in enumerate((start, *start.parents)):
        if path.is_relative_to(above):
            return "/".join([os.pardir] * steps_up + list(path.relative_to(above).parts)) or "."
    # On Windows, a path on another drive has no relative form.
    return text


def is_blank(content: bytes) -> bool:
    """Tells whether a file holds nothing but white space and a byte-order mark."""
    return not content.removeprefix(BOM_UTF8).strip()


def digest(*parts: str | bytes) -> str:
    """Returns a SHA-256 of the parts, in which `("ab", "c")` and `("a", "bc")` differ."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()
