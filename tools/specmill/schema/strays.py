"""Finds the schemas that no command reads, so that `check` never passes over one in silence."""

from collections.abc import Iterator
from pathlib import Path

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.layout import Layout
from specmill.schema.load import read_schema
from specmill.schema.recognise import schema_in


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
