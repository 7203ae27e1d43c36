"""Reasons about subschemas that apply to one value together, and splits them into cases.

Where the reasoning cannot be exact, it allows more values and never fewer.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TypeAlias

from specmill.schema.keywords import IN_PLACE, VALIDATION
from specmill.schema.model import (
    KINDS,
    FastValidator,
    Node,
    Place,
    Schema,
    catch_alls,
    item_of,
    kinds_of,
    listed_values,
    only_requires,
)
from specmill.schema.values import Json, identity, kind_of

Choice: TypeAlias = tuple[int, str, str]
"""A place where a schema branches: the node's `id()`, the keyword, and for `dependent…` the key."""
_Alternatives: TypeAlias = list[list[Node]]
"""For each way to make a choice, the subschemas that then hold."""

_MAX_CASES = 32
_MAX_TAGS = 500
_NOWHERE = Place(None, "")
_CHOOSING = ("anyOf", "oneOf", "if", "not", "dependentRequired", "dependentSchemas")
_DECIDED_BY_KIND = frozenset({"type", "const", "enum", "$ref", "allOf"})
_NOT_EXPANDED = VALIDATION - {"$ref", "allOf", "unevaluatedProperties", "unevaluatedItems"}
"""The keywords that `Logic.case` leaves as they are. For each of the others it adds nodes."""


def synthetic(contents: dict[str, Json]) -> Node:
    """Makes a node that no author wrote."""
    node = Node(_NOWHERE, None)
    node.update(contents)
    return node


TRUE = synthetic({})
_FALSE = synthetic({"not": TRUE})
_ANY_SCHEMA = synthetic({"type": ["object", "boolean"]})


@dataclass(frozen=True)
class Case:
    """Subschemas that all hold for one value."""

    nodes: tuple[Node, ...] = ()
    """The subschemas, with those that their `allOf` and `$ref` add."""
    settled: frozenset[Choice] = frozenset()
    """The choices among them that are already made."""

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of value that every node allows."""
        allowed = list(KINDS)
        for node in self.nodes:
            if "type" in node or "not" in node:
                allowed = [kind for kind in dict.fromkeys(kinds_of(node)) if kind in allowed]
        return allowed

    @cached_property
    def required(self) -> dict[str, None]:
        return dict.fromkeys(key for keys in self.values_of("required") for key in keys)

    def values_of(self, keyword: str) -> list[Json]:
        """Lists the keyword's value in each node that has it."""
        return [node[keyword] for node in self.nodes if keyword in node]

    def is_open(self, node: Node, keyword: str) -> bool:
        """Tells whether the node has the keyword, and the case has not settled it."""
        return keyword in node and (id(node), keyword, "") not in self.settled

    def member(self, key: str) -> list[Node]:
        """Lists the subschemas that apply to one property."""
        members = []
        for index in sorted({*self._indexes_by_key.get(key, ()), *self._indexes_by_key.get(None, ())}):
            node = self.nodes[index]
            members += catch_alls(node, key, {"additionalProperties"})
            if key in node.get("properties", ()):
                members.append(node["properties"][key])
        return [member for member in members if member is not TRUE]

    def item(self, index: int) -> list[Node]:
        """Lists the subschemas that apply to one item."""
        items = (item_of(node, index) for node in self.nodes)
        return [item for item in items if item is not None and item is not TRUE]

    def remainder(self) -> list[Node]:
        """Returns what the nodes still say once the settled choices are taken out."""
        remaining = (
            {key: value for key, value in node.items() if key in _NOT_EXPANDED and self.is_open(node, key)}
            for node in self.nodes
        )
        return [synthetic(contents) for contents in remaining if contents]

    @cached_property
    def _indexes_by_key(self) -> dict[str | None, list[int]]:
        """The indexes of the nodes that declare each key. Under None are those that apply to any key."""
        indexes: dict[str | None, list[int]] = defaultdict(list)
        for index, node in enumerate(self.nodes):
            for key in node.get("properties", ()):
                indexes[key].append(index)
            if "patternProperties" in node or "additionalProperties" in node:
                indexes[None].append(index)
        return indexes


class Logic:
    """Builds and splits the cases of one schema."""

    def __init__(self, schema: Schema) -> None:
        self._definitions = schema.definitions
        self._validator = FastValidator(schema)
        # Callers tell nodes apart by `id()`, so each synthetic node is made once and stored.
        self._alternatives: dict[Choice, tuple[Node, _Alternatives]] = {}
        self._implied: dict[int, Node] = {}

    def case(self, nodes: Iterable[Node], base: Case | None = None, settles: Iterable[Choice] = ()) -> Case:
        """Returns the case in which `base` and the nodes hold, and the choices in `settles` are made."""
        base = base or Case()
        holding = {id(node): node for node in base.nodes}

        def add(node: Node) -> None:
            if node.written is not None and node.origin == _NOWHERE:
                # This is the root of a standard metaschema, which is too large to be worth a type.
                node = _ANY_SCHEMA
            if id(node) in holding:
                return
            for part in (*self._target(node), *node.get("allOf", ())):
                add(part)
            holding[id(node)] = node
            if "unevaluatedProperties" in node or "unevaluatedItems" in node:
                add(self._implied_by_unevaluated(node))

        for node in nodes:
            add(node)
        return Case(tuple(holding.values()), base.settled.union(settles))

    def values(self, case: Case) -> list[Json] | None:
        """Returns all the values that the case allows, or None if it does not list them."""
        lists = [[value] for value in case.values_of("const")] + case.values_of("enum")
        if not lists and case.values_of("not") and set(case.kinds) <= {"boolean", "null"}:
            lists = [[True, False, None]]
        if not lists:
            return None
        allowed = set.intersection(*(set(map(identity, values)) for values in lists))
        # The validator is slow to compile, so it gets only the nodes that ask for more than a kind or a list.
        undecided = []
        for node in case.nodes:
            if node.keys() == {"not"} and len(node["not"]) == 1 and listed_values(node["not"]):
                allowed.difference_update(map(identity, listed_values(node["not"])))
            elif not VALIDATION.intersection(node) <= _DECIDED_BY_KIND:
                undecided.append(node)
        return [
            value
            for value in lists[0]
            if identity(value) in allowed
            and kind_of(value) in case.kinds
            and all(self._validator.accepts(node, value) for node in undecided)
        ]

    def is_possible(self, case: Case) -> bool:
        """Returns False where the kinds or the required fields leave no value."""
        if case.kinds != ["object"]:
            return bool(case.kinds)
        members = (self.case(case.member(key)) for key in case.required)
        return all(member.kinds and self.values(member) != [] for member in members)

    def outcomes(self, start: Case) -> list[Case]:
        """Lists the ways in which the unions and conditions can turn out. Past a limit, they stay open."""
        # Conditions on one tag give one case each; independent ones double the number.
        branches = sum(len(options) for choice, options in self.choices(start) if choice[1] != "if")
        limit = _MAX_CASES + branches + min(len(start.values_of("if")), _MAX_TAGS)
        finished: list[Case] = []
        pending = deque([start])
        while pending:
            case = self._without_refuted_conditions(pending.popleft())
            choice, alternatives = next(self.choices(case), (None, []))
            if not choice:
                finished.append(case)
            elif len(finished) + len(pending) + len(alternatives) > max(limit, len(alternatives)):
                return [*finished, case, *pending]
            else:
                pending += filter(
                    self.is_possible, (self.case(nodes, case, [choice]) for nodes in alternatives)
                )
        return finished

    def choices(self, case: Case) -> Iterator[tuple[Choice, _Alternatives]]:
        """Yields each choice that the case has not made, with its alternatives."""
        for node, keyword in product(case.nodes, _CHOOSING):
            if keyword not in node:
                continue
            for key in node[keyword] if keyword.startswith("dependent") else ("",):
                choice = (id(node), keyword, key)
                if choice not in case.settled:
                    if choice not in self._alternatives:
                        self._alternatives[choice] = (node, self._split(node, keyword, key))
                    yield choice, self._alternatives[choice][1]

    def _without_refuted_conditions(self, case: Case) -> Case:
        """Settles in one step each `if` that asks for another tag than the case has."""
        conditionals = [node for node in case.nodes if case.is_open(node, "if")]
        if not conditionals or case.kinds != ["object"]:
            return case
        listed = {key: self.values(self.case(case.member(key))) for key in case.required}
        tags = {key: set(map(identity, values)) for key, values in listed.items() if values is not None}

        def is_refuted(condition: Node) -> bool:
            return any(
                listed_values(member) and tags[key].isdisjoint(map(identity, listed_values(member)))
                for key, member in condition.get("properties", {}).items()
                if key in tags
            )

        refuted = [node for node in conditionals if is_refuted(node["if"])]
        otherwise = [node["else"] for node in refuted if "else" in node]
        return self.case(otherwise, case, [(id(node), "if", "") for node in refuted]) if refuted else case

    def _split(self, node: Node, keyword: str, key: str) -> _Alternatives:
        """Lists the ways in which a value can meet one branching keyword of the node."""
        value = node[keyword]
        if keyword == "oneOf" and len(value) <= 16 and all(map(only_requires, value)):
            return [
                [one, *(synthetic({"not": other}) for other in value if other is not one)] for one in value
            ]
        if keyword in ("anyOf", "oneOf"):
            return [[branch] for branch in value]
        if keyword == "not":
            return [[negation] for negation in self._negations(value)]
        if keyword == "if":
            otherwise = [[negation, node.get("else", TRUE)] for negation in self._negations(value)]
            return [[value, node.get("then", TRUE)], *otherwise]
        outcome = synthetic({"required": value[key]}) if keyword == "dependentRequired" else value[key]
        return [
            [synthetic({"type": "object", "required": [key]}), outcome],
            [synthetic({"properties": {key: _FALSE}})],
        ]

    def _negations(self, node: Node, depth: int = 0) -> list[Node]:
        """Lists subschemas such that each value that the node rejects meets at least one of them."""
        negations = []
        for keyword, value in node.items():
            if keyword == "type":
                negations.append(synthetic({"type": [kind for kind in KINDS if kind not in kinds_of(node)]}))
            elif keyword == "required":
                negations += [synthetic({"type": "object", "properties": {key: _FALSE}}) for key in value]
            elif keyword == "properties":
                negations += [
                    synthetic(
                        {"type": "object", "required": [key], "properties": {key: synthetic({"not": member})}}
                    )
                    for key, member in value.items()
                    if not member.is_true
                ]
            elif keyword == "not":
                negations.append(value)
            elif keyword == "anyOf":
                negations.append(synthetic({"allOf": [synthetic({"not": branch}) for branch in value]}))
            elif keyword in ("$ref", "allOf") and depth < 4:
                for part in value if keyword == "allOf" else self._target(node):
                    negations += self._negations(part, depth + 1)
            elif keyword in VALIDATION:
                return [TRUE]
        return [TRUE] if any(negation is TRUE for negation in negations) else negations

    def _target(self, node: Node) -> list[Node]:
        return [self._definitions[node.ref]] if node.ref else []

    def _implied_by_unevaluated(self, node: Node) -> Node:
        """Restates `unevaluated…` as the plain keywords that it implies, whichever branches hold."""
        if id(node) not in self._implied:
            parts: dict[int, Node] = {}
            pending = [node]
            while pending:
                if id(part := pending.pop()) not in parts:
                    parts[id(part)] = part
                    pending += [*part.children(IN_PLACE - {"not"}), *self._target(part)]
            in_place = Case(tuple(parts.values()))
            implied: dict[str, Json] = {}
            if _takes_all_the_rest(node, in_place, "unevaluatedProperties", "additionalProperties"):
                for keyword in ("properties", "patternProperties"):
                    implied[keyword] = {key: TRUE for keys in in_place.values_of(keyword) for key in keys}
                implied["additionalProperties"] = node["unevaluatedProperties"]
            if _takes_all_the_rest(node, in_place, "unevaluatedItems", "items") and not in_place.values_of(
                "contains"
            ):
                implied["prefixItems"] = [TRUE] * max(map(len, in_place.values_of("prefixItems")), default=0)
                implied["items"] = node["unevaluatedItems"]
            self._implied[id(node)] = synthetic({key: value for key, value in implied.items() if value})
        return self._implied[id(node)]


def _takes_all_the_rest(node: Node, in_place: Case, keyword: str, catch_all: str) -> bool:
    """Tells whether the node has `keyword`, and none of its `in_place` subschemas takes members too."""
    rivals = in_place.values_of(keyword) + in_place.values_of(catch_all)
    return keyword in node and all(rival is node[keyword] or rival.is_false for rival in rivals)
