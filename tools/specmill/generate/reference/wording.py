"""Puts types, constraints and conditions into plain words."""

import json
from collections.abc import Iterator, Sequence

from specmill.core.phrases import Code, Join, Link, Phrase, Series, Span, say, series
from specmill.generate.model.annotations import own_parts
from specmill.generate.model.shapes import (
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
)
from specmill.generate.reference.phrases import Say
from specmill.schema import keywords
from specmill.schema.model import Node
from specmill.schema.nodes import only_requires
from specmill.schema.values import Json, brief

_BOUNDS = {
    "minimum": Say.MINIMUM,
    "exclusiveMinimum": Say.EXCLUSIVE_MINIMUM,
    "maximum": Say.MAXIMUM,
    "exclusiveMaximum": Say.EXCLUSIVE_MAXIMUM,
    "multipleOf": Say.MULTIPLE_OF,
    "minLength": Say.MIN_LENGTH,
    "maxLength": Say.MAX_LENGTH,
    "pattern": Say.PATTERN,
    "format": Say.FORMAT,
    "minItems": Say.MIN_ITEMS,
    "maxItems": Say.MAX_ITEMS,
    "minProperties": Say.MIN_PROPERTIES,
    "maxProperties": Say.MAX_PROPERTIES,
}
_FLAGS = {"uniqueItems": Say.UNIQUE_ITEMS, "readOnly": Say.READ_ONLY, "writeOnly": Say.WRITE_ONLY}
_MOST_LEVELS = 6
_THE_VALUE = say(Say.THE_VALUE)


def type_in_words(shape: Shape) -> Span:
    """Such as "array of string", with a link for each type that has a section."""

    def inner(part: Shape) -> Span:
        return _grouped(type_in_words(part))

    shape = own_object(shape) or shape
    match shape:
        case Primitive():
            return {ANY: say(Say.ANY_VALUE), NEVER: say(Say.NO_VALUE)}.get(shape, Code(shape.name))
        case Const():
            return _value(shape.value)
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
            return series(map(type_in_words, shape.members), Join.OR)


class Wording:
    def __init__(self, model: TypedModel) -> None:
        self._model = model

    def constraints(self, nodes: Sequence[Node], shape: Shape) -> list[Span]:
        """What a field's type leaves unsaid. A nested object says its own, in its section."""
        if isinstance(own := own_object(shape), Object):
            nodes = [node for node in nodes if not any(node is each for each in own.nodes)]
            return [span for part in own_parts(nodes) for span in self._limits(part, 0)]
        return self.conditions(nodes, shape)

    def conditions(self, nodes: Sequence[Node], shape: Shape) -> list[Span]:
        """All that holds for a type beyond its fields or its alternatives."""
        own = own_object(shape)
        spans: list[Span] = []
        for part in self._parts(nodes, through_references=own is not None):
            spans += self._limits(part, 0)
            spans += self._rules(part, _THE_VALUE, "", 0, listed=own is None)
            if not own:
                spans += self._members(part, 0)
        others = own.others if own else shape
        if isinstance(others, Map):
            spans += [
                say(Say.MATCHING_FIELDS, Code(key), type_in_words(value)) for key, value in others.patterns
            ]
            if others.rest == NEVER:
                spans.append(say(Say.CLOSED))
            elif others.rest != ANY and (own or others.patterns):
                spans.append(say(Say.OTHER_FIELDS, type_in_words(others.rest)))
        return list(dict.fromkeys(spans))

    def _parts(self, nodes: Sequence[Node], through_references: bool) -> list[Node]:
        parts = {id(part): part for part in own_parts(nodes)}
        pending = list(parts.values()) if through_references else []
        for part in pending:
            for inherited in own_parts([self._model.schema.definitions[part.ref]] if part.ref else []):
                if id(inherited) not in parts:
                    parts[id(inherited)] = inherited
                    pending.append(inherited)
        return list(parts.values())

    def _limits(self, node: Node, level: int) -> Iterator[Span]:
        for keyword, template in _BOUNDS.items():
            if keyword in node:
                yield say(template, Code(str(node[keyword])))
        yield from (say(template) for keyword, template in _FLAGS.items() if node.get(keyword))
        if "default" in node and not level:
            yield say(Say.DEFAULT, Code(brief(node["default"], 200)))
        if "contains" in node:
            matching = self._clause(node["contains"], say(Say.THE_ITEM), "", level + 1)
            yield say(Say.MIN_CONTAINS, Code(str(node.get("minContains", 1))), matching)
            if "maxContains" in node:
                yield say(Say.MAX_CONTAINS, Code(str(node["maxContains"])), matching)
        if "propertyNames" in node and (limits := self._summary(node["propertyNames"], level + 1)):
            yield say(Say.EACH_KEY, limits)

    def _members(self, node: Node, level: int) -> Iterator[Span]:
        """The limits on the items of an array and the values of a map."""
        for number, item in enumerate(node.get("prefixItems", ()), 1):
            if limits := self._summary(item, level + 1):
                yield say(Say.ITEM_AT, Code(str(number)), limits)
        for keyword, template in (("items", Say.EACH_ITEM), ("additionalProperties", Say.EACH_VALUE)):
            if keyword in node and (limits := self._summary(node[keyword], level + 1)):
                yield say(template, limits)

    def _summary(self, node: Node, level: int) -> Span | None:
        if level > _MOST_LEVELS or "properties" in node or node.is_false:
            return None
        spans = [
            span
            for part in own_parts([node])
            for span in (
                *self._limits(part, level),
                *self._members(part, level),
                *self._rules(part, _THE_VALUE, "", level, listed=True),
            )
        ]
        return series(spans, Join.COMMA) if spans else None

    def _rules(
        self, node: Node, subject: Span, path: str, level: int, listed: bool = False
    ) -> Iterator[Span]:
        """The logical keywords. If `listed`, the type already lists the alternatives of a union."""

        def clause(part: Node) -> Span:
            return self._clause(part, subject, path, level + 1)

        if "if" in node and (outcomes := [key for key in ("then", "else") if key in node]):
            template = Say.IF_THEN_ELSE if outcomes[1:] else Say.IF_THEN if "then" in node else Say.UNLESS
            yield say(template, clause(node["if"]), *(clause(node[key]) for key in outcomes))
        for key, names in node.get("dependentRequired", {}).items():
            if names:
                yield say(Say.IF_THEN, _present(path, [key]), _present(path, names))
        for key, part in node.get("dependentSchemas", {}).items():
            yield say(Say.IF_THEN, _present(path, [key]), clause(part))
        for keyword, template in (("anyOf", Say.ANY_OF), ("oneOf", Say.ONE_OF)):
            if keyword not in node:
                continue
            if not listed or any(
                self._summary(part, level + 1) or only_requires(part) for part in node[keyword]
            ):
                yield say(template, series(map(clause, node[keyword]), Join.SEMICOLON, Join.SEMICOLON))
            elif keyword == "oneOf" and not all("const" in part for part in node[keyword]):
                yield say(Say.ONLY_ONE_MEMBER)
        if "not" in node and not node.is_false:
            yield _negated(clause(node["not"]))

    def _clause(self, node: Node, subject: Span, path: str, level: int) -> Span:
        """A statement that holds exactly where the subschema does."""
        if node.is_false:
            return say(Say.IS_ABSENT, subject) if path else say(Say.IS, subject, say(Say.NO_VALUE))
        if level > _MOST_LEVELS or _needs_json(node):
            return say(Say.MEETS, subject, Code(brief(node.plain(), 400)))
        facts: list[Span] = []
        properties, required = node.get("properties", {}), node.get("required", ())
        if node.ref:
            facts.append(
                say(
                    Say.IS, subject, Link(node.ref) if node.ref in self._model.definitions else Code(node.ref)
                )
            )
        if values := [node["const"]] if "const" in node else node.get("enum"):
            facts.append(say(Say.IS, subject, series(map(_value, values), Join.OR)))
        elif "type" in node and not (node["type"] == "object" and (properties or required)):
            names = [node["type"]] if isinstance(node["type"], str) else node["type"]
            facts.append(say(Say.IS, subject, series(map(Code, names), Join.OR)))
        if limits := list(self._limits(node, level)):
            facts.append(say(Say.MEETS, subject, series(limits, Join.COMMA)))
        if "items" in node and not node["items"].is_true:
            facts.append(self._clause(node["items"], Code(f"{path}[]"), f"{path}[]", level + 1))
        for key, member in properties.items():
            if not member.is_true:
                name = _joined(path, key)
                fact = self._clause(member, Code(name), name, level + 1)
                facts.append(
                    fact if key in required or member.is_false else say(Say.IF_PRESENT, fact, Code(name))
                )
        if bare := [key for key in required if key not in properties or properties[key].is_true]:
            facts.append(_present(path, bare))
        if "additionalProperties" in node and node["additionalProperties"].is_false:
            facts.append(say(Say.ONLY_FIELDS, subject, series(map(Code, properties), Join.AND)))
        facts += [
            self._clause(part, subject, path, level + 1) for part in node.get("allOf", ()) if not part.is_true
        ]
        facts += [_grouped(rule, always=bool(facts)) for rule in self._rules(node, subject, path, level)]
        return series(facts, Join.AND) if facts else say(Say.IS, subject, say(Say.ANY_VALUE))


def _needs_json(node: Node) -> bool:
    """Whether the subschema uses what a short statement cannot say."""
    rest = node.get("additionalProperties")
    unusual = {"patternProperties", "prefixItems", "unevaluatedItems", "unevaluatedProperties"}
    plain_rest = rest is None or rest.is_true or (rest.is_false and node.get("properties"))
    return not (plain_rest and unusual.isdisjoint(keywords.VALIDATION.intersection(node)))


def _value(value: Json) -> Code:
    return Code(json.dumps(value, ensure_ascii=False))


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _present(path: str, keys: Sequence[str]) -> Span:
    return series((say(Say.IS_PRESENT, Code(_joined(path, key))) for key in keys), Join.AND)


def _grouped(span: Span, always: bool = False) -> Span:
    return say(Join.GROUP, span) if always or isinstance(span, Series) else span


def _negated(statement: Span) -> Span:
    opposites: dict[str, str] = {Say.IS: Say.IS_NOT, Say.IS_PRESENT: Say.IS_ABSENT}
    if isinstance(statement, Phrase) and statement.template in opposites:
        return Phrase(opposites[statement.template], statement.parts)
    return say(Say.NOT, _grouped(statement))
