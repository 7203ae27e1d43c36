"""The way from a type down to an edit, and what each schema declares at its end.

It follows the very subschemas that the diff compared, so it cannot mistake one field for another of the
same name. What does not follow from them is left unsaid.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from specmill.core.phrases import Code, Join, Link, Series, Span, say, series
from specmill.diff.edits.unions import Branch, branches_of, tag_of
from specmill.diff.edits.views import UNIONS, Route, SpotScope, View
from specmill.diff.report import Declaration
from specmill.diff.rules import Words
from specmill.diff.solver.solve import Solver
from specmill.diff.solver.terms import Found, Term
from specmill.diff.verdicts import Verdict
from specmill.generate.wording import BOUNDS, Say, bounds_in_words, grouped, value_in_words
from specmill.schema import keywords
from specmill.schema.keywords import DECLARING
from specmill.schema.model import (
    KINDS,
    MAPS,
    Node,
    Place,
    gather,
    kinds_of,
    listed_values,
    properties_of,
    requires,
)

_NOT_IN_A_DECLARATION = ("condition-", "contains-", "exclusion-", "one-of-", "pattern-properties-")
"""How the rules start whose edits a `Declaration` would not show."""
_TYPELESS = {"$ref", "allOf", "uniqueItems", *BOUNDS}
_MAY_DEMAND_A_FIELD = {"const", "dependentRequired", "enum", "minProperties", "not"}
_DEEPEST_TYPE = 4


@dataclass(frozen=True)
class _Value:
    """A value in a document, as one schema describes it where the way has led."""

    root: View
    own: Sequence[Node]
    """The subschemas that the last step led to."""
    scope: SpotScope
    embed: Callable[[Term], Term] = lambda term: term
    """Turns a term about this value into one about the whole document."""
    outer: Sequence[Node] = ()
    """Those that hold for it too, further out: the union of a branch, or the owner of a condition."""
    holder: "tuple[_Value, str] | None" = None
    """For a field, its object and its name."""

    @cached_property
    def parts(self) -> list[Node]:
        """All that is sure to hold for the value."""
        return gather(self.scope.schema, [*self.outer, *self.own], {"allOf"})

    def requires(self, name: str) -> bool:
        return requires(self.parts, name)

    def such_that(self, term: Term) -> Term:
        """Holds for the valid documents in which the value satisfies the term."""
        return self.embed(self.root.side.all(self.own) & term)

    def field(self, name: str) -> "_Value":
        def embed(term: Term) -> Term:
            return self.such_that(term.logic.at(name, term))

        nodes = [part["properties"][name] for part in self.parts if name in part.get("properties", ())]
        return _Value(self.root, nodes, self.scope.of_property(name), embed, holder=(self, name))

    def along(self, route: Route, view: View) -> list["_Value"]:
        """Where a route that names no property leads. `view` is its end on this side."""

        def embed(term: Term) -> Term:
            return self.such_that(route.exists(term))

        if route.same_value:
            return [_Value(self.root, view.nodes, view.scope, embed, [*self.outer, *self.own])]
        # The subschemas of a rough pair come from several branches or patterns, and need not hold together.
        sure = {id(child) for part in self.parts for child in part.children()}
        nodes = [node for node in view.nodes if id(node) in sure]
        groups = [[node] for node in nodes] if route.rough and nodes else [nodes]
        return [_Value(self.root, group, view.scope, embed) for group in groups]

    def split(self, concerns: Callable[["_Value"], bool]) -> tuple[list["_Value"], list[Span]]:
        """The object in each concerned branch of its union, and their labels unless all are concerned."""
        view = View(self.root.side, self.own, self.scope, self.root.place)
        for union in view.written(*UNIONS):
            branches = [each for each in branches_of(view, union) if each.takes("object")]
            values = {branch: self._as(branch, branches) for branch in branches}
            if chosen := [branch for branch in branches if concerns(values[branch])]:
                tag = tag_of(branches)
                labels = [branch.label(None if branch.ref else tag, branches) for branch in chosen]
                return [values[branch] for branch in chosen], labels if chosen != branches else []
        return [self], []

    def _as(self, branch: Branch, branches: list[Branch]) -> "_Value":
        scope = self.scope.without(node for each in branches if each is not branch for node in each.nodes)
        return _Value(self.root, branch.nodes, scope, self.such_that, [*self.outer, *self.own])


@dataclass(frozen=True)
class EditPlace:
    """Where a verdict's edit was made. `way` is as in `ChangeSite`."""

    way: tuple[Span, ...] = ()
    old: Sequence[_Value] = ()
    new: Sequence[_Value] = ()
    """Several where the place lies in several branches of a union."""

    def field(self, name: str) -> "EditPlace":
        old, new = ([value.field(name) for value in side] for side in (self.old, self.new))
        return EditPlace((*self.way, Code(name)), old, new)

    def narrowed(self, concerns: Callable[[_Value], bool], *, only_new: bool = False) -> "EditPlace":
        """The place in the branches that are concerned. It is named after those of NEW, or else of OLD."""
        old, new = ([value.split(concerns) for value in side] for side in (self.old, self.new))
        old = [(list(self.old), [])] if only_new else old
        labels = [label for _, own in new for label in own] or [label for _, own in old for label in own]
        step = [say(Words.AS_BRANCH, series(labels, Join.OR))] if labels else []
        before, after = ([value for values, _ in side for value in values] for side in (old, new))
        return EditPlace((*self.way, *step), before, after)

    def declaring(self, name: str) -> "EditPlace":
        """The place in the branches that declare a property, unless the object as a whole speaks of it."""

        def declares(branch: _Value) -> bool:
            around = gather(branch.scope.schema, branch.outer, {"allOf"})
            is_general = any(
                name in part.get(key, ()) for part in around for key in ("properties", "required")
            )
            return not is_general and name in properties_of(
                gather(branch.scope.schema, branch.own, DECLARING)
            )

        return self.narrowed(declares)


def place_of(verdict: Verdict) -> EditPlace:
    """An edit that was not found by walking the two schemas is placed at its type, with no values."""
    if not verdict.spot:
        return EditPlace()
    spots = [verdict.spot]
    while spots[0].way:
        spots.insert(0, spots[0].way[0])
    start, edit = spots[0].pair, verdict.edit
    place = shown = EditPlace(
        (), *([_Value(view, view.nodes, view.scope)] for view in (start.old, start.new))
    )
    for route, outer, spot in zip(verdict.spot.routes, spots, spots[1:], strict=False):
        if route.name is not None:
            if edit.annotation and (edited := edit.place or edit.former):
                view = outer.pair.new if edit.place else outer.pair.old
                place = replace(place, way=(*place.way, *_condition_around(view, edited)))
            place = place.declaring(route.name).field(route.name)
        else:
            old = [each for value in place.old for each in value.along(route, spot.pair.old)]
            new = [each for value in place.new for each in value.along(route, spot.pair.new)]
            place = EditPlace((*place.way, route.step) if route.label else place.way, old, new)
        # The one branch beside `null` has no label, so its place is the whole union.
        shown = place if route.label else shown
    if (name := edit.name) is None:
        return shown
    if edit.brought or edit.taken:
        place = place.declaring(name)
    elif verdict.rule == "required-removed":
        place = place.narrowed(lambda value: not value.requires(name), only_new=True)
    return place.field(name)


def _condition_around(view: View, place: Place) -> list[Span]:
    """The step into the one outcome of a condition in whose text the place lies, if there is such."""
    steps: list[Span] = [
        say(words, Branch(view, test.children).test_label)
        for test in view.written("if")
        for keyword, words in (("then", Words.IF), ("else", Words.UNLESS))
        for outcome in test.part.children({keyword})
        if outcome.origin.encloses(place)
    ]
    return steps if len(steps) == 1 else []


def requirers(verdict: Verdict) -> set[int]:
    """The ids of the subschemas of NEW that require the verdict's property at its place."""
    holders = (value.holder for value in place_of(verdict).new if value.holder)
    return {id(part) for holder, name in holders for part in holder.parts if name in part.get("required", ())}


class Declarations:
    """Says how the two schemas declare a place. It has a solver of its own, so it changes no verdict."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def around(self, verdict: Verdict, place: EditPlace) -> tuple[Declaration | None, Declaration | None]:
        """Before and after the edit. Neither is given unless both are known and they differ."""
        if verdict.level == "patch" or verdict.rule.startswith(_NOT_IN_A_DECLARATION):
            return None, None
        if self._is_assumed(verdict, place):
            return None, None
        sides = [set(map(self._of, side)) for side in (place.old, place.new)]
        before, after = (side.pop() if len(side) == 1 else None for side in sides)
        if not before or not after or before == after:
            return None, None
        if verdict.rule.startswith("object-"):
            # Beside patterns an object is not said to be closed, and no limit gives other fields a type.
            parts = (part for value in (*place.old, *place.new) for part in value.parts)
            is_typed = any(
                not (rest.is_true or rest.is_false) for part in parts for rest in part.children(MAPS)
            )
            if is_typed or say(Say.CLOSED) not in before.limits + after.limits:
                return None, None
        return before, after

    def _is_assumed(self, verdict: Verdict, place: EditPlace) -> bool:
        """Whether an unresolved reference stands at the place, for its members, or on the way to it."""
        scopes, spot = [value.scope for value in (*place.old, *place.new)], verdict.spot
        if not any(scope.schema.slips for scope in scopes):
            return False
        scopes += [scope.below("items", *MAPS) for scope in scopes]
        while spot:
            scopes += [spot.pair.old.scope, spot.pair.new.scope]
            spot = spot.way[0] if spot.way else None
        return any(node.unresolved for scope in scopes for node in scope.nodes)

    def _of(self, value: _Value) -> Declaration | None:
        required = None
        if value.holder:
            holder, name = value.holder
            if not value.own and (name in holder.scope.properties or not holder.requires(name)):
                return None if name in holder.scope.properties else Declaration(None)
            required = self._is_required(holder, name)
        words = self._type(value.root, value.own, 0)
        if words in (None, say(Say.ANY_VALUE)) and not all(map(_is_typeless, value.scope.nodes)):
            words = _kinds_in_words(value.parts)
        schema = value.scope.schema
        parts = gather(schema, value.own, {"allOf"}, stop_at=schema.types)
        limits = [limit for part in parts for limit in bounds_in_words(part, with_default=True)]
        if any(
            rest.is_false for part in parts if "patternProperties" not in part for rest in part.children(MAPS)
        ):
            limits.append(say(Say.CLOSED))
        is_deprecated = any(part.get("deprecated") for part in parts)
        return Declaration(words, required, is_deprecated, tuple(dict.fromkeys(limits))) if words else None

    def _is_required(self, holder: _Value, name: str) -> bool | None:
        """False only if nothing asks for it, or a valid document does without it."""
        if holder.requires(name):
            return True
        # Most fields are plainly optional, and a search for each would slow down a large diff.
        nodes = holder.scope.nodes
        is_plain = all(map(_MAY_DEMAND_A_FIELD.isdisjoint, nodes)) and not requires(nodes, name)
        if is_plain and sum(name in node.get("properties", ()) for node in nodes) == 1:
            return False
        logic = self._solver.logic
        lacking = holder.such_that(logic.of_kind("object") & ~logic.has(name))
        return False if isinstance(self._solver.decide(lacking), Found) else None

    def _type(self, root: View, nodes: Sequence[Node], depth: int) -> Span | None:
        """Words that fit every value which the nodes accept, as the reference would put them."""
        schema = root.side.schema
        parts = gather(schema, nodes, {"allOf"}, stop_at=schema.types)

        def inner(*members: Node) -> Span | None:
            words = self._type(root, members, depth + 1) if depth < _DEEPEST_TYPE else None
            return None if words == say(Say.ANY_VALUE) else words

        if all(map(_is_typeless, parts)) and not any(part.ref in schema.types for part in parts):
            return say(Say.ANY_VALUE)
        if any(part.is_false for part in parts):
            return say(Say.NO_VALUE)
        for listed in filter(None, map(listed_values, parts)):
            term = root.side.all(nodes)
            values = [value_in_words(each) for each in listed if self._solver.surely_holds(term, each)]
            return series(values, Join.OR) if values else None
        kinds = _kinds_in_words(gather(schema, nodes, {"allOf"}))
        has_fields = any("properties" in part for part in parts)
        names = [Link(part.ref) for part in parts if part.ref and part.ref in schema.types]
        if names and not (has_fields and kinds):
            return series(names, Join.AND)
        for union in (part[keyword] for part in parts for keyword in UNIONS if keyword in part):
            members = [inner(branch) for branch in union]
            if all(members) and not has_fields:
                flat = (each for member in filter(None, members) for each in _alternatives(member))
                return series(flat, Join.OR)
        options = list(_alternatives(kinds)) if kinds else []
        for kind, template, keyword, rivals in (
            ("array", Say.ARRAY_OF, "items", {"prefixItems"}),
            ("object", Say.MAP_OF, "additionalProperties", {"properties", "patternProperties"}),
        ):
            if Code(kind) in options and all(rivals.isdisjoint(part) for part in parts):
                member = inner(*(part[keyword] for part in parts if keyword in part))
                if member and member != say(Say.NO_VALUE):
                    options[options.index(Code(kind))] = say(template, grouped(member))
        return series(options, Join.OR) if options else None


def _alternatives(words: Span) -> Sequence[Span]:
    return words.items if isinstance(words, Series) and words.last == Join.OR else [words]


def _is_typeless(node: Node) -> bool:
    return keywords.VALIDATION.intersection(node) <= _TYPELESS


def _kinds_in_words(parts: Sequence[Node]) -> Span | None:
    """None if the parts name no `type`."""
    typed = [kinds_of(part) for part in parts if "type" in part]
    kinds = [kind for kind in KINDS if typed and all(kind in each for each in typed)]
    names = [Code(kind) for kind in kinds if kind != "integer" or "number" not in kinds]
    return series(names, Join.OR) if names else None
