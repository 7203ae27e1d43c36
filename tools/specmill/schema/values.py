"""The basics that the whole package shares: JSON values, JSON pointers, and how mistakes are reported."""

import json
from collections.abc import Hashable, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.core.recursion import MAX_DEPTH

Json: TypeAlias = Any

TYPE_NAMES = ("array", "boolean", "integer", "null", "number", "object", "string")


TOO_DEEP = Finding(
    RuleName.JSON_TOO_DEEP,
    f"The nesting is deeper than the limit of {MAX_DEPTH} levels.",
    fix="Flatten it.",
)
"""The JSON parser and the YAML parser both report this, each with its path and line."""


def as_object(value: Json) -> dict[str, Json]:
    """Returns the value if it is an object, and otherwise an empty object."""
    return value if isinstance(value, dict) else {}


def kind_of(value: Json) -> str:
    """Returns the narrowest JSON Schema type of the value: `1.0` is an integer."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    kinds = ((bool, "boolean"), (int, "integer"), (str, "string"), (list, "array"), (dict, "object"))
    return next((kind for python_type, kind in kinds if isinstance(value, python_type)), "null")


def identity(value: Json) -> Hashable:
    """Returns a key that is equal exactly for equal JSON values: `1` equals `1.0`, but not `true`."""
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(identity, value))
    return (isinstance(value, bool), value)


def exact(number: float) -> Fraction:
    """Returns the decimal number that was written, and not the binary one nearest to it."""
    return Fraction(repr(number)) if isinstance(number, float) else Fraction(number)


def brief(value: Json, width: int = 60) -> str:
    """Prints the value as JSON on one line, cut to `width`."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def child_pointer(pointer: str, *steps: str | int) -> str:
    """Appends keys or indexes to a JSON pointer, escaped as RFC 6901 asks."""
    return pointer + "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in steps)


def pointer_steps(pointer: str) -> list[str]:
    """Splits a JSON pointer into its unescaped steps."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


class Mistakes:
    """Decides whether a recoverable mistake, such as a duplicate key or a dangling `$ref`, stops the reading.

    In a draft it is an error. A released schema cannot be corrected, so there it is `tolerated` as a warning.
    So is a mistake that a draft has `inherited` from the schema that it is compared with.
    """

    def __init__(self, *, tolerated: bool, inherited: Iterable[Finding] = ()) -> None:
        self._tolerated = tolerated
        # The path and the line change from one version to the next, so they are not compared.
        self._inherited = {(warning.pointer, warning.message) for warning in inherited}
        self.warnings: list[Finding] = []

    def report(self, mistake: Finding, assumption: str) -> None:
        """Raises the mistake, or records a warning that says what is assumed in its place."""
        message = f"{mistake.message} {assumption}"
        if not (self._tolerated or (mistake.pointer, message) in self._inherited):
            raise SpecmillError(mistake)
        # A missing file can still be supplied after a release. Any other fix would edit the schema.
        fix = mistake.fix if mistake.rule == RuleName.REF_OUTSIDE else None
        self.warnings.append(replace(mistake, message=message, fix=fix, level="warning"))
