"""Puts shapes and values into plain words."""

import json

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
from specmill.schema.values import Json


def type_in_words(shape: Shape) -> Span:
    """Such as "array of string", with a link for each type that has a section."""

    def inner(part: Shape) -> Span:
        return grouped(type_in_words(part))

    shape = own_object(shape) or shape
    match shape:
        case Primitive():
            return {ANY: say(Say.ANY_VALUE), NEVER: say(Say.NO_VALUE)}.get(shape, Code(shape.name))
        case Const():
            return value_in_words(shape.value)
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


def value_in_words(value: Json) -> Code:
    """The value as JSON."""
    return Code(json.dumps(value, ensure_ascii=False))


def grouped(span: Span, always: bool = False) -> Span:
    """The span in brackets, if it is a list or `always`."""
    return say(Join.GROUP, span) if always or isinstance(span, Series) else span
