"""Terms: formulas about one JSON value. This module builds, evaluates and splits them.

A term is an `and`, an `or`, a `ref` or an atom, and only the last two can be negated (negation normal form).
Equal terms are the same object. A `ref` stands for a term that is built on first use, which is how recursion
is written. Each atom implies its kind of value, so its negation holds for every other kind:

| Atom | Arguments | Holds for |
|---|---|---|
| `kind` | | every value of the kind |
| `enum` | values | one of these scalars |
| `above` | bound, strict | a number from the bound up |
| `multiple` | divisor | a multiple of the divisor |
| `size` | n | at least n characters, items or properties |
| `pattern` | source | a string in which the pattern is found |
| `at` | name or index, term | a member that exists and satisfies the term |
| `count` | start, term, n | at least n items from `start` on that satisfy the term |
| `some` | name term, value term | a property that satisfies both terms |
| `unique` | | an array of distinct items |
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cache
from operator import attrgetter
from typing import Any, TypeAlias

from specmill.core.grouping import group_by, group_pairs
from specmill.core.phrases import Phrase, say
from specmill.schema.patterns import matches
from specmill.schema.values import Json, exact, identity

KINDS = ("string", "number", "boolean", "null", "object", "array")
"""The kinds of value that terms tell apart, in the order in which the solver tries them."""
MOST_MEMBERS = 70_000
MOST_CHARACTERS = 2_100_000
"""The solver builds no value with more members or characters than these."""
LARGE_UNION = 24
"""From this many tagged branches on, it pays to split a union by its tag."""

_KIND_OF_TYPE = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}
_NEGATION = attrgetter("_negation")


class Doubt(StrEnum):
    """The templates that say why the solver has no answer. See `core.phrases`."""

    STEPS = "the search used up its {0} steps"
    TOO_LARGE = "a document that shows it would be too large"
    AUTOMATON = "the automaton for the patterns is too large"
    PATTERN = "the pattern {0} has a backreference, a long lookbehind or a flag"
    COSTLY = "a pattern takes too many steps to match"
    DIGITS = "only numbers with more digits than a double holds could show it"
    UNCONFIRMED = "the validator did not confirm the document that was found"


@dataclass(frozen=True, eq=False)
class Found:
    """The search found this value, which satisfies the term."""

    value: Json


@dataclass(frozen=True)
class Unknown:
    """The search found no value, and could not prove that there is none."""

    reason: Phrase


Answer: TypeAlias = Found | Unknown | None
"""The result of a search. None is a proof that no value satisfies the term."""

TOO_LARGE = Unknown(say(Doubt.TOO_LARGE))


class OutOfSteps(Exception):
    """A question has spent its budget."""


@dataclass
class Budget:
    """Counts steps, never seconds, so that a verdict is the same on every machine."""

    left: int = 0

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfSteps


class Term:
    """A formula. `TermLogic` makes them, and `&`, `|` and `~` combine them. Only an atom has a `kind`."""

    __slots__ = ("_denials", "_negation", "args", "kind", "logic", "op", "positive")

    def __init__(self, logic: "TermLogic", op: str, kind: str, args: tuple[Any, ...], positive: bool) -> None:
        self.logic, self.op, self.kind, self.args, self.positive = logic, op, kind, args, positive
        self._negation: Term | None = None
        self._denials: frozenset[Term] | None = None

    def __invert__(self) -> "Term":
        if self._negation is None:
            if self.op in ("and", "or"):
                join = self.logic.any if self.op == "and" else self.logic.all
                self._negation = join([~part for part in self.args])
            else:
                self._negation = Term(self.logic, self.op, self.kind, self.args, not self.positive)
                self._negation._negation = self
        return self._negation

    def __and__(self, other: "Term") -> "Term":
        return self.logic.all((self, other))

    def __or__(self, other: "Term") -> "Term":
        return self.logic.any((self, other))

    @property
    def conjuncts(self) -> tuple["Term", ...]:
        return self.args if self.op == "and" else (self,)

    @property
    def denials(self) -> frozenset["Term"]:
        """The negations of the atoms among the conjuncts. Any one of them contradicts the term."""
        if self._denials is None:
            self._denials = frozenset(~part for part in self.conjuncts if part.kind)
        return self._denials

    @property
    def body(self) -> "Term":
        """The term that a `ref` stands for."""
        body: Term = self.args[0]()
        return body if self.positive else ~body

    @property
    def member_term(self) -> "Term":
        """What an `at` or a `count` atom, negated or not, asks of a member that it concerns."""
        member: Term = self.args[1]
        return member if self.positive else ~member


class TermLogic:
    """Makes terms. They hash by address, so nothing may depend on the order of a set of them."""

    def __init__(self) -> None:
        self._terms: dict[Hashable, Term] = {}
        self._restricted: dict[tuple[Term, str], Term] = {}
        self.true = Term(self, "and", "", (), True)
        self.false = Term(self, "or", "", (), True)

    def _intern(self, key: Hashable, op: str, kind: str, args: tuple[Any, ...]) -> Term:
        if key not in self._terms:
            self._terms[key] = Term(self, op, kind, args, True)
        return self._terms[key]

    def atom(self, op: str, kind: str, *args: Hashable) -> Term:
        return self._intern((op, kind, args), op, kind, args)

    def ref(self, key: Hashable, build: Callable[[], Term]) -> Term:
        """Makes a term that calls `build` when it is first needed. Equal keys give the same term."""
        return self._terms.get(("ref", key)) or self._intern(("ref", key), "ref", "", (cache(build),))

    def all(self, terms: Iterable[Term]) -> Term:
        return self._join("and", terms, self.true, self.false)

    def any(self, terms: Iterable[Term]) -> Term:
        return self._join("or", terms, self.false, self.true)

    def _join(self, op: str, terms: Iterable[Term], neutral: Term, absorbing: Term) -> Term:
        """Flattens nested terms of the same operator, and merges the `enum` atoms of each kind."""
        parts: dict[Term, None] = {}
        enums: dict[str, list[Term]] = {}
        for term in terms:
            if term is absorbing:
                return absorbing
            for part in term.args if term.op == op else (term,):
                if part.op == "enum":
                    enums.setdefault(part.kind, []).append(part)
                else:
                    parts[part] = None
        for atoms in enums.values():
            if len(atoms) == 1:
                parts[atoms[0]] = None
            elif op == "and":
                parts[self._intersection(atoms)] = None
            else:
                parts[~self._intersection([~atom for atom in atoms])] = None
        if len(parts) < 2:
            return next(iter(parts), neutral)
        if absorbing in parts or not parts.keys().isdisjoint(map(_NEGATION, parts)):
            return absorbing
        return self._intern((op, frozenset(parts)), op, "", tuple(parts))

    def _intersection(self, enums: list[Term]) -> Term:
        excluded = {value: None for atom in enums if not atom.positive for value in atom.args[0]}
        allowed = [atom.args[0] for atom in enums if atom.positive]
        if not allowed:
            return ~self._enum(enums[0].kind, excluded)
        common = (value for value in min(allowed, key=len) if all(value in listed for listed in allowed))
        return self._enum(enums[0].kind, (value for value in common if value not in excluded))

    def _enum(self, kind: str, values: Iterable[Json]) -> Term:
        members = dict.fromkeys(values)
        key = ("enum", kind, frozenset(members))
        return self._intern(key, "enum", kind, (members,)) if members else self.false

    def one_of_values(self, values: Iterable[Json]) -> Term:
        """Holds for exactly these JSON values."""
        by_kind = group_by(values, term_kind)
        containers = by_kind.pop("object", []) + by_kind.pop("array", [])
        scalars = [self._enum(kind, listed) for kind, listed in by_kind.items()]
        return self.any([*scalars, *map(self._container, containers)])

    def _container(self, value: Json) -> Term:
        kind = term_kind(value)
        members = value.items() if kind == "object" else enumerate(value)
        member_terms = (self.at(key, self.one_of_values([member])) for key, member in members)
        return self.all([self.of_kind(kind), ~self.size(kind, len(value) + 1), *member_terms])

    def of_kind(self, name: str) -> Term:
        """Holds for one of the `KINDS`, for `integer`, or for `fraction`, which is any other number."""
        if name == "fraction":
            return self.of_kind("number") & ~self.of_kind("integer")
        return self.atom("multiple", "number", 1) if name == "integer" else self.atom("kind", name)

    def size(self, kind: str, least: int) -> Term:
        """Holds for a string, an array or an object with at least so many members."""
        return self.atom("size", kind, least) if least else self.of_kind(kind)

    def pattern(self, source: str) -> Term:
        return self.atom("pattern", "string", source)

    def at(self, key: str | int, value: Term) -> Term:
        """Holds for an object or an array whose member at `key` exists and satisfies `value`."""
        kind = "object" if isinstance(key, str) else "array"
        return value if value is self.false else self.atom("at", kind, key, value)

    def has(self, name: str) -> Term:
        """Holds for an object with this property."""
        return self.at(name, self.true)

    def lacks(self, name: str) -> Term:
        """Holds for an object without this property."""
        return self.of_kind("object") & ~self.has(name)

    def count(self, start: int, item: Term, least: int = 1) -> Term:
        """Holds for an array in which `least` or more items from `start` on satisfy `item`."""
        if not least:
            return self.of_kind("array")
        return item if item is self.false else self.atom("count", "array", start, item, least)

    def some(self, name: Term, value: Term) -> Term:
        """Holds for an object with a property whose name and value satisfy the two terms."""
        return self.false if self.false in (name, value) else self.atom("some", "object", name, value)

    def other_names(self, names: Iterable[str], patterns: Iterable[str] = ()) -> Term:
        """Holds for a property name that is none of the names and matches none of the patterns."""
        return ~self.any([self.one_of_values(names), *map(self.pattern, patterns)])

    def several(self, terms: Sequence[Term]) -> Term:
        """Holds where at least two of the terms do. Halving keeps the formula near linear in size."""
        if len(terms) < 2:
            return self.false
        left, right = terms[: len(terms) // 2], terms[len(terms) // 2 :]
        return self.any([self.any(left) & self.any(right), self.several(left), self.several(right)])

    def restrict(self, term: Term, kind: str) -> Term:
        """Simplifies a term for values of one kind. The result has no `ref`, and only atoms of that kind."""
        if term.kind:
            if term.kind == kind and term.op != "kind":
                return term
            return self.true if term.positive == (term.kind == kind) else self.false
        restricted = self._restricted.get((term, kind))
        if restricted is None:
            if term.op == "ref":
                restricted = self.restrict(term.body, kind)
            else:
                # A plain loop takes one frame for each level of nesting, where a generator would take four.
                join, absorbing = (self.all, self.false) if term.op == "and" else (self.any, self.true)
                parts = []
                for part in term.args:
                    parts.append(self.restrict(part, kind))
                    if parts[-1] is absorbing:
                        break
                restricted = join(parts)
            self._restricted[term, kind] = restricted
        return restricted

    def rules_out(self, term: Term, kind: str) -> bool:
        """Says whether it is plain, without a search, that no value of the kind satisfies the term."""
        return self.restrict(term, kind) is self.false


def term_kind(value: Json) -> str:
    """Says which of the `KINDS` a value is."""
    return _KIND_OF_TYPE.get(type(value), "null")


def magnitude(number: float) -> Fraction:
    """Gives a number as validators compare it. A float too large to have a fraction counts as its integer."""
    return exact(number) if abs(number) < 2**53 else Fraction(number)


def size_bounds(atoms: Iterable[Term]) -> tuple[int, float]:
    """Gives the least and the greatest size that the `size` atoms allow."""
    sizes = [atom for atom in atoms if atom.op == "size"]
    return (
        max((atom.args[0] for atom in sizes if atom.positive), default=0),
        min((atom.args[0] - 1 for atom in sizes if not atom.positive), default=math.inf),
    )


class Evaluator:
    """Evaluates terms. It caches results by a value's address, so the values must not change."""

    def __init__(self) -> None:
        self._results: dict[tuple[Term, int], tuple[bool, Json]] = {}

    def holds(self, term: Term, value: Json) -> bool:
        """Says whether the value satisfies the term."""
        if term.kind:
            return (term_kind(value) == term.kind and self._atom(term, value)) == term.positive
        key = (term, id(value))
        if key not in self._results:
            self._results[key] = (self._compound(term, value), value)
        return self._results[key][0]

    def _compound(self, term: Term, value: Json) -> bool:
        if term.op == "ref":
            return self.holds(term.body, value)
        decisive = term.op == "or"
        for part in term.args:
            if self.holds(part, value) == decisive:
                return decisive
        return not decisive

    def _atom(self, term: Term, value: Json) -> bool:
        atom: tuple[Any, ...] = (term.op, *term.args)
        match atom:
            case "at", key, member:
                present = key in value if isinstance(key, str) else key < len(value)
                return present and self.holds(member, value[key])
            case "enum", values:
                return value in values
            case "size", least:
                return bool(len(value) >= least)
            case "above", bound, strict:
                return bool(magnitude(value) > bound if strict else magnitude(value) >= bound)
            case "multiple", divisor:
                return not exact(value) % divisor
            case "pattern", source:
                return matches(source, value)
            case "count", start, matcher, least:
                return bool(sum(self.holds(matcher, item) for item in value[start:]) >= least)
            case "some", name, member:
                return any(self.holds(name, key) and self.holds(member, value[key]) for key in value)
            case ("unique",):
                return len(set(map(identity, value))) == len(value)
        return True


_TagValue: TypeAlias = tuple[str, Json]
"""A scalar with its kind, which keeps `true` apart from 1."""


class TagSplitter:
    """Splits a term with a large union of objects into a small term for each value of their tag.

    A tag is a property that each branch limits to listed values. Without the split, a search would try each
    branch of one union against every branch of the other. The terms must be restricted to objects. A
    conjunction is read as the negation of a union.
    """

    def __init__(self, logic: TermLogic, budget: Budget) -> None:
        self._logic, self._budget = logic, budget
        self._tags = cache(self._find_tags)
        self._values = cache(self._find_values)
        self._large_unions = cache(self._find_large_unions)
        self._branches_by_value = cache(self._group_branches)

    def cases(self, term: Term) -> Iterator[Term]:
        """Yields terms whose disjunction is equivalent to this one."""
        unions = self._large_unions(term)
        if not unions:
            yield term
            return
        logic, name = self._logic, next(iter(unions.values()))
        values = self._tags(term).get(name)
        if values is None:
            indexes = (self._branches_by_value(union, name) for union, tag in unions.items() if tag == name)
            values = list(dict.fromkeys(value for index in indexes for value in index if value))
            unlisted = ~logic.one_of_values(value for _, value in values)
            yield self._narrowed(term, name, None, {}) & logic.at(name, unlisted)
        for value in values:
            yield self._narrowed(term, name, value, {}) & logic.at(name, logic.one_of_values([value[1]]))
        yield term & ~logic.has(name)

    def _narrowed(self, term: Term, name: str, value: _TagValue | None, done: dict[Term, Term]) -> Term:
        """Drops the branches that the tag's value rules out. None stands for a value that no branch lists."""
        unions = self._large_unions(term)
        if name not in unions.values():
            return term
        if term.op == "and":
            return ~self._narrowed(~term, name, value, done)
        if term not in done:
            branches = list(term.args)
            if unions.get(term) == name:
                index = self._branches_by_value(term, name)
                branches = (index.get(value, []) if value else []) + index.get(None, [])
            self._budget.spend(1 + len(branches))
            done[term] = self._logic.any([self._narrowed(branch, name, value, done) for branch in branches])
        return done[term]

    def _find_large_unions(self, term: Term) -> dict[Term, str]:
        """Finds each large union within the term, with its tag."""
        if term.kind:
            return {}
        unions = {}
        if len(term.args) >= LARGE_UNION:
            union = term if term.op == "or" else ~term
            if name := self._best_tag(union):
                unions[union] = name
        for part in term.args:
            unions.update(self._large_unions(part))
        return unions

    def _best_tag(self, union: Term) -> str | None:
        """Picks the property with the most values among the branches, if it tells enough of them apart."""
        tags = (tag for branch in union.args for tag in self._tags(branch).items())
        first_values = dict.fromkeys((name, values[0]) for name, values in tags if values)
        counts = Counter(name for name, _ in first_values).most_common(1)
        return next((name for name, count in counts if count >= LARGE_UNION), None)

    def _group_branches(self, union: Term, name: str) -> dict[_TagValue | None, list[Term]]:
        """Groups the branches by each value that they allow the tag. Untagged branches go under None."""
        return group_pairs(
            (value, branch) for branch in union.args for value in self._tags(branch).get(name, [None])
        )

    def _find_tags(self, term: Term) -> dict[str, list[_TagValue]]:
        """Finds each property that the term limits to listed scalars, with the values that it may have."""
        members = (
            (atom.args[0], self._values(atom.member_term)) for atom in term.conjuncts if atom.op == "at"
        )
        return {name: values for name, values in members if values is not None}

    def _find_values(self, term: Term) -> list[_TagValue] | None:
        """Lists at least every value that satisfies the term. Returns None if the term lists no values."""
        values: list[_TagValue] = []
        for kind in KINDS:
            restricted = self._logic.restrict(term, kind)
            listing = [atom for atom in restricted.conjuncts if atom.op == "enum" and atom.positive]
            if listing:
                values += ((kind, value) for value in listing[0].args[0])
            elif restricted is not self._logic.false:
                return None
        return values
