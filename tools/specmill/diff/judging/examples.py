"""The example documents of a schema, and which of their parts each node describes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from specmill.diff.edits.views import possible_catch_alls
from specmill.diff.judging.contents import all_nodes
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.translate import Translator
from specmill.schema.examples import read_examples
from specmill.schema.model import Node, Schema
from specmill.schema.nodes import item_of
from specmill.schema.values import Json, identity

_MOST_SAMPLES = 5000


def values_in(document: Json) -> Iterator[tuple[Json, int]]:
    """The document and every value in it, each with its depth."""
    pending = [(document, 0)]
    while pending:
        value, depth = pending.pop()
        yield value, depth
        if isinstance(value, dict | list):
            pending += ((each, depth + 1) for each in (value.values() if isinstance(value, dict) else value))


class SchemaExamples:
    """The examples of one schema: the files beside it, and the values of its `examples` keywords."""

    def __init__(self, schema: Schema) -> None:
        self._files, unread = read_examples(schema)
        self.warnings = [replace(finding, level="warning") for finding in unread]
        """One for each file that could not be read, and so proves nothing."""
        self.written = [(node, value) for node in all_nodes(schema) for value in node.get("examples", ())]
        self.by_type = [(each.type_name, each.file.value) for each in self._files if each.meant_valid]
        """The whole documents that are meant to be valid, each with the name of its type."""
        for name, node in schema.types.items():
            self.by_type += ((name, value) for value in node.get("examples", ()))

    @property
    def documents(self) -> list[Json]:
        return [*(example.file.value for example in self._files), *(value for _, value in self.written)]


def distinct_values(*examples: SchemaExamples) -> list[Json]:
    """The values within the examples, for the solver to try where it has no answer."""
    documents = (document for each in examples for document in each.documents)
    values = islice((value for document in documents for value, _ in values_in(document)), _MOST_SAMPLES)
    return list({identity(value): value for value in values}.values())


class ExampleParts:
    """For each node of one schema, the values that it describes in some documents."""

    def __init__(
        self,
        side: Translator,
        solver: Solver,
        by_type: list[tuple[str, Json]],
        by_node: list[tuple[Node, Json]],
    ) -> None:
        """Each document comes with the type or the node that it is meant for. They are read on first use."""
        types = side.schema.types
        self._side, self._solver = side, solver
        self._documents = [(types[name], each) for name, each in by_type if name in types] + by_node

    def at(self, nodes: Iterable[Node]) -> list[Json]:
        """The values that any of the nodes describes."""
        found = {key: value for node in nodes for key, value in self._by_node.get(id(node), {}).items()}
        return list(found.values())

    @cached_property
    def _by_node(self) -> dict[int, dict[int, Json]]:
        found: dict[int, dict[int, Json]] = defaultdict(dict)
        pending = self._documents[::-1]
        while pending:
            node, value = pending.pop()
            if id(value) not in found[id(node)]:
                found[id(node)][id(value)] = value
                pending += self._below(node, value)
        return found

    def _below(self, node: Node, value: Json) -> Iterator[tuple[Node, Json]]:
        """The subschemas that apply to the value or to its members, each with what it applies to."""

        def fits(part: Node) -> bool:
            return self._solver.surely_holds(self._side.term(part), value)

        parts = [*node.get("allOf", ()), *filter(fits, node.children({"anyOf", "oneOf"}))]
        if node.ref:
            parts.append(self._side.schema.definitions[node.ref])
        if "if" in node:
            parts += node.children({"then" if fits(node["if"]) else "else"})
        if isinstance(value, dict):
            parts += (part for key, part in node.get("dependentSchemas", {}).items() if key in value)
            declared = node.get("properties", {})
            for key, member in value.items():
                describing = [declared[key]] if key in declared else possible_catch_alls(node, key)
                yield from ((each, member) for each in describing)
        for index, member in enumerate(value if isinstance(value, list) else ()):
            item = item_of(node, index)
            if item is not None:
                yield item, member
        yield from ((part, value) for part in parts)
