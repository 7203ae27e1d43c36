"""Which named types of OLD live on in NEW, and which refer to which."""

import json
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import TypeAlias

from specmill.diff.judging.contents import nodes_by_definition
from specmill.diff.judging.renames import find_renames
from specmill.schema.model import Node, Schema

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
