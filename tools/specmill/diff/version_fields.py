"""Properties whose constant names the version, such as `stac_version`.

A new value there is no change. So OLD is compared as if it had been given NEW's value.
"""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import product

from specmill.diff.lineage import all_nodes
from specmill.repo.version import SPELLING, parse_version_name, without_v
from specmill.schema import keywords
from specmill.schema.model import Node, Schema, gather, listed_values, properties_of
from specmill.schema.validation import is_valid
from specmill.schema.values import Json, identity

_ALL_BUT_TESTS = keywords.VALIDATION - {"if", "not"}
_ON_VALUES = keywords.ASSERTIONS | {"not"}
_BESIDE_CONSTANT = _ON_VALUES - {"const", "enum"}
_NUMBER = re.compile(r"[0-9]+(?:[-.][0-9]+)*")


def version_fields(releases: Sequence[Schema]) -> list[str]:
    """The properties whose constant names the newest of the releases, and an earlier one by another value.

    The releases are given oldest first.
    """
    if not releases:
        return []
    *earlier, newest = map(_own_versions, releases)
    return [field for field, text in newest.items() if any(each.get(field, text) != text for each in earlier)]


def _own_versions(schema: Schema) -> dict[str, str]:
    """Each constant that holds the version's name or its start, as `1.2` is of `1.2.3`, as text."""
    name = without_v(schema.version.name)
    version = parse_version_name(name)
    found = {}
    for field, nodes in _constants(schema, schema.definitions.values()).items():
        text = str(_value(nodes))
        spellings = (*_NUMBER.findall(text), *(match[0] for match in SPELLING.finditer(text)))
        if version and any(
            name.startswith(f"{each}.") or parse_version_name(each) == version for each in spellings
        ):
            found[field] = text
    return found


def changed_constants(old: Schema, new: Schema) -> dict[str, set[str]]:
    """The properties with one value throughout OLD and another in NEW, with the pointers to the latter."""
    before, after = (_constants(side, side.definitions.values()) for side in (old, new))
    return {
        field: {node.place(keyword).pointer for node in nodes for keyword in ("const", "enum")}
        for field, nodes in after.items()
        if field in before and identity(_value(before[field])) != identity(_value(nodes))
    }


def _constants(
    schema: Schema, types: Collection[Node], stop_at: Collection[str] = ()
) -> dict[str, list[Node]]:
    """For each property that the types declare with exactly one value, the nodes that list that value."""

    def listing(through: Collection[str]) -> dict[str, list[Node]]:
        members = properties_of(node for each in types for node in each.walk(through))
        return {
            field: list(filter(listed_values, gather(schema, nodes, keywords.DECLARING, stop_at=stop_at)))
            for field, nodes in members.items()
        }

    declared = listing(_ALL_BUT_TESTS)
    return {
        field: nodes
        for field, nodes in listing(keywords.VALIDATION).items()
        if declared.get(field)
        and len({identity(value) for node in nodes for value in listed_values(node)}) == 1
    }


def _value(constant: list[Node]) -> Json:
    return listed_values(constant[0])[0]


class Restamping:
    """Puts the values that NEW gives the version fields in the place of OLD's."""

    def __init__(self, old: Schema, new: Schema, fields: Sequence[str]) -> None:
        self.original, self._new = old, new
        self._by_node: dict[int, Json] = {}
        """The new value of each constant of OLD that has one, by the id of its node."""
        self._forward: dict[Hashable, Json] = {}
        self._backward: dict[Hashable, Json] = {}
        self._values: set[Hashable] = set()
        paired = list(_paired_constants(old, new, fields)) if fields else []
        for field in fields:
            changed = [(before, now) for name, before, now in paired if name == field]
            stamps = {id(node): now for before, now in changed for node in before}
            for before, now in () if not stamps or _is_left_behind(old, field, stamps) else changed:
                was = _value(before)
                self._by_node |= {id(node): now for node in before}
                self._forward[field, identity(was)] = now
                self._backward[field, identity(now)] = was
                self._values |= {identity(was), identity(now)}

    def schema(self) -> Schema:
        """OLD with the new values."""
        old = self.original
        if not self._by_node:
            return old
        # An example that NEW has word for word was not edited.
        kept = {identity(each) for node in all_nodes(self._new) for each in node.get("examples", ())}
        copies = {id(node): copy(node) for node in (*old.root.walk(), *all_nodes(old))}
        for key, node in copies.items():
            node.update({keyword: _relinked(value, copies) for keyword, value in node.items()})
            if "examples" in node:
                node["examples"] = [
                    each if identity(each) in kept else self.as_new(each) for each in node["examples"]
                ]
            if key in self._by_node:
                now = self._by_node[key]
                restamped = {"const": now, "default": now, "enum": [now], "examples": [now]}
                node.update({keyword: restamped[keyword] for keyword in node if keyword in restamped})
        return replace(
            old,
            root=copies[id(old.root)],
            types=_relinked(old.types, copies),
            definitions=_relinked(old.definitions, copies),
        )

    def as_new(self, document: Json) -> Json:
        """A document of OLD with the new values."""
        return _stamped(document, self._forward) if self._forward else document

    def as_old(self, document: Json) -> Json:
        """The reverse."""
        return _stamped(document, self._backward) if self._backward else document

    def is_version(self, value: Json) -> bool:
        """Whether a version field has the value on one side only."""
        return identity(value) in self._values


def _paired_constants(
    old: Schema, new: Schema, fields: Sequence[str]
) -> Iterator[tuple[str, list[Node], Json]]:
    """Each field with its constant in OLD and its new value: for the whole schema, then for each type."""
    shared = [name for name in old.definitions if name in new.definitions]
    # A constant that NEW keeps as a type of its own was not given a new value.
    kept = {name for name in shared if old.definitions[name].plain() == new.definitions[name].plain()}
    scopes = [(list(old.definitions.values()), list(new.definitions.values()))]
    scopes += (([old.definitions[name]], [new.definitions[name]]) for name in shared)
    lent = _used_elsewhere(old, fields)
    for olds, news in scopes:
        before, after = _constants(old, olds, kept), _constants(new, news, kept)
        for field in (each for each in fields if each in before and each in after):
            was, now = _value(before[field]), _value(after[field])
            if identity(was) != identity(now) and lent.isdisjoint(map(id, before[field])):
                yield field, before[field], now


def _used_elsewhere(schema: Schema, fields: Sequence[str]) -> set[int]:
    """The ids of the nodes that something other than a version field refers to."""
    members = properties_of(all_nodes(schema))
    own = gather(schema, (node for field in fields for node in members.get(field, ())), keywords.VALIDATION)
    exempt = {*map(id, own), *map(id, schema.definitions.values())}
    users = (node for node in all_nodes(schema) if node.ref and id(node) not in exempt)
    return set(map(id, gather(schema, users, keywords.DECLARING)))


def _is_left_behind(schema: Schema, field: str, stamps: dict[int, Json]) -> bool:
    """Whether a rule that holds together with a constant rejects its new value, as a base type's may.

    OLD with the new values would then accept nothing there, and so hide that NEW does not either.
    """
    pending, seen = [[node] for node in all_nodes(schema)], set()
    while pending:
        nodes = pending.pop()
        if (key := frozenset(map(id, nodes))) in seen:
            continue
        seen.add(key)
        members = properties_of(gather(schema, nodes, {"allOf"}))
        pending += members.values()
        if field in members:
            sure = gather(schema, members[field], {"allOf"})
            declared = properties_of(gather(schema, nodes, keywords.DECLARING))[field]
            for one, other in product(sure, gather(schema, declared, keywords.DECLARING)):
                if _tells_apart(schema, one, other, stamps) or _tells_apart(schema, other, one, stamps):
                    return True
    return False


def _tells_apart(schema: Schema, part: Node, constant: Node, stamps: dict[int, Json]) -> bool:
    """Whether the part accepts the constant's old value, and not its new one."""
    if id(constant) not in stamps:
        return False
    was, now = _value([constant]), stamps[id(constant)]
    follows = id(part) in stamps and identity(stamps[id(part)]) == identity(now)
    rest = part.with_only(_BESIDE_CONSTANT if follows else _ON_VALUES)
    return is_valid(schema, rest, was) and not is_valid(schema, rest, now)


def _relinked(value: Json, copies: dict[int, Node]) -> Json:
    """A keyword's value with the copy of each node that it holds."""
    if isinstance(value, list):
        return [copies.get(id(item), item) for item in value]
    if isinstance(value, dict) and not isinstance(value, Node):
        return {key: copies.get(id(item), item) for key, item in value.items()}
    return copies.get(id(value), value)


def _stamped(value: Json, stamps: dict[Hashable, Json]) -> Json:
    if isinstance(value, list):
        return [_stamped(item, stamps) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _stamped(item, stamps)
        if isinstance(item, dict | list)
        else stamps.get((key, identity(item)), item)
        for key, item in value.items()
    }
