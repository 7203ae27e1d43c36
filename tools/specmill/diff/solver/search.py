"""The search for a value of one kind.

It keeps a set of atoms, builds the simplest value that meets them, and branches only on a disjunction (a
choice) which that value fails. So it finds small values, and never enters most choices.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeAlias

from specmill.diff.solver.answers import Answer, Doubts, Found
from specmill.diff.solver.finder import Finder
from specmill.diff.solver.objects import Members, named_members
from specmill.diff.solver.terms import Term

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
