"""What OLD and NEW say about one location in a document, and what comparing the two can find.

A `View` collects one schema's rules for the location, however the author spread them over `$ref` and `allOf`.
A `Pair` holds both views, and comparing them yields `Observation`s.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from specmill.core.grouping import group_pairs
from specmill.core.phrases import Phrase, Span
from specmill.diff.lineage import values_listed_in
from specmill.diff.rules import Rule
from specmill.diff.solver import Solver, Term, TermLogic, Translator
from specmill.schema import keywords
from specmill.schema.model import (
    MAPS,
    Node,
    Place,
    Schema,
    catch_alls,
    gather,
    item_of,
    properties_of,
)
from specmill.schema.patterns import PatternTooCostly
from specmill.schema.values import Json

UNIONS = ("anyOf", "oneOf")

_ON_MEMBERS = (keywords.ONE_SCHEMA | keywords.SCHEMA_MAP) - {"not", "if", "then", "else"}
_ON_MEMBERS |= {"prefixItems", "required", "dependentRequired", "const", "enum"}


@dataclass(eq=False)
class LocationScope:
    """Every subschema that may apply at a location, in any branch of a union or outcome of a condition."""

    schema: Schema
    roots: Sequence[Node]
    skipped: frozenset[int] = frozenset()
    """The ids of the branches that are known not to apply."""

    @cached_property
    def nodes(self) -> list[Node]:
        return gather(self.schema, self.roots, keywords.IN_PLACE, self.skipped)

    @cached_property
    def key(self) -> frozenset[int]:
        """The ids of the nodes that constrain properties or items. Scopes with equal keys share a pair."""
        return frozenset(id(node) for node in self.nodes if not _ON_MEMBERS.isdisjoint(node))

    @cached_property
    def properties(self) -> dict[str, list[Node]]:
        return properties_of(gather(self.schema, self.roots, keywords.DECLARING, self.skipped))

    def declares(self, name: str) -> bool:
        """Says whether the property is declared here, and not just to forbid it."""
        return any(not node.is_false for node in self.properties.get(name, ()))

    @cached_property
    def names(self) -> set[str]:
        """The property names that are mentioned in any way."""
        names: set[str] = set()
        for node in self.nodes:
            names.update(*(node.get(key, ()) for key in ("properties", "required", "dependentSchemas")))
            names.update(node.get("dependentRequired", ()), *node.get("dependentRequired", {}).values())
            name_rules = gather(self.schema, node.children({"propertyNames"}), keywords.DECLARING)
            names.update(value for value in values_listed_in(name_rules) if isinstance(value, str))
        return names

    @property
    def lists_containers(self) -> bool:
        """Whether an `enum` or a `const` spells out a whole object or array."""
        return any(isinstance(value, dict | list) for value in values_listed_in(self.nodes))

    def catch_alls(self, name: str) -> Iterator[Node]:
        """Yields the subschemas that apply to a property without naming it."""
        return (catch_all for node in self.nodes for catch_all in possible_catch_alls(node, name))

    def without(self, branches: Iterable[Node]) -> "LocationScope":
        """Gives the scope in which these branches are known not to apply."""
        return LocationScope(self.schema, self.roots, self.skipped.union(map(id, branches)))

    def of_property(self, name: str) -> "LocationScope":
        """Gives the scope for the value of a property."""
        named = [node["properties"][name] for node in self.nodes if name in node.get("properties", ())]
        return LocationScope(self.schema, [*named, *self.catch_alls(name)])

    def of_item(self, index: int) -> "LocationScope":
        """Gives the scope for the item at an index."""
        items = [item for node in self.nodes if (item := item_of(node, index)) is not None]
        return LocationScope(self.schema, [*items, *self.below("contains", "unevaluatedItems").roots])

    def below(self, *names: str) -> "LocationScope":
        """Gives the scope of the subschemas under the named keywords."""
        return LocationScope(self.schema, [child for node in self.nodes for child in node.children(names)])


def possible_catch_alls(node: Node, name: str) -> list[Node]:
    """Like `catch_alls`, but returns all that might apply where a pattern is too costly to match."""
    try:
        return catch_alls(node, name)
    except PatternTooCostly:
        return list(node.children({"patternProperties", *MAPS}))


class KeywordUse(NamedTuple):
    """A keyword, with the subschema that has it."""

    part: Node
    keyword: str

    @property
    def children(self) -> list[Node]:
        return list(self.part.children({self.keyword}))

    @property
    def place(self) -> Place:
        return self.part.place(self.keyword)


@dataclass(eq=False)
class View:
    """The subschemas of one side that all hold at a location."""

    translator: Translator
    nodes: Sequence[Node]
    scope: LocationScope
    around: Place
    """Where the enclosing subschema stands. It serves as the place of a view that has no nodes."""
    shared: Collection[str] = ()
    """The named types that both sides refer to here. They are compared by themselves, and not entered."""

    @cached_property
    def parts(self) -> list[Node]:
        """The nodes, and all that they include by `$ref` and `allOf`."""
        return gather(self.scope.schema, self.nodes, {"allOf"}, stop_at=self.shared)

    @property
    def place(self) -> Place:
        return self.nodes[0].origin if self.nodes else self.around

    @cached_property
    def term(self) -> Term:
        return self.translator.all(self.nodes)

    @cached_property
    def properties(self) -> dict[str, list[Node]]:
        return properties_of(self.parts)

    @cached_property
    def required(self) -> dict[str, Node]:
        """Each required name, with the part that requires it."""
        return {name: part for part in self.parts for name in part.get("required", ())}

    @cached_property
    def patterns(self) -> dict[str, list[Node]]:
        return self.keyed("patternProperties")

    @cached_property
    def values(self) -> list[Json]:
        """The values that the parts list under `enum` or `const`."""
        return values_listed_in(self.parts)

    def keyed(self, keyword: str) -> dict[str, list[Node]]:
        """Groups the subschemas of a keyword such as `patternProperties` by their key."""
        return group_pairs(member for part in self.parts for member in part.get(keyword, {}).items())

    def uses(self, *names: str) -> list[KeywordUse]:
        """Lists each use of the named keywords in the parts."""
        return [KeywordUse(part, keyword) for part in self.parts for keyword in names if keyword in part]

    def children(self, *names: str) -> list[Node]:
        return [child for part in self.parts for child in part.children(names)]

    def demand(self, *names: str) -> Term:
        """Gives the term for the named keywords alone."""
        return self.demand_of(self.uses(*names))

    def demand_of(self, uses: Iterable[KeywordUse]) -> Term:
        return self.translator.logic.all([self.translator.keyword(*use) for use in uses])

    def place_of(self, *names: str) -> Place | None:
        """Finds where the first of the named keywords stands."""
        return next((use.place for use in self.uses(*names)), None)

    def declaring_nodes(self, branches: Iterable[Node]) -> list[Node]:
        """Lists the branches, and all within them that declares something about the same value."""
        return gather(self.scope.schema, branches, keywords.DECLARING, stop_at=self.shared)

    def is_written_like(self, other: "View") -> bool:
        """Says whether the authors wrote the same, unknown keywords included."""
        ours, theirs = [part.written for part in self.parts], [part.written for part in other.parts]
        # Python takes 1 for True, so equal values are compared as text too.
        return ours == theirs and repr(ours) == repr(theirs)

    def is_same(self, other: "View") -> bool:
        """Says whether the two are written alike and mean the same, so that nothing needs comparing."""
        return self.is_written_like(other) and self.parts == other.parts and self.term is other.term

    def is_only(self, *names: str) -> bool:
        """Says whether the view has no validation keywords but these, `$ref` and `allOf`."""
        allowed = {"$ref", "allOf", *names}
        return all(keywords.VALIDATION.intersection(part) <= allowed for part in self.parts)


class Claim(NamedTuple):
    """What an edit may do. The `rule` applies if a document with such `values` is valid on one side only."""

    rule: Rule
    values: Term


@dataclass(frozen=True, eq=False)
class Edit:
    """A difference in the text of the schemas. The solver says whether it matters within a whole type."""

    sentence: Phrase
    new_place: Place | None
    old_place: Place | None = None
    """Where OLD has what NEW no longer does."""
    lost: Claim | None = None
    """The values that NEW may reject because of the edit."""
    gained: Claim | None = None
    """The values that NEW may accept because of the edit."""
    otherwise: Rule | None = None
    """The rule that applies if nothing is lost or gained. Without one, the edit is not reported then."""
    name: str | None = None
    """The property that the edit is about."""
    last_resort: bool = False
    """Report it only if no other edit of the pair has the same level, or if a document shows it alone."""
    if_harmless: bool = False
    """Report it only if nothing is lost or gained, since another edit reports that."""
    removed: Sequence[Node] = ()
    """The property, the branches or the type that only OLD has."""
    added: Sequence[Node] = ()
    """The property, the branches or the type that only NEW has."""
    is_new_optional: bool = False
    """Whether it declares an optional property whose name OLD knew nothing of."""
    misleads: bool = False
    """Whether old readers rely on what it removes: a required property, a default or a map entry's type."""
    listed: tuple[Mapping[Term, Span], Mapping[Term, Span]] | None = None
    """The values, or kinds of value, that the sentence lists as lost and as gained."""
    annotation: str | None = None
    """The annotation or unknown keyword that the edit is about."""


@dataclass(frozen=True, eq=False)
class Route:
    """A step from one pair to another."""

    target: Literal["property", "members", "names", "same value"]
    """What the step leads to: a named `property`, the `members` (items or undeclared properties), the `names`
    of properties, or the `same value` as a branch or the outcome of a condition describes it."""
    label: Span | None
    """The step in a report, such as `.name`, `[]` or "(as Form)". A lone branch beside `null` has none."""
    old: Sequence[Node]
    new: Sequence[Node]
    scopes: tuple[LocationScope, LocationScope]
    exists: Callable[[Term], Term]
    """Turns a term about the inner value into "there is such an inner value" about the outer."""
    name: str | None = None
    """The name of the property, if that is the target."""
    approximate: bool = False
    """Whether the pair that it leads to is approximate."""
    union: tuple[Term, Term] | None = None
    """For a branch, the terms that say that any branch of its union holds: in OLD, and in NEW."""


class Fork(NamedTuple):
    """The branches of a union in OLD: the routes into those that were edited, and the term for the others."""

    routes: Sequence[Route]
    others: Term


class Unmatched(NamedTuple):
    """Branches that match none on the other side. Only the properties that they declare are compared."""

    old: Sequence[Node]
    new: Sequence[Node]


Observation: TypeAlias = Edit | Route | Fork | Unmatched


@dataclass(eq=False)
class Pair:
    """One location in a document, as OLD and NEW describe it."""

    old: View
    new: View
    solver: Solver
    new_names: Mapping[str, str]
    """For each type that both sides have, its name in NEW, by its name on either side."""
    approximate: bool
    """Whether the nodes of each view come from branches that could not be matched, and so need not hold
    together. Only the properties that they declare, and their unknown keywords, are compared then."""

    @property
    def logic(self) -> TermLogic:
        return self.solver.logic

    def accepting_and_rejecting(self, lost: bool) -> tuple[View, View]:
        """Gives the side that accepts a value which is lost, or else gained, and then the other side."""
        return (self.old, self.new) if lost else (self.new, self.old)

    def edit(self, sentence: Phrase, names: Sequence[str], narrower: Rule, wider: Rule, within: Term) -> Edit:
        """Makes an edit to some keywords, which matters if a value `within` fails them on one side only."""
        return Edit(
            sentence,
            self.new.place_of(*names),
            self.old.place_of(*names),
            Claim(narrower, within & ~self.new.demand(*names)),
            Claim(wider, within & ~self.old.demand(*names)),
        )
