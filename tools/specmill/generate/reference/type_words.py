"""Puts shapes, bounds and values into plain words."""

import json
from collections.abc import Container, Iterator, Sequence

from specmill.core.phrases import Code, Join, Link, Series, Span, say, series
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
    Union,
    own_object,
)
from specmill.generate.reference.phrases import Say
from specmill.schema.model import Node
from specmill.schema.values import Json, brief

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
