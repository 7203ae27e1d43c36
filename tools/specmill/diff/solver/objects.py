"""Finds an object with some properties, without others, and within a size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from specmill.diff.solver.answers import MOST_MEMBERS, TOO_LARGE, Answer, Doubts, Found
from specmill.diff.solver.finder import Finder
from specmill.diff.solver.terms import Term, size_bounds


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
