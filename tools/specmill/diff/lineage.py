"""The nodes within each definition of a schema, which several steps of a diff look through.

Finds the types that only changed their name, among those that one side has and the other lacks.

Which named types of OLD live on in NEW, and which refer to which.
"""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TypeAlias
from urllib.parse import unquote

from specmill.schema import keywords
from specmill.schema.model import REF_PREFIX, Node, Schema, gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, identity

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


_LEAST_LIKENESS = 0.75


@dataclass(frozen=True)
class _Traits:
    """What a type can be recognised by."""

    shape: Hashable
    """Its rules, with the names of other types that may have been renamed left out."""
    uses: frozenset[Hashable]
    """The places that refer to it."""
    members: frozenset[Hashable]
    """Its property names, or its listed values."""
    tags: Hashable
    description: str | None

    def likeness(self, other: "_Traits") -> float:
        """0 unless the two can be taken for one type. The same rules alone prove little of a plain string."""
        same_use = not self.uses.isdisjoint(other.uses)
        if self.shape == other.shape:
            signs = [
                same_use,
                bool(self.members),
                bool(self.description) and self.description == other.description,
            ]
            return 1 + sum(signs) if any(signs) else 0
        shared = len(self.members & other.members) / (len(self.members | other.members) or 1)
        return shared if same_use and shared >= _LEAST_LIKENESS else 0


def find_renames(old: Schema, new: Schema, successors: Mapping[str, str]) -> dict[str, str]:
    """The new name of each renamed type. `successors` has the types that are already known to live on."""
    known = dict(successors)
    # A type that only a renamed type uses is recognised once that one is.
    while True:
        heirs = {name: name for name in known.values()}
        lost = [name for name in old.types if name not in known]
        fresh = [name for name in new.types if name not in heirs]
        found = _best_pairs(_traits(old, lost, known), _traits(new, fresh, heirs)) if lost and fresh else {}
        if not found:
            return {name: heir for name, heir in known.items() if name not in successors}
        known |= found


def _best_pairs(olds: dict[str, _Traits], news: dict[str, _Traits]) -> dict[str, str]:
    """The pairs in which each type resembles the other more than it does any third."""
    by_tags = defaultdict(list)
    for name, traits in news.items():
        by_tags[traits.tags].append(name)
    scores = {
        (old, new): score
        for old, traits in olds.items()
        for new in by_tags[traits.tags]
        if (score := traits.likeness(news[new]))
    }
    best: dict[str, float] = defaultdict(float)
    for pair, score in scores.items():
        best.update((name, max(best[name], score)) for name in pair)
    ties = Counter(name for pair, score in scores.items() for name in pair if score == best[name])
    return {
        old: new
        for (old, new), score in scores.items()
        if best[old] == best[new] == score and ties[old] == ties[new] == 1
    }


def _traits(schema: Schema, names: list[str], lasting: Mapping[str, str]) -> dict[str, _Traits]:
    uses: dict[str, set[Hashable]] = {name: set() for name in names}
    for user, heir in lasting.items():
        nodes = nodes_by_definition(schema)[user]
        for node in nodes:
            if node.ref in uses:
                uses[node.ref].add((heir, way_to(node, nodes[0])))
    known_names = dict.fromkeys(schema.definitions, "") | dict(lasting)
    traits = {}
    for name in names:
        node = schema.types[name]
        parts = gather(schema, [node], {"allOf"})
        members = [
            *properties_of(parts),
            *(identity(value) for part in parts for value in listed_values(part)),
        ]
        tags = {tag: values for tag, values in tags_of(schema, parts).items() if len(values) == 1}
        shape = identity(with_new_names(node.plain(), known_names))
        traits[name] = _Traits(
            shape, frozenset(uses[name]), frozenset(members), identity(tags), node.get("description")
        )
    return traits


def with_new_names(value: Json, names: Mapping[str, str]) -> Json:
    """A schema in which each reference to one of the `names` is to its new name."""
    if names and isinstance(value, list):
        return [with_new_names(item, names) for item in value]
    if names and isinstance(value, dict):
        return {key: with_new_names(item, names) for key, item in value.items()}
    if isinstance(value, str) and value.startswith(REF_PREFIX):
        name = unquote(value.removeprefix(REF_PREFIX))
        return REF_PREFIX + names.get(name, name)
    return value


Survivor: TypeAlias = tuple[str, str]
"""The names of a type in OLD and in NEW."""

NO_TYPE = ""
"""In place of a name: a root that only holds definitions, or a type that this side lacks."""


def reachable(edges: Mapping[str, Iterable[str]], starts: Iterable[str]) -> dict[str, int]:
    """Each name that can be reached, with the number of steps to it."""
    distances = dict.fromkeys(starts, 0)
    pending = deque(distances)
    while pending:
        name = pending.popleft()
        for target in edges.get(name, ()):
            if target not in distances:
                distances[target] = distances[name] + 1
                pending.append(target)
    return distances


def _references(schema: Schema) -> dict[str, set[str]]:
    return {
        name: {node.ref for node in nodes if node.ref} for name, nodes in nodes_by_definition(schema).items()
    }


def _reversed(references: Mapping[str, set[str]]) -> dict[str, list[str]]:
    users: dict[str, list[str]] = {}
    for name, targets in references.items():
        for target in targets:
            users.setdefault(target, []).append(name)
    return users


def _rules(node: Node) -> str:
    return json.dumps(node.plain(), sort_keys=True)


def _root_pairs(old: Schema, new: Schema) -> Iterator[Survivor]:
    """The root of each file that both sides have. One that only holds definitions is `NO_TYPE`."""
    if len(old.version.files) == len(new.version.files) == 1:
        yield old.root_name or NO_TYPE, new.root_name or NO_TYPE
        return
    for key in old.version.files:
        if key in new.version.files:
            yield old.roots.get(key, NO_TYPE), new.roots.get(key, NO_TYPE)


class Lineage:
    """Pairs the named types of two schemas."""

    def __init__(self, old: Schema, new: Schema) -> None:
        self._old, self._new = old, new
        self.successors = {name: name for name in old.types if name in new.types}
        """The name in NEW of each type that survives."""
        self.roots = list(_root_pairs(old, new))
        # A root stays the root whatever its title, unless it only points to a definition of its name.
        retitled = [(was, now) for was, now in self.roots if was and now and was != now]
        self.successors |= {was: now for was, now in retitled if not old.types[was].origin.pointer}
        self.renamed = find_renames(old, new, self.successors)
        self.successors |= self.renamed
        self.survivors = list(dict.fromkeys([*retitled, *self.successors.items()]))
        heirs = {name for _, name in self.survivors}
        self.removed = [name for name in old.types if name not in self.successors]
        self.fresh = [name for name in new.types if name not in heirs]
        """The types that only NEW has."""
        self.references = _references(old), _references(new)
        """For OLD and for NEW, the definitions that each definition refers to."""
        self._old_users, self._new_users = map(_reversed, self.references)

    def unchanged(self, apart_from: Container[str] = ()) -> set[str]:
        """The definitions that demand the same, word for word, as does all that they refer to."""
        old, new = self._old.definitions, self._new.definitions
        edited = [n for n in new if n in apart_from or n not in old or _rules(old[n]) != _rules(new[n])]
        return new.keys() - reachable(self._new_users, edited).keys()

    def users(self, survivors: Iterable[Survivor]) -> list[Survivor]:
        """The given types, then those that contain one of them on both sides, the nearest first."""
        survivors = list(survivors)
        old = reachable(self._old_users, (name for name, _ in survivors))
        new = reachable(self._new_users, (name for _, name in survivors))
        others = (each for each in self.survivors if each[0] in old and each[1] in new)
        return list(dict.fromkeys([*survivors, *sorted(others, key=lambda each: new[each[1]])]))
