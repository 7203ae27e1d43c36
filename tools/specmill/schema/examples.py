"""The examples beside a schema: JSON or YAML files in `examples/<Type>/` and `examples/<Type>/invalid/`."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from specmill.core.findings import Finding, SpecmillError
from specmill.schema.fast import FastValidator
from specmill.schema.jsonfile import JsonFile, read_from, without_slips
from specmill.schema.model import Schema
from specmill.schema.names import type_name
from specmill.schema.patterns import PatternTooCostly

if TYPE_CHECKING:
    from specmill.schema.violations import Violation


@dataclass(frozen=True)
class Example:
    type_name: str
    file: JsonFile
    meant_valid: bool

    @property
    def name(self) -> str:
        return unicodedata.normalize("NFC", self.file.path.stem)


def find_type(schema: Schema, name: str) -> str | None:
    """The named type that a user means by `name`: as generated, as written, or in another letter case."""
    for spelling in (name, type_name(name)):
        if spelling in schema.types:
            return spelling
    alike = [known for known in schema.types if known.casefold() == type_name(name).casefold()]
    return alike[0] if len(alike) == 1 else None


def require_type(schema: Schema, name: str | None) -> str:
    """The type that `name` means, or with no name the root."""
    found = find_type(schema, name) if name else schema.root_name
    if found:
        return found
    if name:
        message, fix = f"The schema has no type {name}.", suggest_type(schema, name)
    elif len(schema.roots) > 1:
        roots = ", ".join(schema.roots.values())
        message, fix = "The schema has several roots.", f"Name one with --type: {roots}."
    else:
        message, fix = "The root only holds definitions.", f"Name one with --type. {suggest_type(schema, '')}"
    raise SpecmillError(Finding("type-unknown", message, schema.path, fix=fix))


def suggest_type(schema: Schema, name: str) -> str:
    if close := get_close_matches(name, schema.types, 3):
        return f"Did you mean {' or '.join(close)}?"
    return f"The types are {', '.join(list(schema.types)[:8])}{', …' if len(schema.types) > 8 else '.'}"


def read_examples(schema: Schema) -> tuple[list[Example], list[Finding]]:
    """The examples that can be read, and a finding for each that cannot."""
    examples, findings = [], []
    version = schema.version
    for path in version.example_files():
        *folders, _ = path.relative_to(version.examples or path.parent).parts
        try:
            name = _type_of(schema, path, folders)
            file = without_slips(read_from(version.source, path))
            examples.append(Example(name, file, "invalid" not in map(str.lower, folders[1:])))
        except SpecmillError as error:
            findings.append(error.finding)
    return examples, findings


def _type_of(schema: Schema, path: Path, folders: list[str]) -> str:
    is_readable = schema.version.may_read(path)
    path = schema.version.source.shown(path)
    if not is_readable:
        message = f"This is a link to a file outside {schema.version.reach[0].name}/."
        raise SpecmillError(Finding("ref-outside", message, path, fix="Replace the link with the file."))
    if not folders:
        message, fix = (
            "This example is in no type's folder, so it is not checked.",
            "Move it to examples/<Type>/.",
        )
        raise SpecmillError(Finding("example-type-unknown", message, path, fix=fix, level="warning"))
    if name := find_type(schema, folders[0]):
        return name
    message = f"The schema has no type {folders[0]}."
    raise SpecmillError(Finding("example-type-unknown", message, path, fix=suggest_type(schema, folders[0])))


def check_examples(schema: Schema) -> Iterator[Finding]:
    examples, unreadable = read_examples(schema)
    yield from unreadable
    validator = FastValidator(schema)
    for example in examples:
        valid = validator.accepts(example.type_name, example.file.value)
        if example.meant_valid and not valid:
            yield from violation_findings(schema, example.type_name, example.file)
        elif valid and not example.meant_valid:
            message = f"This example is filed as invalid, but it is a valid {example.type_name}."
            fix = "Tighten the schema, or correct the example."
            yield Finding("example-accepted", message, example.file.shown, 1, fix=fix)


def violation_findings(schema: Schema, name: str, file: JsonFile) -> Iterator[Finding]:
    from specmill.schema.violations import find_violations

    try:
        yield from (as_finding(violation, file) for violation in find_violations(schema, name, file.value))
    except PatternTooCostly as error:
        yield replace(error.finding, path=file.shown)


def as_finding(violation: "Violation", file: JsonFile) -> Finding:
    return Finding(
        violation.keyword, violation.message, file.shown, file.line(violation.pointer), violation.pointer
    )
