"""Finds a number within bounds, with divisors and non-divisors, in exact arithmetic.

Finds an object with some properties, without others, and within a size.

Finds an array with given items, counts of matching items, and with or without a repeated item.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from itertools import chain, combinations, count, islice
from typing import Any, NamedTuple, TypeAlias

from specmill.core.phrases import say
from specmill.diff.solver.terms import (
    MOST_MEMBERS,
    TOO_LARGE,
    Answer,
    Budget,
    Doubt,
    Doubts,
    Finder,
    Found,
    Term,
    Unknown,
    magnitude,
    size_bounds,
)
from specmill.schema.values import Json, exact, identity

_GRIDS = [Fraction(1), Fraction(1, 2), *(Fraction(1, 10**digits) for digits in range(1, 330))]
_MOST_MISSES = 20


def find_number(atoms: list[Term], budget: Budget) -> Answer:
    """The roundest number that satisfies all the atoms."""

    def having(op: str, positive: bool) -> list[Term]:
        return [atom for atom in atoms if atom.op == op and atom.positive == positive]

    low, low_open = max((atom.args for atom in having("above", True)), default=(None, False))
    high, high_closed = min((atom.args for atom in having("above", False)), default=(None, True))
    divisors = [Fraction(atom.args[0]) for atom in having("multiple", True)]
    non_divisors = [atom.args[0] for atom in having("multiple", False)]
    excluded = {magnitude(value) for atom in having("enum", False) for value in atom.args[0]}
    excluded |= {bound for bound, is_open in ((low, low_open), (high, not high_closed)) if is_open}

    if low is not None and high is not None and low > high:
        return None
    if divisors:
        grids = [reduce(_least_common_multiple, divisors)]
    else:
        grids = [abs(low) or Fraction(1)] if low is not None and low == high else _GRIDS
    misses = 0
    for grid in grids:
        if any(grid % divisor == 0 for divisor in non_divisors):
            continue
        for number in _multiples(grid, low, high):
            budget.spend()
            if number in excluded or any(number % divisor == 0 for divisor in non_divisors):
                continue
            if number.denominator == 1:
                return Found(int(number))
            if abs(number) < 2**53 and exact(float(number)) == number:
                return Found(float(number))
            if (misses := misses + 1) > _MOST_MISSES:
                break
    return Unknown(say(Doubt.DIGITS)) if misses or grids is _GRIDS else None


def _least_common_multiple(a: Fraction, b: Fraction) -> Fraction:
    return Fraction(math.lcm(a.numerator, b.numerator), math.gcd(a.denominator, b.denominator))


def _multiples(step: Fraction, low: Fraction | None, high: Fraction | None) -> Iterator[Fraction]:
    """The multiples within the bounds, those nearest to zero first."""
    first = -math.inf if low is None else math.ceil(low / step)
    last = math.inf if high is None else math.floor(high / step)
    start = int(min(max(0, first), last))
    for distance in count():
        factors = [k for k in dict.fromkeys((start + distance, start - distance)) if first <= k <= last]
        if not factors:
            return
        yield from (step * factor for factor in factors)


@dataclass
class Member:
    required: bool = False
    terms: list[Term] = field(default_factory=list)
    """What its value must satisfy if it is there."""


Members: TypeAlias = dict[str, Member]


def named_members(atoms: Iterable[Term]) -> Members:
    """What the atoms ask of each property that they name."""
    members: Members = defaultdict(Member)
    for atom in atoms:
        if atom.op == "at":
            name, value = atom.args
            members[name].required |= atom.positive
            members[name].terms.append(value if atom.positive else ~value)
    return dict(members)


def find_object(atoms: list[Term], solver: Finder) -> Answer:
    """The smallest object that satisfies all the atoms."""
    return _Objects(atoms, solver).find()


class _Objects:
    def __init__(self, atoms: list[Term], solver: Finder) -> None:
        self._solver, self._logic = solver, solver.logic
        self._least, self._most = size_bounds(atoms)
        self._named = named_members(atoms)
        self._required = [name for name, member in self._named.items() if member.required]
        self._wanted = [atom.args for atom in atoms if atom.op == "some" and atom.positive]
        self._banned = [atom.args for atom in atoms if atom.op == "some" and not atom.positive]
        self._doubts = Doubts()

    def find(self) -> Answer:
        if max(self._least, len(self._required)) > self._most:
            return None
        members = {}
        for name in self._required:
            members[name] = self._value_of(name)
            if self._solver.find(members[name]) is None:
                return None
        for placed in self._place(members, 0):
            if found := self._fill(placed):
                return found
        return self._doubts.first

    def _value_of(self, name: str) -> Term:
        banned = [~value for names, value in self._banned if self._solver.holds(names, name)]
        return self._logic.all([*self._named.get(name, Member()).terms, *banned])

    def _place(self, members: dict[str, Term], done: int) -> Iterator[dict[str, Term]]:
        """Each way to give every wanted property a name."""
        if done == len(self._wanted):
            yield members
            return
        names, value = self._wanted[done]
        fresh = (
            name
            for region in self._regions
            if (name := next(self._names_in(region, members), None)) is not None
        )
        for name in chain(members, fresh, (name for name in self._named if name not in members)):
            self._solver.budget.spend()
            if self._solver.holds(names, name) and len(members) + (name not in members) <= self._most:
                term = (members.get(name) or self._value_of(name)) & value
                if self._solver.find(term) is not None:
                    yield from self._place(members | {name: term}, done + 1)

    @cached_property
    def _regions(self) -> list[Term]:
        """The names that no atom gives, split into sets within which the atoms treat all alike."""
        regions = [self._logic.of_kind("string") & ~self._logic.one_of_values(self._named)]
        for names in dict.fromkeys(names for names, _ in self._wanted + self._banned):
            halves = [region & half for region in regions for half in (names, ~names)]
            regions = [half for half in halves if self._solver.find(half) is not None]
        return regions

    def _names_in(self, region: Term, taken: dict[str, Term]) -> Iterator[str]:
        plain = [Found("x")] if self._solver.holds(region, "x") else []
        for answer in chain(plain, self._solver.distinct(region)):
            if (found := self._doubts.found(answer)) and found.value not in taken:
                yield found.value

    def _fill(self, members: dict[str, Term]) -> Found | None:
        members = dict(members)
        spare = self._spare(members)
        while len(members) < self._least:
            if (name := next(spare, None)) is None:
                return None
            if self._least > MOST_MEMBERS and len(members) > len(self._named) + 100:
                return self._doubts.found(TOO_LARGE)
            members[name] = self._value_of(name)
        values = {name: self._doubts.found(self._solver.find(term)) for name, term in members.items()}
        complete = {name: found.value for name, found in values.items() if found}
        return Found(complete) if len(complete) == len(members) else None

    def _spare(self, members: dict[str, Term]) -> Iterator[str]:
        """The further names that can have a value."""

        def usable(name: str) -> bool:
            return self._doubts.found(self._solver.find(self._value_of(name))) is not None

        yield from (name for name in self._named if name not in members and usable(name))
        for region in self._regions:
            for name in self._names_in(region, members):
                if not usable(name):
                    break
                yield name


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
