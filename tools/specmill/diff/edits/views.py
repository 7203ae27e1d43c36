"""What one schema says about one spot in a document, however the author spread it over `$ref` and `allOf`.

A spot in a document as OLD and NEW describe it, and what can be found there.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from specmill.core.phrases import Phrase, Span, Text
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Term, TermLogic
from specmill.diff.solver.translate import Translator
from specmill.schema import keywords
from specmill.schema.keywords import DECLARING
from specmill.schema.model import (
    MAPS,
    Node,
    Place,
    Schema,
    catch_alls,
    gather,
    item_of,
    listed_values,
    properties_of,
)
from specmill.schema.patterns import PatternTooCostly

UNIONS = ("anyOf", "oneOf")
LISTS = ("items", "unevaluatedItems")

_ROUTING = {"$ref", "allOf"}
_ON_MEMBERS = (keywords.ONE_SCHEMA | keywords.SCHEMA_MAP) - {"not", "if", "then", "else"}
_ON_MEMBERS |= {"prefixItems", "required", "dependentRequired", "const", "enum"}


def possible_catch_alls(node: Node, name: str) -> list[Node]:
    """Like `catch_alls`, but where a pattern is too costly to match, all that might apply."""
    try:
        return catch_alls(node, name)
    except PatternTooCostly:
        return list(node.children({"patternProperties", *MAPS}))


class SpotScope:
    """Every node that may apply at a spot, but for the branches known not to (`skipped`, by id)."""

    def __init__(self, schema: Schema, roots: Sequence[Node], skipped: frozenset[int] = frozenset()) -> None:
        self.schema, self.roots, self._skipped = schema, roots, skipped

    @cached_property
    def nodes(self) -> list[Node]:
        return gather(self.schema, self.roots, keywords.IN_PLACE, self._skipped)

    @cached_property
    def key(self) -> frozenset[int]:
        """Equal for scopes that say the same about members."""
        return frozenset(id(node) for node in self.nodes if not _ON_MEMBERS.isdisjoint(node))

    @cached_property
    def properties(self) -> dict[str, list[Node]]:
        return properties_of(gather(self.schema, self.roots, DECLARING, self._skipped))

    def declares(self, name: str) -> bool:
        """Whether the property is declared here, and not just to forbid it."""
        return any(not node.is_false for node in self.properties.get(name, ()))

    @cached_property
    def names(self) -> set[str]:
        """The property names that are mentioned in any way."""
        names: set[str] = set()
        for node in self.nodes:
            names.update(*(node.get(key, ()) for key in ("properties", "required", "dependentSchemas")))
            names.update(node.get("dependentRequired", ()), *node.get("dependentRequired", {}).values())
            listing = gather(self.schema, node.children({"propertyNames"}), DECLARING)
            names.update(value for each in listing for value in listed_values(each) if isinstance(value, str))
        return names

    @property
    def lists_containers(self) -> bool:
        """Whether an `enum` or a `const` spells out a whole object or array."""
        return any(isinstance(value, dict | list) for node in self.nodes for value in listed_values(node))

    def catch_alls(self, name: str) -> Iterator[Node]:
        """The schemas that a property falls under without being named."""
        for node in self.nodes:
            yield from possible_catch_alls(node, name)

    def without(self, branches: Iterable[Node]) -> "SpotScope":
        """The scope in which these branches are known not to apply."""
        return SpotScope(self.schema, self.roots, self._skipped.union(map(id, branches)))

    def of_property(self, name: str) -> "SpotScope":
        """The scope for the value of a property."""
        named = [node["properties"][name] for node in self.nodes if name in node.get("properties", ())]
        return SpotScope(self.schema, [*named, *self.catch_alls(name)])

    def of_item(self, index: int) -> "SpotScope":
        """The scope for the item at an index."""
        own = [item for node in self.nodes if (item := item_of(node, index)) is not None]
        return SpotScope(self.schema, [*own, *self.below("contains", "unevaluatedItems").roots])

    def below(self, *names: str) -> "SpotScope":
        """The scope of the subschemas under the named keywords."""
        return SpotScope(self.schema, [child for node in self.nodes for child in node.children(names)])


class Keyword(NamedTuple):
    """A keyword, in the node that has it."""

    part: Node
    keyword: str

    @property
    def children(self) -> list[Node]:
        """The subschemas under the named keywords."""
        return list(self.part.children({self.keyword}))

    @property
    def place(self) -> Place:
        return self.part.place(self.keyword)


class View:
    """The `parts` that all hold at a spot, but for the `shared` types, which are compared by themselves."""

    def __init__(
        self,
        side: Translator,
        nodes: Sequence[Node],
        scope: SpotScope,
        around: Place,
        shared: Collection[str] = (),
    ) -> None:
        self.side, self.nodes, self.scope, self.shared = side, nodes, scope, shared
        self.parts = gather(side.schema, nodes, {"allOf"}, stop_at=shared)
        self.place = nodes[0].origin if nodes else around

    @cached_property
    def term(self) -> Term:
        return self.side.all(self.nodes)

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

    @property
    def is_false(self) -> bool:
        return any(part.is_false for part in self.parts)

    def keyed(self, keyword: str) -> dict[str, list[Node]]:
        """The subschemas of a keyword such as `patternProperties`, by their key."""
        members: dict[str, list[Node]] = {}
        for part in self.parts:
            for key, member in part.get(keyword, {}).items():
                members.setdefault(key, []).append(member)
        return members

    def written(self, *names: str) -> list[Keyword]:
        """Each use of the named keywords in the parts."""
        return [Keyword(part, keyword) for part in self.parts for keyword in names if keyword in part]

    def children(self, *names: str) -> list[Node]:
        return [child for part in self.parts for child in part.children(names)]

    def demand(self, *names: str) -> Term:
        """What the named keywords alone demand of a value."""
        return self.side.logic.all([self.side.keyword(*each) for each in self.written(*names)])

    def place_of(self, *names: str) -> Place | None:
        """Where the first of the named keywords stands."""
        return next((each.place for each in self.written(*names)), None)

    def opened(self, branches: Iterable[Node]) -> list[Node]:
        """The branches, and all within them that declares something about the same value."""
        return gather(self.side.schema, branches, DECLARING, stop_at=self.shared)

    def is_written_like(self, other: "View") -> bool:
        """Whether the authors wrote the same, unknown keywords included."""
        ours, theirs = [part.written for part in self.parts], [part.written for part in other.parts]
        # Python takes 1 for True, so equal values are compared as text too.
        return ours == theirs and repr(ours) == repr(theirs)

    def is_same(self, other: "View") -> bool:
        """Whether the two are written alike and mean the same, so that nothing in them needs comparing."""
        return self.is_written_like(other) and self.parts == other.parts and self.term is other.term

    def is_only(self, *names: str) -> bool:
        """Whether the view has no validation keywords but these, `$ref` and `allOf`."""
        allowed = _ROUTING.union(names)
        return all(keywords.VALIDATION.intersection(part) <= allowed for part in self.parts)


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
