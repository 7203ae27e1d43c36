"""Formulas about one JSON value, in negation normal form. Equal formulas are the same object.

Each atom implies its kind, so its negation holds for every other kind:

| Atom | Arguments | Holds for |
|---|---|---|
| `kind` | | every value of the kind |
| `enum` | values | one of these scalars |
| `above` | bound, strict | a number from the bound up |
| `multiple` | divisor | a multiple of it |
| `size` | n | at least n characters, items or properties |
| `pattern` | source | a string in which it is found |
| `at` | name or index, term | a member that exists and satisfies the term |
| `count` | start, term, n | at least n items from `start` on satisfy the term |
| `some` | name term, value term | a property that satisfies both |
| `unique` | | an array of distinct items |

A `ref` stands for a formula that is built on first use, which is how recursion is written.

What a search can end in, and the budget that it spends.

Whether a value satisfies a term.

What the searches for objects and arrays ask of the solver that runs them.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cache
from operator import attrgetter
from typing import Any, Protocol, TypeAlias

from specmill.core.phrases import Phrase, say
from specmill.schema.patterns import matches
from specmill.schema.values import Json, exact, identity

KINDS = ("string", "number", "boolean", "null", "object", "array")
_KIND_OF_TYPE = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}
_NEGATION = attrgetter("_negation")


def kind(value: Json) -> str:
    """Which of `KINDS` the value is."""
    return _KIND_OF_TYPE.get(type(value), "null")


def magnitude(number: float) -> Fraction:
    """The number as validators compare it: a float too large for a fraction is the integer that it holds."""
    return exact(number) if abs(number) < 2**53 else Fraction(number)


class Term:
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
        """The atoms that contradict the term at first sight."""
        if self._denials is None:
            self._denials = frozenset(~part for part in self.conjuncts if part.kind)
        return self._denials

    @property
    def body(self) -> "Term":
        """What a `ref` stands for."""
        body: Term = self.args[0]()
        return body if self.positive else ~body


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
        """The term that `build` gives when it is first needed. One key is one term."""
        return self._terms.get(("ref", key)) or self._intern(("ref", key), "ref", "", (cache(build),))

    def all(self, terms: Iterable[Term]) -> Term:
        return self._join("and", terms, self.true, self.false)

    def any(self, terms: Iterable[Term]) -> Term:
        return self._join("or", terms, self.false, self.true)

    def _join(self, op: str, terms: Iterable[Term], neutral: Term, absorbing: Term) -> Term:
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
        for group in enums.values():
            if len(group) == 1:
                parts[group[0]] = None
            else:
                parts[self._meet(group) if op == "and" else ~self._meet([~each for each in group])] = None
        if len(parts) < 2:
            return next(iter(parts), neutral)
        if absorbing in parts or not parts.keys().isdisjoint(map(_NEGATION, parts)):
            return absorbing
        return self._intern((op, frozenset(parts)), op, "", tuple(parts))

    def _meet(self, enums: list[Term]) -> Term:
        excluded = {value: None for each in enums if not each.positive for value in each.args[0]}
        allowed = [each.args[0] for each in enums if each.positive]
        if not allowed:
            return ~self._enum(enums[0].kind, excluded)
        common = (value for value in min(allowed, key=len) if all(value in each for each in allowed))
        return self._enum(enums[0].kind, (value for value in common if value not in excluded))

    def _enum(self, kind: str, values: Iterable[Json]) -> Term:
        members = dict.fromkeys(values)
        return (
            self._intern(("enum", kind, frozenset(members)), "enum", kind, (members,))
            if members
            else self.false
        )

    def one_of_values(self, values: Iterable[Json]) -> Term:
        """Holds for exactly these JSON values."""
        by_kind: dict[str, list[Json]] = {}
        for value in values:
            by_kind.setdefault(kind(value), []).append(value)
        scalars = [
            self._enum(name, group) for name, group in by_kind.items() if name not in ("object", "array")
        ]
        return self.any(
            [*scalars, *map(self._container, by_kind.get("object", []) + by_kind.get("array", []))]
        )

    def _container(self, value: Json) -> Term:
        members = value.items() if isinstance(value, dict) else enumerate(value)
        each = (self.at(key, self.one_of_values([item])) for key, item in members)
        return self.all([self.of_kind(kind(value)), ~self.size(kind(value), len(value) + 1), *each])

    def of_kind(self, name: str) -> Term:
        """Besides the six kinds, `integer`, and `fraction` for the other numbers."""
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

    def count(self, start: int, item: Term, least: int = 1) -> Term:
        """Holds for an array in which `least` or more items from `start` on satisfy `item`."""
        if not least:
            return self.of_kind("array")
        return item if item is self.false else self.atom("count", "array", start, item, least)

    def some(self, name: Term, value: Term) -> Term:
        """Holds for an object with a property whose name and value satisfy the two terms."""
        return self.false if self.false in (name, value) else self.atom("some", "object", name, value)

    def several(self, terms: Sequence[Term]) -> Term:
        """At least two of the terms hold. Halving keeps the formula near linear in size."""
        if len(terms) < 2:
            return self.false
        left, right = terms[: len(terms) // 2], terms[len(terms) // 2 :]
        return self.any([self.any(left) & self.any(right), self.several(left), self.several(right)])

    def restrict(self, term: Term, kind: str) -> Term:
        """What the term says about values of one kind: no `ref`, and only atoms of that kind."""
        if term.kind:
            if term.kind == kind and term.op != "kind":
                return term
            return self.true if term.positive == (term.kind == kind) else self.false
        restricted = self._restricted.get((term, kind))
        if restricted is None:
            if term.op == "ref":
                restricted = self.restrict(term.body, kind)
            else:
                join, absorbing = (self.all, self.false) if term.op == "and" else (self.any, self.true)
                parts = []
                for part in term.args:
                    parts.append(self.restrict(part, kind))
                    if parts[-1] is absorbing:
                        break
                restricted = join(parts)
            self._restricted[term, kind] = restricted
        return restricted


def size_bounds(atoms: Iterable[Term]) -> tuple[int, float]:
    """The least and the most that the `size` atoms allow."""
    sizes = [atom for atom in atoms if atom.op == "size"]
    return (
        max((atom.args[0] for atom in sizes if atom.positive), default=0),
        min((atom.args[0] - 1 for atom in sizes if not atom.positive), default=math.inf),
    )


MOST_MEMBERS = 70_000
MOST_CHARACTERS = 2_100_000


class Doubt(StrEnum):
    """The templates for why a question has no answer. See `core.phrases`."""

    STEPS = "the search used up its {0} steps"
    TOO_LARGE = "a document that shows it would be too large"
    AUTOMATON = "the automaton for the patterns is too large"
    PATTERN = "the pattern {0} has a backreference, a long lookbehind or a flag"
    COSTLY = "a pattern takes too many steps to match"
    DIGITS = "only numbers with more digits than a double holds could show it"
    UNCONFIRMED = "the validator did not confirm the document that was found"


@dataclass(frozen=True, eq=False)
class Found:
    """A value that satisfies the term."""

    value: Json


@dataclass(frozen=True)
class Unknown:
    """Neither a value nor a proof that there is none."""

    reason: Phrase


Answer: TypeAlias = Found | Unknown | None
"""None is a proof that there is no such value."""

TOO_LARGE = Unknown(say(Doubt.TOO_LARGE))


class OutOfSteps(Exception):
    """The budget of a question is spent."""


@dataclass
class Budget:
    """Counts steps, never seconds, so that a verdict is the same on every machine."""

    left: int = 0

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfSteps


class Doubts:
    """Remembers that a path was left unexplored, so that finding nothing proves nothing."""

    def __init__(self) -> None:
        self.first: Unknown | None = None

    def found(self, answer: Answer) -> Found | None:
        if isinstance(answer, Unknown):
            self.first = self.first or answer
            return None
        return answer


class Evaluator:
    """Remembers its verdicts by address, so the values that it has seen must not change."""

    def __init__(self) -> None:
        self._verdicts: dict[tuple[Term, int], tuple[bool, Json]] = {}

    def holds(self, term: Term, value: Json) -> bool:
        """Whether the value satisfies the term."""
        if term.kind:
            return (kind(value) == term.kind and self._atom(term, value)) == term.positive
        key = (term, id(value))
        if key not in self._verdicts:
            self._verdicts[key] = (self._compound(term, value), value)
        return self._verdicts[key][0]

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
            case "count", start, item, least:
                return bool(sum(self.holds(item, each) for each in value[start:]) >= least)
            case "some", name, member:
                return any(self.holds(name, key) and self.holds(member, each) for key, each in value.items())
            case ("unique",):
                return len(set(map(identity, value))) == len(value)
        return True


class Finder(Protocol):
    """`solve.Solver` is the one implementation, and documents the methods."""

    logic: TermLogic
    budget: Budget

    def holds(self, term: Term, value: Json) -> bool: ...
    def find(self, term: Term) -> Answer: ...
    def build(self, kind: str, atoms: Iterable[Term]) -> Answer: ...
    def distinct(self, term: Term) -> Iterator[Found | Unknown]: ...
