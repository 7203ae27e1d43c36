"""Finds the types that only changed their name, among those that one side has and the other lacks."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from specmill.diff.judging.contents import nodes_by_definition, way_to
from specmill.schema.model import REF_PREFIX, Schema
from specmill.schema.nodes import gather, listed_values, properties_of, tags_of
from specmill.schema.values import Json, identity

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
