"""Names for nested object types: after their title, or their parent and field."""

from specmill.schema.model import Node, Schema
from specmill.schema.names import Names, names_from_title, pascal_case, singular, type_name


class NestedNames:
    def __init__(self, schema: Schema) -> None:
        self._names = Names(schema.definitions)
        self._wishes: dict[int, tuple[str, ...]] = {}
        for name, node in schema.definitions.items():
            self._visit(node, (name,))

    def claim(self, nodes: tuple[Node, ...]) -> str:
        """A new name for the type that the nodes describe together."""
        wishes = next(
            (self._wishes[id(node)] for node in reversed(nodes) if id(node) in self._wishes), ("Nested",)
        )
        return self._names.claim(*wishes, f"{wishes[-1]}Object")

    def _visit(self, node: Node, path: tuple[str, ...]) -> None:
        if id(node) in self._wishes:
            return
        titled = names_from_title(node.get("title", ""))
        self._wishes[id(node)] = (*titled, type_name(path[0] + "".join(path[1:][-2:])))
        for key, member in node.get("properties", {}).items():
            self._visit(member, (*path, pascal_case(key) or "Field"))
        for keyword in ("anyOf", "oneOf"):
            branches = node.get(keyword, ())
            records = [branch for branch in branches if "properties" in branch]
            for number, branch in enumerate(branches, 1):
                # Only objects get a name, so a branch with no rival among them needs no mark.
                needs_mark = branch.ref or ("properties" in branch and len(records) > 1)
                self._visit(
                    branch, (*path, branch.ref or _tag(branch) or f"Option{number}") if needs_mark else path
                )
        for number, item in enumerate(node.get("prefixItems", ()), 1):
            self._visit(item, (*path, f"Item{number}"))
        for item in node.children({"items", "unevaluatedItems", "contains"}):
            self._visit(item, (*path[:-1], singular(path[-1])))
        for value in node.children({"additionalProperties", "patternProperties", "unevaluatedProperties"}):
            self._visit(value, (*path, "Value"))
        for part in node.children():
            self._visit(part, path)


def _tag(branch: Node) -> str:
    """What sets a branch of a union apart: a constant in it, or its only required property."""
    for member in branch.get("properties", {}).values():
        values = [member["const"]] if "const" in member else member.get("enum", ())
        if len(values) == 1 and isinstance(values[0], str) and values[0][:1].isalpha():
            return pascal_case(values[0])
    required = branch.get("required", ())
    return pascal_case(required[0]) if len(required) == 1 else ""
