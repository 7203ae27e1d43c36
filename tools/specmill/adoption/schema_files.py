"""Finds the files of a repo that are its own JSON Schemas, and not fixtures, vendored files or output."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from specmill.repo.sources import DATA_SUFFIXES, FileSource
from specmill.schema.recognise import schema_in

_NOT_THE_PROTOCOL = re.compile(
    r"(.*[-_.])?(tests?|testing|testdata|(test)?fixtures?|examples?|samples?|mocks?|benchmarks?|snapshots?"
    r"|generated|gen|dist|build|target|_?site|venv|site-packages)_*",
    re.IGNORECASE,
)
VENDORED = re.compile(r"vendor(ed)?|third[-_]?party|externals?|deps|upstream", re.IGNORECASE)
DERIVED = re.compile(r".*[-_.](generated|min|bundled?)\..*|(.*[-_.])?deref(erenced)?[-_.].*", re.IGNORECASE)
"""The name of a file that a tool may have made from a schema."""
_SAMPLE = re.compile(r"(sample|example)[-_.].*", re.IGNORECASE)


@dataclass(frozen=True)
class FoundSchemas:
    """Files are named by their path from the repo's root."""

    own: dict[str, int]
    """The schemas that may be the protocol's, each with its size in bytes."""
    vendored: list[str]
    """Other projects' schemas, which a `$ref` may lead to."""
    data: list[str]
    """Every JSON and YAML file, schema or not."""


def find_schema_files(root: Path, source: FileSource, names: Iterable[str]) -> FoundSchemas:
    """Sorts the project's files, given by `names`, by what they hold and where they lie."""
    data = [name for name in names if name.lower().endswith(DATA_SUFFIXES)]
    own, vendored = {}, []
    for name in data:
        *folders, last = PurePosixPath(name).parts
        if (
            any(map(_NOT_THE_PROTOCOL.fullmatch, folders))
            or DERIVED.fullmatch(last)
            or _SAMPLE.fullmatch(last)
        ):
            continue
        content = schema_in(source, root / name)
        if content is None:
            continue
        if any(map(VENDORED.fullmatch, folders)):
            vendored.append(name)
        else:
            own[name] = len(content)
    return FoundSchemas(own, vendored, data)
