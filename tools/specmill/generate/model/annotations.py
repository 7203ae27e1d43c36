"""What the subschemas of a type or field say about it, beyond its shape."""

from collections.abc import Iterator, Sequence

from specmill.schema.model import Node


def own_parts(nodes: Sequence[Node]) -> Iterator[Node]:
    """The nodes and their `allOf` members, the most specific first. References are not followed."""
    for node in reversed(nodes):
        yield from node.walk({"allOf"})


def description_of(nodes: Sequence[Node]) -> str:
    """The most specific description, or an empty string."""
    texts = (part["description"] for part in own_parts(nodes) if part.get("description", "").strip())
    return "\n".join(line.rstrip() for line in next(texts, "").strip().splitlines())


def is_deprecated(nodes: Sequence[Node]) -> bool:
    """Whether any of the nodes, or of their `allOf` members, says so."""
    return any(part.get("deprecated") for part in own_parts(nodes))
