"""Finds the way from a type down to an edit, and says what each schema declares at its end.

It follows the very subschemas that the diff compared, so it cannot mistake one field for another of the
same name. What does not follow from those subschemas is left out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from specmill.core.phrases import Code, Join, Link, Series, Span, say, series
from specmill.diff.edits import UNIONS, Branch, LocationScope, Route, View, branches_of, tag_of
from specmill.diff.report import Declaration
from specmill.diff.rules import Rule
from specmill.diff.sentences import Words
from specmill.diff.solver import Found, Solver, Term, Translator
from specmill.diff.verdicts import Verdict
from specmill.generate.wording import BOUNDS, Say, bounds_in_words, grouped, value_in_words
from specmill.schema import keywords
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
"""The starts of the ids of the rules whose edits a `Declaration` would not show."""
_TYPELESS = {"$ref", "allOf", "uniqueItems", *BOUNDS}
_MAY_DEMAND_A_FIELD = {"const", "dependentRequired", "enum", "minProperties", "not"}
_DEEPEST_TYPE = 4


@dataclass(frozen=True)
class _Value:
    """A value in a document, as one schema describes it."""

    root: View
    """The whole document."""
    nodes: Sequence[Node]
    """The subschemas that the last step led to."""
    scope: LocationScope
    embed: Callable[[Term], Term] = lambda term: term
    """Turns a term about this value into one about the whole document."""
    outer: Sequence[Node] = ()
    """The subschemas further out that hold for it too: the union of a branch, or the owner of a condition."""
    holder: "tuple[_Value, str] | None" = None
    """For a field, its object and its name."""

    @cached_property
    def parts(self) -> list[Node]:
        """All the subschemas that are sure to hold for the value."""
        return gather(self.scope.schema, [*self.outer, *self.nodes], {"allOf"})

    def such_that(self, term: Term) -> Term:
        """Holds for the valid documents in which the value satisfies the term."""
        return self.embed(self.root.translator.all(self.nodes) & term)

    def field(self, name: str) -> "_Value":
        def embed(term: Term) -> Term:
            return self.such_that(term.logic.at(name, term))

        nodes = [part["properties"][name] for part in self.parts if name in part.get("properties", ())]
        return _Value(
            self.root,
            nodes,
            self.scope.of_property(name),
            embed,
            holder=(self, name),
        )

    def along(self, route: Route, view: View) -> list["_Value"]:
        """Follows a route that names no property. `view` is the route's end on this side."""

        def embed(term: Term) -> Term:
            return self.such_that(route.exists(term))

        if route.target == "same value":
            return [_Value(self.root, view.nodes, view.scope, embed, [*self.outer, *self.nodes])]
        # The nodes of an approximate pair come from several branches or patterns, and need not hold together.
        certain = {id(child) for part in self.parts for child in part.children()}
        nodes = [node for node in view.nodes if id(node) in certain]
        groups = [[node] for node in nodes] if route.approximate and nodes else [nodes]
        return [_Value(self.root, group, view.scope, embed) for group in groups]

    def split(self, concerns: Callable[["_Value"], bool]) -> tuple[list["_Value"], list[Span]]:
        """Picks the branches of the union that `concerns` accepts. They get labels unless all are picked."""
        view = View(self.root.translator, self.nodes, self.scope, self.root.place)
        for union in view.uses(*UNIONS):
            branches = [branch for branch in branches_of(view, union) if branch.may_accept("object")]
            values = {branch: self._as_branch(branch, branches) for branch in branches}
            if chosen := [branch for branch in branches if concerns(values[branch])]:
                tag = tag_of(branches)
                labels = [branch.label(None if branch.ref else tag, branches) for branch in chosen]
                return [values[branch] for branch in chosen], labels if chosen != branches else []
        return [self], []

    def _as_branch(self, branch: Branch, branches: list[Branch]) -> "_Value":
        scope = self.scope.without(node for other in branches if other is not branch for node in other.nodes)
        return _Value(
            self.root,
            branch.nodes,
            scope,
            embed=self.such_that,
            outer=[*self.outer, *self.nodes],
        )


@dataclass(frozen=True)
class EditPlace:
    """Where an edit was made. A side has several values if the place lies in several branches of a union."""

    way: tuple[Span, ...] = ()
    """The steps from the type down, as in `ChangeSite.way`."""
    old: Sequence[_Value] = ()
    new: Sequence[_Value] = ()

    def field(self, name: str) -> "EditPlace":
        old, new = ([value.field(name) for value in side] for side in (self.old, self.new))
        return EditPlace((*self.way, Code(name)), old, new)

    def narrowed(self, concerns: Callable[[_Value], bool], *, only_new: bool = False) -> "EditPlace":
        """Narrows the place to the branches that `concerns` accepts, with their labels in NEW or OLD."""
        old, new = ([value.split(concerns) for value in side] for side in (self.old, self.new))
        old = [(list(self.old), [])] if only_new else old
        old_labels, new_labels = ([label for _, labels in side for label in labels] for side in (old, new))
        step = [say(Words.AS_BRANCH, series(labels, Join.OR))] if (labels := new_labels or old_labels) else []
        old_values, new_values = ([value for values, _ in side for value in values] for side in (old, new))
        return EditPlace((*self.way, *step), old_values, new_values)

    def declaring(self, name: str) -> "EditPlace":
        """Narrows the place to the branches that declare a property, unless the whole object mentions it."""

        def declares(branch: _Value) -> bool:
            around = gather(branch.scope.schema, branch.outer, {"allOf"})
            if any(name in part.get(key, ()) for part in around for key in ("properties", "required")):
                return False
            return name in properties_of(gather(branch.scope.schema, branch.nodes, keywords.DECLARING))

        return self.narrowed(declares)


def place_of(verdict: Verdict) -> EditPlace:
    """Finds the place of a verdict's edit. One that has no location is placed at its type, with no values."""
    location, edit = verdict.location, verdict.edit
    if not location:
        return EditPlace()
    pairs = [step.pair for step in (*location.outer, location)]
    roots = ([_Value(view, view.nodes, view.scope)] for view in (pairs[0].old, pairs[0].new))
    place = labelled_place = EditPlace((), *roots)
    for route, outer, inner in zip(location.routes, pairs, pairs[1:], strict=False):
        if route.name is not None:
            if edit.annotation and (edited := edit.new_place or edit.old_place):
                view = outer.new if edit.new_place else outer.old
                place = replace(place, way=(*place.way, *_condition_around(view, edited)))
            place = place.declaring(route.name).field(route.name)
        else:
            old = [end for value in place.old for end in value.along(route, inner.old)]
            new = [end for value in place.new for end in value.along(route, inner.new)]
            place = EditPlace((*place.way, route.label) if route.label else place.way, old, new)
        # The one branch beside `null` has no label, so its place is the whole union.
        labelled_place = place if route.label else labelled_place
    if (name := edit.name) is None:
        return labelled_place
    if edit.added or edit.removed:
        place = place.declaring(name)
    elif verdict.rule is Rule.REQUIRED_REMOVED:
        place = place.narrowed(lambda value: not requires(value.parts, name), only_new=True)
    return place.field(name)


def _condition_around(view: View, place: Place) -> list[Span]:
    """Gives the step into the outcome of a condition, if the place lies in the text of exactly one."""
    steps: list[Span] = [
        say(template, Branch(view, test.children).test_label)
        for test in view.uses("if")
        for keyword, template in (("then", Words.IF), ("else", Words.UNLESS))
        for outcome in test.part.children({keyword})
        if outcome.origin.encloses(place)
    ]
    return steps if len(steps) == 1 else []


def requiring_nodes(verdict: Verdict) -> set[int]:
    """Collects the ids of the subschemas of NEW that require the verdict's property at its place."""
    holders = (value.holder for value in place_of(verdict).new if value.holder)
    return {id(part) for holder, name in holders for part in holder.parts if name in part.get("required", ())}


@dataclass
class Declarations:
    """Says how the two schemas declare a place. It has a solver of its own, so that it changes no verdict."""

    solver: Solver

    def before_and_after(
        self, verdict: Verdict, place: EditPlace
    ) -> tuple[Declaration | None, Declaration | None]:
        """Gives both declarations if both are known, differ and show the edit. Otherwise it gives neither."""
        if (
            verdict.level == "patch"
            or verdict.rule.startswith(_NOT_IN_A_DECLARATION)
            or _is_unresolved(verdict, place)
        ):
            return None, None
        sides = [set(map(self._declaration, side)) for side in (place.old, place.new)]
        before, after = (side.pop() if len(side) == 1 else None for side in sides)
        if not before or not after or before == after:
            return None, None
        if verdict.rule in (Rule.OBJECT_CLOSED, Rule.OBJECT_OPENED):
            # A declaration does not call an object with patterns closed, nor give undeclared fields a type.
            maps = (
                node
                for value in (*place.old, *place.new)
                for part in value.parts
                for node in part.children(MAPS)
            )
            is_typed = any(not (node.is_true or node.is_false) for node in maps)
            if is_typed or say(Say.CLOSED) not in before.limits + after.limits:
                return None, None
        return before, after

    def _declaration(self, value: _Value) -> Declaration | None:
        required = None
        if value.holder:
            holder, name = value.holder
            if not value.nodes and (name in holder.scope.properties or not requires(holder.parts, name)):
                return None if name in holder.scope.properties else Declaration(None)
            required = self._is_required(holder, name)
        type_words = self._type(value.root.translator, value.nodes, 0)
        if type_words in (None, say(Say.ANY_VALUE)) and not all(map(_is_typeless, value.scope.nodes)):
            type_words = _kinds_in_words(value.parts)
        schema = value.scope.schema
        parts = gather(schema, value.nodes, {"allOf"}, stop_at=schema.types)
        limits = [limit for part in parts for limit in bounds_in_words(part, with_default=True)]
        if any(
            node.is_false for part in parts if "patternProperties" not in part for node in part.children(MAPS)
        ):
            limits.append(say(Say.CLOSED))
        is_deprecated = any(part.get("deprecated") for part in parts)
        return (
            Declaration(type_words, required, is_deprecated, tuple(dict.fromkeys(limits)))
            if type_words
            else None
        )

    def _is_required(self, holder: _Value, name: str) -> bool | None:
        """Says whether the field is required, or returns None if neither answer can be proven."""
        if requires(holder.parts, name):
            return True
        # Most fields are plainly optional, and a search for each would slow down a large diff.
        nodes = holder.scope.nodes
        is_plain = all(map(_MAY_DEMAND_A_FIELD.isdisjoint, nodes)) and not requires(nodes, name)
        if is_plain and sum(name in node.get("properties", ()) for node in nodes) == 1:
            return False
        lacking = holder.such_that(self.solver.logic.lacks(name))
        return False if isinstance(self.solver.decide(lacking), Found) else None

    def _type(self, translator: Translator, nodes: Sequence[Node], depth: int) -> Span | None:
        """Finds words that fit every value which the nodes accept, as the reference would put them."""
        schema = translator.schema
        parts = gather(schema, nodes, {"allOf"}, stop_at=schema.types)
        names = [Link(part.ref) for part in parts if part.ref and part.ref in schema.types]

        def inner_type(*members: Node) -> Span | None:
            words = self._type(translator, members, depth + 1) if depth < _DEEPEST_TYPE else None
            return None if words == say(Say.ANY_VALUE) else words

        if all(map(_is_typeless, parts)) and not names:
            return say(Say.ANY_VALUE)
        if any(part.is_false for part in parts):
            return say(Say.NO_VALUE)
        for listed in filter(None, map(listed_values, parts)):
            term = translator.all(nodes)
            values = [value_in_words(value) for value in listed if self.solver.surely_holds(term, value)]
            return series(values, Join.OR) if values else None
        kinds = _kinds_in_words(gather(schema, nodes, {"allOf"}))
        has_fields = any("properties" in part for part in parts)
        if names and not (has_fields and kinds):
            return series(names, Join.AND)
        for union in (part[keyword] for part in parts for keyword in UNIONS if keyword in part):
            branches = [inner_type(branch) for branch in union]
            if all(branches) and not has_fields:
                return series((option for branch in branches for option in _alternatives(branch)), Join.OR)
        options = _alternatives(kinds)
        for kind, template, keyword, rivals in (
            ("array", Say.ARRAY_OF, "items", {"prefixItems"}),
            ("object", Say.MAP_OF, "additionalProperties", {"properties", "patternProperties"}),
        ):
            if Code(kind) in options and all(rivals.isdisjoint(part) for part in parts):
                member = inner_type(*(part[keyword] for part in parts if keyword in part))
                if member and member != say(Say.NO_VALUE):
                    options[options.index(Code(kind))] = say(template, grouped(member))
        return series(options, Join.OR) if options else None


def _is_unresolved(verdict: Verdict, place: EditPlace) -> bool:
    """Says whether an unresolved reference stands at the place, for its members, or on the way to it."""
    scopes = [value.scope for value in (*place.old, *place.new)]
    if not (verdict.location and any(scope.schema.warnings for scope in scopes)):
        return False
    scopes += [scope.below("items", *MAPS) for scope in scopes]
    for location in (*verdict.location.outer, verdict.location):
        scopes += [location.pair.old.scope, location.pair.new.scope]
    return any(node.unresolved for scope in scopes for node in scope.nodes)


def _alternatives(words: Span | None) -> list[Span]:
    if isinstance(words, Series) and words.last == Join.OR:
        return list(words.items)
    return [words] if words else []


def _is_typeless(node: Node) -> bool:
    return keywords.VALIDATION.intersection(node) <= _TYPELESS


def _kinds_in_words(parts: Sequence[Node]) -> Span | None:
    """Names the kinds of value that all the parts allow. Returns None if they have no `type`."""
    typed = [kinds_of(part) for part in parts if "type" in part]
    kinds = [kind for kind in KINDS if typed and all(kind in allowed for allowed in typed)]
    names = [Code(kind) for kind in kinds if kind != "integer" or "number" not in kinds]
    return series(names, Join.OR) if names else None
