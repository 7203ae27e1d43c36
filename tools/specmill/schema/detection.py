"""Tells a JSON Schema from the other JSON and YAML files of a repo.

This finds the schemas that no command reads, so that `check` never passes over one in silence.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.repo.layout import Layout
from specmill.repo.sources import FileSource
from specmill.schema.jsonfile import read_from
from specmill.schema.keywords import ANNOTATIONS, DEFINITIONS, VALIDATION
from specmill.schema.load import read_schema
from specmill.schema.values import TYPE_NAMES, Json, as_object

_SCHEMA_NAME = re.compile(r"(.*[-_.])?schema\.[a-z]+", re.IGNORECASE)
_SCHEMA_WORD = re.compile(rb"json-schema\.org|\$defs|definitions|properties|(one|any|all)Of|\$id")
_OTHER_FORMATS = ("openapi", "swagger", "asyncapi", "apiVersion", "@context")


def schema_in(source: FileSource, path: Path) -> bytes | None:
    """Returns the file's content if it is meant as a JSON Schema, even a broken one, or else None."""
    content = source.read(path) or b""
    has_schema_name = bool(_SCHEMA_NAME.fullmatch(path.name))
    # Parsing every data file of a large repo would be slow. UTF-16 has a NUL beside each letter.
    if not (has_schema_name or _SCHEMA_WORD.search(content.replace(b"\0", b""))):
        return None
    try:
        is_schema = _looks_like_schema(read_from(source, path).value, has_schema_name)
    except SpecmillError:
        is_schema = has_schema_name or b"json-schema.org" in content[:500]
    return content if is_schema else None


def could_be_schema(source: FileSource, path: Path) -> bool:
    """Tells whether a file in a folder of schemas may be one. Unlike `schema_in`, it takes `{"enum": []}`."""
    if schema_in(source, path) is not None:
        return True
    try:
        value = as_object(read_from(source, path).value)
    except SpecmillError:
        return False
    has_valid_type = "type" not in value or isinstance(value["type"], list) or value["type"] in TYPE_NAMES
    only_keywords = all(key in VALIDATION | ANNOTATIONS or key.startswith(("$", "x-")) for key in value)
    return has_valid_type and only_keywords and not VALIDATION.isdisjoint(value)


def _looks_like_schema(value: Json, has_schema_name: bool) -> bool:
    if not isinstance(value, dict) or any(key in value for key in _OTHER_FORMATS):
        return False
    has_keywords = not VALIDATION.isdisjoint(value)
    return (
        (isinstance(value.get("$schema"), str) and "json-schema.org" in value["$schema"])
        or any(isinstance(value.get(keyword), dict) for keyword in DEFINITIONS)
        or (value.get("type") == "object" and isinstance(value.get("properties"), dict))
        or any(isinstance(value.get(keyword), list) for keyword in ("oneOf", "anyOf", "allOf"))
        or (has_keywords and (has_schema_name or "$id" in value))
    )


def unread_schemas(layout: Layout) -> list[Path]:
    """Lists the JSON Schemas that lie among the versions, but that no version includes or refers to."""
    source = layout.working_files()
    unread = {path: source.real(path) for path in layout.unclaimed() if schema_in(source, path) is not None}
    for version in layout.versions if unread else ():
        try:
            files = () if version.tag else read_schema(version, lenient=True).files
        except SpecmillError:
            # That is an error by itself, and nobody can tell what the version refers to.
            return []
        read = {source.real(file.path) for file in files}
        unread = {path: real for path, real in unread.items() if real not in read}
    return list(unread)


def unread_findings(layout: Layout) -> Iterator[Finding]:
    """Yields an error for each unread schema, and a warning for each file of a version that git ignores."""
    for path in unread_schemas(layout):
        yield Finding(
            RuleName.SCHEMA_UNREAD,
            "This JSON Schema belongs to no version and nothing refers to it, so it is not checked.",
            path,
            fix="Under [schema] in specmill.toml, add it to `files` or to `ignore`.",
        )
    yield from ignored_findings(layout)


def ignored_findings(layout: Layout) -> Iterator[Finding]:
    """Yields a warning for each file that `[schema] files` matches and git ignores."""
    for path in layout.ignored_by_git():
        yield Finding(
            RuleName.SCHEMA_IGNORED,
            "Git ignores this file, so it is no part of any version.",
            path,
            fix="Commit it with `git add --force`, or add it to `ignore` under [schema] in specmill.toml.",
            level="warning",
        )
