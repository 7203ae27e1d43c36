"""A schema's examples: the files in `examples/<Type>/`, and those that `[[examples]]` maps to a type."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from os.path import normpath
from pathlib import Path
from typing import TYPE_CHECKING

from specmill.core.findings import Finding, SpecmillError
from specmill.repo.settings import DRAFT, SETTINGS_FILE
from specmill.repo.sources import FileSource
from specmill.repo.version import ExampleSet, PathPattern
from specmill.schema import keywords
from specmill.schema.jsonfile import JsonFile, read_from, without_slips
from specmill.schema.keywords import written_id
from specmill.schema.model import FastValidator, Node, Schema, gather
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.type_names import type_name
from specmill.schema.values import Json

if TYPE_CHECKING:
    from specmill.schema.validation import Violation

_TRAIT_DEPTH = 2
"""Roots that share an envelope differ one level further down."""


@dataclass(frozen=True)
class Example:
    type_name: str
    file: JsonFile
    meant_valid: bool
    name: str
    is_mapped: bool = False
    """Whether `[[examples]]` names it. Such files are often a test suite, and not written for readers."""


def find_type(schema: Schema, name: str) -> str | None:
    """The named type that a user means by `name`: as generated, as written, or in another letter case."""
    for spelling in (name, type_name(name)):
        if spelling in schema.types:
            return spelling
    alike = [known for known in schema.types if known.casefold() == type_name(name).casefold()]
    return alike[0] if len(alike) == 1 else schema.type_keyed(name)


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


class Roots:
    """Tells which root of a schema a document is meant for."""

    def __init__(self, schema: Schema) -> None:
        self.names = list(dict.fromkeys(filter(None, [schema.root_name, *schema.roots.values()])))
        self.validator = FastValidator(schema)
        self._declared = cache(lambda name: set(_declared_traits(schema, [schema.types[name]], _TRAIT_DEPTH)))
        files = {file.path: file for file in schema.files}
        self._by_address: dict[str, str] = {}
        for key, name in schema.roots.items():
            file = files.get(schema.version.files[key])
            for address in filter(
                None, [schema.version.files[key], written_id(file.value) if file else None]
            ):
                self._by_address[_without_scheme(str(address))] = name

    def named_by(self, file: JsonFile, *, exactly: bool = False) -> str | None:
        """The root whose `$id` or path is the document's `$schema`.

        Unless `exactly`, the file's name is enough, since the rest often names a version or a mirror.
        """
        written = file.value.get("$schema") if isinstance(file.value, dict) else None
        if not isinstance(written, str):
            return None
        address = _without_scheme(written)
        found = self._by_address.get(address) or self._by_address.get(normpath(file.path.parent / address))
        alike = {name for each, name in self._by_address.items() if Path(each).name == Path(address).name}
        return found or (alike.pop() if len(alike) == 1 and not exactly else None)

    def accepting(self, document: Json) -> list[str]:
        return [name for name in self.names if self.validator.accepts(name, document)]

    def likeliest(self, names: Sequence[str], document: Json) -> str:
        """The type that declares the most of the document's keys and constants, or the first of several."""
        if len(names) == 1:
            return names[0]
        traits = set(_traits(document, _TRAIT_DEPTH))
        return max(names, key=lambda name: len(traits & self._declared(name)))


def _without_scheme(address: str) -> str:
    return address.removesuffix("#").rpartition("://")[2]


def _traits(value: Json, depth: int) -> Iterator[tuple[str, ...]]:
    """The way to each key and to each string near the top of a document."""
    if isinstance(value, str):
        yield (value,)
    for key, member in value.items() if isinstance(value, dict) and depth else ():
        yield from ((key, *rest) for rest in [(), *_traits(member, depth - 1)])


def _declared_traits(schema: Schema, nodes: list[Node], depth: int) -> Iterator[tuple[str, ...]]:
    for part in gather(schema, nodes, keywords.DECLARING):
        yield from ((each,) for each in (part.get("const"), *part.get("enum", ())) if isinstance(each, str))
        for key, member in part.get("properties", {}).items() if depth else ():
            yield from ((key, *rest) for rest in [(), *_declared_traits(schema, [member], depth - 1)])


def read_document(source: FileSource, path: Path) -> JsonFile:
    """Reads an example, whatever its suffix. Any fault raises."""
    return without_slips(read_from(source, path, any_suffix=True))


def read_examples(schema: Schema) -> tuple[list[Example], list[Finding]]:
    """The examples that can be read, and a finding for each reason why one cannot."""
    examples, findings = [], []
    version = schema.version
    roots = cache(partial(Roots, schema))
    for path in version.example_files():
        mapped = version.mapped_examples.get(path)
        try:
            examples.append(
                _read_mapped(schema, path, mapped, roots) if mapped else _read_filed(schema, path)
            )
        except SpecmillError as error:
            findings.append(error.finding)
    return examples, list(dict.fromkeys(findings))


def _read_filed(schema: Schema, path: Path) -> Example:
    version = schema.version
    shown = version.source.shown(path)
    if not version.may_read(path):
        raise _link_outside(shown, version.reach[0])
    *folders, _ = path.relative_to(version.examples or path.parent).parts
    if not folders:
        message = "This example is in no type's folder, so it is not checked."
        fix = f"Move it to examples/<Type>/, or give it an [[examples]] entry in {SETTINGS_FILE}."
        raise SpecmillError(Finding("example-type-unknown", message, shown, fix=fix, level="warning"))
    name = find_type(schema, folders[0])
    if not name:
        message, fix = f"The schema has no type {folders[0]}.", suggest_type(schema, folders[0])
        raise SpecmillError(Finding("example-type-unknown", message, shown, fix=fix))
    meant_valid = "invalid" not in map(str.lower, folders[1:])
    return Example(name, read_document(version.source, path), meant_valid, _name(path, path.parent))


def _read_mapped(schema: Schema, path: Path, mapped: ExampleSet, roots: Callable[[], Roots]) -> Example:
    source = schema.version.source
    if not source.real(path).is_relative_to(source.real(mapped.root)):
        raise _link_outside(source.shown(path), mapped.root)
    name = find_type(schema, mapped.type_name) if mapped.type_name else None
    if not name and (mapped.type_name or not roots().names):
        lack = f"no type {mapped.type_name}" if mapped.type_name else "no root, so the entry needs a `type`"
        message = f'In [[examples]] for "{mapped.pattern.text}": schema {schema.version.name} has {lack}.'
        fix = suggest_type(schema, mapped.type_name or "")
        raise SpecmillError(Finding("example-type-unknown", message, mapped.root / SETTINGS_FILE, fix=fix))
    file = read_document(source, path)
    name = name or roots().named_by(file)
    name = name or roots().likeliest(roots().accepting(file.value) or roots().names, file.value)
    folder = mapped.root / PathPattern(mapped.pattern.filled(DRAFT)).fixed_folder
    return Example(name, file, mapped.meant_valid, _name(path, folder), is_mapped=True)


def _name(path: Path, folder: Path) -> str:
    """The path below the folder, without its suffix."""
    steps = path.with_suffix("").parts[len(folder.parts) :]
    return unicodedata.normalize("NFC", "/".join(steps))


def _link_outside(path: Path, folder: Path) -> SpecmillError:
    message = f"This is a link to a file outside {folder.name}/."
    return SpecmillError(Finding("ref-outside", message, path, fix="Replace the link with the file."))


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
    from specmill.schema.validation import find_violations

    try:
        yield from (as_finding(violation, file) for violation in find_violations(schema, name, file.value))
    except PatternTooCostly as error:
        yield replace(error.finding, path=file.shown)


def as_finding(violation: "Violation", file: JsonFile) -> Finding:
    return Finding(
        violation.keyword, violation.message, file.shown, file.line(violation.pointer), violation.pointer
    )
