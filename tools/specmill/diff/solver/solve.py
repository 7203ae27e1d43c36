"""The search for a value that satisfies a term, or for a proof that there is none.

`Solver` tries each kind of value in turn. `_Search` chooses among the disjunctions until only atoms are left,
and a builder makes the simplest value that meets those. The members of an object or an array are searches of
their own, whose results are cached. Documents are finite, so a search that meets itself again may assume that
it finds nothing.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property, partial
from itertools import chain, combinations, count, islice, product, takewhile
from string import ascii_lowercase
from typing import Any, TypeAlias

from specmill.core.phrases import Text, say
from specmill.diff.solver.strings import Strings
from specmill.diff.solver.terms import (
    KINDS,
    MOST_MEMBERS,
    TOO_LARGE,
    Answer,
    Budget,
    Doubt,
    Evaluator,
    Found,
    OutOfSteps,
    TagSplitter,
    Term,
    TermLogic,
    Unknown,
    magnitude,
    size_bounds,
)
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json, exact, identity

STEPS_PER_QUESTION = 1_000_000
HARD_QUESTIONS = 2
STEPS_WHEN_SPENT = 50_000
"""Each question gets only this many steps once `HARD_QUESTIONS` of them have run out."""

_DEEPEST_SEARCH = 24
_FEW_VALUES: dict[str, list[Json]] = {"null": [None], "boolean": [True, False]}
_FAILURES_BEFORE_RESTART = 3
_MOST_RESTARTS = 2
_GRIDS = [Fraction(1), Fraction(1, 2), *(Fraction(1, 10**digits) for digits in range(1, 330))]
"""The spacings of the numbers that are tried, the roundest first."""
_MOST_INEXACT = 20
"""After this many fitting numbers that no double holds, each grid gets only one more try."""
_PLENTY = 100
"""A term with this many values is taken to have endlessly many."""

_Atoms: TypeAlias = dict[Term, None]
_Option: TypeAlias = tuple[Term, tuple[bool, ...]]
"""One way to choose an item of an array: its term, and for each `count` atom whether the item counts."""


class Solver(Evaluator):
    """Answers questions about terms. It caches answers, so an answer can depend on earlier questions."""

    def __init__(self, logic: TermLogic, samples: Callable[[], Sequence[Json]] = tuple) -> None:
        """`samples` gives values to try where the search itself has no answer."""
        super().__init__()
        self.logic, self.budget = logic, Budget()
        self._samples = cache(samples)
        self._strings = Strings(self.budget)
        self._splitter = TagSplitter(logic, self.budget)
        self._settled: dict[Term, Answer] = {}
        self._hard_questions = 0
        self._forget_assumptions()

    def decide(self, term: Term) -> Answer:
        """Returns a value that satisfies the term, None if there is none, or why neither could be shown."""
        steps = STEPS_PER_QUESTION if self._hard_questions < HARD_QUESTIONS else STEPS_WHEN_SPENT
        self.budget.left = steps
        try:
            return self._decide(term)
        except (OutOfSteps, RecursionError):
            self._hard_questions += 1
            self._settled[term] = self._sample(term) or Unknown(say(Doubt.STEPS, Text(f"{steps:,}")))
        except PatternTooCostly:
            self._settled[term] = Unknown(say(Doubt.COSTLY))
        finally:
            self._forget_assumptions()
        return self._settled[term]

    def surely_holds(self, term: Term, value: Json) -> bool:
        """Like `holds`, but returns False where the term is too large to build or a pattern too costly."""
        try:
            return self.holds(term, value)
        except (OutOfSteps, PatternTooCostly):
            return False

    def _decide(self, term: Term) -> Answer:
        """Assumes that a search which lies too deep finds nothing, and checks that afterwards."""
        while (answer := self.find(term)) is None:
            checked = [self.find(deep) for deep in self._postponed]
            if not any(checked):
                self._settled.update(self._assumed_empty)
                break
            self._forget_assumptions()
        return answer

    def _forget_assumptions(self) -> None:
        self._assumed_empty: dict[Term, None] = {}
        """The terms that are being searched, or in which nothing was found on the current assumptions."""
        self._relied_on: set[Term] = set()
        self._postponed: list[Term] = []
        self._depth = 0

    def find(self, term: Term) -> Answer:
        """Like `decide`, for a part of the current question, whose budget it spends."""
        if term in self._settled:
            return self._settled[term]
        if term in self._assumed_empty:
            self._relied_on.add(term)
            return None
        if self._depth >= _DEEPEST_SEARCH and not (
            self.logic.rules_out(term, "object") and self.logic.rules_out(term, "array")
        ):
            self._postponed.append(term)
            return None
        earlier_assumptions = len(self._assumed_empty)
        self._assumed_empty[term] = None
        self._depth += 1
        answer = self._of_any_kind(term)
        self._depth -= 1
        if answer is not None:
            # The term was wrongly assumed to be empty, so all that was concluded since is void.
            while term in self._relied_on and len(self._assumed_empty) > earlier_assumptions:
                self._assumed_empty.popitem()
            self._assumed_empty.pop(term, None)
            self._settled[term] = answer
        return answer

    def _of_any_kind(self, term: Term) -> Answer:
        doubts = _Doubts()
        for kind in KINDS:
            restricted = self.logic.restrict(term, kind)
            for case in self._splitter.cases(restricted) if kind == "object" else [restricted]:
                if case is not self.logic.false and (found := doubts.note(_Search(self, kind).run(case))):
                    return found
        return doubts.first and (self._sample(term) or doubts.first)

    def _sample(self, term: Term) -> Found | None:
        with suppress(OutOfSteps, PatternTooCostly):
            return next((Found(value) for value in self._samples() if self.holds(term, value)), None)
        return None

    def build(self, kind: str, atoms: list[Term]) -> Answer:
        """Builds the simplest value of the kind that satisfies all the atoms."""
        self.budget.spend(1 + len(atoms) // 2)
        listed = next((atom.args[0] for atom in atoms if atom.op == "enum" and atom.positive), None)
        if values := listed or _FEW_VALUES.get(kind):
            return next(
                (Found(value) for value in values if all(self.holds(atom, value) for atom in atoms)), None
            )
        if kind == "number":
            return _find_number(atoms, self.budget)
        if kind == "string":
            return self._strings.find(atoms, self.holds)
        return _Objects(atoms, self).find() if kind == "object" else _Arrays(atoms, self).find()

    def distinct(self, term: Term) -> Iterator[Found | Unknown]:
        """Yields each value that satisfies the term once. It ends with an `Unknown` if there may be more."""
        seen: dict[object, Json] = {}
        while isinstance(answer := self.find(term & ~self.logic.one_of_values(seen.values())), Found):
            similar = (takewhile(partial(self.holds, term), run) for run in _variations(answer.value))
            for value in chain([answer.value], *similar):
                self.budget.spend()
                if identity(value) not in seen:
                    seen[identity(value)] = value
                    yield Found(value)
            self.budget.spend(len(seen))
        if answer:
            yield answer


def _variations(value: Json) -> Iterator[Iterator[Json]]:
    """Yields endless runs of values like this one, which are far cheaper than a search for each."""
    if isinstance(value, str):
        yield (f"{value}{number}" for number in count(1))
        yield (f"{value[: -len(str(number))]}{number}" for number in count(1))
        endings = ("".join(chars) for size in count(1) for chars in product(ascii_lowercase, repeat=size))
        yield (value[: -len(ending)] + ending for ending in endings)
    elif isinstance(value, int) and not isinstance(value, bool):
        yield count(value + 1)
    elif isinstance(value, dict):
        for name in value:
            yield from (_replacing(value, name, run) for run in _variations(value[name]))
        yield _replacing(value, "x", count(1))


def _replacing(value: dict[str, Json], name: str, members: Iterator[Json]) -> Iterator[Json]:
    return (value | {name: member} for member in members)


class _Doubts:
    """Remembers the first `Unknown` of a search. After one, finding nothing proves nothing."""

    first: Unknown | None = None

    def note(self, answer: Answer) -> Found | None:
        """Returns the answer if it is a value, and remembers it if it is unknown."""
        if isinstance(answer, Unknown):
            self.first = self.first or answer
            return None
        return answer


@dataclass
class _Property:
    """What some atoms ask of a property: that it is there, and the terms that its value must satisfy."""

    required: bool = False
    terms: list[Term] = field(default_factory=list)


def _named_properties(atoms: Iterable[Term]) -> dict[str, _Property]:
    properties: dict[str, _Property] = defaultdict(_Property)
    for atom in atoms:
        if atom.op == "at":
            properties[atom.args[0]].required |= atom.positive
            properties[atom.args[0]].terms.append(atom.member_term)
    return dict(properties)


class _Restart(Exception):
    """The search starts again, with a troublesome choice moved to the front."""


class _Search:
    """Searches for a value of one kind.

    It keeps a set of atoms, builds the simplest value that meets them, and branches only on a disjunction (a
    choice) which that value fails. So it finds small values, and never enters most choices.
    """

    def __init__(self, solver: Solver, kind: str) -> None:
        self._solver, self._kind = solver, kind
        self._failures: Counter[Term] = Counter()
        self._first: list[Term] = []
        """The choices that caused a restart, and are now made before any other."""

    def run(self, term: Term) -> Answer:
        """Finds a value that satisfies the term, which must be restricted to the kind."""
        while True:
            try:
                return self._extend({}, [term], 0)
            except _Restart:
                self._failures.clear()

    def _extend(self, atoms: _Atoms, terms: list[Term], widest: int) -> Answer:
        """Adds the terms to the atoms. `widest` is the number of options of the largest choice so far."""
        forced: list[Term] = []
        state = self._propagate(atoms, terms, forced)
        if not state or (answer := self._solver.build(self._kind, list(state[0]))) is None:
            for choice in forced:
                self._note_failure(choice, widest)
            return None
        atoms, choices = state
        holds = self._solver.holds
        unmet = [term for term in choices if not (isinstance(answer, Found) and holds(term, answer.value))]
        if not unmet:
            return answer
        choice, options = self._next_choice(atoms, [term for term in self._first if term in choices] or unmet)
        others = [term for term in choices if term is not choice]
        width = widest if choice in self._first else max(widest, len(choice.args))
        doubts = _Doubts()
        for option in options:
            if found := doubts.note(self._extend(atoms, [*others, option], width)):
                return found
        self._note_failure(choice, widest)
        return doubts.first

    def _note_failure(self, choice: Term, widest: int) -> None:
        """Restarts if a large choice keeps failing below small ones, as it would under all their options."""
        self._failures[choice] += 1
        is_misplaced = self._failures[choice] >= _FAILURES_BEFORE_RESTART and len(choice.args) > widest
        if is_misplaced and choice not in self._first and len(self._first) < _MOST_RESTARTS:
            self._first.append(choice)
            raise _Restart

    def _next_choice(self, atoms: _Atoms, choices: list[Term]) -> tuple[Term, Iterable[Term]]:
        """Picks the choice to make, and returns it with its options.

        Best is one with at most one possible option. Next is the one that has failed most. Then comes the
        largest, which is mostly a union or the ways to violate a type, and settles many small ones.
        """
        properties = _named_properties(atoms)

        def plausible(choice: Term) -> Iterator[Term]:
            return (option for option in choice.args if not self._clashes(option, properties))

        def possible(option: Term) -> bool:
            state = self._propagate(atoms, [option], [])
            return state is not None and self._solver.build(self._kind, list(state[0])) is not None

        choices = sorted(choices, key=lambda choice: (-self._failures[choice], -len(choice.args)))
        for choice in choices if len(choices) > 1 else ():
            if len(options := list(islice(filter(possible, plausible(choice)), 2))) < 2:
                return choice, options
        return choices[0], plausible(choices[0])

    def _clashes(self, option: Term, properties: dict[str, _Property]) -> bool:
        """Says whether the option asks the impossible of one member. This spares building the whole value."""
        self._solver.budget.spend()
        for atom in option.conjuncts:
            known = properties.get(atom.args[0]) if atom.op == "at" else None
            if known and (atom.positive or known.required):
                value = atom.logic.all([*known.terms, atom.member_term])
                if self._solver.find(value) is None:
                    return True
        return False

    def _propagate(
        self, atoms: _Atoms, terms: list[Term], forced: list[Term]
    ) -> tuple[_Atoms, list[Term]] | None:
        """Adds every atom that the terms force. Returns the atoms and the open choices, or None for a clash.

        The choices that were left with one option or none are added to `forced`.
        """
        atoms = dict(atoms)
        while True:
            known, pending = len(atoms), terms[::-1]
            choices: dict[Term, None] = {}
            while pending:
                term = pending.pop()
                self._solver.budget.spend(1 + len(term.args) // 4)
                if term.op == "and":
                    pending += reversed(term.args)
                elif term.op != "or":
                    if ~term in atoms:
                        return None
                    atoms[term] = None
                elif atoms.keys().isdisjoint(term.args):
                    options = [option for option in term.args if atoms.keys().isdisjoint(option.denials)]
                    if len(options) > 1:
                        choices[term] = None
                        continue
                    forced.append(term)
                    if not options:
                        return None
                    pending += options
            terms = list(choices)
            if len(atoms) == known or not terms:
                return atoms, terms


def _find_number(atoms: list[Term], budget: Budget) -> Answer:
    """Finds the roundest number that satisfies all the atoms, in exact arithmetic."""

    def arguments(op: str, positive: bool) -> list[tuple[Any, ...]]:
        return [atom.args for atom in atoms if atom.op == op and atom.positive == positive]

    low, low_open = max(arguments("above", True), default=(None, False))
    high, high_closed = min(arguments("above", False), default=(None, True))
    divisors = [Fraction(divisor) for (divisor,) in arguments("multiple", True)]
    non_divisors = [divisor for (divisor,) in arguments("multiple", False)]
    excluded = {magnitude(value) for (values,) in arguments("enum", False) for value in values}
    excluded |= {bound for bound, is_open in ((low, low_open), (high, not high_closed)) if is_open}

    if low is not None and high is not None and low > high:
        return None
    if divisors:
        numerators, denominators = zip(*map(Fraction.as_integer_ratio, divisors), strict=True)
        grids = [Fraction(math.lcm(*numerators), math.gcd(*denominators))]
    else:
        grids = [abs(low) or Fraction(1)] if low is not None and low == high else _GRIDS
    inexact = 0
    for grid in (grid for grid in grids if all(grid % divisor for divisor in non_divisors)):
        for number in _multiples(grid, low, high):
            budget.spend()
            if number in excluded or any(number % divisor == 0 for divisor in non_divisors):
                continue
            if number.denominator == 1:
                return Found(int(number))
            if abs(number) < 2**53 and exact(float(number)) == number:
                return Found(float(number))
            if (inexact := inexact + 1) > _MOST_INEXACT:
                break
    return Unknown(say(Doubt.DIGITS)) if inexact or grids is _GRIDS else None


def _multiples(step: Fraction, low: Fraction | None, high: Fraction | None) -> Iterator[Fraction]:
    """Yields the multiples of the step within the bounds, those nearest to zero first."""
    first = -math.inf if low is None else math.ceil(low / step)
    last = math.inf if high is None else math.floor(high / step)
    start = int(min(max(0, first), last))
    for distance in count():
        factors = [k for k in dict.fromkeys((start + distance, start - distance)) if first <= k <= last]
        if not factors:
            return
        yield from (step * factor for factor in factors)


class _Objects:
    """Finds the smallest object that satisfies some atoms. `members` holds a term for each chosen name."""

    def __init__(self, atoms: list[Term], solver: Solver) -> None:
        self._solver, self._logic = solver, solver.logic
        self._least, self._most = size_bounds(atoms)
        self._named = _named_properties(atoms)
        # Each entry is a term for a name and one for a value. Some property must, or none may, satisfy both.
        self._wanted = [atom.args for atom in atoms if atom.op == "some" and atom.positive]
        self._banned = [atom.args for atom in atoms if atom.op == "some" and not atom.positive]
        self._doubts = _Doubts()

    def find(self) -> Answer:
        required = [name for name, demands in self._named.items() if demands.required]
        if max(self._least, len(required)) > self._most:
            return None
        members = {}
        for name in required:
            members[name] = self._value_term(name)
            if self._solver.find(members[name]) is None:
                return None
        objects = map(self._fill, self._name_wanted(members, 0))
        return next(filter(None, objects), None) or self._doubts.first

    def _value_term(self, name: str) -> Term:
        banned = [~value for names, value in self._banned if self._solver.holds(names, name)]
        return self._logic.all([*self._named.get(name, _Property()).terms, *banned])

    def _name_wanted(self, members: dict[str, Term], done: int) -> Iterator[dict[str, Term]]:
        """Yields each way to name the properties that the `some` atoms ask for, after the first `done`."""
        if done == len(self._wanted):
            yield members
            return
        names, value = self._wanted[done]
        fresh = (name for region in self._regions for name in islice(self._names_in(region, members), 1))
        for name in chain(members, fresh, (name for name in self._named if name not in members)):
            self._solver.budget.spend()
            if self._solver.holds(names, name) and len(members) + (name not in members) <= self._most:
                term = (members.get(name) or self._value_term(name)) & value
                if self._solver.find(term) is not None:
                    yield from self._name_wanted(members | {name: term}, done + 1)

    @cached_property
    def _regions(self) -> list[Term]:
        """The names that no atom spells out, split into sets within which the atoms treat all names alike."""
        regions = [self._logic.of_kind("string") & ~self._logic.one_of_values(self._named)]
        for names in dict.fromkeys(names for names, _ in self._wanted + self._banned):
            halves = [region & half for region in regions for half in (names, ~names)]
            regions = [half for half in halves if self._solver.find(half) is not None]
        return regions

    def _names_in(self, region: Term, members: dict[str, Term]) -> Iterator[str]:
        preferred = [Found("x")] if self._solver.holds(region, "x") else []
        for answer in chain(preferred, self._solver.distinct(region)):
            if (found := self._doubts.note(answer)) and found.value not in members:
                yield found.value

    def _fill(self, members: dict[str, Term]) -> Found | None:
        """Adds properties up to the least size, and finds a value for each."""
        members = dict(members)
        spare_names = self._spare_names(members)
        while len(members) < self._least:
            if (name := next(spare_names, None)) is None:
                return None
            if self._least > MOST_MEMBERS and len(members) > len(self._named) + _PLENTY:
                return self._doubts.note(TOO_LARGE)
            members[name] = self._value_term(name)
        answers = {name: self._doubts.note(self._solver.find(term)) for name, term in members.items()}
        values = {name: found.value for name, found in answers.items() if found}
        return Found(values) if len(values) == len(members) else None

    def _spare_names(self, members: dict[str, Term]) -> Iterator[str]:
        """Yields the further names that can have a value."""

        def is_usable(name: str) -> bool:
            return self._doubts.note(self._solver.find(self._value_term(name))) is not None

        yield from (name for name in self._named if name not in members and is_usable(name))
        for region in self._regions:
            yield from takewhile(is_usable, self._names_in(region, members))


class _Arrays:
    """Finds the shortest array that satisfies some atoms.

    It first finds a shape, which is a term for each item, and then a value for each term. A counter is a
    `count` atom that must be tallied. The other `count` atoms simply forbid some items.
    """

    def __init__(self, atoms: list[Term], solver: Solver) -> None:
        self._solver, self._atoms = solver, atoms
        least, self._most = size_bounds(atoms)
        self._least = max([least, *(atom.args[0] + 1 for atom in atoms if atom.op == "at" and atom.positive)])
        self._counters = [
            atom for atom in atoms if atom.op == "count" and (atom.positive or atom.args[2] > 1)
        ]
        self._unique = next((atom.positive for atom in atoms if atom.op == "unique"), None)
        # From this index on, all positions are alike.
        self._tail = max(
            (atom.args[0] + (atom.op == "at") for atom in atoms if atom.op in ("at", "count")), default=0
        )
        self._options: dict[int, list[_Option]] = {}
        self._doubts = _Doubts()

    def find(self) -> Answer:
        needed = [atom.args[0] + atom.args[2] for atom in self._counters if atom.positive]
        if max([self._least, *needed]) > self._most:
            return None
        if self._least - self._tail > MOST_MEMBERS:
            return TOO_LARGE if self._has_plenty_of_items() else None
        if self._unique is False:
            arrays = self._with_repeated_item()
        else:
            arrays = self._with_distinct_items() if self._unique else map(self._values, self._shapes({}))
        found = next((Found(items) for items in arrays if items is not None), None)
        return found or self._doubts.first

    def _item_term(self, index: int) -> Term:
        """Holds for the values that the item at this index may have, leaving the counters aside."""
        return self._solver.logic.all(
            atom.member_term
            for atom in self._atoms
            if (atom.op == "at" and atom.args[0] == index)
            or (atom.op == "count" and atom.args[0] <= index and atom not in self._counters)
        )

    def _split(self, item: Term, index: int) -> list[_Option]:
        """Lists the ways to choose an item.

        An item counts toward a lower bound only if it surely matches. It counts toward an upper bound
        unless it surely fails.
        """
        options: list[_Option] = [(item, ())] if self._solver.find(item) is not None else []
        for counter in self._counters:
            applies = counter.args[0] <= index
            refined: list[_Option] = []
            for term, counted in options:
                sure = term & counter.member_term
                if applies and self._solver.find(sure) is not None:
                    refined.append((sure, (*counted, counter.positive)))
                refined.append((term, (*counted, applies and not counter.positive)))
            self._solver.budget.spend(len(refined))
            options = refined
        return options

    def _options_at(self, index: int) -> list[_Option]:
        index = min(index, self._tail)
        if index not in self._options:
            self._options[index] = self._split(self._item_term(index), index)
        return self._options[index]

    def _shapes(self, fixed: dict[int, _Option], distinct: bool = False) -> Iterator[list[Term]]:
        """Yields the shapes that meet the counters and have the `fixed` items, the shortest first.

        This is a breadth-first search over the length and the tally of each counter. With `distinct`, it
        extends only the shapes whose items can all differ.
        """
        least = max([self._least, *(index + 1 for index in fixed)])
        enough = max(least, self._tail)
        most = min(self._most, enough + sum(atom.args[2] for atom in self._counters if atom.positive))
        pending: deque[tuple[int, tuple[int, ...], Any]] = deque([(0, (0,) * len(self._counters), None)])
        seen: set[Hashable] = set()
        while pending:
            length, counts, linked = pending.popleft()
            tallies = list(zip(counts, self._counters, strict=True))
            if length >= least and all(n == atom.args[2] for n, atom in tallies if atom.positive):
                yield _as_list(linked)
            if length >= most:
                continue
            if length >= MOST_MEMBERS:
                self._doubts.note(TOO_LARGE)
                return
            for term, counted in [fixed[length]] if length in fixed else self._options_at(length):
                self._solver.budget.spend()
                steps = zip(tallies, counted, strict=True)
                moved = {atom: min(n + more, atom.args[2]) for (n, atom), more in steps}
                if any(n == atom.args[2] and not atom.positive for atom, n in moved.items()):
                    continue
                shape = _as_list((linked, term)) if distinct else []
                state = (min(length + 1, enough), *moved.values(), frozenset(Counter(shape).items()))
                if state not in seen and self._distinct_values(shape) is not None:
                    seen.add(state)
                    pending.append((length + 1, tuple(moved.values()), (linked, term)))

    def _values(self, shape: list[Term]) -> list[Json] | None:
        values = [found.value for term in shape if (found := self._doubts.note(self._solver.find(term)))]
        return values if len(values) == len(shape) else None

    def _with_repeated_item(self) -> Iterator[list[Json] | None]:
        for first, second in combinations(range(self._tail + 2), 2):
            for term, counted in self._split(self._item_term(first) & self._item_term(second), second):
                counted_at_first = tuple(
                    more and atom.args[0] <= first for more, atom in zip(counted, self._counters, strict=True)
                )
                fixed = {first: (term, counted_at_first), second: (term, counted)}
                yield from map(self._values, self._shapes(fixed))

    def _with_distinct_items(self) -> Iterator[list[Json] | None]:
        for shape in islice(self._shapes({}), 1):
            yield self._distinct_values(shape)
            if self._counters:
                yield from map(self._distinct_values, self._shapes({}, distinct=True))

    def _has_plenty_of_items(self) -> bool:
        """Says whether there may be enough items for an array that is too long to build."""
        wanted = _PLENTY if self._unique else 1
        answers = list(islice(self._solver.distinct(self._item_term(self._tail)), wanted))
        return len(answers) == wanted or any(isinstance(answer, Unknown) for answer in answers)

    def _distinct_values(self, shape: list[Term]) -> list[Json] | None:
        """Finds a different value for each term. This is a bipartite matching, by augmenting paths."""
        pools = {term: self._solver.distinct(term) for term in shape}
        drawn: dict[Term, list[Found]] = {term: [] for term in shape}
        holders: dict[Hashable, int] = {}
        values: list[Json] = [None] * len(shape)

        def give(index: int, value: Json) -> bool:
            holders[identity(value)], values[index] = index, value
            return True

        def assign(index: int, tried: set[Hashable]) -> bool:
            term = shape[index]
            for found in filter(None, map(self._doubts.note, pools[term])):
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


def _as_list(linked: Any) -> list[Term]:
    """Unrolls a linked list, in which each link is the links before it and a term."""
    terms = []
    while linked:
        linked, term = linked
        terms.append(term)
    return terms[::-1]
