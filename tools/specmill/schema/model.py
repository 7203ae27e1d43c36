"""The normal form of a schema.

It is JSON Schema 2020-12 with nothing left to resolve:

- every subschema is a `Node`; `true` is `{}` and `false` is `{"not": {}}`;
- every `$ref` is `#/$defs/<name>`, with a name in `Schema.definitions`, and its siblings apply;
- there is no `$id`, anchor, dynamic reference or nested `$defs`, and no cycle that consumes no input;
- the keywords are those in `keywords.VALIDATION` and `keywords.ANNOTATIONS`.

Questions about schema nodes that can be answered by reading them, with no solver and no validator.

The fast validator, for hot paths. Tests hold it to the verdicts of `extended`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from specmill.core.findings import Finding
from specmill.repo.version import Version
from specmill.schema import keywords
from specmill.schema.jsonfile import JsonFile
from specmill.schema.keywords import DIALECTS, Dialect
from specmill.schema.patterns import PATTERN_OPTIONS, matches
from specmill.schema.type_names import type_name
from specmill.schema.values import Json, child_pointer, pointer_steps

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
        return Place(self.file, child_pointer(self.pointer, *steps))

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
        steps = {name: pointer_steps(node.origin.pointer) for name, node in self.types.items()}
        found = [name for name, own in steps.items() if own and type_name(own[-1]) == wanted]
        return found[0] if len(found) == 1 else None

    def plain(self) -> dict[str, Json]:
        """One self-contained JSON Schema document with every definition."""
        return {"$defs": {name: node.plain() for name, node in self.definitions.items()}}


KINDS = ("object", "array", "string", "number", "integer", "boolean", "null")
"""The kinds of JSON value. Here `number` stands for the fractions alone, so that no two overlap."""
MAPS = ("additionalProperties", "unevaluatedProperties")
"""The keywords that speak of every key which is not declared."""
STANDARD_KEYWORDS = keywords.ANNOTATIONS.union(
    *(dialect.keywords for dialect in DIALECTS.values()),
    ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"),
)


def gather(
    schema: Schema,
    nodes: Iterable[Node],
    through: Collection[str],
    skipped: Collection[int] = (),
    stop_at: Collection[str] = (),
) -> list[Node]:
    """The nodes, and all that they reach by `$ref` and by the keywords in `through`, each once.

    It leaves out nodes whose `id()` is in `skipped`, and follows no reference to a name in `stop_at`.
    """
    found: dict[int, Node] = {}
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if id(node) not in found and id(node) not in skipped:
            found[id(node)] = node
            pending += reversed(list(node.children(through)))
            if node.ref and node.ref not in stop_at:
                pending.append(schema.definitions[node.ref])
    return list(found.values())


def kinds_of(node: Node) -> list[str]:
    """The `KINDS` that the node's own `type` allows."""
    named = [node["type"]] if isinstance(node.get("type"), str) else node.get("type", KINDS)
    return [] if node.is_false else [*named, *(["integer"] if "number" in named else [])]


def only_requires(node: Node) -> bool:
    """Whether the node asks for some keys to be present, and says nothing of their values."""
    return "required" in node and keywords.VALIDATION.intersection(node) <= {"required", "type"}


def requires(parts: Iterable[Node], name: str) -> bool:
    """Whether any of the nodes lists the property under `required`."""
    return any(name in part.get("required", ()) for part in parts)


def listed_values(node: Node) -> list[Json]:
    """The values of the node's `const` or `enum`. Empty if it has neither."""
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def item_of(node: Node, index: int) -> Node | None:
    """The subschema for the array item at `index`, if the node has one."""
    prefix: list[Node] = node.get("prefixItems", [])
    return prefix[index] if index < len(prefix) else node.get("items")


def properties_of(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    """For each property that any of the nodes declares, its subschemas in all of them."""
    members: dict[str, list[Node]] = {}
    for node in nodes:
        for name, member in node.get("properties", {}).items():
            members.setdefault(name, []).append(member)
    return members


def catch_alls(node: Node, name: str, maps: Collection[str] = MAPS) -> list[Node]:
    """The subschemas that apply to a key without naming it: by a pattern, or else by one of `maps`."""
    matched = [each for pattern, each in node.get("patternProperties", {}).items() if matches(pattern, name)]
    return matched if matched or name in node.get("properties", ()) else list(node.children(maps))


def tags_of(schema: Schema, parts: list[Node]) -> dict[str, list[Json]]:
    """For each property that the parts limit to listed values, those values."""
    return {
        name: values
        for name, nodes in properties_of(parts).items()
        for node in gather(schema, nodes, {"allOf"})
        if (values := listed_values(node))
    }


def own_keywords(schema: Schema, node: Node) -> dict[str, Json]:
    """The keywords written in the node that no dialect knows, such as `x-order`, with their values."""
    return {
        key: value
        for key, value in (node.written.items() if isinstance(node.written, dict) else ())
        if key not in STANDARD_KEYWORDS
        and key not in node.spellings.values()
        and (node.origin.path, node.place(key).pointer) not in _referred_into(schema)
    }


@lru_cache(maxsize=2)
def _referred_into(schema: Schema) -> set[tuple[Path | None, str]]:
    """The places that references point into, such as `components`. They only hold definitions."""
    ways = [(node.origin.path, node.origin.pointer.split("/")) for node in schema.definitions.values()]
    return {(path, "/".join(steps[:end])) for path, steps in ways for end in range(1, len(steps) + 1)}


_URI = "urn:specmill:schema"


class FastValidator:
    """Gives verdicts without reasons. A document on which a pattern hits its limit is rejected."""

    def __init__(self, schema: Schema) -> None:
        self._registry = jsonschema_rs.Registry([(_URI, schema.plain())])
        self._compiled: dict[str | int, tuple[object, jsonschema_rs.Validator]] = {}

    def accepts(self, subject: str | Node, document: Json) -> bool:
        """Whether the document is valid for a definition, given by name, or for any node of the schema."""
        key = subject if isinstance(subject, str) else id(subject)
        if key not in self._compiled:
            plain = reference_to(subject, _URI) if isinstance(subject, str) else subject.plain(_URI)
            # The subject is kept so that its id is not used again.
            self._compiled[key] = (subject, self._compile(plain))
        return self._compiled[key][1].is_valid(document)

    def _compile(self, plain: Json) -> jsonschema_rs.Validator:
        return jsonschema_rs.Draft202012Validator(
            plain, registry=self._registry, pattern_options=PATTERN_OPTIONS, offline=True
        )
