"""Walks OLD and NEW side by side, to find where they were edited."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from specmill.core.phrases import say
from specmill.diff.edits.keywords import annotation_edits, assertion_edits, changed_kinds, type_edit
from specmill.diff.edits.members import array_observations, object_observations
from specmill.diff.edits.unions import condition_observations, union_observations, wrapping_observations
from specmill.diff.edits.views import (
    UNIONS,
    Declared,
    Edit,
    Fork,
    Loose,
    Observation,
    Pair,
    Route,
    SpotScope,
    View,
)
from specmill.diff.rules import Words
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Term
from specmill.diff.solver.translate import Translator
from specmill.schema.keywords import DECLARING
from specmill.schema.model import Node, gather

_MOST_EXTRA_SCOPES = 20_000


@dataclass(frozen=True)
class Spot:
    """A pair, and the way to it from a named type."""

    pair: Pair
    way: tuple["Spot", Route] | None = None

    @property
    def routes(self) -> list[Route]:
        return [*self.way[0].routes, self.way[1]] if self.way else []

    @property
    def path(self) -> tuple[str, ...]:
        """The property names from the type down to the spot."""
        return tuple(route.name for route in self.routes if route.name is not None)

    def here(self, term: Term, lost: bool) -> Term:
        """The value at this spot satisfies the term, and is valid on one side only."""
        old, new = self.pair.old.term, self.pair.new.term
        return term if self.pair.rough else term & (old & ~new if lost else new & ~old)

    def embed(self, term: Term, lost: bool) -> Term:
        """The same for the whole document, and for each value on the way down to this spot."""
        term = self.here(term, lost)
        if not self.way:
            return term
        outer, route = self.way
        if route.union:
            # A value that another branch takes in is rejected, if at all, for another edit.
            term &= ~route.union[1 if lost else 0]
        return outer.embed(route.exists(term), lost)


class Alignment:
    """Pairs the spots of two schemas, and lists the edits at each."""

    def __init__(
        self, old: Translator, new: Translator, solver: Solver, successors: Mapping[str, str]
    ) -> None:
        """`successors` gives the name in NEW of each named type that survives."""
        self._old, self._new, self._solver, self._successors = old, new, solver, successors
        self._lasting = {name: name for name in successors.values()} | dict(successors)
        self._pairs: dict[Hashable, Pair] = {}
        self._spots: set[Hashable] = set()
        self._observations: dict[Pair, list[Observation]] = {}

    @property
    def _is_crowded(self) -> bool:
        """Whether nested unions have made too many pairs to go on telling them apart by scope.

        If so, a document that uses a newly declared property may count as a break, to be safe.
        """
        return len(self._pairs) - len(self._spots) > _MOST_EXTRA_SCOPES

    def start(self, old: Node, new: Node) -> Pair:
        """The pair for whole documents of a type, given its node on each side."""
        return self._pair(
            [old], [new], (SpotScope(self._old.schema, [old]), SpotScope(self._new.schema, [new]))
        )

    def spots(self, start: Pair) -> Iterator[tuple[Spot, list[Edit]]]:
        """Each pair below a type, by its shortest way. The types that both sides refer to are not entered."""
        pending, entered = deque([Spot(start)]), set()
        while pending:
            spot = pending.popleft()
            if spot.pair in entered:
                continue
            observations = self._observations_of(spot.pair)
            yield spot, [each for each in observations if isinstance(each, Edit)]
            routes = [each for each in observations if isinstance(each, Route)]
            routes += (route for each in observations if isinstance(each, Fork) for route in each.routes)
            for route in routes:
                if route.old or route.new:
                    entered.add(spot.pair)
                    pending.append(Spot(self._follow(spot.pair, route), (spot, route)))

    def unaware(self, pair: Pair) -> Term:
        """Holds for the values that use no optional property which NEW declares for the first time."""
        if pair.old.term is pair.new.term or not pair.new.nodes or self._is_crowded:
            return pair.logic.true
        # OLD knew every name in an object that its `enum` or `const` spells out.
        if pair.old.scope.lists_containers:
            return pair.logic.true
        # All plain references to a type get one term, so that the solver sees that it has been there before.
        if pair.old.is_only() and pair.new.is_only():
            return pair.logic.all(self._unaware_of_shared(pair))
        return pair.logic.ref(
            pair, lambda: pair.logic.all([*self._unaware_of_shared(pair), *self._unaware(pair)])
        )

    def _unaware_of_shared(self, pair: Pair) -> Iterator[Term]:
        old, new = pair.old, pair.new
        for name in old.shared:
            before, after = old.side.schema.types[name], new.side.schema.types[self._successors[name]]
            if (was := old.side.definition(name)) is not new.side.definition(self._successors[name]):
                unaware = self.unaware(self._pair([before], [after], (old.scope, new.scope)))
                # In a rough pair the type may be just one of several branches.
                yield ~was | unaware if pair.rough else unaware

    def _unaware(self, pair: Pair) -> Iterator[Term]:
        for observation in self._observations_of(pair):
            if isinstance(observation, Declared):
                yield ~pair.logic.has(observation.name)
            elif isinstance(observation, Route):
                yield ~observation.exists(~self.unaware(self._follow(pair, observation)))
            elif isinstance(observation, Fork):
                inner = [self._follow(pair, route) for route in observation.routes]
                yield pair.logic.any(
                    [observation.others, *(each.old.term & self.unaware(each) for each in inner)]
                )

    def _follow(self, pair: Pair, route: Route) -> Pair:
        return self._pair(route.old, route.new, route.scopes, pair, route.rough or pair.rough)

    def _pair(
        self,
        old: Sequence[Node],
        new: Sequence[Node],
        scopes: tuple[SpotScope, SpotScope],
        parent: Pair | None = None,
        rough: bool = False,
    ) -> Pair:
        spot = (tuple(map(id, old)), tuple(map(id, new)), rough)
        self._spots.add(spot)
        if self._is_crowded:
            scopes = SpotScope(self._old.schema, old), SpotScope(self._new.schema, new)
        key = (spot, scopes[0].key, scopes[1].key)
        if key not in self._pairs:
            through = DECLARING if rough else {"allOf"}
            theirs = {part.ref for part in gather(self._new.schema, new, through)}
            ours = (part.ref for part in gather(self._old.schema, old, through) if part.ref)
            shared = {
                name: self._successors[name]
                for name in ours
                if name in self._successors and self._successors[name] in theirs
            }
            around = (parent.old.place, parent.new.place) if parent else (old[0].origin, new[0].origin)
            self._pairs[key] = Pair(
                View(self._old, old, scopes[0], around[0], shared),
                View(self._new, new, scopes[1], around[1], set(shared.values())),
                self._solver,
                self._lasting,
                rough,
            )
        return self._pairs[key]

    def _observations_of(self, pair: Pair) -> list[Observation]:
        if pair not in self._observations:
            self._observations[pair] = [] if pair.old.is_same(pair.new) else list(_find(pair))
        return self._observations[pair]


def _find(pair: Pair) -> Iterator[Observation]:
    old, new, logic = pair.old, pair.new, pair.logic
    if old.is_false or new.is_false:
        if not pair.rough:
            words = say(Words.FORBIDDEN if new.is_false else Words.ALLOWED)
            yield Edit(words, new.place, None, ("value-forbidden", logic.true), ("value-allowed", logic.true))
        return
    if not pair.rough and (wrapping := wrapping_observations(pair)):
        yield from wrapping
        return
    if pair.rough:
        branching: list[Observation] = [Loose(old.children(*DECLARING), new.children(*DECLARING))]
    else:
        branching = [*union_observations(pair), *condition_observations(pair)]
    yield from branching
    unmatched = [each for each in branching if isinstance(each, Loose)]
    loose = Loose(
        old.opened(node for each in unmatched for node in each.old),
        new.opened(node for each in unmatched for node in each.new),
    )
    yield from _deprecation(pair, loose)
    lost: list[str] = []
    gained: list[str] = []
    if not pair.rough:
        if len(old.written(*UNIONS)) != len(new.written(*UNIONS)) or old.demand("type") is not new.demand(
            "type"
        ):
            lost, gained = changed_kinds(pair)
        if lost or gained:
            yield type_edit(pair, lost, gained)
        yield from assertion_edits(pair, ~logic.any(map(logic.of_kind, lost + gained)))
    yield from annotation_edits(pair)
    # Where any value was allowed and is no longer, the details of the new type would add nothing.
    if lost and old.term is logic.true and not old.scope.key:
        return
    if "object" not in lost + gained:
        yield from object_observations(pair, loose)
    if "array" not in lost + gained:
        yield from array_observations(pair)


def _deprecation(pair: Pair, loose: Loose) -> Iterator[Edit]:
    before, after = (
        [node.place("deprecated") for node in nodes if "deprecated" in node]
        for nodes in ((*pair.old.parts, *loose.old), (*pair.new.parts, *loose.new))
    )
    if after and not before:
        yield Edit(say(Words.DEPRECATED), after[0], otherwise="deprecated")
    elif pair.old.written("deprecated") and not after:
        yield Edit(say(Words.DEPRECATION_ENDED), None, before[0], otherwise="deprecation-ended")
