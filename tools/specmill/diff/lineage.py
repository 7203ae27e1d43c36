"""Pairs the named types of two schemas: which survive, which were renamed, and which refer to which.

It also holds the walks over a schema's nodes that several steps of the diff share.
"""

import json
from collections import deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

from specmill.core.grouping import group_by, group_pairs
from specmill.schema import keywords
from specmill.schema.model import REF_PREFIX, Node, Schema, gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, identity

_LEAST_LIKENESS = 0.75
"""A type whose rules changed counts as renamed only if it keeps this share of its members."""
_ALL_BUT_PROPERTIES = keywords.VALIDATION - {"properties"}


class TypePair(NamedTuple):
    """The names of one type in OLD and in NEW.

    A name is empty if that side lacks the type, or if its root only holds definitions.
    """

    old: str = ""
    new: str = ""

    @property
    def name(self) -> str:
        """The name that a report shows."""
        return self.new or self.old


class Lineage:
    """Says what became of each named type of OLD."""

    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new = old, new
        self.schemas = (old, new)
        self.has_one_file = len(old.version.files) == len(new.version.files) == 1
        self.roots = self._root_pairs()
        """The root of each file that both sides have."""
        self.new_names = {name: name for name in old.types if name in new.types}
        """The name in NEW of each type that survives."""
        # A root stays the root whatever its title, unless it only points to a definition of its name.
        retitled = [root for root in self.roots if all(root) and root.old != root.new]
        self.new_names |= {root.old: root.new for root in retitled if not old.types[root.old].origin.pointer}
        self.renamed: dict[str, str] = {}
        # A type that only a renamed type uses is recognised once that one is.
        while renamed := self._find_renames():
            self.renamed |= renamed
            self.new_names |= renamed
        self.survivors = list(dict.fromkeys([*retitled, *map(TypePair._make, self.new_names.items())]))
        survivors_in_new = {survivor.new for survivor in self.survivors}
        self.removed = [name for name in old.types if name not in self.new_names]
        self.added = [name for name in new.types if name not in survivors_in_new]
        self.old_references, self.new_references = _references(old), _references(new)
        """For each definition, the definitions that it refers to."""
        self._old_users, self._new_users = _reversed(self.old_references), _reversed(self.new_references)

    def nodes(self, types: TypePair) -> tuple[Node, Node]:
        """Gives the type's node in OLD and in NEW, or the root where it has no name."""
        return self.old.types.get(types.old, self.old.root), self.new.types.get(types.new, self.new.root)

    def unchanged(self, apart_from: Container[str] = ()) -> set[str]:
        """Finds the definitions with identical rules on both sides, in all that they refer to as well."""
        old, new = self.old.definitions, self.new.definitions
        edited = [
            name
            for name in new
            if name in apart_from or name not in old or _rules(old[name]) != _rules(new[name])
        ]
        return new.keys() - reachable(self._new_users, edited).keys()

    def with_users(self, types: Iterable[TypePair]) -> list[TypePair]:
        """Lists the given types, then those that contain one of them on both sides, the nearest first."""
        types = list(types)
        old = reachable(self._old_users, (name for name, _ in types))
        new = reachable(self._new_users, (name for _, name in types))
        users = (user for user in self.survivors if user.old in old and user.new in new)
        return list(dict.fromkeys([*types, *sorted(users, key=lambda user: new[user.new])]))

    def _root_pairs(self) -> list[TypePair]:
        old, new = self.old, self.new
        if self.has_one_file:
            return [TypePair(old.root_name or "", new.root_name or "")]
        keys = (key for key in old.version.files if key in new.version.files)
        return [TypePair(old.roots.get(key, ""), new.roots.get(key, "")) for key in keys]

    def _find_renames(self) -> dict[str, str]:
        """Pairs the types that are still unpaired, where each resembles the other more than any third."""
        paired_in_new = {name: name for name in self.new_names.values()}
        old_names = [name for name in self.old.types if name not in self.new_names]
        new_names = [name for name in self.new.types if name not in paired_in_new]
        if not (old_names and new_names):
            return {}
        olds, news = _traits(self.old, old_names, self.new_names), _traits(self.new, new_names, paired_in_new)
        by_tags = group_by(news, lambda name: news[name].tags)
        scores = {
            (old, new): score
            for old, traits in olds.items()
            for new in by_tags.get(traits.tags, ())
            if (score := traits.likeness(news[new]))
        }
        scores_by_name = group_pairs((name, score) for names, score in scores.items() for name in names)
        best = {
            name: max(scored) for name, scored in scores_by_name.items() if scored.count(max(scored)) == 1
        }
        return {old: new for (old, new), score in scores.items() if best.get(old) == best.get(new) == score}


@dataclass(frozen=True)
class _Traits:
    """What a renamed type can be recognised by."""

    shape: Hashable
    """Its rules, without the names of other types that may have been renamed."""
    uses: frozenset[Hashable]
    """The places that refer to it."""
    members: frozenset[Hashable]
    """Its property names, or its listed values."""
    tags: Hashable
    """Its constant properties. Types that differ in these are never paired."""
    description: str | None

    def likeness(self, other: "_Traits") -> float:
        """Returns 0 unless the two can be taken for one type."""
        same_use = not self.uses.isdisjoint(other.uses)
        if self.shape == other.shape:
            # Equal rules alone prove little, as in two plain strings.
            same_description = bool(self.description) and self.description == other.description
            signs = sum([same_use, bool(self.members), same_description])
            return 1 + signs if signs else 0
        shared = len(self.members & other.members) / (len(self.members | other.members) or 1)
        return shared if same_use and shared >= _LEAST_LIKENESS else 0


def _traits(schema: Schema, names: list[str], new_names: Mapping[str, str]) -> dict[str, _Traits]:
    """Describes the named types. `new_names` has the name in NEW of each type that is paired already."""
    uses = group_pairs(
        (node.ref, (new_name, steps_to(node, schema.definitions[user])))
        for user, new_name in new_names.items()
        for node in nodes_by_definition(schema)[user]
        if node.ref
    )
    known_names = dict.fromkeys(schema.definitions, "") | dict(new_names)
    traits = {}
    for name in names:
        node = schema.types[name]
        parts = gather(schema, [node], {"allOf"})
        tags = {tag: values for tag, values in tags_of(schema, parts).items() if len(values) == 1}
        traits[name] = _Traits(
            shape=identity(with_new_names(node.plain(), known_names)),
            uses=frozenset(uses.get(name, ())),
            members=frozenset([*properties_of(parts), *map(identity, values_listed_in(parts))]),
            tags=identity(tags),
            description=node.get("description"),
        )
    return traits


def with_new_names(value: Json, names: Mapping[str, str]) -> Json:
    """Copies a schema so that each reference to one of the `names` is to its new name."""
    if names and isinstance(value, list):
        return [with_new_names(item, names) for item in value]
    if names and isinstance(value, dict):
        return {key: with_new_names(item, names) for key, item in value.items()}
    if isinstance(value, str) and value.startswith(REF_PREFIX):
        name = unquote(value.removeprefix(REF_PREFIX))
        return REF_PREFIX + names.get(name, name)
    return value


def _rules(node: Node) -> str:
    return json.dumps(node.plain(), sort_keys=True)


def _references(schema: Schema) -> dict[str, set[str]]:
    return {
        name: {node.ref for node in nodes if node.ref} for name, nodes in nodes_by_definition(schema).items()
    }


def _reversed(references: Mapping[str, set[str]]) -> dict[str, list[str]]:
    return group_pairs((target, name) for name, targets in references.items() for target in targets)


def reachable(edges: Mapping[str, Iterable[str]], starts: Iterable[str]) -> dict[str, int]:
    """Finds each name that can be reached, with the number of steps to it."""
    distances = dict.fromkeys(starts, 0)
    pending = deque(distances)
    while pending:
        name = pending.popleft()
        for target in edges.get(name, ()):
            if target not in distances:
                distances[target] = distances[name] + 1
                pending.append(target)
    return distances


@lru_cache(maxsize=2)
def nodes_by_definition(schema: Schema) -> dict[str, list[Node]]:
    """Lists each definition's own node, and then all below it. References are not followed."""
    return {name: list(root.walk()) for name, root in schema.definitions.items()}


def all_nodes(schema: Schema) -> Iterator[Node]:
    """Yields the nodes of every definition."""
    return chain.from_iterable(nodes_by_definition(schema).values())


def nodes_by_property(
    schema: Schema, root: Node, follows: Callable[[str, str], bool], skipped: Container[int] = ()
) -> Iterator[tuple[str, Node]]:
    """Yields each node below the root, with the name of the nearest property around it.

    `follows` gets that name and a named type that is referred to there, and says whether to enter the type.
    """
    pending, seen = [("", root)], set()
    while pending:
        name, node = pending.pop()
        if (name, id(node)) not in seen and id(node) not in skipped:
            seen.add((name, id(node)))
            yield name, node
            pending += node.get("properties", {}).items()
            pending += ((name, child) for child in node.children(_ALL_BUT_PROPERTIES))
            if node.ref and (node.ref not in schema.types or follows(name, node.ref)):
                pending.append((name, schema.definitions[node.ref]))


def steps_to(node: Node, root: Node) -> tuple[str, ...]:
    """Gives the steps from a definition to a node in it, without the positions in lists, which shift."""
    steps = node.origin.pointer.removeprefix(root.origin.pointer).split("/")
    return tuple(step for step in steps if not step.isdecimal())


def values_listed_in(nodes: Iterable[Node]) -> list[Json]:
    """Collects the values that the nodes have under `enum` or `const`."""
    return [value for node in nodes for value in listed_values(node)]
