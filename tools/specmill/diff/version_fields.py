"""Handles version fields: properties whose constant names the version, such as `stac_version`.

A new value there is no change, so OLD is compared as if it had been given NEW's value. In this module a
constant is given as the list of the nodes that spell it out.
"""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import product

from specmill.diff.lineage import all_nodes, values_listed_in
from specmill.repo.version import SPELLING, parse_version_name, without_v
from specmill.schema import keywords
from specmill.schema.model import Node, Schema, gather, listed_values, properties_of
from specmill.schema.validation import is_valid
from specmill.schema.values import Json, identity

_ON_VALUES = keywords.ASSERTIONS | {"not"}
_NUMBER = re.compile(r"[0-9]+(?:[-.][0-9]+)*")


def version_fields(releases: Sequence[Schema]) -> list[str]:
    """Recognises the version fields of some releases, given oldest first.

    Such a property's constant names the version in the newest release, and with another value in an earlier
    one.
    """
    if not releases:
        return []
    *earlier, newest = map(_constants_naming_version, releases)
    return [field for field, text in newest.items() if any(old.get(field, text) != text for old in earlier)]


def changed_constants(old: Schema, new: Schema) -> dict[str, set[str]]:
    """Finds the properties with one value throughout OLD and another in NEW, and the pointers in NEW."""
    before, after = (_constants(schema, schema.definitions.values()) for schema in (old, new))
    return {
        field: {node.place(keyword).pointer for node in nodes for keyword in ("const", "enum")}
        for field, nodes in after.items()
        if field in before and identity(_value(before[field])) != identity(_value(nodes))
    }


class VersionSubstitution:
    """Puts the values that NEW gives the version fields in the place of OLD's."""

    def __init__(self, old: Schema, new: Schema, fields: Sequence[str]) -> None:
        self._old, self._new = old, new
        self._new_values: dict[int, Json] = {}
        """The new value of each constant of OLD that has one, by the id of its node."""
        self._forward: dict[tuple[str, Hashable], Json] = {}
        self._backward: dict[tuple[str, Hashable], Json] = {}
        changes = list(_changed_versions(old, new, fields)) if fields else []
        for field in fields:
            changed = [(constant, new_value) for name, constant, new_value in changes if name == field]
            new_values = {id(node): new_value for constant, new_value in changed for node in constant}
            if new_values and not _is_rejected_in_old(old, field, new_values):
                self._new_values |= new_values
                for constant, new_value in changed:
                    self._forward[field, identity(_value(constant))] = new_value
                    self._backward[field, identity(new_value)] = _value(constant)

    def old_schema(self) -> Schema:
        """Copies OLD with the new values."""
        old = self._old
        if not self._new_values:
            return old
        # An example that NEW has word for word was not edited.
        unedited = {identity(value) for node in all_nodes(self._new) for value in node.get("examples", ())}
        copies = {id(node): copy(node) for node in (*old.root.walk(), *all_nodes(old))}
        for key, node in copies.items():
            node.update({keyword: _relinked(value, copies) for keyword, value in node.items()})
            if "examples" in node:
                node["examples"] = [
                    value if identity(value) in unedited else self.as_new(value) for value in node["examples"]
                ]
            if key in self._new_values:
                value = self._new_values[key]
                updated = {"const": value, "default": value, "enum": [value], "examples": [value]}
                node.update({keyword: updated[keyword] for keyword in node if keyword in updated})
        return replace(
            old,
            root=copies[id(old.root)],
            types=_relinked(old.types, copies),
            definitions=_relinked(old.definitions, copies),
        )

    def as_new(self, document: Json) -> Json:
        """Gives a document of OLD the new values."""
        return _substituted(document, self._forward) if self._forward else document

    def as_sent(self, type_name: str, document: Json) -> Json:
        """Gives a lost document its old values back, if OLD accepts it so. NEW rejects it with either."""
        if not self._backward:
            return document
        sent = _substituted(document, self._backward)
        return sent if is_valid(self._old, self._old.types.get(type_name, self._old.root), sent) else document

    def is_version(self, value: Json) -> bool:
        """Says whether the value is the old or the new one of a version field that changed."""
        return any(identity(value) == version for _, version in (*self._forward, *self._backward))


def _constants(
    schema: Schema, types: Collection[Node], stop_at: Collection[str] = ()
) -> dict[str, list[Node]]:
    """Finds each property that the types declare with exactly one value, and the nodes that list it."""

    def listing_nodes(through: Collection[str]) -> dict[str, list[Node]]:
        members = properties_of(node for root in types for node in root.walk(through))
        return {
            field: list(filter(listed_values, gather(schema, nodes, keywords.DECLARING, stop_at=stop_at)))
            for field, nodes in members.items()
        }

    declared = listing_nodes(keywords.VALIDATION - {"if", "not"})
    return {
        field: nodes
        for field, nodes in listing_nodes(keywords.VALIDATION).items()
        if declared.get(field) and len(set(map(identity, values_listed_in(nodes)))) == 1
    }


def _value(constant: list[Node]) -> Json:
    return listed_values(constant[0])[0]


def _constants_naming_version(schema: Schema) -> dict[str, str]:
    """Finds each constant that holds the version's name or its start, as `1.2` is of `1.2.3`, as text."""
    name = without_v(schema.version.name)
    version = parse_version_name(name)

    def names_version(text: str) -> bool:
        spellings = (*_NUMBER.findall(text), *(match[0] for match in SPELLING.finditer(text)))
        return any(name.startswith(f"{word}.") or parse_version_name(word) == version for word in spellings)

    constants = _constants(schema, schema.definitions.values())
    texts = {field: str(_value(nodes)) for field, nodes in constants.items()}
    return {field: text for field, text in texts.items() if version and names_version(text)}


def _changed_versions(
    old: Schema, new: Schema, fields: Sequence[str]
) -> Iterator[tuple[str, list[Node], Json]]:
    """Yields each field with its constant in OLD and its new value, for the schema and then by type."""
    shared = [name for name in old.definitions if name in new.definitions]
    # A constant that NEW keeps as a type of its own was not given a new value.
    unchanged = {name for name in shared if old.definitions[name].plain() == new.definitions[name].plain()}
    scopes = [(list(old.definitions.values()), list(new.definitions.values()))]
    scopes += (([old.definitions[name]], [new.definitions[name]]) for name in shared)
    used_elsewhere = _used_elsewhere(old, fields)
    for olds, news in scopes:
        before, after = _constants(old, olds, unchanged), _constants(new, news, unchanged)
        for field in (field for field in fields if field in before and field in after):
            is_changed = identity(_value(before[field])) != identity(_value(after[field]))
            if is_changed and used_elsewhere.isdisjoint(map(id, before[field])):
                yield field, before[field], _value(after[field])


def _used_elsewhere(schema: Schema, fields: Sequence[str]) -> set[int]:
    """Collects the ids of the nodes that something other than a version field refers to."""
    members = properties_of(all_nodes(schema))
    in_fields = gather(
        schema, (node for field in fields for node in members.get(field, ())), keywords.VALIDATION
    )
    exempt = {*map(id, in_fields), *map(id, schema.definitions.values())}
    users = (node for node in all_nodes(schema) if node.ref and id(node) not in exempt)
    return set(map(id, gather(schema, users, keywords.DECLARING)))


def _is_rejected_in_old(schema: Schema, field: str, new_values: dict[int, Json]) -> bool:
    """Says whether a rule that holds together with a constant rejects its new value, as a base type's may.

    OLD with the new values would then accept nothing there, and so hide that NEW does not either.
    """

    def rejects(part: Node, constant: Node) -> bool:
        if id(constant) not in new_values:
            return False
        new_value = new_values[id(constant)]
        changes_too = id(part) in new_values and identity(new_values[id(part)]) == identity(new_value)
        rules = part.with_only(_ON_VALUES - {"const", "enum"} if changes_too else _ON_VALUES)
        return is_valid(schema, rules, _value([constant])) and not is_valid(schema, rules, new_value)

    pending, seen = [[node] for node in all_nodes(schema)], set()
    while pending:
        nodes = pending.pop()
        if (key := frozenset(map(id, nodes))) in seen:
            continue
        seen.add(key)
        members = properties_of(gather(schema, nodes, {"allOf"}))
        pending += members.values()
        if field in members:
            certain = gather(schema, members[field], {"allOf"})
            declared = properties_of(gather(schema, nodes, keywords.DECLARING))[field]
            possible = gather(schema, declared, keywords.DECLARING)
            if any(rejects(a, b) or rejects(b, a) for a, b in product(certain, possible)):
                return True
    return False


def _relinked(value: Json, copies: dict[int, Node]) -> Json:
    """Replaces each node that a keyword's value holds by its copy."""
    if isinstance(value, list):
        return [copies.get(id(item), item) for item in value]
    if isinstance(value, dict) and not isinstance(value, Node):
        return {key: copies.get(id(item), item) for key, item in value.items()}
    return copies.get(id(value), value)


def _substituted(value: Json, replacements: dict[tuple[str, Hashable], Json], key: str | None = None) -> Json:
    """Replaces each scalar that `replacements` has under its property's name and its identity."""
    if isinstance(value, list):
        return [_substituted(item, replacements) for item in value]
    if isinstance(value, dict):
        return {name: _substituted(item, replacements, name) for name, item in value.items()}
    return value if key is None else replacements.get((key, identity(value)), value)
