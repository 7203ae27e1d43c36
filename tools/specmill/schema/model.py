"""Defines the normal form of a schema, and answers the questions about it that need no solver.

The normal form is JSON Schema 2020-12 with nothing left to resolve:

- every subschema is a `Node`; `true` is `{}` and `false` is `{"not": {}}`;
- every `$ref` is `#/$defs/<name>`, with a name in `Schema.definitions`, and its siblings apply;
- there is no `$id`, anchor, dynamic reference or nested `$defs`, and no cycle that consumes no input;
- the keywords are those in `keywords.VALIDATION` and `keywords.ANNOTATIONS`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from specmill.core.findings import Finding, RuleName
from specmill.repo.version import Version
from specmill.schema.jsonfile import JsonFile
from specmill.schema.keywords import (
    ANNOTATIONS,
    OF_ANY_DIALECT,
    ONE_SCHEMA,
    SCHEMA_LIST,
    SCHEMA_MAP,
    VALIDATION,
    Dialect,
)
from specmill.schema.patterns import PATTERN_OPTIONS, matches
from specmill.schema.values import Json, as_object, child_pointer

REF_PREFIX = "#/$defs/"
KINDS = ("object", "array", "string", "number", "integer", "boolean", "null")
"""The kinds of JSON value. Here `number` stands for the fractions alone, so that no two overlap."""
MAPS = ("additionalProperties", "unevaluatedProperties")
"""The keywords that apply to every key that is not declared."""

_STANDARD_KEYWORDS = ANNOTATIONS.union(
    OF_ANY_DIALECT,
    ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"),
)
_SCHEMA_URI = "urn:specmill:schema"


@dataclass(frozen=True)
class Place:
    """A location in a file as its author wrote it. `file` is None inside a standard metaschema."""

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
        """Tells whether the other place lies below this one, in the same file."""
        return self.file is other.file and other.pointer.startswith(f"{self.pointer}/")

    def finding(self, rule: RuleName, message: str, fix: str) -> Finding:
        """Makes an error about what is written here."""
        return Finding(rule, message, self.path, self.line, self.pointer, fix)


class Node(dict[str, Any]):
    """A subschema in normal form, which remembers its `origin` and what was `written` there.

    A node is a dict and cannot be hashed, so sets and caches of nodes hold their `id()`.
    """

    __slots__ = ("origin", "spellings", "unread", "unresolved", "written")

    def __init__(self, origin: Place, written: Json) -> None:
        self.origin = origin
        self.written = written
        self.spellings: dict[str, str] = {}
        """The name under which a keyword was written, where that is not its name in the normal form."""
        self.unresolved: str | None = None
        """A reference that leads to no schema. It is not among the keywords, so any value meets it."""
        self.unread: dict[str, Json] = {}
        """What validation ignores, as written: an unresolved reference, and keywords of other dialects."""

    def with_only(self, keywords: Collection[str]) -> "Node":
        """Returns a node at the same origin that has no keywords but these."""
        node = Node(self.origin, self.written)
        node.update((keyword, value) for keyword, value in self.items() if keyword in keywords)
        return node

    def place(self, keyword: str, *steps: str | int) -> Place:
        """Returns where a keyword stands, under the name that was written, such as `dependencies`."""
        return self.origin.child(self.spellings.get(keyword, keyword), *steps)

    @property
    def ref(self) -> str | None:
        """The name of the definition that `$ref` points to."""
        return self["$ref"].removeprefix(REF_PREFIX) if "$ref" in self else None

    @property
    def types(self) -> list[str]:
        """The names under `type`, as a list. It is empty if the node has no `type`."""
        return [self["type"]] if isinstance(self.get("type"), str) else self.get("type", [])

    @property
    def is_true(self) -> bool:
        return VALIDATION.isdisjoint(self)

    @property
    def is_false(self) -> bool:
        return "not" in self and self["not"].is_true

    def keyed_children(self, only: Collection[str] = VALIDATION) -> Iterator[tuple[str, Json, "Node"]]:
        """Yields the keyword, the key or index if there is one, and the node of each direct subschema."""
        for keyword, value in self.items():
            if keyword not in only:
                continue
            if keyword in ONE_SCHEMA:
                yield keyword, None, value
            elif keyword in SCHEMA_LIST or keyword in SCHEMA_MAP:
                for key, child in value.items() if keyword in SCHEMA_MAP else enumerate(value):
                    yield keyword, key, child

    def children(self, only: Collection[str] = VALIDATION) -> list["Node"]:
        """Lists the direct subschemas under the keywords in `only`, in written order."""
        return [child for _, _, child in self.keyed_children(only)]

    def walk(self, only: Collection[str] = VALIDATION) -> Iterator["Node"]:
        """Yields this node and all below it, in written order. References are not followed."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children(only)))

    def plain(self, base: str = "", annotated: bool = False) -> Json:
        """Returns the validation keywords as plain JSON, with references into the document at `base`.

        With `annotated`, the annotations stay too, apart from examples and compound defaults: a tool that
        reads the result might follow a "$ref" inside one of those.
        """
        if self.is_false:
            return False
        document = {}
        for keyword, value in self.items():
            if keyword in ONE_SCHEMA:
                document[keyword] = value.plain(base, annotated)
            elif keyword in SCHEMA_LIST:
                document[keyword] = [item.plain(base, annotated) for item in value]
            elif keyword in SCHEMA_MAP:
                document[keyword] = {key: item.plain(base, annotated) for key, item in value.items()}
            elif keyword == "$ref":
                document |= reference_to(str(self.ref), base)
            elif keyword in VALIDATION or (annotated and not isinstance(value, dict | list)):
                document[keyword] = value
        return document


@dataclass(frozen=True, eq=False)
class Schema:
    """All the files of one version, in normal form."""

    version: Version
    files: tuple[JsonFile, ...]
    """Every file that was read, the version's own first."""
    dialect: Dialect
    root: Node
    """Where the version has several roots, this accepts anything: see `roots`."""
    root_name: str | None
    """None for a root that only holds definitions, and where the version has several roots."""
    roots: Mapping[str, str]
    """The type name of each file's root, by the file's key in `version.files`."""
    types: Mapping[str, Node]
    """The named types: the root, then each definition in written order."""
    definitions: Mapping[str, Node]
    """The named types, and every other target of a `$ref` under a generated name."""
    warnings: tuple[Finding, ...]
    """A warning for each mistake that was tolerated, and for each listed value that cannot be valid."""

    @property
    def path(self) -> Path:
        return self.files[0].shown

    @cached_property
    def names_by_id(self) -> dict[int, str]:
        """The name of each definition, by the `id()` of its node."""
        return {id(node): name for name, node in self.definitions.items()}

    @cached_property
    def definition_holders(self) -> set[tuple[Path | None, str]]:
        """The path and pointer of each place that is or holds a definition, such as `/components`."""
        origins = [(node.origin.path, node.origin.pointer.split("/")) for node in self.definitions.values()]
        return {(path, "/".join(steps[:end])) for path, steps in origins for end in range(1, len(steps) + 1)}

    def plain(self) -> dict[str, Json]:
        """Returns one self-contained JSON Schema document with every definition."""
        return {"$defs": {name: node.plain() for name, node in self.definitions.items()}}


class FastValidator:
    """Gives verdicts without reasons, for hot paths. A test holds it to the verdicts of `validation`.

    It rejects a document on which a pattern hits the backtracking limit.
    """

    def __init__(self, schema: Schema) -> None:
        self._registry = jsonschema_rs.Registry([(_SCHEMA_URI, schema.plain())])
        self._compiled: dict[str | int, tuple[object, jsonschema_rs.Validator]] = {}

    def accepts(self, subject: str | Node, document: Json) -> bool:
        """Validates the document against a definition, given by name, or against any node of the schema."""
        key = subject if isinstance(subject, str) else id(subject)
        if key not in self._compiled:
            validator = jsonschema_rs.Draft202012Validator(
                reference_to(subject, _SCHEMA_URI)
                if isinstance(subject, str)
                else subject.plain(_SCHEMA_URI),
                registry=self._registry,
                pattern_options=PATTERN_OPTIONS,
                offline=True,
            )
            # The subject is stored too, so that no other node can get its id.
            self._compiled[key] = (subject, validator)
        return self._compiled[key][1].is_valid(document)


def reference_to(name: str, base: str = "") -> dict[str, str]:
    """Returns a subschema that refers to the definition `name` in the document at `base`."""
    return {"$ref": base + REF_PREFIX + quote(name)}


def gather(
    schema: Schema,
    nodes: Iterable[Node],
    through: Collection[str],
    skipped: Collection[int] = (),
    stop_at: Collection[str] = (),
) -> list[Node]:
    """Collects the nodes, and all that they reach by `$ref` and by the keywords in `through`, each once.

    It leaves out nodes whose `id()` is in `skipped`, and follows no reference to a name in `stop_at`.
    """
    reached: dict[int, Node] = {}
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if id(node) not in reached and id(node) not in skipped:
            reached[id(node)] = node
            pending += reversed(node.children(through))
            if node.ref and node.ref not in stop_at:
                pending.append(schema.definitions[node.ref])
    return list(reached.values())


def with_all_of(nodes: Sequence[Node]) -> list[Node]:
    """Lists the nodes and their `allOf` members, the most specific first. References are not followed.

    In `nodes`, the most specific comes last.
    """
    return [part for node in reversed(nodes) for part in node.walk({"allOf"})]


def merged_keywords(nodes: Sequence[Node]) -> dict[str, Json]:
    """Returns each keyword of the nodes and their `allOf` members, with its most specific value."""
    return {key: value for part in reversed(with_all_of(nodes)) for key, value in part.items()}


def tidy_description(node: Node) -> str:
    """Returns the node's description without spare white space, or an empty string."""
    return "\n".join(line.rstrip() for line in node.get("description", "").strip().splitlines())


def description_of(nodes: Sequence[Node]) -> str:
    """Returns the most specific description of the nodes and their `allOf` members, or an empty string."""
    return next(filter(None, map(tidy_description, with_all_of(nodes))), "")


def is_deprecated(nodes: Sequence[Node]) -> bool:
    """Tells whether any of the nodes, or any of their `allOf` members, is marked as deprecated."""
    return any(part.get("deprecated") for part in with_all_of(nodes))


def kinds_of(node: Node) -> list[str]:
    """Lists the `KINDS` that the node's own `type` allows."""
    names = node.types if "type" in node else KINDS
    return [] if node.is_false else [*names, *(["integer"] if "number" in names else [])]


def only_requires(node: Node) -> bool:
    """Tells whether the node asks for some keys to be present, and says nothing of their values."""
    return "required" in node and VALIDATION.intersection(node) <= {"required", "type"}


def requires(parts: Iterable[Node], name: str) -> bool:
    """Tells whether any of the nodes lists the property under `required`."""
    return any(name in part.get("required", ()) for part in parts)


def listed_values(node: Node) -> list[Json]:
    """Returns the values of the node's `const` or `enum`, or an empty list if it has neither."""
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def item_of(node: Node, index: int) -> Node | None:
    """Returns the subschema for the array item at `index`, if the node has one."""
    prefix: list[Node] = node.get("prefixItems", [])
    return prefix[index] if index < len(prefix) else node.get("items")


def properties_of(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    """Maps each property that any of the nodes declares to its subschemas in all of them."""
    members: dict[str, list[Node]] = {}
    for node in nodes:
        for name, member in node.get("properties", {}).items():
            members.setdefault(name, []).append(member)
    return members


def catch_alls(node: Node, name: str, maps: Collection[str] = MAPS) -> list[Node]:
    """Lists the subschemas that apply to a key without naming it: by a pattern, or else by one of `maps`."""
    patterns = node.get("patternProperties", {})
    matched = [member for pattern, member in patterns.items() if matches(pattern, name)]
    return matched if matched or name in node.get("properties", ()) else node.children(maps)


def tags_of(schema: Schema, parts: list[Node]) -> dict[str, list[Json]]:
    """Maps each property that the parts limit with `const` or `enum` to those values."""
    return {
        name: values
        for name, nodes in properties_of(parts).items()
        for node in gather(schema, nodes, {"allOf"})
        if (values := listed_values(node))
    }


def custom_keywords(schema: Schema, node: Node) -> dict[str, Json]:
    """Returns the node's written keywords that no dialect knows, such as `x-order`, with their values."""
    return {
        key: value
        for key, value in as_object(node.written).items()
        if key not in _STANDARD_KEYWORDS
        and key not in node.spellings.values()
        and (node.origin.path, node.place(key).pointer) not in schema.definition_holders
    }
