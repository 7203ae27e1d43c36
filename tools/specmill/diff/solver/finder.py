"""What the searches for objects and arrays ask of the solver that runs them."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from specmill.diff.solver.answers import Answer, Budget, Found, Unknown
from specmill.diff.solver.terms import Term, TermLogic
from specmill.schema.values import Json


class Finder(Protocol):
    """`solve.Solver` is the one implementation, and documents the methods."""

    logic: TermLogic
    budget: Budget

    def holds(self, term: Term, value: Json) -> bool: ...
    def find(self, term: Term) -> Answer: ...
    def build(self, kind: str, atoms: Iterable[Term]) -> Answer: ...
    def distinct(self, term: Term) -> Iterator[Found | Unknown]: ...
