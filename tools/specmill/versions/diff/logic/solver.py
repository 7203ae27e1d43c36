"""Finds a value that satisfies a term, or proves that there is none.

For each kind of value, the search keeps a set of atoms, builds the simplest value that meets them, and
branches only on a disjunction which that value fails. Members of objects and arrays are searches of their
own. Documents are finite, so a search that meets itself again may assume that it finds nothing.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, product, takewhile
from string import ascii_lowercase

from specmill.schema.values import Json, identity
from specmill.versions.diff.logic.arrays import find_array
from specmill.versions.diff.logic.evaluate import Evaluator
from specmill.versions.diff.logic.numbers import find_number
from specmill.versions.diff.logic.objects import Members, find_object, named_members
from specmill.versions.diff.logic.outcome import Budget, Doubts, Found, Outcome, OutOfSteps, Unknown
from specmill.versions.diff.logic.strings import Strings
from specmill.versions.diff.logic.terms import KINDS, Logic, Term

STEPS_PER_QUESTION = 1_000_000
STEPS_WHEN_SPENT = 50_000
"""What is left for each question after `HARD_QUESTIONS` of them have run out of steps."""
HARD_QUESTIONS = 3
_DEPTH = 24
_FEW_VALUES: dict[str, list[Json]] = {"null": [None], "boolean": [True, False]}


class Solver:
    def __init__(self, logic: Logic, samples: Sequence[Json] = ()) -> None:
        """The `samples` are tried where the search itself has no answer."""
        self.logic, self.budget, self.holds = logic, Budget(), Evaluator().holds
        self._samples = samples
        self._strings = Strings(self.budget)
        self._settled: dict[Term, Outcome] = {}
        self._assumed_empty: dict[Term, None] = {}
        self._relied_on: set[Term] = set()
        self._postponed: list[Term] = []
        self._depth = self._hard_questions = 0

    def decide(self, term: Term) -> Outcome:
        """Answers one question within a fresh budget."""
        steps = STEPS_PER_QUESTION if self._hard_questions < HARD_QUESTIONS else STEPS_WHEN_SPENT
        self.budget.left = steps
        try:
            return self._decide(term)
        except (OutOfSteps, RecursionError):
            self._hard_questions += 1
            self._settled[term] = self._sample(term) or Unknown(f"the search used up its {steps:,} steps")
            return self._settled[term]
        finally:
            self._forget_assumptions()

    def _decide(self, term: Term) -> Outcome:
        """A search that lies too deep is assumed to find nothing, and that is checked afterwards."""
        while (outcome := self.find(term)) is None:
            if all(self.find(deep) is None for deep in self._postponed):
                self._settled.update(self._assumed_empty)
                break
            self._forget_assumptions()
        return outcome

    def _forget_assumptions(self) -> None:
        self._assumed_empty, self._relied_on, self._postponed, self._depth = {}, set(), [], 0

    def find(self, term: Term) -> Outcome:
        """One step of the current question."""
        if term in self._settled:
            return self._settled[term]
        if term in self._assumed_empty:
            self._relied_on.add(term)
            return None
        if self._depth >= _DEPTH:
            self._postponed.append(term)
            return None
        earlier = len(self._assumed_empty)
        self._assumed_empty[term] = None
        self._depth += 1
        outcome = self._of_any_kind(term)
        self._depth -= 1
        if outcome is not None:
            if term in self._relied_on:
                while len(self._assumed_empty) > earlier:
                    self._assumed_empty.popitem()
            self._assumed_empty.pop(term, None)
            self._settled[term] = outcome
        return outcome

    def _of_any_kind(self, term: Term) -> Outcome:
        doubts = Doubts()
        for kind in KINDS:
            if found := doubts.found(self._search(kind, {}, [], self.logic.restrict(term, kind))):
                return found
        return doubts.first and (self._sample(term) or doubts.first)

    def _sample(self, term: Term) -> Found | None:
        try:
            return next((Found(value) for value in self._samples if self.holds(term, value)), None)
        except OutOfSteps:
            return None

    def _search(self, kind: str, atoms: dict[Term, None], choices: list[Term], extra: Term) -> Outcome:
        if not (state := self._propagate(atoms, [*choices, extra])):
            return None
        atoms, choices = state
        outcome = self._build(kind, atoms)
        if outcome is None:
            return None
        failed = [c for c in choices if not (isinstance(outcome, Found) and self.holds(c, outcome.value))]
        if not failed:
            return outcome
        members = named_members(atoms)
        choice, options = self._tightest(kind, atoms, members, failed)
        others = [each for each in choices if each is not choice]
        doubts = Doubts()
        for option in options:
            if found := doubts.found(self._search(kind, atoms, others, option)):
                return found
        return doubts.first

    def _tightest(
        self, kind: str, atoms: dict[Term, None], members: Members, choices: list[Term]
    ) -> tuple[Term, Iterable[Term]]:
        """The disjunction to branch on, and its options: one with at most one possible, or else the shortest."""

        def plausible(choice: Term) -> Iterator[Term]:
            return (option for option in choice.args if not self._clashes(option, members))

        def possible(option: Term) -> bool:
            state = self._propagate(atoms, [option])
            return state is not None and self._build(kind, state[0]) is not None

        choices = sorted(choices, key=lambda choice: len(choice.args))
        for choice in choices if len(choices) > 1 else ():
            if len(options := list(islice(filter(possible, plausible(choice)), 2))) < 2:
                return choice, options
        return choices[0], plausible(choices[0])

    def _clashes(self, option: Term, members: Members) -> bool:
        """Whether the option asks the impossible of one member. This spares building the whole value."""
        self.budget.spend()
        for part in option.conjuncts:
            if part.op == "at" and (known := members.get(part.args[0])) and (part.positive or known.required):
                if (
                    self.find(
                        self.logic.all([*known.terms, part.args[1] if part.positive else ~part.args[1]])
                    )
                    is None
                ):
                    return True
        return False

    def _propagate(
        self, atoms: dict[Term, None], terms: list[Term]
    ) -> tuple[dict[Term, None], list[Term]] | None:
        """Adds every atom that the terms force. Returns those and the open disjunctions, or None for a clash."""
        atoms = dict(atoms)
        while True:
            known, pending = len(atoms), terms[::-1]
            choices: dict[Term, None] = {}
            while pending:
                term = pending.pop()
                self.budget.spend(1 + len(term.args) // 8)
                if term.op == "and":
                    pending += reversed(term.args)
                elif term.op != "or":
                    if ~term in atoms:
                        return None
                    atoms[term] = None
                elif atoms.keys().isdisjoint(term.args):
                    options = [option for option in term.args if atoms.keys().isdisjoint(option.denials)]
                    if not options:
                        return None
                    if len(options) == 1:
                        pending += options
                    else:
                        choices[term] = None
            terms = list(choices)
            if len(atoms) == known or not terms:
                return atoms, terms

    def _build(self, kind: str, atoms: Iterable[Term]) -> Outcome:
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
        while isinstance(outcome := self.find(term & ~self.logic.one_of_values(seen.values())), Found):
            similar = (takewhile(lambda v: self.holds(term, v), each) for each in _variations(outcome.value))
            for stream in ([outcome.value], *similar):
                for value in stream:
                    self.budget.spend()
                    if identity(value) not in seen:
                        seen[identity(value)] = value
                        yield Found(value)
            self.budget.spend(len(seen))
        if outcome:
            yield outcome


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
