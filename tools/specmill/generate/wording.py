"""The templates of the reference's sentences. The site translates each of them.

Puts shapes, bounds and values into plain words.

Puts constraints and conditions into plain words.
"""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from specmill.core.phrases import Code, Join, Link, Phrase, Series, Span, say, series
from specmill.generate.cases import TRUE, Logic, made_up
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
    own_object,
    own_parts,
)
from specmill.schema import keywords
from specmill.schema.model import (
    Node,
    Schema,
    gather,
    kinds_of,
    listed_values,
    only_requires,
    properties_of,
    requires,
)
from specmill.schema.values import Json, brief, kind_of


class Say(StrEnum):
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


def type_in_words(shape: Shape, sections: Container[str] | None = None, nodes: Sequence[Node] = ()) -> Span:
    """Such as "array of string", with a link for each type. If given, only the `sections` are linked.

    Where the shape's `nodes` hold an unresolved reference, "any value" would claim too much.
    """

    def inner(part: Shape) -> Span:
        return grouped(_with_keys(part, sections, nodes))

    shape = own_object(shape) or shape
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
            return series((_with_keys(member, sections, nodes) for member in shape.members), Join.OR)


def _with_keys(shape: Shape, sections: Container[str] | None = None, nodes: Sequence[Node] = ()) -> Span:
    """A map inside another type has no list of conditions, so its rules stand in brackets."""
    words = type_in_words(shape, sections, nodes)
    rules = list(keys_in_words(shape, sections)) if isinstance(shape, Map) else []
    return say(Say.WITH_LIMITS, words, series(rules, Join.COMMA)) if rules else words


def keys_in_words(
    others: Map, sections: Container[str] | None = None, *, beside_fields: bool = False
) -> Iterator[Span]:
    """What `type_in_words` leaves unsaid of the keys that no field declares."""
    for pattern, value in others.patterns:
        if value == ANY:
            yield say(Say.MATCHING_ALLOWED, Code(pattern))
        else:
            yield say(Say.MATCHING_FIELDS, Code(pattern), _with_keys(value, sections))
    if others.rest == NEVER:
        yield say(Say.CLOSED)
    elif others.rest != ANY and (beside_fields or others.patterns):
        yield say(Say.OTHER_FIELDS, _with_keys(others.rest, sections))


def unresolved_in(node: Node) -> list[Span]:
    """A note on each reference in or below the node that leads to no schema."""
    return [say(Say.UNRESOLVED, Code(part.unresolved)) for part in node.walk() if part.unresolved]


def bounds_in_words(node: Node, *, with_default: bool) -> Iterator[Span]:
    """The node's own keywords that a few words can say, such as "at least 1"."""
    if node.unresolved:
        yield say(Say.UNRESOLVED, Code(node.unresolved))
    for keyword, template in BOUNDS.items():
        if keyword in node:
            yield say(template, Code(str(node[keyword])))
    yield from (say(template) for keyword, template in _FLAGS.items() if node.get(keyword))
    if "default" in node and with_default:
        yield say(Say.DEFAULT, Code(brief(node["default"], 200)))


def value_in_words(value: Json) -> Code:
    """The value as JSON."""
    return Code(json.dumps(value, ensure_ascii=False))


def grouped(span: Span, always: bool = False) -> Span:
    """The span in brackets, if it is a list or `always`."""
    return say(Join.GROUP, span) if always or isinstance(span, Series) else span


_MOST_LEVELS = 6
_THE_VALUE = say(Say.THE_VALUE)
_REST = (
    ("items", "unevaluatedItems", {"prefixItems"}, Say.EACH_ITEM, Say.ABOUT_OTHER_ITEMS),
    (
        "additionalProperties",
        "unevaluatedProperties",
        {"properties", "patternProperties"},
        Say.EACH_VALUE,
        Say.ABOUT_OTHER_FIELDS,
    ),
)
"""The two keywords for the remaining members, those that go before them, and words for all or the rest."""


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
        plain = (
            {key: part[key] for key in ("type", "required", "properties") if key in part}
            for part in self.parts
        )
        return [made_up(each) for each in plain if each]

    def requires(self, key: str) -> bool:
        return requires(self.parts, key)

    def also(self, node: Node) -> "Known":
        return Known(self.schema, [*self.nodes, node])

    def field(self, key: str) -> "Known":
        return Known(self.schema, properties_of(self.parts).get(key, ()))

    def item(self) -> "Known":
        return Known(
            self.schema,
            [part["items"] for part in self.parts if "items" in part and "prefixItems" not in part],
        )


class Wording:
    """Says what the nodes of one model ask of a value."""

    def __init__(self, model: TypedModel) -> None:
        self._model = model
        self._types = set(map(id, model.schema.types.values()))

    @cached_property
    def logic(self) -> Logic:
        return Logic(self._model.schema)

    def constraints(self, nodes: Sequence[Node], shape: Shape) -> list[Span]:
        """What a field's type leaves unsaid. A nested object says its own, in its section."""
        if isinstance(own := own_object(shape), Object):
            known = Known(self._model.schema, nodes)
            nodes = [node for node in nodes if not any(node is each for each in own.nodes)]
            return [span for part in own_parts(nodes) for span in self._limits(part, 0, known)]
        return self.conditions(nodes, shape)

    def conditions(self, nodes: Sequence[Node], shape: Shape) -> list[Span]:
        """All that holds for a type beyond its fields or its alternatives."""
        own, known = own_object(shape), Known(self._model.schema, nodes)
        spans: list[Span] = []
        parts = self._parts(nodes, through_references=own is not None)
        for part in parts:
            spans += self._limits(part, 0, known)
            spans += self._rules(part, _THE_VALUE, "", 0, known, listed=own is None)
        others = own.others if own else shape
        if isinstance(others, Map):
            spans += keys_in_words(others, beside_fields=own is not None)
        spans += [span for part in parts for span in self._members(part, 0)]
        return list(dict.fromkeys(spans))

    def name_of(self, node: Node) -> Span | None:
        """A word or two for what the subschema allows: its type's name, its values or its kinds."""
        said = {key: part for part in own_parts([node]) for key in part}
        if "$ref" in said:
            name = str(said["$ref"].ref)
            return Link(name) if name in self._model.definitions else Code(name)
        if "const" in said or node.get("enum"):
            return series(map(value_in_words, listed_values(said.get("const", node))), Join.OR)
        kinds = said["type"]["type"] if "type" in said else []
        return series(map(Code, [kinds] if isinstance(kinds, str) else kinds), Join.OR) if kinds else None

    def premise(self, node: Node, keyword: str, key: str, known: Known) -> Span:
        """When the node's `then`, `else` or dependent schema for `key` applies, as "if …"."""
        if keyword == "dependentSchemas":
            return say(Say.ABOUT_CASE, _present("", [key]))
        condition = self._clause(node.get("if", TRUE), _THE_VALUE, "", 1, known)
        if keyword == "else":
            return say(Say.ABOUT_OTHER_CASE, grouped(condition, always=True))
        return say(Say.ABOUT_CASE, condition)

    def _parts(self, nodes: Sequence[Node], through_references: bool) -> list[Node]:
        parts = {id(part): part for part in own_parts(nodes)}
        pending = list(parts.values()) if through_references else []
        for part in pending:
            for inherited in own_parts([self._model.schema.definitions[part.ref]] if part.ref else []):
                if id(inherited) not in parts:
                    parts[id(inherited)] = inherited
                    pending.append(inherited)
        return list(parts.values())

    def _limits(self, node: Node, level: int, known: Known) -> Iterator[Span]:
        yield from bounds_in_words(node, with_default=not level)
        # The examples of a named type are shown whole, beside those from files.
        if node.get("examples") and id(node) not in self._types:
            examples = (Code(brief(example, 200)) for example in node["examples"])
            yield say(Say.EXAMPLES, series(examples, Join.OR))
        if "contains" in node:
            matching = self._clause(node["contains"], say(Say.THE_ITEM), "", level + 1, known.item())
            yield say(Say.MIN_CONTAINS, Code(str(node.get("minContains", 1))), matching)
            if "maxContains" in node:
                yield say(Say.MAX_CONTAINS, Code(str(node["maxContains"])), matching)
        for names in node.children({"propertyNames"}):
            # No type is shown for a key, so a summary would leave out its named type or its alternatives.
            if names.keys() & {"$ref", "allOf", "anyOf", "oneOf", "not"}:
                yield say(Say.EACH_KEY, self._clause(names, _THE_VALUE, "", level + 1, Known(known.schema)))
            elif limits := self._summary(names, level + 1):
                yield say(Say.EACH_KEY, limits)

    def _members(self, node: Node, level: int) -> Iterator[Span]:
        """The limits on the items of an array and on the values of the keys that no field declares."""
        for number, item in enumerate(node.get("prefixItems", ()), 1):
            if limits := self._summary(item, level + 1):
                yield say(Say.ITEM_AT, Code(str(number)), limits)
        for pattern, member in node.get("patternProperties", {}).items():
            if limits := self._summary(member, level + 1):
                yield say(Say.KEYWORD, say(Say.ABOUT_MATCHING_FIELDS, Code(pattern)), limits)
        for rest, unevaluated, declaring, each, other in _REST:
            if rest in node:
                if limits := self._summary(node[rest], level + 1):
                    yield (
                        say(Say.KEYWORD, say(other), limits) if declaring & node.keys() else say(each, limits)
                    )
            elif unevaluated in node and not _says_nothing(member := node[unevaluated]):
                # The type tells of it only where the model could turn it into the plain keyword.
                taking = self.logic.case([node]).having(rest)
                if not taking:
                    yield say(
                        Say.KEYWORD,
                        say(other),
                        self._clause(member, _THE_VALUE, "", level + 1, Known(self._model.schema)),
                    )
                elif any(one is member for one in taking) and (limits := self._summary(member, level + 1)):
                    yield say(Say.KEYWORD, say(other), limits)

    def _summary(self, node: Node, level: int, around: Known | None = None) -> Span | None:
        if "properties" in node or _forbids(node):
            return None
        if level > _MOST_LEVELS:
            return None if _says_nothing(node) else _as_json(node)
        known = (around or Known(self._model.schema)).also(node)
        spans = [
            span
            for part in own_parts([node])
            for span in (
                *self._limits(part, level, known),
                *self._members(part, level),
                *self._rules(part, _THE_VALUE, "", level, known, listed=True),
            )
        ]
        return series(spans, Join.COMMA) if spans else None

    def _rules(
        self, node: Node, subject: Span, path: str, level: int, known: Known, listed: bool = False
    ) -> Iterator[Span]:
        """The logical keywords. If `listed`, the type already lists the alternatives of a union."""

        def clause(part: Node, premise: Node = TRUE) -> Span:
            return self._clause(
                part, subject, path, level + 1, known if premise is TRUE else known.also(premise)
            )

        if "if" in node and not self.can_hold(node["if"], known):
            yield from map(clause, node.children({"else"}))
        elif "if" in node and "then" in node:
            outcomes = [clause(node["then"], node["if"]), *map(clause, node.children({"else"}))]
            yield say(Say.IF_THEN_ELSE if "else" in node else Say.IF_THEN, clause(node["if"]), *outcomes)
        elif "if" in node and "else" in node:
            yield say(Say.IF_NOT, grouped(clause(node["if"]), always=True), clause(node["else"]))
        for key, names in node.get("dependentRequired", {}).items():
            if names:
                yield say(Say.IF_THEN, _present(path, [key]), _present(path, names))
        for key, part in node.get("dependentSchemas", {}).items():
            yield say(Say.IF_THEN, _present(path, [key]), clause(part, made_up({"required": [key]})))
        for keyword, template in (("anyOf", Say.ANY_OF), ("oneOf", Say.ONE_OF)):
            if keyword not in node:
                continue
            branches = [each for each in node[keyword] if self.can_hold(each, known)] or node[keyword]
            limits = [self._summary(branch, level + 1, known) for branch in branches] if listed else []
            named = [self._with_limits(*pair) for pair in zip(branches, limits, strict=False)]
            if not listed or any(map(only_requires, branches)) or (any(limits) and not all(named)):
                clauses = series(map(clause, branches), Join.SEMICOLON, Join.SEMICOLON)
                yield say(template, clauses) if branches[1:] else clauses
                continue
            if any(limits):
                yield series(filter(None, named), Join.OR)
            if keyword == "oneOf" and self._may_overlap(branches):
                yield say(Say.ONLY_ONE_MEMBER)
        if "not" in node and not _forbids(node):
            yield _negated(clause(node["not"]))

    def can_hold(self, node: Node, known: Known) -> bool:
        """False only where it is proven that no value meets the subschema."""
        case = self.logic.case([*known.facts, node])
        return bool((self.logic.is_possible(case) and self.logic.cases(case)) or unresolved_in(node))

    def _with_limits(self, branch: Node, limits: Span | None) -> Span | None:
        """Such as "integer (at least 1)"."""
        name = self.name_of(branch)
        if name and limits:
            return say(Say.WITH_LIMITS, grouped(name), limits)
        return name or (grouped(limits) if limits else None)

    def _may_overlap(self, branches: list[Node]) -> bool:
        """Unless each branch is a constant or has kinds of its own, one value might fit two."""
        open_ended = [branch for branch in branches if "const" not in branch]
        kinds = [kind for branch in open_ended for kind in set(kinds_of(branch))]
        constants = {kind_of(branch["const"]) for branch in branches if "const" in branch}
        return len(kinds) > len(set(kinds)) or not constants.isdisjoint(kinds)

    def _clause(self, node: Node, subject: Span, path: str, level: int, known: Known) -> Span:
        """A statement that holds exactly where the subschema does, given what is `known`."""
        if _forbids(node):
            return say(Say.IS_ABSENT, subject) if path else say(Say.IS, subject, say(Say.NO_VALUE))
        if level > _MOST_LEVELS or _needs_json(node):
            return say(Say.MEETS, subject, _as_json(node))
        facts: list[Span] = []
        known = known.also(node)
        properties, required = node.get("properties", {}), node.get("required", ())
        if node.ref:
            facts.append(
                say(
                    Say.IS, subject, Link(node.ref) if node.ref in self._model.definitions else Code(node.ref)
                )
            )
        limits = list(self._limits(node, level, known))
        if listed_values(node):
            facts.append(say(Say.IS, subject, series(map(value_in_words, listed_values(node)), Join.OR)))
        elif "type" in node and not (node["type"] == "object" and (properties or required)):
            names = [node["type"]] if isinstance(node["type"], str) else node["type"]
            kinds = series(map(Code, names), Join.OR)
            facts.append(
                say(
                    Say.IS,
                    subject,
                    say(Say.WITH_LIMITS, kinds, series(limits, Join.COMMA)) if limits else kinds,
                )
            )
            limits = []
        if limits:
            facts.append(say(Say.MEETS, subject, series(limits, Join.COMMA)))
        if "items" in node and not _says_nothing(node["items"]):
            facts.append(self._clause(node["items"], Code(f"{path}[]"), f"{path}[]", level + 1, known.item()))
        for key, member in properties.items():
            if not _says_nothing(member):
                name = _joined(path, key)
                fact = self._clause(member, Code(name), name, level + 1, known.field(key))
                facts.append(
                    fact if known.requires(key) or _forbids(member) else say(Say.IF_PRESENT, fact, Code(name))
                )
        if bare := [key for key in required if key not in properties or _says_nothing(properties[key])]:
            facts.append(_present(path, bare))
        if "additionalProperties" in node and _forbids(node["additionalProperties"]):
            facts.append(say(Say.ONLY_FIELDS, subject, series(map(Code, properties), Join.AND)))
        facts += [
            self._clause(part, subject, path, level + 1, known)
            for part in node.get("allOf", ())
            if not _says_nothing(part)
        ]
        facts += [
            grouped(rule, always=bool(facts)) for rule in self._rules(node, subject, path, level, known)
        ]
        return series(facts, Join.AND) if facts else say(Say.IS, subject, say(Say.ANY_VALUE))


def _says_nothing(node: Node) -> bool:
    return node.is_true and not node.unresolved


def _forbids(node: Node) -> bool:
    return "not" in node and _says_nothing(node["not"])


def _as_json(node: Node) -> Span:
    return series([Code(brief(node.plain(), 400)), *unresolved_in(node)], Join.COMMA)


def _needs_json(node: Node) -> bool:
    """Whether the subschema uses what a short statement cannot say."""
    rest = node.get("additionalProperties")
    unusual = {"patternProperties", "prefixItems", "unevaluatedItems", "unevaluatedProperties"}
    plain_rest = rest is None or _says_nothing(rest) or (_forbids(rest) and node.get("properties"))
    return not (plain_rest and unusual.isdisjoint(keywords.VALIDATION.intersection(node)))


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _present(path: str, keys: Sequence[str]) -> Span:
    return series((say(Say.IS_PRESENT, Code(_joined(path, key))) for key in keys), Join.AND)


def _negated(statement: Span) -> Span:
    """Where no opposite is at hand, brackets show how far the negation reaches."""
    opposites: dict[str, str] = {Say.IS: Say.IS_NOT, Say.IS_PRESENT: Say.IS_ABSENT}
    match statement:
        case Phrase(template, parts) if template in opposites:
            return Phrase(opposites[template], parts)
        case Phrase(Say.IF_PRESENT, (fact, name)):
            return series([say(Say.IS_PRESENT, name), _negated(fact)], Join.AND)
        case Phrase(Join.GROUP):
            return say(Say.NOT, statement)
    return say(Say.NOT, grouped(statement, always=True))
