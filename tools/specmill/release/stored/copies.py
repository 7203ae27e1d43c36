"""The checksum of a released file, and the copy of it that `schema/.frozen/` keeps.

With the copy, a change can be shown in a shallow clone, after a rewrite of history, and without git.
"""

import gzip
import hashlib
import json
import zlib
from pathlib import Path

from specmill.release.stored.record import Entry, Erratum
from specmill.repo.root import SCHEMA_FILE, Repo
from specmill.schema.jsonfile import MAX_BYTES, JsonFile
from specmill.schema.model import Schema


def checksum(file: JsonFile) -> str:
    """The same for any layout, line ends and encoding of one JSON text."""
    return _checksum(_compact(file))


def frozen_files(entry: Entry) -> dict[str, str]:
    """The checksum of each file of a release, by its path under `schema/`."""
    return {f"{entry.date}/{SCHEMA_FILE}": entry.checksum, **entry.references}


def freeze(
    repo: Repo, schema: Schema, version: str, errata: tuple[Erratum, ...] = ()
) -> tuple[Entry, dict[Path, bytes]]:
    """The record of a dated schema as it is now, and the copies to write for it."""
    main, *others = schema.files
    folder = main.path.parent
    references = {file.path.relative_to(folder.parent).as_posix(): checksum(file) for file in others}
    entry = Entry(folder.name, version, checksum(main), dict(sorted(references.items())), errata)
    copies = {
        _copy_path(repo, checksum(file)): gzip.compress(_compact(file), mtime=0)
        for file in schema.files
        if frozen_copy(repo, checksum(file)) is None
    }
    return entry, copies


def frozen_copy(repo: Repo, wanted: str) -> bytes | None:
    """The JSON text that has this checksum, unless its copy is gone or damaged."""
    try:
        with gzip.open(_copy_path(repo, wanted)) as stream:
            text = stream.read(MAX_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    return text if _checksum(text) == wanted else None


def _compact(file: JsonFile) -> bytes:
    return json.dumps(file.value, separators=(",", ":"), ensure_ascii=False).encode()


def _checksum(text: bytes) -> str:
    return f"sha256:{hashlib.sha256(text).hexdigest()}"


def _copy_path(repo: Repo, wanted: str) -> Path:
    return repo.schema_dir / ".frozen" / f"{wanted.removeprefix('sha256:')[:16]}.json.gz"
