"""Which named types of OLD live on in NEW, and which refer to which."""

from collections import deque
from collections.abc import Iterable, Mapping

from specmill.schema.model import Schema
from specmill.schema.values import identity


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
    return {name: {node.ref for node in root.walk() if node.ref} for name, root in schema.definitions.items()}


def _reversed(references: Mapping[str, set[str]]) -> dict[str, list[str]]:
    users: dict[str, list[str]] = {}
    for name, targets in references.items():
        for target in targets:
            users.setdefault(target, []).append(name)
    return users


def _own_root(schema: Schema) -> str | None:
    """The root's name, unless the root only points to a definition of that name."""
    return schema.root_name if schema.types.get(schema.root_name or "") is schema.root else None


class Lineage:
    def __init__(self, old: Schema, new: Schema) -> None:
        self._old, self._new = old, new
        self.successors = {name: name for name in old.types if name in new.types}
        """The name in NEW of each type that survives. The root stays the root whatever its title."""
        self.survivors = list(self.successors.items())
        if old.root_name and new.root_name and old.root_name != new.root_name:
            if own := _own_root(old):
                self.successors[own] = new.root_name
            self.survivors = list(dict.fromkeys([(old.root_name, new.root_name), *self.successors.items()]))
        heirs = {name for _, name in self.survivors}
        self.removed = [name for name in old.types if name not in self.successors]
        references = _references(new)
        used = reachable(references, heirs)
        self.added = [name for name in new.types if name not in used]
        self.extracted = [name for name in new.types if name in used and name not in heirs]
        self._old_users, self._new_users = _reversed(_references(old)), _reversed(references)

    def unchanged(self) -> set[str]:
        """The definitions that demand the same, word for word, as does all that they refer to."""
        old, new = self._old.definitions, self._new.definitions
        edited = [n for n in new if n not in old or identity(old[n].plain()) != identity(new[n].plain())]
        return new.keys() - reachable(self._new_users, edited).keys()

    def users(self, survivors: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """The given types, then those that contain one of them on both sides, the nearest first."""
        survivors = list(survivors)
        old = reachable(self._old_users, (name for name, _ in survivors))
        new = reachable(self._new_users, (name for _, name in survivors))
        others = (each for each in self.survivors if each[0] in old and each[1] in new)
        return list(dict.fromkeys([*survivors, *sorted(others, key=lambda each: new[each[1]])]))
