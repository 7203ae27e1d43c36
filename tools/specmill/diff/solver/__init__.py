"""Decides whether any JSON value satisfies a formula, and builds one if so.

`Translator` turns a schema into formulas, called terms. `Solver.decide` answers with a value (`Found`), with
the reason why it gave up (`Unknown`), or with None, which is a proof that no value exists.

The solver gives up after a fixed number of steps. A change to its order of search, or to what it charges for
a step, therefore changes which changes are undecided.
"""

from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import (
    KINDS,
    MOST_MEMBERS,
    TOO_LARGE,
    Doubt,
    Found,
    OutOfSteps,
    Term,
    TermLogic,
    Unknown,
    term_kind,
)
from specmill.diff.solver.translate import Translator

__all__ = [
    "KINDS",
    "MOST_MEMBERS",
    "TOO_LARGE",
    "Doubt",
    "Found",
    "OutOfSteps",
    "Solver",
    "Term",
    "TermLogic",
    "Translator",
    "Unknown",
    "term_kind",
]
