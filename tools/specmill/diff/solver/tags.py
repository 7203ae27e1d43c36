"""Splits a question about a large union of objects into a small one for each value of their tag.

A tag is a property that each branch limits to listed values. Without the split, the search would hold each
branch of one union against every branch of the other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from specmill.diff.solver.answers import Budget
from specmill.diff.solver.terms import KINDS, Term, TermLogic
from specmill.schema.values import Json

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
