"""Walks OLD and NEW side by side, pairs what they say about each location, and lists the edits there."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from specmill.diff.edits.keywords import keyword_observations
from specmill.diff.edits.unions import condition_observations, union_observations, wrapping_observations
from specmill.diff.edits.views import (
    Claim,
    Edit,
    Fork,
    LocationScope,
    Observation,
    Pair,
    Route,
    Unmatched,
    View,
)
from specmill.diff.rules import Rule
from specmill.diff.solver import Solver, Term, Translator
from specmill.schema.keywords import DECLARING
from specmill.schema.model import Node, gather

_MOST_EXTRA_SCOPES = 20_000


@dataclass(frozen=True, eq=False)
class Location:
    """A location in the documents of a named type."""

    pair: Pair
    outer: tuple["Location", ...] = ()
    """The locations that lead to this one, from the whole document down."""
    routes: tuple[Route, ...] = ()
    """The route that leaves each of those."""

    @property
    def path(self) -> tuple[str, ...]:
        """The property names from the type down to here."""
        return tuple(route.name for route in self.routes if route.name is not None)

    def here(self, term: Term, lost: bool) -> Term:
        """Holds for a value here that satisfies the term and is `lost`, or else valid in NEW only."""
        old, new = self.pair.old.term, self.pair.new.term
        return term if self.pair.approximate else term & (old & ~new if lost else new & ~old)

    def in_document(self, term: Term, lost: bool) -> Term:
        """Like `here`, for a whole document. Each value around this one must be lost or gained as well."""
        term = self.here(term, lost)
        for outer, route in zip(reversed(self.outer), reversed(self.routes), strict=True):
            if route.union:
                # If another branch accepts the value, only another edit can make the document invalid.
                term &= ~route.union[1 if lost else 0]
            term = outer.here(route.exists(term), lost)
        return term


class Alignment:
    """Pairs the locations of two schemas, and lists the edits at each."""

    def __init__(
        self, old: Translator, new: Translator, solver: Solver, new_names: Mapping[str, str]
    ) -> None:
        """`new_names` gives the name in NEW of each named type that survives."""
        self._old, self._new, self._solver, self._new_names = old, new, solver, new_names
        self._by_either_name = {name: name for name in new_names.values()} | dict(new_names)
        self._pairs: dict[Hashable, Pair] = {}
        self._unscoped_keys: set[Hashable] = set()
        self._observations = cache(lambda pair: list(_observe(pair)))

    @property
    def _is_crowded(self) -> bool:
        """Whether nested unions have made too many pairs to go on telling them apart by scope.

        If so, a document that uses a newly declared property may count as a break, to be safe.
        """
        return len(self._pairs) - len(self._unscoped_keys) > _MOST_EXTRA_SCOPES

    def start(self, old: Node, new: Node) -> Pair:
        """Gives the pair for whole documents of a type, from its node on each side."""
        scopes = LocationScope(self._old.schema, [old]), LocationScope(self._new.schema, [new])
        return self._pair([old], [new], scopes)

    def locations(self, start: Pair) -> Iterator[tuple[Location, list[Edit]]]:
        """Yields each location in a type with its edits, breadth first. Shared types are not entered."""
        pending, entered = deque([Location(start)]), set()
        while pending:
            location = pending.popleft()
            if location.pair in entered:
                continue
            observations = self._observations(location.pair)
            yield location, [edit for edit in observations if isinstance(edit, Edit)]
            routes = [route for route in observations if isinstance(route, Route)]
            routes += (route for fork in observations if isinstance(fork, Fork) for route in fork.routes)
            for route in routes:
                if route.old or route.new:
                    entered.add(location.pair)
                    inner = self._follow(location.pair, route)
                    pending.append(Location(inner, (*location.outer, location), (*location.routes, route)))

    def avoids_new_names(self, pair: Pair) -> Term:
        """Holds for the values that use no optional property which NEW declares for the first time."""
        is_trivial = pair.old.term is pair.new.term or not pair.new.nodes
        # OLD knew every name in an object that its `enum` or `const` spells out.
        if is_trivial or self._is_crowded or pair.old.scope.lists_containers:
            return pair.logic.true
        # All plain references to a type get one term, so that the solver sees that it has been there before.
        if pair.old.is_only() and pair.new.is_only():
            return pair.logic.all(self._avoided_in_shared(pair))
        return pair.logic.ref(
            pair, lambda: pair.logic.all([*self._avoided_in_shared(pair), *self._avoided_in_parts(pair)])
        )

    def _avoided_in_shared(self, pair: Pair) -> Iterator[Term]:
        """Yields the terms of `avoids_new_names` for the named types that both sides refer to."""
        for old_name in pair.old.shared:
            new_name = self._new_names[old_name]
            old_term = self._old.definition(old_name)
            if old_term is not self._new.definition(new_name):
                old, new = self._old.schema.types[old_name], self._new.schema.types[new_name]
                avoids = self.avoids_new_names(self._pair([old], [new], (pair.old.scope, pair.new.scope)))
                # In an approximate pair the type may be just one of several branches.
                yield ~old_term | avoids if pair.approximate else avoids

    def _avoided_in_parts(self, pair: Pair) -> Iterator[Term]:
        """Yields the terms of `avoids_new_names` for the pair's own properties, members and branches."""
        for observation in self._observations(pair):
            match observation:
                case Edit(is_new_optional=True, name=str(name)):
                    yield ~pair.logic.has(name)
                case Route():
                    yield ~observation.exists(~self.avoids_new_names(self._follow(pair, observation)))
                case Fork(routes, others):
                    branches = [self._follow(pair, route) for route in routes]
                    edited = (branch.old.term & self.avoids_new_names(branch) for branch in branches)
                    yield pair.logic.any([others, *edited])

    def _follow(self, pair: Pair, route: Route) -> Pair:
        return self._pair(route.old, route.new, route.scopes, pair, route.approximate or pair.approximate)

    def _pair(
        self,
        old: Sequence[Node],
        new: Sequence[Node],
        scopes: tuple[LocationScope, LocationScope],
        parent: Pair | None = None,
        approximate: bool = False,
    ) -> Pair:
        """Returns the one pair for these nodes and scopes, and makes it on first use."""
        unscoped_key = (tuple(map(id, old)), tuple(map(id, new)), approximate)
        self._unscoped_keys.add(unscoped_key)
        if self._is_crowded:
            scopes = LocationScope(self._old.schema, old), LocationScope(self._new.schema, new)
        key = (unscoped_key, scopes[0].key, scopes[1].key)
        if key not in self._pairs:
            through = DECLARING if approximate else {"allOf"}
            new_refs = {part.ref for part in gather(self._new.schema, new, through)}
            old_refs = (part.ref for part in gather(self._old.schema, old, through) if part.ref)
            shared = {
                name: self._new_names[name]
                for name in old_refs
                if name in self._new_names and self._new_names[name] in new_refs
            }
            around = (parent.old.place, parent.new.place) if parent else (old[0].origin, new[0].origin)
            self._pairs[key] = Pair(
                View(self._old, old, scopes[0], around[0], shared),
                View(self._new, new, scopes[1], around[1], set(shared.values())),
                self._solver,
                self._by_either_name,
                approximate,
            )
        return self._pairs[key]


def _observe(pair: Pair) -> Iterator[Observation]:
    """Compares the two views of a pair: first their unions and conditions, and then all other keywords."""
    old, new = pair.old, pair.new
    if old.is_same(new):
        return
    if any(part.is_false for part in (*old.parts, *new.parts)):
        if not pair.approximate:
            rule = Rule.VALUE_FORBIDDEN if any(part.is_false for part in new.parts) else Rule.VALUE_ALLOWED
            lost, gained = (
                Claim(Rule.VALUE_FORBIDDEN, pair.logic.true),
                Claim(Rule.VALUE_ALLOWED, pair.logic.true),
            )
            yield Edit(rule.say(), new.place, None, lost, gained)
        return
    if pair.approximate:
        branching: list[Observation] = [Unmatched(old.children(*DECLARING), new.children(*DECLARING))]
    elif wrapping := wrapping_observations(pair):
        yield from wrapping
        return
    else:
        branching = [*union_observations(pair), *condition_observations(pair)]
    yield from branching
    groups = [group for group in branching if isinstance(group, Unmatched)]
    unmatched = Unmatched(
        old.declaring_nodes(node for group in groups for node in group.old),
        new.declaring_nodes(node for group in groups for node in group.new),
    )
    yield from keyword_observations(pair, unmatched)
