"""Puts shapes, constraints and conditions into plain words, for the reference.

Each result is a `Span` made from the templates in `Say`, so that the site can translate it.
"""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from specmill.core.phrases import Code, Join, Link, Phrase, Series, Span, say, series
from specmill.generate.cases import TRUE, synthetic
from specmill.generate.shapes import (
    ANY,
    NEVER,
    Array,
    Const,
    Map,
    Named,
    Object,
    Primitive,
    Shape,
    TypedModel,
    Union,
    described_object,
)
from specmill.schema.model import (
    Node,
    Schema,
    gather,
    kinds_of,
    listed_values,
    only_requires,
    properties_of,
    requires,
    with_all_of,
)
from specmill.schema.values import Json, brief, kind_of


class Say(StrEnum):
    """The templates of the reference's sentences."""

    ANY_VALUE = "any value"
    NO_VALUE = "no value"
    UNKNOWN = "unknown"
    ARRAY_OF = "array of {0}"
    MAP_OF = "map of {0}"
    TUPLE = "array of {0}, in this order"
    TUPLE_THEN = "array of {0}, then any number of {1}"

    MINIMUM = "at least {0}"
    MAXIMUM = "at most {0}"
    EXCLUSIVE_MINIMUM = "more than {0}"
    EXCLUSIVE_MAXIMUM = "less than {0}"
    MULTIPLE_OF = "a multiple of {0}"
    MIN_LENGTH = "length at least {0}"
    MAX_LENGTH = "length at most {0}"
    PATTERN = "matches {0}"
    FORMAT = "format {0}"
    MIN_ITEMS = "number of items at least {0}"
    MAX_ITEMS = "number of items at most {0}"
    UNIQUE_ITEMS = "no repeated items"
    MIN_PROPERTIES = "number of fields at least {0}"
    MAX_PROPERTIES = "number of fields at most {0}"
    MIN_CONTAINS = "for at least {0} of the items, {1}"
    MAX_CONTAINS = "for at most {0} of the items, {1}"
    EACH_ITEM = "each item: {0}"
    ITEM_AT = "item {0}: {1}"
    EACH_VALUE = "each value: {0}"
    EACH_KEY = "each key: {0}"
    DEFAULT = "default {0}"
    READ_ONLY = "read-only"
    WRITE_ONLY = "write-only"
    ENCODING = "encoded as {0}"
    MEDIA_TYPE = "media type {0}"
    EXAMPLES = "for example {0}"
    UNRESOLVED = "defined by the unresolved reference {0}"
    WITH_LIMITS = "{0} ({1})"
    KEYWORD = "{0}: {1}"
    IN_SOME_CASES = "this type applies in some cases only"

    THE_VALUE = "the value"
    THE_ITEM = "the item"
    IS = "{0} is {1}"
    IS_NOT = "{0} is not {1}"
    IS_PRESENT = "{0} is present"
    IS_ABSENT = "{0} is absent"
    IF_PRESENT = "{0} (or {1} is absent)"
    MEETS = "{0} meets this: {1}"
    ONLY_FIELDS = "{0} has no fields but {1}"
    NOT = "it is not the case that {0}"
    IF_THEN = "if {0}, then {1}"
    IF_THEN_ELSE = "if {0}, then {1}; otherwise {2}"
    IF_NOT = "if the condition {0} is not met, then {1}"
    ANY_OF = "at least one of these holds: {0}"
    ONE_OF = "exactly one of these holds: {0}"

    CLOSED = "no other fields are allowed"
    OTHER_FIELDS = "any other field is {0}"
    MATCHING_FIELDS = "a field whose name matches {0} is {1}"
    MATCHING_ALLOWED = "a field whose name matches {0} is allowed"
    ONLY_ONE_MEMBER = "the value must fit exactly one of the alternatives"

    # What a description is about. Each is followed by a colon and the description.
    ABOUT_ITEMS = "each item"
    ABOUT_ITEM = "item {0}"
    ABOUT_SOME_ITEM = "some of the items"
    ABOUT_OTHER_ITEMS = "any other item"
    ABOUT_KEYS = "each key"
    ABOUT_VALUES = "each value"
    ABOUT_OTHER_FIELDS = "any other field"
    ABOUT_MATCHING_FIELDS = "a field whose name matches {0}"
    ABOUT_BRANCH = "as {0}"
    ABOUT_ALTERNATIVE = "alternative {0}"
    ABOUT_EXCLUDED = "not allowed"
    ABOUT_CASE = "if {0}"
    ABOUT_OTHER_CASE = "if the condition {0} is not met"


BOUNDS = {
    "minimum": Say.MINIMUM,
    "exclusiveMinimum": Say.EXCLUSIVE_MINIMUM,
    "maximum": Say.MAXIMUM,
    "exclusiveMaximum": Say.EXCLUSIVE_MAXIMUM,
    "multipleOf": Say.MULTIPLE_OF,
    "minLength": Say.MIN_LENGTH,
    "maxLength": Say.MAX_LENGTH,
    "pattern": Say.PATTERN,
    "format": Say.FORMAT,
    "contentEncoding": Say.ENCODING,
    "contentMediaType": Say.MEDIA_TYPE,
    "minItems": Say.MIN_ITEMS,
    "maxItems": Say.MAX_ITEMS,
    "minProperties": Say.MIN_PROPERTIES,
    "maxProperties": Say.MAX_PROPERTIES,
}
_FLAGS = {"uniqueItems": Say.UNIQUE_ITEMS, "readOnly": Say.READ_ONLY, "writeOnly": Say.WRITE_ONLY}
_MAX_LEVELS = 6
"""A subschema that is nested deeper than this is shown as JSON."""
_THE_VALUE = say(Say.THE_VALUE)
_CATCH_ALLS = (
    ("items", "unevaluatedItems", {"prefixItems"}, Say.EACH_ITEM, Say.ABOUT_OTHER_ITEMS),
    (
        "additionalProperties",
        "unevaluatedProperties",
        {"properties", "patternProperties"},
        Say.EACH_VALUE,
        Say.ABOUT_OTHER_FIELDS,
    ),
)
"""For arrays and for objects: the two keywords for the remaining members, the keywords that declare members
before them, the words for all members, and the words for the remaining ones."""
_OPPOSITES: dict[str, str] = {Say.IS: Say.IS_NOT, Say.IS_PRESENT: Say.IS_ABSENT}


@dataclass(frozen=True)
class Known:
    """The subschemas that hold for a value anyway, so that a sentence can leave out what cannot occur."""

    schema: Schema
    nodes: Sequence[Node] = ()

    @cached_property
    def parts(self) -> list[Node]:
        return gather(self.schema, self.nodes, {"allOf"})

    @cached_property
    def facts(self) -> list[Node]:
        """What the parts say of the value's kind and fields, without their unions and conditions."""
        facts = (
            {key: part[key] for key in ("type", "required", "properties") if key in part}
            for part in self.parts
        )
        return [synthetic(fact) for fact in facts if fact]

    def also(self, node: Node) -> "Known":
        return Known(self.schema, [*self.nodes, node])

    def of_field(self, key: str) -> "Known":
        return Known(self.schema, properties_of(self.parts).get(key, ()))

    def of_items(self) -> "Known":
        lists = (part for part in self.parts if "items" in part and "prefixItems" not in part)
        return Known(self.schema, [part["items"] for part in lists])


class Wording:
    """Says what the subschemas of one model ask of a value.

    A *limit* is a few words with no subject, such as "at least 1". A *clause* is a statement, such as
    "`size` is present". `level` counts how deep a subschema lies in the one that is being worded.
    """

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._nothing_known = Known(model.schema)

    def constraints(self, nodes: Sequence[Node], shape: Shape) -> list[Span]:
        """Lists what a field's type leaves unsaid. The rules of a nested object stand in its own section."""
        nested = described_object(shape)
        if not nested:
            return self.conditions(nodes, shape)
        known = Known(self._model.schema, nodes)
        outside = [node for node in nodes if id(node) not in map(id, nested.nodes)]
        return [span for part in with_all_of(outside) for span in self._limits(part, 0, known)]

    def conditions(self, nodes: Sequence[Node], shape: Shape) -> list[Span]:
        """Lists all that holds for a type, beyond its fields or its alternatives."""
        described = described_object(shape)
        known = Known(self._model.schema, nodes)
        parts = self._with_inherited(nodes) if described else with_all_of(nodes)
        spans: list[Span] = []
        for part in parts:
            spans += self._limits(part, 0, known)
            spans += self._logical_clauses(part, 0, known, unions_shown=not described)
        others = described.others if described else shape
        if isinstance(others, Map):
            spans += _keys_in_words(others, beside_fields=bool(described))
        spans += [span for part in parts for span in self._member_limits(part, 0)]
        return list(dict.fromkeys(spans))

    def name_of(self, node: Node) -> Span | None:
        """Gives a word or two for what the subschema allows: its type's name, its values or its kinds."""
        holders = {keyword: part for part in with_all_of([node]) for keyword in part}
        if "$ref" in holders:
            return self._type_name(holders["$ref"])
        if "const" in holders or node.get("enum"):
            return series(map(value_in_words, listed_values(holders.get("const", node))), Join.OR)
        types = holders.get("type", node).types
        return series(map(Code, types), Join.OR) if types else None

    def premise(self, node: Node, keyword: str, key: str, known: Known) -> Span:
        """Says when the node's `then`, `else` or dependent schema for `key` applies, as "if …"."""
        if keyword == "dependentSchemas":
            return say(Say.ABOUT_CASE, _present("", [key]))
        condition = self._clause(node.get("if", TRUE), 1, known)
        if keyword == "else":
            return say(Say.ABOUT_OTHER_CASE, say(Join.GROUP, condition))
        return say(Say.ABOUT_CASE, condition)

    def can_hold(self, node: Node, known: Known) -> bool:
        """Returns False only where it is proven that no value meets the subschema."""
        logic = self._model.logic
        case = logic.case([*known.facts, node])
        return bool((logic.is_possible(case) and logic.outcomes(case)) or unresolved_in(node))

    def _type_name(self, node: Node) -> Span:
        """Names the target of the node's `$ref`, with a link if the reference has a section for it."""
        return Link(str(node.ref)) if node.ref in self._model.definitions else Code(str(node.ref))

    def _with_inherited(self, nodes: Sequence[Node]) -> list[Node]:
        """Lists the nodes and all that they include by `allOf` and `$ref`, the nearest first."""
        parts = with_all_of(nodes)
        followed = set()
        for part in parts:
            if part.ref and part.ref not in followed:
                followed.add(part.ref)
                parts += with_all_of([self._model.schema.definitions[part.ref]])
        return parts

    def _limits(self, node: Node, level: int, known: Known) -> Iterator[Span]:
        """Yields the limits on the value as a whole."""
        yield from bounds_in_words(node, with_default=not level)
        # The examples of a named type are shown whole, beside those from files.
        schema = self._model.schema
        if node.get("examples") and schema.names_by_id.get(id(node)) not in schema.types:
            examples = (Code(brief(example, 200)) for example in node["examples"])
            yield say(Say.EXAMPLES, series(examples, Join.OR))
        if "contains" in node:
            matching = self._clause(node["contains"], level + 1, known.of_items(), say(Say.THE_ITEM))
            yield say(Say.MIN_CONTAINS, Code(str(node.get("minContains", 1))), matching)
            if "maxContains" in node:
                yield say(Say.MAX_CONTAINS, Code(str(node["maxContains"])), matching)
        for names in node.children({"propertyNames"}):
            # No type is shown for a key, so a summary would leave out its named type or its alternatives.
            if names.keys() & {"$ref", "allOf", "anyOf", "oneOf", "not"}:
                yield say(Say.EACH_KEY, self._clause(names, level + 1, self._nothing_known))
            elif limits := self._summary(names, level + 1):
                yield say(Say.EACH_KEY, limits)

    def _member_limits(self, node: Node, level: int) -> Iterator[Span]:
        """Yields the limits on the items of an array, and on the values of undeclared keys."""
        for number, item in enumerate(node.get("prefixItems", ()), 1):
            if limits := self._summary(item, level + 1):
                yield say(Say.ITEM_AT, Code(str(number)), limits)
        for pattern, member in node.get("patternProperties", {}).items():
            if limits := self._summary(member, level + 1):
                yield say(Say.KEYWORD, say(Say.ABOUT_MATCHING_FIELDS, Code(pattern)), limits)
        for catch_all, unevaluated, declaring, for_all, for_others in _CATCH_ALLS:
            if catch_all in node:
                if limits := self._summary(node[catch_all], level + 1):
                    has_declared = declaring & node.keys()
                    yield say(Say.KEYWORD, say(for_others), limits) if has_declared else say(for_all, limits)
            elif unevaluated in node and not _says_nothing(member := node[unevaluated]):
                # The member's type is shown only where the model could restate it as the plain keyword.
                restated = self._model.logic.case([node]).values_of(catch_all)
                if not restated:
                    yield say(
                        Say.KEYWORD, say(for_others), self._clause(member, level + 1, self._nothing_known)
                    )
                elif id(member) in map(id, restated) and (limits := self._summary(member, level + 1)):
                    yield say(Say.KEYWORD, say(for_others), limits)

    def _summary(self, node: Node, level: int, outer: Known | None = None) -> Span | None:
        """Joins the limits of a subschema whose type is shown elsewhere. An object has a section instead."""
        if "properties" in node or _forbids(node):
            return None
        if level > _MAX_LEVELS:
            return None if _says_nothing(node) else _as_json(node)
        known = (outer or self._nothing_known).also(node)
        spans = [
            span
            for part in with_all_of([node])
            for span in (
                *self._limits(part, level, known),
                *self._member_limits(part, level),
                *self._logical_clauses(part, level, known, unions_shown=True),
            )
        ]
        return series(spans, Join.COMMA) if spans else None

    def _logical_clauses(
        self,
        node: Node,
        level: int,
        known: Known,
        subject: Span = _THE_VALUE,
        path: str = "",
        unions_shown: bool = False,
    ) -> Iterator[Span]:
        """Words the conditions, unions and negation. With `unions_shown`, the type lists the branches."""

        def clause(part: Node, premise: Node = TRUE) -> Span:
            return self._clause(
                part, level + 1, known if premise is TRUE else known.also(premise), subject, path
            )

        if "if" in node and not self.can_hold(node["if"], known):
            yield from map(clause, node.children({"else"}))
        elif "if" in node and "then" in node:
            outcomes = [clause(node["then"], node["if"]), *map(clause, node.children({"else"}))]
            yield say(Say.IF_THEN_ELSE if "else" in node else Say.IF_THEN, clause(node["if"]), *outcomes)
        elif "if" in node and "else" in node:
            yield say(Say.IF_NOT, say(Join.GROUP, clause(node["if"])), clause(node["else"]))
        for key, names in node.get("dependentRequired", {}).items():
            if names:
                yield say(Say.IF_THEN, _present(path, [key]), _present(path, names))
        for key, part in node.get("dependentSchemas", {}).items():
            yield say(Say.IF_THEN, _present(path, [key]), clause(part, synthetic({"required": [key]})))
        for keyword, template in (("anyOf", Say.ANY_OF), ("oneOf", Say.ONE_OF)):
            if keyword not in node:
                continue
            branches = [branch for branch in node[keyword] if self.can_hold(branch, known)] or node[keyword]
            limits = [self._summary(branch, level + 1, known) for branch in branches] if unions_shown else []
            named = list(map(self._name_with_limits, branches, limits))
            if not unions_shown or any(map(only_requires, branches)) or (any(limits) and not all(named)):
                clauses = series(map(clause, branches), Join.SEMICOLON, Join.SEMICOLON)
                yield say(template, clauses) if branches[1:] else clauses
                continue
            if any(limits):
                yield series(filter(None, named), Join.OR)
            if keyword == "oneOf" and _may_overlap(branches):
                yield say(Say.ONLY_ONE_MEMBER)
        if "not" in node and not _forbids(node):
            yield _negated(clause(node["not"]))

    def _name_with_limits(self, branch: Node, limits: Span | None) -> Span | None:
        """Words a branch as in "integer (at least 1)"."""
        name = self.name_of(branch)
        if name and limits:
            return say(Say.WITH_LIMITS, grouped(name), limits)
        return name or (grouped(limits) if limits else None)

    def _clause(
        self, node: Node, level: int, known: Known, subject: Span = _THE_VALUE, path: str = ""
    ) -> Span:
        """Words a statement that holds exactly where the subschema does, given what is `known`.

        `path` leads from the value to the field or item that is the `subject`, as in `order.lines[]`.
        """
        if _forbids(node):
            return say(Say.IS_ABSENT, subject) if path else say(Say.IS, subject, say(Say.NO_VALUE))
        if level > _MAX_LEVELS or _needs_json(node):
            return say(Say.MEETS, subject, _as_json(node))
        known = known.also(node)
        properties = {
            key: member for key, member in node.get("properties", {}).items() if not _says_nothing(member)
        }
        facts = list(self._value_clauses(node, level, known, subject))
        if "items" in node and not _says_nothing(node["items"]):
            facts.append(
                self._clause(node["items"], level + 1, known.of_items(), Code(f"{path}[]"), f"{path}[]")
            )
        for key, member in properties.items():
            name = _joined(path, key)
            fact = self._clause(member, level + 1, known.of_field(key), Code(name), name)
            is_certain = requires(known.parts, key) or _forbids(member)
            facts.append(fact if is_certain else say(Say.IF_PRESENT, fact, Code(name)))
        if only_required := [key for key in node.get("required", ()) if key not in properties]:
            facts.append(_present(path, only_required))
        if _forbids(node.get("additionalProperties", TRUE)):
            facts.append(say(Say.ONLY_FIELDS, subject, series(map(Code, node["properties"]), Join.AND)))
        facts += [
            self._clause(part, level + 1, known, subject, path)
            for part in node.get("allOf", ())
            if not _says_nothing(part)
        ]
        facts += [
            say(Join.GROUP, clause) if facts else grouped(clause)
            for clause in self._logical_clauses(node, level, known, subject, path)
        ]
        return series(facts, Join.AND) if facts else say(Say.IS, subject, say(Say.ANY_VALUE))

    def _value_clauses(self, node: Node, level: int, known: Known, subject: Span) -> Iterator[Span]:
        """Words the subschema's type, constants and limits."""
        if node.ref:
            yield say(Say.IS, subject, self._type_name(node))
        spans = list(self._limits(node, level, known))
        limits = series(spans, Join.COMMA) if spans else None
        has_fields = node.get("type") == "object" and (node.get("properties") or node.get("required"))
        if listed_values(node):
            yield say(Say.IS, subject, series(map(value_in_words, listed_values(node)), Join.OR))
        elif "type" in node and not has_fields:
            kinds = series(map(Code, node.types), Join.OR)
            yield say(Say.IS, subject, say(Say.WITH_LIMITS, kinds, limits) if limits else kinds)
            return
        if limits:
            yield say(Say.MEETS, subject, limits)


def type_in_words(shape: Shape, sections: Container[str] | None = None, nodes: Sequence[Node] = ()) -> Span:
    """Words a shape, as in "array of string". It links each named type, or only those among `sections`.

    Where the shape's `nodes` hold an unresolved reference, "any value" would claim too much.
    """

    def inner(part: Shape) -> Span:
        return grouped(_inner_type_in_words(part, sections, nodes))

    shape = described_object(shape) or shape
    match shape:
        case Primitive() if shape in (ANY, NEVER) and any(map(unresolved_in, nodes)):
            return say(Say.UNKNOWN)
        case Primitive():
            return {ANY: say(Say.ANY_VALUE), NEVER: say(Say.NO_VALUE)}.get(shape, Code(shape.name))
        case Const():
            return value_in_words(shape.value)
        case Named() | Object() if sections is not None and shape.name not in sections:
            return Code("object" if isinstance(shape, Object) else shape.name)
        case Named() | Object():
            return Link(shape.name)
        case Array(prefix=()):
            return Code("[]") if shape.rest == NEVER else say(Say.ARRAY_OF, inner(shape.rest))
        case Array():
            items = tuple(map(inner, shape.prefix))
            listed = Series(items, Join.COMMA, Join.AND) if len(items) > 1 else items[0]
            return (
                say(Say.TUPLE, listed)
                if shape.rest == NEVER
                else say(Say.TUPLE_THEN, listed, inner(shape.rest))
            )
        case Map():
            return (
                Code("object")
                if shape.patterns or shape.rest in (ANY, NEVER)
                else say(Say.MAP_OF, inner(shape.rest))
            )
        case Union():
            return series(
                (_inner_type_in_words(member, sections, nodes) for member in shape.members), Join.OR
            )


def bounds_in_words(node: Node, *, with_default: bool) -> Iterator[Span]:
    """Yields a limit for each of the node's keywords that a few words can say, such as "at least 1"."""
    if node.unresolved:
        yield say(Say.UNRESOLVED, Code(node.unresolved))
    yield from (
        say(template, Code(str(node[keyword]))) for keyword, template in BOUNDS.items() if keyword in node
    )
    yield from (say(template) for keyword, template in _FLAGS.items() if node.get(keyword))
    if "default" in node and with_default:
        yield say(Say.DEFAULT, Code(brief(node["default"], 200)))


def value_in_words(value: Json) -> Code:
    """Shows the value as JSON."""
    return Code(json.dumps(value, ensure_ascii=False))


def unresolved_in(node: Node) -> list[Span]:
    """Words a note on each reference in or below the node that leads to no schema."""
    return [say(Say.UNRESOLVED, Code(part.unresolved)) for part in node.walk() if part.unresolved]


def grouped(span: Span) -> Span:
    """Puts brackets around the span if it is a list."""
    return say(Join.GROUP, span) if isinstance(span, Series) else span


def _inner_type_in_words(shape: Shape, sections: Container[str] | None, nodes: Sequence[Node] = ()) -> Span:
    """Words a type inside another. A map there has no list of conditions, so its rules follow in brackets."""
    words = type_in_words(shape, sections, nodes)
    rules = list(_keys_in_words(shape, sections)) if isinstance(shape, Map) else []
    return say(Say.WITH_LIMITS, words, series(rules, Join.COMMA)) if rules else words


def _keys_in_words(
    others: Map, sections: Container[str] | None = None, *, beside_fields: bool = False
) -> Iterator[Span]:
    """Yields what `type_in_words` leaves unsaid of the keys that no field declares."""
    for pattern, value in others.patterns:
        if value == ANY:
            yield say(Say.MATCHING_ALLOWED, Code(pattern))
        else:
            yield say(Say.MATCHING_FIELDS, Code(pattern), _inner_type_in_words(value, sections))
    if others.rest == NEVER:
        yield say(Say.CLOSED)
    elif others.rest != ANY and (beside_fields or others.patterns):
        yield say(Say.OTHER_FIELDS, _inner_type_in_words(others.rest, sections))


def _may_overlap(branches: list[Node]) -> bool:
    """Tells whether a value might fit two branches. It cannot if each is a constant or has its own kinds."""
    kinds = [kind for branch in branches if "const" not in branch for kind in set(kinds_of(branch))]
    constants = {kind_of(branch["const"]) for branch in branches if "const" in branch}
    return len(kinds) > len(set(kinds)) or not constants.isdisjoint(kinds)


def _says_nothing(node: Node) -> bool:
    """Tells whether the node allows any value. Unlike `Node.is_true`, it distrusts an unresolved `$ref`."""
    return node.is_true and not node.unresolved


def _forbids(node: Node) -> bool:
    return "not" in node and _says_nothing(node["not"])


def _as_json(node: Node) -> Span:
    return series([Code(brief(node.plain(), 400)), *unresolved_in(node)], Join.COMMA)


def _needs_json(node: Node) -> bool:
    """Tells whether the subschema uses keywords that a short statement cannot say."""
    rest = node.get("additionalProperties", TRUE)
    is_simple = _says_nothing(rest) or (_forbids(rest) and node.get("properties"))
    unusual = {"patternProperties", "prefixItems", "unevaluatedItems", "unevaluatedProperties"}
    return not (is_simple and unusual.isdisjoint(node))


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _present(path: str, keys: Sequence[str]) -> Span:
    return series((say(Say.IS_PRESENT, Code(_joined(path, key))) for key in keys), Join.AND)


def _negated(statement: Span) -> Span:
    """Negates a clause. Where it has no opposite, brackets show how far the negation reaches."""
    match statement:
        case Phrase(template, parts) if template in _OPPOSITES:
            return Phrase(_OPPOSITES[template], parts)
        case Phrase(Say.IF_PRESENT, (fact, name)):
            return series([say(Say.IS_PRESENT, name), _negated(fact)], Join.AND)
        case Phrase(Join.GROUP):
            return say(Say.NOT, statement)
    return say(Say.NOT, say(Join.GROUP, statement))
