"""Subschemas that apply to one value together."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from specmill.schema import keywords
from specmill.schema.model import Node, Place
from specmill.schema.nodes import KINDS, catch_alls, item_of, kinds_of
from specmill.schema.values import Json

Choice: TypeAlias = tuple[int, str, str]
"""A place where a schema branches: the node's `id()`, the keyword, and for `dependent…` the key."""

NOWHERE = Place(None, "")


def made_up(contents: dict[str, Json]) -> Node:
    """A node that no author wrote."""
    node = Node(NOWHERE, None)
    node.update(contents)
    return node


TRUE = made_up({})
FALSE = made_up({"not": TRUE})


@dataclass(frozen=True)
class Case:
    """Subschemas that all hold, with `allOf` and `$ref` opened, and the choices among them already made."""

    atoms: tuple[Node, ...] = ()
    settled: frozenset[Choice] = frozenset()

    @cached_property
    def kinds(self) -> list[str]:
        allowed = list(KINDS)
        for atom in self.atoms:
            if "type" in atom or "not" in atom:
                allowed = [kind for kind in dict.fromkeys(kinds_of(atom)) if kind in allowed]
        return allowed

    @cached_property
    def required(self) -> dict[str, None]:
        return dict.fromkeys(key for atom in self.atoms for key in atom.get("required", ()))

    def having(self, keyword: str) -> list[Json]:
        """The keyword's value in each atom that has it."""
        return [atom[keyword] for atom in self.atoms if keyword in atom]

    def member(self, key: str) -> list[Node]:
        """The subschemas that apply to one property."""
        nodes = []
        for index in sorted({*self._speaking_of.get(key, ()), *self._speaking_of.get(None, ())}):
            atom = self.atoms[index]
            nodes += catch_alls(atom, key, {"additionalProperties"})
            if key in atom.get("properties", ()):
                nodes.append(atom["properties"][key])
        return [node for node in nodes if node is not TRUE]

    @cached_property
    def _speaking_of(self) -> dict[str | None, list[int]]:
        """The atoms that declare each key, by index. Under None are those that speak of any key."""
        found: dict[str | None, list[int]] = defaultdict(list)
        for index, atom in enumerate(self.atoms):
            for key in atom.get("properties", ()):
                found[key].append(index)
            if "patternProperties" in atom or "additionalProperties" in atom:
                found[None].append(index)
        return found

    def remainder(self) -> list[Node]:
        """What the atoms still say once the settled choices are taken out."""
        opened = {"$ref", "allOf", "unevaluatedProperties", "unevaluatedItems"}
        kept = (
            {
                k: v
                for k, v in atom.items()
                if k in keywords.VALIDATION - opened and (id(atom), k, "") not in self.settled
            }
            for atom in self.atoms
        )
        return [made_up(contents) for contents in kept if contents]

    def item(self, index: int) -> list[Node]:
        """The subschemas that apply to one item."""
        nodes = (item_of(atom, index) for atom in self.atoms)
        return [node for node in nodes if node is not None and node is not TRUE]
