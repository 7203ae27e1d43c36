"""Questions about schema nodes that can be answered by reading them, with no solver and no validator."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from specmill.schema import keywords
from specmill.schema.dialects import DIALECTS
from specmill.schema.model import Node, Schema
from specmill.schema.patterns import matches
from specmill.schema.values import Json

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
