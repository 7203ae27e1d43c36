"""Tells a JSON Schema from the other JSON and YAML files of a repo.

Finds the schemas that no command reads, so that `check` never passes over one in silence.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.layout import Layout
from specmill.repo.sources import FileSource
from specmill.schema import keywords
from specmill.schema.jsonfile import read_from
from specmill.schema.load import read_schema
from specmill.schema.values import TYPE_NAMES, Json

_SCHEMA_NAME = re.compile(r"(.*[-_.])?schema\.[a-z]+", re.IGNORECASE)
_TELLING_WORD = re.compile(rb"json-schema\.org|\$defs|definitions|properties|(one|any|all)Of|\$id")
_OTHER_FORMATS = ("openapi", "swagger", "asyncapi", "apiVersion", "@context")


def schema_in(source: FileSource, path: Path) -> bytes | None:
    """The file's content if it is meant as a JSON Schema, even a broken one, or else None."""
    content = source.read(path) or b""
    is_named_so = bool(_SCHEMA_NAME.fullmatch(path.name))
    # Parsing every data file of a large repo would be slow. UTF-16 has a NUL beside each letter.
    if not (is_named_so or _TELLING_WORD.search(content.replace(b"\0", b""))):
        return None
    try:
        is_schema = _reads_as_schema(read_from(source, path).value, is_named_so)
    except SpecmillError:
        is_schema = is_named_so or b"json-schema.org" in content[:500]
    return content if is_schema else None


def could_be_schema(source: FileSource, path: Path) -> bool:
    """Like `schema_in`, for a folder that is known to hold schemas. There a bare `{"enum": [1]}` is one."""
    if schema_in(source, path) is not None:
        return True
    try:
        value = read_from(source, path).value
    except SpecmillError:
        return False
    if not isinstance(value, dict) or keywords.VALIDATION.isdisjoint(value):
        return False
    if "type" in value and not isinstance(value["type"], list) and value["type"] not in TYPE_NAMES:
        return False
    known = keywords.VALIDATION | keywords.ANNOTATIONS
    return all(key in known or key.startswith(("$", "x-")) for key in value)


def _reads_as_schema(value: Json, is_named_so: bool) -> bool:
    if not isinstance(value, dict) or any(key in value for key in _OTHER_FORMATS):
        return False
    if isinstance(value.get("$schema"), str) and "json-schema.org" in value["$schema"]:
        return True
    has_keywords = not keywords.VALIDATION.isdisjoint(value)
    return (
        any(isinstance(value.get(keyword), dict) for keyword in keywords.DEFINITIONS)
        or (value.get("type") == "object" and isinstance(value.get("properties"), dict))
        or any(isinstance(value.get(keyword), list) for keyword in ("oneOf", "anyOf", "allOf"))
        or (has_keywords and (is_named_so or "$id" in value))
    )


def stray_schemas(layout: Layout) -> list[Path]:
    """The JSON Schemas among the versions that belong to none of them, and that none refers to."""
    source = layout.working_files()
    strays = {path: source.real(path) for path in layout.unclaimed() if schema_in(source, path) is not None}
    for version in layout.versions if strays else ():
        try:
            files = () if version.tag else read_schema(version, tolerate_slips=True).files
        except SpecmillError:
            # That is an error by itself, and nobody can tell what the version refers to.
            return []
        read = {source.real(file.path) for file in files}
        strays = {path: real for path, real in strays.items() if real not in read}
    return list(strays)


def unread_findings(layout: Layout) -> Iterator[Finding]:
    """An error for each stray schema, and a warning for each file of a version that git ignores."""
    for path in stray_schemas(layout):
        message = "This JSON Schema belongs to no version and nothing refers to it, so it is not checked."
        fix = "Under [schema] in specmill.toml, add it to `files` or to `ignore`."
        yield Finding("schema-unread", message, path, fix=fix)
    yield from ignored_findings(layout)


def ignored_findings(layout: Layout) -> Iterator[Finding]:
    """A warning for each file that `[schema] files` matches and git ignores."""
    for path in layout.ignored_by_git():
        message = "Git ignores this file, so it is no part of any version."
        fix = "Commit it with `git add --force`, or add it to `ignore` under [schema] in specmill.toml."
        yield Finding("schema-ignored", message, path, fix=fix, level="warning")
