"""The nodes within each definition of a schema, which several steps of a diff look through."""

from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from itertools import chain

from specmill.schema import keywords
from specmill.schema.model import Node, Schema

_BUT_PROPERTIES = keywords.VALIDATION - {"properties"}


@lru_cache(maxsize=2)
def nodes_by_definition(schema: Schema) -> dict[str, list[Node]]:
    """Each definition's own node first, then all below it. References are not followed."""
    return {name: list(root.walk()) for name, root in schema.definitions.items()}


def all_nodes(schema: Schema) -> Iterator[Node]:
    """The nodes of every definition."""
    return chain.from_iterable(nodes_by_definition(schema).values())


def way_to(node: Node, root: Node) -> tuple[str, ...]:
    """The steps from a definition to a node in it, without the positions in lists, which shift."""
    steps = node.origin.pointer.removeprefix(root.origin.pointer).split("/")
    return tuple(step for step in steps if not step.isdecimal())


def nodes_by_field(
    schema: Schema, root: Node, follows: Callable[[str, str], bool], skipped: Container[int] = ()
) -> Iterator[tuple[str, Node]]:
    """Each node below the root, with the name of the nearest property around it."""
    pending, seen = [("", root)], set()
    while pending:
        name, node = pending.pop()
        if (name, id(node)) in seen or id(node) in skipped:
            continue
        seen.add((name, id(node)))
        yield name, node
        pending += node.get("properties", {}).items()
        pending += ((name, child) for child in node.children(_BUT_PROPERTIES))
        if node.ref and (node.ref not in schema.types or follows(name, node.ref)):
            pending.append((name, schema.definitions[node.ref]))
