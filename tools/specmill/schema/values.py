"""JSON values as JSON Schema sees them."""

import json
from collections.abc import Hashable
from fractions import Fraction
from typing import Any, TypeAlias

Json: TypeAlias = Any

TYPE_NAMES = ("array", "boolean", "integer", "null", "number", "object", "string")


def kind_of(value: Json) -> str:
    """The narrowest JSON Schema type of the value: `1.0` is an integer."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    kinds = ((bool, "boolean"), (int, "integer"), (str, "string"), (list, "array"), (dict, "object"))
    return next((kind for python_type, kind in kinds if isinstance(value, python_type)), "null")


def identity(value: Json) -> Hashable:
    """Equal exactly for equal JSON values: `1` is `1.0`, but not `true`."""
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(identity, value))
    return (isinstance(value, bool), value)


def exact(number: float) -> Fraction:
    """The decimal number that was written, not the binary one nearest to it."""
    return Fraction(repr(number)) if isinstance(number, float) else Fraction(number)


def brief(value: Json, width: int = 60) -> str:
    """The value as JSON on one line, cut to `width`."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= width else f"{text[: width - 1]}…"
