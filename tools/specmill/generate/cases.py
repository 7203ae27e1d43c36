"""Subschemas that apply to one value together.

Reasons about subschemas that apply to one value together, and splits them into cases.

Where it cannot be exact, it allows more values and never fewer.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from specmill.schema import keywords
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


MAX_CASES = 32
MAX_TAGS = 500

Alternatives: TypeAlias = list[list[Node]]

_DECIDED_BY_KIND = frozenset({"type", "const", "enum", "$ref", "allOf"})
_ANY_SCHEMA = made_up({"type": ["object", "boolean"]})


class Logic:
    """Builds and splits the cases of one schema."""

    def __init__(self, schema: Schema) -> None:
        self._definitions = schema.definitions
        self._validator = FastValidator(schema)
        self._alternatives: dict[Choice, tuple[Node, Alternatives]] = {}
        self._leftovers: dict[int, Node] = {}

    def case(self, nodes: Iterable[Node], base: Case | None = None, settles: Iterable[Choice] = ()) -> Case:
        """The case in which `base` and the nodes hold, and the choices in `settles` are made."""
        base = base or Case()
        atoms = {id(atom): atom for atom in base.atoms}

        def add(node: Node) -> None:
            if node.written is not None and node.origin == NOWHERE:
                node = _ANY_SCHEMA
            if id(node) in atoms:
                return
            for part in (*self._target(node), *node.get("allOf", ())):
                add(part)
            atoms[id(node)] = node
            if "unevaluatedProperties" in node or "unevaluatedItems" in node:
                add(self._leftover(node))

        for node in nodes:
            add(node)
        return Case(tuple(atoms.values()), base.settled.union(settles))

    def values(self, case: Case) -> list[Json] | None:
        """All the values that the case allows, if it lists them."""
        lists = [[value] for value in case.having("const")] + case.having("enum")
        if not lists and case.having("not") and set(case.kinds) <= {"boolean", "null"}:
            lists = [[True, False, None]]
        if not lists:
            return None
        allowed = set.intersection(*(set(map(identity, each)) for each in lists))
        others = []
        for atom in case.atoms:
            if atom.keys() == {"not"} and len(atom["not"]) == 1 and listed_values(atom["not"]):
                allowed.difference_update(map(identity, listed_values(atom["not"])))
            elif not keywords.VALIDATION.intersection(atom) <= _DECIDED_BY_KIND:
                others.append(atom)
        values = [value for value in lists[0] if identity(value) in allowed and kind_of(value) in case.kinds]
        return [value for value in values if all(self._validator.accepts(atom, value) for atom in others)]

    def cases(self, start: Case) -> list[Case]:
        """The ways in which the unions and conditions can turn out. Past the limit, the rest are ignored."""
        # Conditions on one tag give one case each; independent ones double the number.
        limit = MAX_CASES + sum(
            len(alternatives) for choice, alternatives in self.choices(start) if choice[1] != "if"
        )
        limit += min(len(start.having("if")), MAX_TAGS)
        finished: list[Case] = []
        open_cases = deque([start])
        while open_cases:
            case = self._without_refuted_conditions(open_cases.popleft())
            choice, alternatives = next(self.choices(case), (None, []))
            if not choice:
                finished.append(case)
                continue
            if len(finished) + len(open_cases) + len(alternatives) > max(limit, len(alternatives)):
                return [*finished, case, *open_cases]
            outcomes = (self.case(nodes, case, [choice]) for nodes in alternatives)
            open_cases += filter(self.is_possible, outcomes)
        return finished

    def _without_refuted_conditions(self, case: Case) -> Case:
        """Settles in one step each `if` that asks for another tag than the case has."""
        waiting = [atom for atom in case.atoms if "if" in atom and (id(atom), "if", "") not in case.settled]
        if not waiting or case.kinds != ["object"]:
            return case
        tags = {key: self.values(self.case(case.member(key))) for key in case.required}
        known = {key: set(map(identity, values)) for key, values in tags.items() if values is not None}

        def is_refuted(condition: Node) -> bool:
            asked = (
                (key, listed_values(member))
                for key, member in condition.get("properties", {}).items()
                if key in known
            )
            return any(values and known[key].isdisjoint(map(identity, values)) for key, values in asked)

        refuted = [atom for atom in waiting if is_refuted(atom["if"])]
        otherwise = [atom["else"] for atom in refuted if "else" in atom]
        return self.case(otherwise, case, [(id(atom), "if", "") for atom in refuted]) if refuted else case

    def choices(self, case: Case) -> Iterator[tuple[Choice, Alternatives]]:
        """Each choice that the case has not made, with the subschemas that hold for each way to make it."""
        for atom in case.atoms:
            for keyword in ("anyOf", "oneOf", "if", "not", "dependentRequired", "dependentSchemas"):
                if keyword not in atom:
                    continue
                for key in atom[keyword] if keyword.startswith("dependent") else ("",):
                    if (choice := (id(atom), keyword, key)) in case.settled:
                        continue
                    if choice not in self._alternatives:
                        self._alternatives[choice] = (atom, self._split(atom, keyword, key))
                    yield choice, self._alternatives[choice][1]

    def _split(self, atom: Node, keyword: str, key: str) -> Alternatives:
        value = atom[keyword]
        if keyword == "oneOf" and len(value) <= 16 and all(map(only_requires, value)):
            return [[one, *(made_up({"not": other}) for other in value if other is not one)] for one in value]
        if keyword in ("anyOf", "oneOf"):
            return [[branch] for branch in value]
        if keyword == "not":
            return [[node] for node in self._negated(value)]
        if keyword == "if":
            otherwise = [[node, atom.get("else", TRUE)] for node in self._negated(value)]
            return [[value, atom.get("then", TRUE)], *otherwise]
        outcome = made_up({"required": value[key]}) if keyword == "dependentRequired" else value[key]
        return [
            [made_up({"type": "object", "required": [key]}), outcome],
            [made_up({"properties": {key: FALSE}})],
        ]

    def _negated(self, node: Node, depth: int = 0) -> list[Node]:
        """Subschemas of which one holds for each value that the node rejects."""
        ways = []
        for keyword, value in node.items():
            if keyword == "type":
                others = [kind for kind in KINDS if kind not in kinds_of(node)]
                ways.append(made_up({"type": others}))
            elif keyword == "required":
                ways += [made_up({"type": "object", "properties": {key: FALSE}}) for key in value]
            elif keyword == "properties":
                ways += [
                    made_up(
                        {"type": "object", "required": [key], "properties": {key: made_up({"not": member})}}
                    )
                    for key, member in value.items()
                    if not member.is_true
                ]
            elif keyword == "not":
                ways.append(value)
            elif keyword == "anyOf":
                ways.append(made_up({"allOf": [made_up({"not": branch}) for branch in value]}))
            elif keyword in ("$ref", "allOf") and depth < 4:
                parts = value if keyword == "allOf" else self._target(node)
                ways += [way for part in parts for way in self._negated(part, depth + 1)]
            elif keyword in keywords.VALIDATION:
                return [TRUE]
        return [TRUE] if any(way is TRUE for way in ways) else ways

    def is_possible(self, case: Case) -> bool:
        """False where the kinds or the required fields leave no value."""
        if case.kinds != ["object"]:
            return bool(case.kinds)
        members = (self.case(case.member(key)) for key in case.required)
        return all(member.kinds and self.values(member) != [] for member in members)

    def _target(self, node: Node) -> Sequence[Node]:
        return [self._definitions[node.ref]] if node.ref else []

    def _leftover(self, node: Node) -> Node:
        """`unevaluated…` as the plain keywords that it implies, whichever branches turn out to hold."""
        if id(node) not in self._leftovers:
            parts: dict[int, Node] = {}
            pending = [node]
            while pending:
                if id(part := pending.pop()) not in parts:
                    parts[id(part)] = part
                    pending += [*part.children(keywords.IN_PLACE - {"not"}), *self._target(part)]
            family = Case(tuple(parts.values()))
            implied: dict[str, Json] = {}
            if _alone_takes_the_rest(node, family, "unevaluatedProperties", "additionalProperties"):
                for keyword in ("properties", "patternProperties"):
                    implied[keyword] = {key: TRUE for keys in family.having(keyword) for key in keys}
                implied["additionalProperties"] = node["unevaluatedProperties"]
            if _alone_takes_the_rest(node, family, "unevaluatedItems", "items") and not family.having(
                "contains"
            ):
                implied["prefixItems"] = [TRUE] * max(map(len, family.having("prefixItems")), default=0)
                implied["items"] = node["unevaluatedItems"]
            self._leftovers[id(node)] = made_up({key: value for key, value in implied.items() if value})
        return self._leftovers[id(node)]


def _alone_takes_the_rest(node: Node, family: Case, keyword: str, rival: str) -> bool:
    rivals = family.having(keyword) + family.having(rival)
    return keyword in node and all(each is node[keyword] or each.is_false for each in rivals)
