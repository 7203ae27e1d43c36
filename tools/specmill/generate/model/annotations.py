"""What the subschemas of a type or field say about it, beyond its shape."""

from collections.abc import Iterator, Sequence

from specmill.schema.model import Node
from specmill.schema.values import Json


def own_parts(nodes: Sequence[Node]) -> Iterator[Node]:
    """The nodes and their `allOf` members, the most specific first. References are not followed."""
    for node in reversed(nodes):
        yield from node.walk({"allOf"})


def own_description(node: Node) -> str:
    """The node's description without spare white space, or an empty string."""
    return "\n".join(line.rstrip() for line in node.get("description", "").strip().splitlines())


def description_of(nodes: Sequence[Node]) -> str:
    """The most specific description, or an empty string."""
    return next(filter(None, map(own_description, own_parts(nodes))), "")


def said_by(nodes: Sequence[Node]) -> dict[str, Json]:
    """Each keyword of the nodes and their `allOf` members, with its most specific value."""
    return {key: value for part in reversed(list(own_parts(nodes))) for key, value in part.items()}


def is_deprecated(nodes: Sequence[Node]) -> bool:
    """Whether any of the nodes, or of their `allOf` members, says so."""
    return any(part.get("deprecated") for part in own_parts(nodes))
