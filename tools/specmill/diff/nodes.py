"""Readings of schema nodes that need no solver."""

from collections.abc import Collection, Iterable

from specmill.schema.model import Node, Schema
from specmill.schema.patterns import matches
from specmill.schema.values import Json

MAPS = ("additionalProperties", "unevaluatedProperties")


def gather(
    schema: Schema,
    nodes: Iterable[Node],
    through: Collection[str],
    skipped: Collection[int] = (),
    stop_at: Collection[str] = (),
) -> list[Node]:
    """The nodes, and all that they reach in place by `$ref` and by the keywords in `through`."""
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


def properties_of(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    members: dict[str, list[Node]] = {}
    for node in nodes:
        for name, member in node.get("properties", {}).items():
            members.setdefault(name, []).append(member)
    return members


def item_of(node: Node, index: int) -> Node | None:
    prefix: list[Node] = node.get("prefixItems", [])
    return prefix[index] if index < len(prefix) else node.get("items")


def listed_values(node: Node) -> list[Json]:
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def catch_alls(node: Node, name: str) -> list[Node]:
    matched = [each for pattern, each in node.get("patternProperties", {}).items() if matches(pattern, name)]
    return matched if matched or name in node.get("properties", ()) else list(node.children(MAPS))


def tags_of(schema: Schema, parts: list[Node]) -> dict[str, list[Json]]:
    """For each property that the parts limit to listed values, those values."""
    return {
        name: values
        for name, nodes in properties_of(parts).items()
        for node in gather(schema, nodes, {"allOf"})
        if (values := listed_values(node))
    }
