"""A spot in a document as OLD and NEW describe it, and what can be found there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from specmill.core.phrases import Phrase, Span, Text
from specmill.diff.edits.views import Keyword, SpotScope, View
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Term, TermLogic
from specmill.schema.model import Node, Place


@dataclass(frozen=True, eq=False)
class Edit:
    """A difference in the text. The solver says whether it matters, in the context of a whole type."""

    words: Phrase
    place: Place | None
    """In NEW."""
    former: Place | None = None
    """In OLD, for what NEW no longer has."""
    lost: tuple[str, Term] | None = None
    """The rule that applies if a value like this makes a document invalid."""
    gained: tuple[str, Term] | None = None
    otherwise: str | None = None
    """The rule that applies where nothing is lost or gained."""
    name: str | None = None
    """The property that the edit is about."""
    last_resort: bool = False
    """Reported only if no other edit of the pair has the same level, or a document shows it alone."""
    if_harmless: bool = False
    """Reported only if nothing is lost or gained, since another edit reports it then."""
    taken: Sequence[Node] = ()
    """The property or the branches of OLD that the edit removes."""
    brought: Sequence[Node] = ()
    """Those of NEW that it adds."""
    misleads: bool = False
    """Old readers rely on what it takes away: a required property, a default, or a map entry's own type."""
    listed: tuple[Mapping[Term, Span], Mapping[Term, Span]] | None = None
    """The values, or kinds of value, that the words list as lost and as gained."""
    annotation: str | None = None
    """The annotation or unknown keyword that the edit is about."""


@dataclass(frozen=True, eq=False)
class Route:
    """A way from one pair to another, for a member of the value or for a branch of the schema."""

    label: str | Phrase
    """Such as `.name` or `[]`, or a phrase that names a branch or a condition. It may be empty."""
    old: Sequence[Node]
    new: Sequence[Node]
    scopes: tuple[SpotScope, SpotScope]
    exists: Callable[[Term], Term]
    """Turns a term about the inner value into "there is such an inner value" about the outer."""
    name: str | None = None
    rough: bool = False
    to_members: bool = False
    """Whether it leads to items or to undeclared properties."""
    to_names: bool = False
    """Whether it leads to the names of properties."""
    same_value: bool = False
    """Whether it leads to a branch or to the outcome of a condition."""
    union: tuple[Term, Term] | None = None
    """For a branch, that any branch of its union holds: in OLD, and in NEW."""

    @property
    def step(self) -> Span:
        return Text(self.label) if isinstance(self.label, str) else self.label


@dataclass(frozen=True, eq=False)
class Fork:
    """The branches of a union in OLD: those that were edited, and the term for the others."""

    routes: Sequence[Route]
    others: Term


@dataclass(frozen=True)
class Declared:
    """A name that NEW declares as optional and OLD knew nothing of."""

    name: str


@dataclass(frozen=True, eq=False)
class Loose:
    """Branches that match none on the other side. Only their declarations are compared."""

    old: Sequence[Node]
    new: Sequence[Node]


Observation: TypeAlias = Edit | Route | Fork | Declared | Loose


@dataclass(eq=False)
class Pair:
    """The same spot in OLD and in NEW."""

    old: View
    new: View
    solver: Solver
    successors: Mapping[str, str]
    """For each type that both sides have, its name in NEW, by its name on either side."""
    rough: bool
    """The two were restructured beyond matching, so only their declarations are compared."""

    @property
    def logic(self) -> TermLogic:
        return self.solver.logic

    def edit(self, words: Phrase, names: Sequence[str], narrower: str, wider: str, within: Term) -> Edit:
        """An edit to some keywords, which matters if a value in `within` fails them on one side only."""
        return Edit(
            words,
            self.new.place_of(*names),
            self.old.place_of(*names),
            (narrower, within & ~self.new.demand(*names)),
            (wider, within & ~self.old.demand(*names)),
        )

    def rewrite(
        self, words: Phrase, rule: str, dropped: Sequence[Keyword], added: Sequence[Keyword], within: Term
    ) -> Edit:
        """An edit to keywords whose branches could not be matched. It is judged as a whole, on `within`."""

        def fails(view: View, written: Sequence[Keyword]) -> Term:
            return ~self.logic.all([view.side.keyword(*each) for each in written])

        return Edit(
            words,
            added[0].place if added else None,
            dropped[0].place if dropped else None,
            (f"{rule}-narrowed", within & fails(self.new, added)),
            (f"{rule}-widened", within & fails(self.old, dropped)),
        )
