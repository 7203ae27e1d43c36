"""JSON values as JSON Schema sees them.

JSON pointers (RFC 6901).

Mistakes in a schema that other tools pass over, such as a repeated key or a reference to nothing.
"""

import json
from collections.abc import Hashable, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

from specmill.core.findings import Finding, SpecmillError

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


def child_pointer(pointer: str, *steps: str | int) -> str:
    return pointer + "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in steps)


def pointer_steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


DUPLICATE = "json-duplicate-key"
LAST_COUNTS = "The last one counts."
"""The rule for a repeated key, and what is assumed of one."""


class Slips:
    """In a draft a slip is an error. A released schema cannot be mended, so there it is a warning.

    So is each slip that is `inherited` from the schema that a draft is compared with.
    """

    def __init__(self, *, tolerated: bool, inherited: Iterable[Finding] = ()) -> None:
        self._tolerated = tolerated
        self._inherited = set(map(_likeness, inherited))
        self.warnings: dict[Finding, None] = {}

    def warn(self, finding: Finding) -> None:
        """Notes what is allowed but hardly meant, and so is a warning in a draft too."""
        self.warnings[replace(finding, level="warning")] = None

    def report(self, slip: Finding, assumption: str, *, keep_fix: bool = False) -> None:
        """Raises the slip, or notes it with what is assumed in its place."""
        message = f"{slip.message} {assumption}"
        warning = replace(slip, message=message, fix=slip.fix if keep_fix else None, level="warning")
        if not (self._tolerated or _likeness(warning) in self._inherited):
            raise SpecmillError(slip)
        self.warnings[warning] = None


def _likeness(slip: Finding) -> tuple[str | None, str]:
    """What stays of a slip from one version to the next, where its path and its line do not."""
    return slip.pointer, slip.message
