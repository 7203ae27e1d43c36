"""The search for a value of one kind.

It keeps a set of atoms, builds the simplest value that meets them, and branches only on a disjunction (a
choice) which that value fails. So it finds small values, and never enters most choices.

Splits a question about a large union of objects into a small one for each value of their tag.

A tag is a property that each branch limits to listed values. Without the split, the search would hold each
branch of one union against every branch of the other.

Finds a value that satisfies a term, or proves that there is none.

Members of objects and arrays are searches of their own, whose results are kept. Documents are finite, so a
search that meets itself again may assume that it finds nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count, islice, product, takewhile
from string import ascii_lowercase
from typing import TypeAlias

from specmill.core.phrases import Text, say
from specmill.diff.solver.strings import Strings
from specmill.diff.solver.terms import (
    KINDS,
    Answer,
    Budget,
    Doubt,
    Doubts,
    Evaluator,
    Finder,
    Found,
    OutOfSteps,
    Term,
    TermLogic,
    Unknown,
)
from specmill.diff.solver.values import Members, find_array, find_number, find_object, named_members
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json, identity

Atoms: TypeAlias = dict[Term, None]

_FAILURES_BEFORE_RESTART = 3
_MOST_RESTARTS = 2


class _Restart(Exception):
    pass


class Search:
    def __init__(self, solver: Finder, kind: str) -> None:
        self._solver, self._kind = solver, kind
        self._failures: Counter[Term] = Counter()
        self._first: list[Term] = []

    def run(self, term: Term) -> Answer:
        """A value of the kind that satisfies the term, which must be restricted to that kind."""
        while True:
            try:
                return self._extend({}, [term], 0)
            except _Restart:
                self._failures.clear()

    def _extend(self, atoms: Atoms, terms: list[Term], widest: int) -> Answer:
        """`widest` is the number of options in the largest choice made so far."""
        forcing: list[Term] = []
        state = self._propagate(atoms, terms, forcing)
        if not state or (answer := self._solver.build(self._kind, state[0])) is None:
            for choice in forcing:
                self._note_failure(choice, widest)
            return None
        atoms, choices = state
        holds = self._solver.holds
        failed = [each for each in choices if not (isinstance(answer, Found) and holds(each, answer.value))]
        if not failed:
            return answer
        choice, options = self._tightest(atoms, [each for each in self._first if each in choices] or failed)
        others = [each for each in choices if each is not choice]
        width = widest if choice in self._first else max(widest, len(choice.args))
        doubts = Doubts()
        for option in options:
            if found := doubts.found(self._extend(atoms, [*others, option], width)):
                return found
        self._note_failure(choice, widest)
        return doubts.first

    def _note_failure(self, choice: Term, widest: int) -> None:
        """A large choice that keeps failing below small ones would fail under each combination of them."""
        self._failures[choice] += 1
        is_misplaced = self._failures[choice] >= _FAILURES_BEFORE_RESTART and len(choice.args) > widest
        if is_misplaced and choice not in self._first and len(self._first) < _MOST_RESTARTS:
            self._first.append(choice)
            raise _Restart

    def _tightest(self, atoms: Atoms, choices: list[Term]) -> tuple[Term, Iterable[Term]]:
        """The choice to make, and its options.

        Best is one with at most one possible option. Next is the one that has failed most, then the largest,
        which is mostly a union or the ways to break a type, and settles many small ones.
        """
        members = named_members(atoms)

        def plausible(choice: Term) -> Iterator[Term]:
            return (option for option in choice.args if not self._clashes(option, members))

        def possible(option: Term) -> bool:
            state = self._propagate(atoms, [option], [])
            return state is not None and self._solver.build(self._kind, state[0]) is not None

        choices = sorted(choices, key=lambda choice: (-self._failures[choice], -len(choice.args)))
        for choice in choices if len(choices) > 1 else ():
            if len(options := list(islice(filter(possible, plausible(choice)), 2))) < 2:
                return choice, options
        return choices[0], plausible(choices[0])

    def _clashes(self, option: Term, members: Members) -> bool:
        """Whether the option asks the impossible of one member. This spares building the whole value."""
        self._solver.budget.spend()
        for part in option.conjuncts:
            known = members.get(part.args[0]) if part.op == "at" else None
            if known and (part.positive or known.required):
                value = part.args[1] if part.positive else ~part.args[1]
                if self._solver.find(part.logic.all([*known.terms, value])) is None:
                    return True
        return False

    def _propagate(
        self, atoms: Atoms, terms: list[Term], forcing: list[Term]
    ) -> tuple[Atoms, list[Term]] | None:
        """Adds every atom that the terms force. Returns those and the open choices, or None for a clash.

        The choices that were left with one option or none are added to `forcing`.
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
                    forcing.append(term)
                    if not options:
                        return None
                    pending += options
            terms = list(choices)
            if len(atoms) == known or not terms:
                return atoms, terms


LARGE_UNION = 24
"""The number of tagged branches from which the split pays."""

TagValue: TypeAlias = tuple[str, Json]
"""A kind and a scalar. The kind keeps `true` apart from 1."""


@dataclass(frozen=True)
class _TaggedUnion:
    by_value: dict[TagValue, list[Term]]
    untagged: list[Term]


class TagSplitter:
    """Works on terms that are restricted to objects. A conjunction is read as the negation of a union."""

    def __init__(self, logic: TermLogic, budget: Budget) -> None:
        self._logic, self._budget = logic, budget
        self._tags = cache(self._find_tags)
        self._values = cache(self._find_values)
        self._large_unions = cache(self._find_large_unions)
        self._indexed = cache(self._index)

    def cases(self, term: Term) -> Iterator[Term]:
        """Terms that together hold exactly where this one does."""
        unions = self._large_unions(term)
        if not unions:
            yield term
            return
        logic, name = self._logic, next(iter(unions.values()))
        values = self._tags(term).get(name)
        if values is None:
            indexes = (self._indexed(union, name) for union, tag in unions.items() if tag == name)
            values = list(dict.fromkeys(value for index in indexes for value in index.by_value))
            unlisted = ~logic.one_of_values(value for _, value in values)
            yield self._narrowed(term, name, None, {}) & logic.at(name, unlisted)
        for value in values:
            yield self._narrowed(term, name, value, {}) & logic.at(name, logic.one_of_values([value[1]]))
        yield term & ~logic.has(name)

    def _narrowed(self, term: Term, name: str, value: TagValue | None, done: dict[Term, Term]) -> Term:
        """The term without the branches that the tag's value rules out. None is a value that none lists."""
        unions = self._large_unions(term)
        if name not in unions.values():
            return term
        if term.op == "and":
            return ~self._narrowed(~term, name, value, done)
        if term not in done:
            branches = list(term.args)
            if unions.get(term) == name:
                index = self._indexed(term, name)
                branches = [*(index.by_value.get(value, ()) if value else ()), *index.untagged]
            self._budget.spend(1 + len(branches))
            done[term] = self._logic.any([self._narrowed(each, name, value, done) for each in branches])
        return done[term]

    def _find_large_unions(self, term: Term) -> dict[Term, str]:
        """Each large union within the term, with its tag."""
        if term.kind:
            return {}
        found = {}
        if len(term.args) >= LARGE_UNION:
            union = term if term.op == "or" else ~term
            if name := self._best_tag(union):
                found[union] = name
        for part in term.args:
            found.update(self._large_unions(part))
        return found

    def _best_tag(self, union: Term) -> str | None:
        """The property with the most values among the branches, if it tells enough of them apart."""
        listed = (each for branch in union.args for each in self._tags(branch).items())
        firsts = dict.fromkeys((name, values[0]) for name, values in listed if values)
        counts = Counter(name for name, _ in firsts).most_common(1)
        return next((name for name, count in counts if count >= LARGE_UNION), None)

    def _index(self, union: Term, name: str) -> _TaggedUnion:
        index = _TaggedUnion(defaultdict(list), [])
        for branch in union.args:
            if name not in self._tags(branch):
                index.untagged.append(branch)
            for value in self._tags(branch).get(name, ()):
                index.by_value[value].append(branch)
        return index

    def _find_tags(self, term: Term) -> dict[str, list[TagValue]]:
        """For each property that the term limits to listed scalars, the values that it may have."""
        tags = {}
        for atom in term.conjuncts:
            if atom.op == "at":
                name, member = atom.args
                values = self._values(member if atom.positive else ~member)
                if values is not None:
                    tags[name] = values
        return tags

    def _find_values(self, term: Term) -> list[TagValue] | None:
        """A list that has every value which satisfies the term, or None if it lists none."""
        values: list[TagValue] = []
        for kind in KINDS:
            restricted = self._logic.restrict(term, kind)
            listing = [atom for atom in restricted.conjuncts if atom.op == "enum" and atom.positive]
            if listing:
                values += ((kind, value) for value in listing[0].args[0])
            elif restricted is not self._logic.false:
                return None
        return values


STEPS_PER_QUESTION = 1_000_000
STEPS_WHEN_SPENT = 50_000
"""What is left for each question after `HARD_QUESTIONS` of them have run out of steps."""
HARD_QUESTIONS = 2
_DEPTH = 24
_FEW_VALUES: dict[str, list[Json]] = {"null": [None], "boolean": [True, False]}


class Solver(Evaluator):
    def __init__(self, logic: TermLogic, samples: Callable[[], Sequence[Json]] = tuple) -> None:
        """`samples` gives values to try where the search itself has no answer."""
        super().__init__()
        self.logic, self.budget = logic, Budget()
        self._samples = cache(samples)
        self._strings = Strings(self.budget)
        self._splitter = TagSplitter(logic, self.budget)
        self._settled: dict[Term, Answer] = {}
        self._assumed_empty: dict[Term, None] = {}
        self._relied_on: set[Term] = set()
        self._postponed: list[Term] = []
        self._depth = self._hard_questions = 0

    def decide(self, term: Term) -> Answer:
        """A value that satisfies the term, None if there is none, or why neither could be shown."""
        steps = STEPS_PER_QUESTION if self._hard_questions < HARD_QUESTIONS else STEPS_WHEN_SPENT
        self.budget.left = steps
        try:
            return self._decide(term)
        except (OutOfSteps, RecursionError):
            self._hard_questions += 1
            self._settled[term] = self._sample(term) or Unknown(say(Doubt.STEPS, Text(f"{steps:,}")))
            return self._settled[term]
        except PatternTooCostly:
            self._settled[term] = Unknown(say(Doubt.COSTLY))
            return self._settled[term]
        finally:
            self._forget_assumptions()

    def _decide(self, term: Term) -> Answer:
        """A search that lies too deep is assumed to find nothing, and that is checked afterwards."""
        while (answer := self.find(term)) is None:
            checked = [self.find(deep) for deep in self._postponed]
            if not any(checked):
                self._settled.update(self._assumed_empty)
                break
            self._forget_assumptions()
        return answer

    def _forget_assumptions(self) -> None:
        self._assumed_empty, self._relied_on, self._postponed, self._depth = {}, set(), [], 0

    def find(self, term: Term) -> Answer:
        """Like `decide`, for a part of the question in hand, whose budget it spends."""
        if term in self._settled:
            return self._settled[term]
        if term in self._assumed_empty:
            self._relied_on.add(term)
            return None
        if self._depth >= _DEPTH and any(
            self.logic.restrict(term, kind) is not self.logic.false for kind in ("object", "array")
        ):
            self._postponed.append(term)
            return None
        earlier = len(self._assumed_empty)
        self._assumed_empty[term] = None
        self._depth += 1
        answer = self._of_any_kind(term)
        self._depth -= 1
        if answer is not None:
            if term in self._relied_on:
                while len(self._assumed_empty) > earlier:
                    self._assumed_empty.popitem()
            self._assumed_empty.pop(term, None)
            self._settled[term] = answer
        return answer

    def _of_any_kind(self, term: Term) -> Answer:
        doubts = Doubts()
        for kind in KINDS:
            restricted = self.logic.restrict(term, kind)
            for case in self._splitter.cases(restricted) if kind == "object" else [restricted]:
                found = None if case is self.logic.false else doubts.found(Search(self, kind).run(case))
                if found:
                    return found
        return doubts.first and (self._sample(term) or doubts.first)

    def _sample(self, term: Term) -> Found | None:
        with suppress(OutOfSteps, PatternTooCostly):
            return next((Found(value) for value in self._samples() if self.holds(term, value)), None)
        return None

    def surely_holds(self, term: Term, value: Json) -> bool:
        """False also where a part of the term is too large to build, or a pattern too costly to match."""
        try:
            return self.holds(term, value)
        except (OutOfSteps, PatternTooCostly):
            return False

    def build(self, kind: str, atoms: Iterable[Term]) -> Answer:
        """The simplest value that satisfies all the atoms."""
        atoms = list(atoms)
        self.budget.spend(1 + len(atoms) // 2)
        listed = next((atom.args[0] for atom in atoms if atom.op == "enum" and atom.positive), None)
        if values := listed or _FEW_VALUES.get(kind):
            return next((Found(v) for v in values if all(self.holds(atom, v) for atom in atoms)), None)
        if kind == "number":
            return find_number(atoms, self.budget)
        if kind == "string":
            return self._strings.find(atoms, self.holds)
        return find_object(atoms, self) if kind == "object" else find_array(atoms, self)

    def distinct(self, term: Term) -> Iterator[Found | Unknown]:
        """Every value that satisfies the term, each once. It ends with Unknown if there may be more."""
        seen: dict[object, Json] = {}
        while isinstance(answer := self.find(term & ~self.logic.one_of_values(seen.values())), Found):
            similar = (takewhile(lambda v: self.holds(term, v), each) for each in _variations(answer.value))
            for stream in ([answer.value], *similar):
                for value in stream:
                    self.budget.spend()
                    if identity(value) not in seen:
                        seen[identity(value)] = value
                        yield Found(value)
            self.budget.spend(len(seen))
        if answer:
            yield answer


def _variations(value: Json) -> Iterator[Iterator[Json]]:
    """Endless streams of values like this one, which are far cheaper than a search for each."""
    if isinstance(value, str):
        yield (f"{value}{number}" for number in count(1))
        yield (f"{value[: -len(str(number))]}{number}" for number in count(1))
        endings = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))
        yield (value[: -len(ending)] + ending for ending in endings)
    elif isinstance(value, int) and not isinstance(value, bool):
        yield count(value + 1)
    elif isinstance(value, dict):
        for name in value:
            yield from (_replacing(value, name, stream) for stream in _variations(value[name]))
        yield _replacing(value, "x", count(1))


def _replacing(value: dict[str, Json], name: str, members: Iterator[Json]) -> Iterator[Json]:
    return (value | {name: member} for member in members)
