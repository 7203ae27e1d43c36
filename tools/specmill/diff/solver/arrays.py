"""Finds an array with given items, counts of matching items, and with or without a repeated item."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from itertools import combinations, islice
from typing import Any, NamedTuple

from specmill.diff.solver.answers import MOST_MEMBERS, TOO_LARGE, Answer, Doubts, Found
from specmill.diff.solver.finder import Finder
from specmill.diff.solver.terms import Term, size_bounds
from specmill.schema.values import Json, identity

_PLENTY = 100


class _Option(NamedTuple):
    """One way to choose an item: what it must satisfy, and which counters that may move."""

    term: Term
    counted: tuple[bool, ...]


def find_array(atoms: list[Term], solver: Finder) -> Answer:
    """The shortest array that satisfies all the atoms."""
    return _Arrays(atoms, solver).find()


class _Arrays:
    def __init__(self, atoms: list[Term], solver: Finder) -> None:
        self._solver, self._atoms = solver, atoms
        self._least, self._most = size_bounds(atoms)
        self._least = max([self._least, *(a.args[0] + 1 for a in atoms if a.op == "at" and a.positive)])
        self._counters = [a for a in atoms if a.op == "count" and (a.positive or a.args[2] > 1)]
        self._unique = next((atom.positive for atom in atoms if atom.op == "unique"), None)
        # From this index on, all positions are alike.
        self._tail = max((a.args[0] + (a.op == "at") for a in atoms if a.op in ("at", "count")), default=0)
        self._options: dict[int, list[_Option]] = {}
        self._doubts = Doubts()

    def find(self) -> Answer:
        needed = [atom.args[0] + atom.args[2] for atom in self._counters if atom.positive]
        if max([self._least, *needed]) > self._most:
            return None
        if self._least - self._tail > MOST_MEMBERS:
            return TOO_LARGE if self._is_endless() else None
        if self._unique is False:
            candidates = self._with_twins()
        else:
            candidates = self._with_distinct_items() if self._unique else map(self._values, self._shapes({}))
        return next((Found(items) for items in candidates if items is not None), self._doubts.first)

    def _item(self, index: int) -> Term:
        return self._solver.logic.all(
            atom.args[1] if atom.positive else ~atom.args[1]
            for atom in self._atoms
            if (atom.op == "at" and atom.args[0] == index)
            or (atom.op == "count" and atom.args[0] <= index and atom not in self._counters)
        )

    def _split(self, item: Term, index: int) -> list[_Option]:
        """An item helps a lower bound if it surely matches, and spares an upper one if it surely fails."""
        options = [_Option(item, ())] if self._solver.find(item) is not None else []
        for counter in self._counters:
            start, matched, _ = counter.args
            wider = []
            for term, counted in options:
                sure = term & (matched if counter.positive else ~matched)
                if start <= index and self._solver.find(sure) is not None:
                    wider.append(_Option(sure, (*counted, counter.positive)))
                wider.append(_Option(term, (*counted, start <= index and not counter.positive)))
            self._solver.budget.spend(len(wider))
            options = wider
        return options

    def _options_at(self, index: int) -> list[_Option]:
        index = min(index, self._tail)
        if index not in self._options:
            self._options[index] = self._split(self._item(index), index)
        return self._options[index]

    def _shapes(self, fixed: dict[int, _Option], distinct: bool = False) -> Iterator[list[Term]]:
        """Lists of item terms that meet the counters, the shortest first."""
        least = max([self._least, *(index + 1 for index in fixed)])
        enough = max(least, self._tail)
        most = min(self._most, enough + sum(atom.args[2] for atom in self._counters if atom.positive))
        pending: deque[tuple[int, tuple[int, ...], Any]] = deque([(0, (0,) * len(self._counters), None)])
        seen: set[Hashable] = set()
        while pending:
            length, counts, chain = pending.popleft()
            pairs = list(zip(counts, self._counters, strict=True))
            if length >= least and all(count == atom.args[2] for count, atom in pairs if atom.positive):
                yield _unrolled(chain)
            if length >= MOST_MEMBERS and length < most:
                self._doubts.found(TOO_LARGE)
                return
            for term, counted in (
                () if length >= most else [fixed[length]] if length in fixed else self._options_at(length)
            ):
                self._solver.budget.spend()
                moved = tuple(
                    min(n + more, atom.args[2]) for (n, atom), more in zip(pairs, counted, strict=True)
                )
                if any(
                    n == atom.args[2] and not atom.positive
                    for n, atom in zip(moved, self._counters, strict=True)
                ):
                    continue
                shape = _unrolled((chain, term)) if distinct else []
                state = (min(length + 1, enough), moved, frozenset(Counter(shape).items()))
                if state not in seen and self._matched(shape) is not None:
                    seen.add(state)
                    pending.append((length + 1, moved, (chain, term)))

    def _values(self, shape: list[Term]) -> list[Json] | None:
        values = [found.value for term in shape if (found := self._doubts.found(self._solver.find(term)))]
        return values if len(values) == len(shape) else None

    def _with_twins(self) -> Iterator[list[Json] | None]:
        for first, second in combinations(range(self._tail + 2), 2):
            for term, counted in self._split(self._item(first) & self._item(second), second):
                early = tuple(
                    more and atom.args[0] <= first for more, atom in zip(counted, self._counters, strict=True)
                )
                yield from map(
                    self._values, self._shapes({first: _Option(term, early), second: _Option(term, counted)})
                )

    def _with_distinct_items(self) -> Iterator[list[Json] | None]:
        for shape in islice(self._shapes({}), 1):
            yield self._matched(shape)
            if self._counters:
                yield from map(self._matched, self._shapes({}, distinct=True))

    def _is_endless(self) -> bool:
        """Whether there may be enough items for an array that is too long to build."""
        values = list(islice(self._solver.distinct(self._item(self._tail)), _PLENTY if self._unique else 1))
        return len(values) == (_PLENTY if self._unique else 1) or not all(
            isinstance(v, Found) for v in values
        )

    def _matched(self, shape: list[Term]) -> list[Json] | None:
        """A different value for each term: a bipartite matching, by augmenting paths."""
        pools = {term: self._solver.distinct(term) for term in shape}
        drawn: dict[Term, list[Found]] = {term: [] for term in shape}
        holders: dict[Hashable, int] = {}
        values: list[Json] = [None] * len(shape)

        def give(index: int, value: Json) -> bool:
            holders[identity(value)], values[index] = index, value
            return True

        def assign(index: int, tried: set[Hashable]) -> bool:
            term = shape[index]
            for found in filter(None, map(self._doubts.found, pools[term])):
                drawn[term].append(found)
                if identity(found.value) not in holders:
                    return give(index, found.value)
            for found in drawn[term]:
                self._solver.budget.spend()
                if (key := identity(found.value)) not in tried and shape[holders[key]] is not term:
                    tried.add(key)
                    if assign(holders[key], tried):
                        return give(index, found.value)
            return False

        return values if all(assign(index, set()) for index in range(len(shape))) else None


def _unrolled(chain: Any) -> list[Term]:
    terms = []
    while chain:
        chain, term = chain
        terms.append(term)
    return terms[::-1]
