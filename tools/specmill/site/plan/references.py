"""The `$id` of each published schema, and the files that its references lead to."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, reduce
from pathlib import Path
from urllib.parse import urljoin

import msgspec

from specmill.core.files import digest
from specmill.core.findings import SpecmillError
from specmill.repo.sources import FileSource
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.jsonfile import read_from
from specmill.schema.lookup import FileLookup
from specmill.schema.recognise import schema_in
from specmill.schema.values import Json

Route = tuple[str, ...]
"""The `$id`s around a reference, outermost first, and then the reference without its fragment."""

_DATA = ("const", "enum", "default", "example", "examples")
_BY_NAME = {*keywords.SCHEMA_MAP, *keywords.DEFINITIONS, "dependencies"}


class LinkedFile(msgspec.Struct, array_like=True):
    path: Path
    digest: str
    identifier: str
    links: list[tuple[Route, Path]]


def linked_files(version: Version, published: Iterable[Path]) -> list[LinkedFile]:
    """The version's own files, the other schemas among `published`, and all that those refer to."""
    source, own = version.source, list(version.files.values())
    candidates = cache(FileLookup(version).candidates)
    paths = own + [path for path in published if path not in own and schema_in(source, path)]
    # A file keeps the first name that it is met by, so that symbolic links cannot lead on for ever.
    names = {source.real(path): path for path in reversed(paths)}
    files = []
    for path in paths:
        value = value_of(source, path) if version.may_read(path) else None
        if value is None:
            continue
        links = []
        for route in dict.fromkeys(route for route, _, _ in _references(value, value)):
            with suppress(ValueError):
                base = reduce(urljoin, route[:-1], path.as_uri())
                found = candidates(route[-1], urljoin(base, route[-1]), path, base)
                if len(found) == 1:
                    real = source.real(found[0])
                    if real not in names:
                        paths.append(found[0])
                    links.append((route, names.setdefault(real, found[0])))
        files.append(LinkedFile(path, digest(source.read(path) or b""), identifier_of(value), links))
    return files


def identifier_of(schema: Json, root: Json = None) -> str:
    """Its `$id`, or else its `id`, unless the file's `root` names a dialect that is newer than draft-04."""
    if not isinstance(schema, dict):
        return ""
    identifier = schema.get("$id")
    if identifier is None and "id" in schema:
        from specmill.schema.dialects import dialect_named

        dialect = dialect_named(str((root if isinstance(root, dict) else schema).get("$schema")))
        identifier = None if dialect and dialect.name != "draft-04" else schema["id"]
    return identifier if isinstance(identifier, str) else ""


def with_references(source: FileSource, path: Path, changed: Mapping[Route, str]) -> str:
    """The schema with some of its references replaced, as JSON, which a reader of YAML accepts too."""
    # The copy shares no part between two places, as YAML's aliases do.
    value = json.loads(json.dumps(value_of(source, path)))
    for route, schema, keyword in _references(value, value):
        if route in changed:
            schema[keyword] = changed[route] + schema[keyword].removeprefix(route[-1])
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def value_of(source: FileSource, path: Path) -> Json:
    """None for a file that cannot be read, which the reader of schemas reports."""
    with suppress(SpecmillError):
        return read_from(source, path).value
    return None


def _references(value: Json, root: Json, around: Route = ()) -> Iterator[tuple[Route, dict[str, Json], str]]:
    """Each reference to another file, with its schema and keyword. Unknown keywords may hold schemas."""
    if isinstance(value, list):
        for item in value:
            yield from _references(item, root, around)
    elif isinstance(value, dict):
        if identifier := identifier_of(value, root).partition("#")[0]:
            around = (*around, identifier)
        for keyword, item in value.items():
            if keyword in ("$ref", "$dynamicRef") and isinstance(item, str):
                if address := item.partition("#")[0]:
                    yield (*around, address), value, keyword
            elif keyword in _BY_NAME and isinstance(item, dict):
                yield from _references(list(item.values()), root, around)
            elif isinstance(item, dict | list) and keyword not in _DATA and not keyword.startswith("x-"):
                yield from _references(item, root, around)
