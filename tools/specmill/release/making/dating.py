"""Puts a release's date in the `$id`s of the draft, and in the references that spell them out."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from specmill.core.findings import SpecmillError
from specmill.repo.root import DATE, DRAFT
from specmill.schema import pointers
from specmill.schema.jsonfile import JsonFile
from specmill.schema.model import Schema
from specmill.schema.normalize import Normalizer
from specmill.schema.resolve import Resolver, Source
from specmill.schema.values import Json

_VERSION = f"(?i:{DRAFT})|{DATE.pattern}"
_AUTHORITY = r"(?:[^/?#]*//[^/?#]*)?+"
_SPELLINGS = (
    re.compile(rf"{_AUTHORITY}(?:[^?#]*[/:])?({_VERSION})(?=[/:?#]|\Z)"),
    re.compile(rf"{_AUTHORITY}(?:[^?#]*(?:[-_./:]|\bv))?({_VERSION})(?=[/:?#.]|\Z)"),
)
"""The last whole segment that is a version; failing that, one that ends a name: `schema-draft.json`."""
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def dated_uri(uri: str, date: str) -> str:
    """The URI with `date` for its version segment, if it has one."""
    for spelling in _SPELLINGS:
        if match := spelling.match(uri):
            return uri[: match.start(1)] + date + uri[match.end(1) :]
    return uri


def root_id(schema: Schema) -> str | None:
    written = schema.files[0].value
    found = written.get(_id_keyword(schema.dialect.name)) if isinstance(written, dict) else None
    return found if isinstance(found, str) else None


def dated_files(draft: Schema, date: str) -> dict[Path, bytes]:
    """The draft's own files with the date put in. Every other byte stays as it is."""
    folder = draft.path.parent
    resolver = Resolver(draft.files[0], folder.parent)
    Normalizer(resolver).schema()
    return {
        file.path: _with_strings(file, dict(_edits(resolver, root, folder, date)))
        for file, root in list(resolver.files.items())
        if file.path.is_relative_to(folder)
    }


def _id_keyword(dialect: str) -> str:
    return "id" if dialect == "draft-04" else "$id"


def _edits(resolver: Resolver, root: Source, folder: Path, date: str) -> Iterator[tuple[str, str]]:
    for source in list(root.resource.document.values()):
        if not isinstance(source.contents, dict):
            continue
        identifier = _id_keyword(source.dialect.name)
        for keyword in (identifier, "$ref", "$dynamicRef"):
            uri = source.contents.get(keyword)
            if not isinstance(uri, str) or (dated := dated_uri(uri, date)) == uri:
                continue
            if keyword == identifier or _leads_into(folder, resolver, source, keyword, dated):
                yield pointers.child(source.place.pointer, keyword), dated


def _leads_into(folder: Path, resolver: Resolver, source: Source, keyword: str, dated: str) -> bool:
    """Whether a reference names something in the draft by a version that the release changes."""
    # A reference that nothing reaches may dangle.
    with suppress(SpecmillError):
        path = resolver.resolve(source, keyword).place.path
        if path and path.is_relative_to(folder):
            name, written = path.relative_to(folder).as_posix(), source.contents[keyword].partition("#")[0]
            # The files of the folder keep their names, even one such as `draft.json`.
            kept = max((written.endswith(each) * len(each) for each in (name, path.name)), default=0)
            return dated.partition("#")[0].endswith(written[len(written) - kept :])
    return False


def _with_strings(file: JsonFile, edits: Mapping[str, str]) -> bytes:
    data = file.path.read_bytes()
    encoding = json.detect_encoding(data)
    places = _string_places(file.value, "")

    def replace(token: re.Match[str]) -> str:
        place = next(places)
        return json.dumps(edits[place], ensure_ascii=False) if place and place in edits else token[0]

    return _STRING.sub(replace, data.decode(encoding)).encode(encoding)


def _string_places(value: Json, pointer: str) -> Iterator[str | None]:
    """For each string in the order of the text: its pointer, or None for a key."""
    if isinstance(value, str):
        yield pointer
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _string_places(item, pointers.child(pointer, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield None
            yield from _string_places(item, pointers.child(pointer, key))
