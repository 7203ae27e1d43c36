"""The normal form of a schema.

It is JSON Schema 2020-12 with nothing left to resolve:

- every subschema is a `Node`; `true` is `{}` and `false` is `{"not": {}}`;
- every `$ref` is `#/$defs/<name>`, with a name in `Schema.definitions`, and its siblings apply;
- there is no `$id`, anchor, dynamic reference or nested `$defs`, and no cycle that consumes no input;
- the keywords are those in `keywords.VALIDATION` and `keywords.ANNOTATIONS`.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from specmill.core.findings import Finding
from specmill.repo.version import Version
from specmill.schema import keywords, pointers
from specmill.schema.dialects import Dialect
from specmill.schema.jsonfile import JsonFile
from specmill.schema.names import type_name
from specmill.schema.values import Json

REF_PREFIX = "#/$defs/"


@dataclass(frozen=True)
class Place:
    """A spot in a file as its author wrote it. `file` is None inside a standard metaschema."""

    file: JsonFile | None
    pointer: str

    @property
    def path(self) -> Path | None:
        return self.file.shown if self.file else None

    @property
    def line(self) -> int | None:
        return self.file.line(self.pointer) if self.file else None

    def child(self, *steps: str | int) -> "Place":
        return Place(self.file, pointers.child(self.pointer, *steps))

    def encloses(self, other: "Place") -> bool:
        """Whether the other lies below this one, in the same file."""
        return self.file is other.file and other.pointer.startswith(f"{self.pointer}/")


class Node(dict[str, Any]):
    """A subschema in normal form, which remembers its `origin` and what was `written` there."""

    __slots__ = ("origin", "spellings", "unread", "unresolved", "written")

    def __init__(self, origin: Place, written: Json) -> None:
        self.origin = origin
        self.written = written
        self.spellings: dict[str, str] = {}
        self.unresolved: str | None = None
        """A reference that leads to no schema. It is not among the keywords, so any value meets it."""
        self.unread: dict[str, Json] = {}
        """Such a reference, and the keywords that only other dialects know, as they were written."""

    def with_only(self, kept: Collection[str]) -> "Node":
        """A node at the same origin that has no keywords but these."""
        node = Node(self.origin, self.written)
        node.update((keyword, value) for keyword, value in self.items() if keyword in kept)
        return node

    def place(self, keyword: str, *steps: str | int) -> Place:
        """Where a keyword stands, under its dialect's own spelling (`dependencies`, `additionalItems`)."""
        return self.origin.child(self.spellings.get(keyword, keyword), *steps)

    @property
    def ref(self) -> str | None:
        """The name of the definition that `$ref` points to."""
        return self["$ref"].removeprefix(REF_PREFIX) if "$ref" in self else None

    @property
    def is_true(self) -> bool:
        return keywords.VALIDATION.isdisjoint(self)

    @property
    def is_false(self) -> bool:
        return "not" in self and self["not"].is_true

    def children(self, only: Collection[str] = keywords.VALIDATION) -> Iterator["Node"]:
        for keyword, value in self.items():
            if keyword not in only:
                continue
            if keyword in keywords.ONE_SCHEMA:
                yield value
            elif keyword in keywords.SCHEMA_LIST:
                yield from value
            elif keyword in keywords.SCHEMA_MAP:
                yield from value.values()

    def walk(self, only: Collection[str] = keywords.VALIDATION) -> Iterator["Node"]:
        """This node and all below it, in written order. References are not followed."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(list(node.children(only))))

    def plain(self, base: str = "") -> Json:
        """The validation keywords alone, as plain JSON, with references into the document at `base`."""
        if self.is_false:
            return False
        return {key: _plain(key, value, base) for key, value in self.items() if key in keywords.VALIDATION}


def reference_to(name: str, base: str = "") -> dict[str, str]:
    return {"$ref": base + REF_PREFIX + quote(name)}


def _plain(keyword: str, value: Any, base: str) -> Json:
    if keyword in keywords.ONE_SCHEMA:
        return value.plain(base)
    if keyword in keywords.SCHEMA_LIST:
        return [item.plain(base) for item in value]
    if keyword in keywords.SCHEMA_MAP:
        return {key: item.plain(base) for key, item in value.items()}
    return reference_to(value.removeprefix(REF_PREFIX), base)["$ref"] if keyword == "$ref" else value


@dataclass(frozen=True, eq=False)
class Schema:
    version: Version
    files: tuple[JsonFile, ...]
    """Every file that was read, the version's own first."""
    dialect: Dialect
    root: Node
    """Where the version has several roots, this accepts anything: see `roots`."""
    root_name: str | None
    """None for a root that only holds definitions, and where the version has several roots."""
    roots: Mapping[str, str]
    """The type that each file's root is, by the file's key in `version.files`."""
    types: Mapping[str, Node]
    """The named types: the root, then each definition in written order."""
    definitions: Mapping[str, Node]
    """The named types, and every other target of a `$ref` under a made-up name."""
    slips: tuple[Finding, ...]
    """A warning for each mistake that was passed over, and for each listed value that cannot be valid."""

    @property
    def path(self) -> Path:
        return self.files[0].shown

    def type_keyed(self, key: str) -> str | None:
        """The type of the one definition that is written under this key, in any punctuation."""
        wanted = type_name(key)
        steps = {name: pointers.steps(node.origin.pointer) for name, node in self.types.items()}
        found = [name for name, own in steps.items() if own and type_name(own[-1]) == wanted]
        return found[0] if len(found) == 1 else None

    def plain(self) -> dict[str, Json]:
        """One self-contained JSON Schema document with every definition."""
        return {"$defs": {name: node.plain() for name, node in self.definitions.items()}}
