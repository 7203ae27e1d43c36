"""Reads and checks a schema's examples: those in `examples/<Type>/`, and those that `[[examples]]` maps."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from os.path import normpath
from pathlib import Path

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.repo.settings import DRAFT, SETTINGS_FILE
from specmill.repo.sources import FileSource
from specmill.repo.version import ExampleSet, PathPattern
from specmill.schema.jsonfile import JsonFile, read_from
from specmill.schema.keywords import DECLARING, written_id
from specmill.schema.model import FastValidator, Node, Schema, gather
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.resolve import link_outside
from specmill.schema.type_names import type_name
from specmill.schema.values import Json, as_object, pointer_steps

_TRAIT_DEPTH = 2
"""How many levels of a document are compared with each root, since roots can share an envelope."""


@dataclass(frozen=True)
class Example:
    """A document that the schema must accept, or must reject, as one of its types."""

    type_name: str
    file: JsonFile
    meant_valid: bool
    name: str
    is_mapped: bool = False
    """Whether `[[examples]]` names it. Such files are often a test suite, and not written for readers."""


def find_type(schema: Schema, name: str) -> str | None:
    """Finds the type that a user means: by its generated name, in another letter case, or by its key."""
    generated = type_name(name)
    for spelling in (name, generated):
        if spelling in schema.types:
            return spelling
    matches = [known for known in schema.types if known.casefold() == generated.casefold()]
    if len(matches) != 1:
        steps = {known: pointer_steps(node.origin.pointer) for known, node in schema.types.items()}
        matches = [known for known in steps if steps[known] and type_name(steps[known][-1]) == generated]
    return matches[0] if len(matches) == 1 else None


def require_type(schema: Schema, name: str | None) -> str:
    """Returns the type that `name` means, or with no name the root. Raises if there is none."""
    match = find_type(schema, name) if name else schema.root_name
    if match:
        return match
    if name:
        message, fix = f"The schema has no type {name}.", suggest_type(schema, name)
    elif len(schema.roots) > 1:
        roots = ", ".join(schema.roots.values())
        message, fix = "The schema has several roots.", f"Name one with --type: {roots}."
    else:
        message, fix = "The root only holds definitions.", f"Name one with --type. {suggest_type(schema, '')}"
    raise SpecmillError(Finding(RuleName.TYPE_UNKNOWN, message, schema.path, fix=fix))


def suggest_type(schema: Schema, name: str) -> str:
    """Words the fix for an unknown type name."""
    if close := get_close_matches(name, schema.types, 3):
        return f"Did you mean {' or '.join(close)}?"
    return f"The types are {', '.join(list(schema.types)[:8])}{', …' if len(schema.types) > 8 else '.'}"


class Roots:
    """Tells which root of a schema a document is meant for."""

    def __init__(self, schema: Schema) -> None:
        self.names = list(dict.fromkeys(filter(None, [schema.root_name, *schema.roots.values()])))
        self.validator = FastValidator(schema)
        self._declared = cache(lambda name: set(_declared_traits(schema, [schema.types[name]], _TRAIT_DEPTH)))
        ids = {file.path: written_id(file.value) for file in schema.files}
        paths = {schema.version.files[key]: name for key, name in schema.roots.items()}
        self._by_address = {
            _without_scheme(str(address)): name
            for path, name in paths.items()
            for address in (path, ids.get(path))
            if address
        }

    def named_by(self, file: JsonFile, *, exactly: bool = False) -> str | None:
        """Returns the root whose `$id` or path is the document's `$schema`.

        Unless `exactly`, the file's name is enough, since the rest often names a version or a mirror.
        """
        written = as_object(file.value).get("$schema")
        if not isinstance(written, str):
            return None
        address = _without_scheme(written)
        exact = self._by_address.get(address) or self._by_address.get(normpath(file.path.parent / address))
        alike = {name for known, name in self._by_address.items() if Path(known).name == Path(address).name}
        return exact or (alike.pop() if len(alike) == 1 and not exactly else None)

    def accepting(self, document: Json) -> list[str]:
        """Lists the roots for which the document is valid."""
        return [name for name in self.names if self.validator.accepts(name, document)]

    def likeliest(self, names: Sequence[str], document: Json) -> str:
        """Picks the type that declares most of the document's keys and constants. In a tie the first wins."""
        if len(names) == 1:
            return names[0]
        traits = set(_traits(document, _TRAIT_DEPTH))
        return max(names, key=lambda name: len(traits & self._declared(name)))


def _without_scheme(address: str) -> str:
    return address.removesuffix("#").rpartition("://")[2]


def _traits(value: Json, depth: int) -> Iterator[tuple[str, ...]]:
    """Yields the path to each key and to each string near the top of a document."""
    if isinstance(value, str):
        yield (value,)
    for key, member in as_object(value).items() if depth else ():
        yield from ((key, *rest) for rest in [(), *_traits(member, depth - 1)])


def _declared_traits(schema: Schema, nodes: list[Node], depth: int) -> Iterator[tuple[str, ...]]:
    """Yields the paths that `_traits` would give for the keys and constants that the nodes declare."""
    for part in gather(schema, nodes, DECLARING):
        yield from ((text,) for text in (part.get("const"), *part.get("enum", ())) if isinstance(text, str))
        for key, member in part.get("properties", {}).items() if depth else ():
            yield from ((key, *rest) for rest in [(), *_declared_traits(schema, [member], depth - 1)])


def read_document(source: FileSource, path: Path) -> JsonFile:
    """Reads an example, whatever its suffix. Any mistake raises."""
    return read_from(source, path, any_suffix=True).without_mistakes()


def read_examples(schema: Schema) -> tuple[list[Example], list[Finding]]:
    """Returns the examples that can be read, and a finding for each reason why one cannot."""
    examples, findings = [], []
    roots = cache(partial(Roots, schema))
    for path in schema.version.example_files():
        mapped = schema.version.mapped_examples.get(path)
        try:
            examples.append(
                _read_mapped(schema, path, mapped, roots) if mapped else _read_from_type_folder(schema, path)
            )
        except SpecmillError as error:
            findings.append(error.finding)
    return examples, list(dict.fromkeys(findings))


def _read_from_type_folder(schema: Schema, path: Path) -> Example:
    version = schema.version
    shown = version.source.shown(path)
    if not version.may_read(path):
        raise link_outside(shown, version.reach[0])
    *folders, _ = path.relative_to(version.examples or path.parent).parts
    if not folders:
        message = "This example is in no type's folder, so it is not checked."
        fix = f"Move it to examples/<Type>/, or give it an [[examples]] entry in {SETTINGS_FILE}."
        raise SpecmillError(Finding(RuleName.EXAMPLE_TYPE_UNKNOWN, message, shown, fix=fix, level="warning"))
    name = find_type(schema, folders[0])
    if not name:
        message, fix = f"The schema has no type {folders[0]}.", suggest_type(schema, folders[0])
        raise SpecmillError(Finding(RuleName.EXAMPLE_TYPE_UNKNOWN, message, shown, fix=fix))
    meant_valid = "invalid" not in map(str.lower, folders[1:])
    return Example(name, read_document(version.source, path), meant_valid, _example_name(path, path.parent))


def _read_mapped(schema: Schema, path: Path, mapped: ExampleSet, roots: Callable[[], Roots]) -> Example:
    """Reads a file that an `[[examples]]` entry matches. `roots` is built only if the entry has no type."""
    source = schema.version.source
    if not source.real(path).is_relative_to(source.real(mapped.root)):
        raise link_outside(source.shown(path), mapped.root)
    name = find_type(schema, mapped.type_name) if mapped.type_name else None
    if not name and (mapped.type_name or not roots().names):
        lack = f"no type {mapped.type_name}" if mapped.type_name else "no root, so the entry needs a `type`"
        message = f'In [[examples]] for "{mapped.pattern.text}": schema {schema.version.name} has {lack}.'
        fix = suggest_type(schema, mapped.type_name or "")
        raise SpecmillError(
            Finding(RuleName.EXAMPLE_TYPE_UNKNOWN, message, mapped.root / SETTINGS_FILE, fix=fix)
        )
    file = read_document(source, path)
    name = name or roots().named_by(file)
    name = name or roots().likeliest(roots().accepting(file.value) or roots().names, file.value)
    folder = mapped.root / PathPattern(mapped.pattern.filled(DRAFT)).fixed_folder
    return Example(name, file, mapped.meant_valid, _example_name(path, folder), is_mapped=True)


def _example_name(path: Path, folder: Path) -> str:
    """Returns the path below the folder, without its suffix."""
    steps = path.with_suffix("").parts[len(folder.parts) :]
    return unicodedata.normalize("NFC", "/".join(steps))


def check_examples(schema: Schema) -> Iterator[Finding]:
    """Reports each example that cannot be read, is invalid but meant to be valid, or the reverse."""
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
            yield Finding(RuleName.EXAMPLE_ACCEPTED, message, example.file.shown, 1, fix=fix)


def violation_findings(schema: Schema, name: str, file: JsonFile) -> Iterator[Finding]:
    """Reports why the file is not a valid document of the type `name`."""
    # `jsonschema` is slow to import, and valid examples do not need it.
    from specmill.schema.validation import find_violations

    try:
        for violation in find_violations(schema, name, file.value):
            yield violation.finding(file)
    except PatternTooCostly as error:
        yield replace(error.finding, path=file.shown)
