"""Turns a validator's errors into the protocol's violations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationErrorKind as Kind

from skill_sharing.jsontext import dumps

MAX_VIOLATIONS = 1000
"""The maximum number of violations that one error carries."""

MAX_EXPLAINED_PARTS = 50_000

_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Violation:
    path: str
    """A JSON pointer to the field."""
    message: str
    expected: Any
    actual: Any

    def __str__(self) -> str:
        return f"{self.path or '(document)'}: {self.message}"


def pointer(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def missing(parent: str, name: str) -> Violation:
    return Violation(
        parent + pointer([name]), f"The required field {_quote(name)} is missing.", "present", "absent"
    )


def unknown(parent: str, name: str) -> Violation:
    return Violation(
        parent + pointer([name]), f"The field {_quote(name)} is not allowed here.", "absent", "present"
    )


def not_json(path: str, cause: ValueError) -> Violation:
    return Violation(path, f"Not JSON: {cause}.", "JSON", str(cause))


def compile_schema(schema: dict[str, Any]) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(schema, offline=True, validate_formats=False)


def find_violations(validator: jsonschema_rs.Validator, value: Any, root: str = "") -> Iterator[Violation]:
    if validator.is_valid(value):
        return
    for error in validator.iter_errors(value):
        path = root + pointer(error.instance_path)
        match error.kind:
            case Kind.Required(name):
                yield missing(path, name)
            case Kind.AdditionalProperties(names) | Kind.UnevaluatedProperties(names):
                yield from (unknown(path, name) for name in names)
            case _:
                expected, wording = _expectation(error)
                actual, found = _finding(error.instance, path)
                yield Violation(path, f"Expected {wording}, found {found}.", expected, actual)


def leading_violations(validator: jsonschema_rs.Validator, value: Any, root: str = "") -> list[Violation]:
    """Returns up to MAX_VIOLATIONS violations of an untrusted value.

    The validator builds all its errors at once, which is slow for a huge value. So a huge invalid value gets
    a single violation that names no field.
    """
    if validator.is_valid(value):
        return []
    if is_huge(value):
        message = f"It is invalid, and with over {MAX_EXPLAINED_PARTS:,} values too large to say where."
        return [Violation(root, message, "a match for the schema", _finding(value, root)[0])]
    return list(islice(find_violations(validator, value, root), MAX_VIOLATIONS))


def is_huge(value: Any) -> bool:
    return any(islice(_parts(value), MAX_EXPLAINED_PARTS, None))


def _parts(value: Any) -> Iterator[bool]:
    yield True
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)


def _expectation(error: jsonschema_rs.ValidationError) -> tuple[Any, str]:
    match error.kind:
        case Kind.Type(types):
            return " or ".join(types), " or ".join(types)
        case Kind.Enum(options):
            return options, f"one of {_quote(options)}"
        case Kind.Constant(constant):
            return constant, _quote(constant)
        case Kind.Pattern(pattern):
            return pattern, f"a match for the pattern {pattern[:_LONGEST_QUOTE]}"
        case Kind.FalseSchema():
            return "absent", "no value"
    limit = error.kind.value
    rule = f"{error.kind.name} {limit}" if isinstance(limit, int | float) else error.kind.name
    return rule, f"a value that meets {rule}"


def _finding(value: Any, path: str) -> tuple[Any, str]:
    """Returns a violation's `actual` value, and the words for it in the message.

    Containers and credentials are described instead of quoted, since they may be huge or secret.
    """
    if isinstance(value, dict):
        name = "an object"
    elif isinstance(value, list | tuple):
        name = f"an array of length {len(value)}"
    elif path == "/caller/credentials":
        name = "another type"
    else:
        return _shorten(value) if isinstance(value, str) else value, _quote(value)
    return name, name


def _quote(value: Any) -> str:
    return _shorten(dumps(value))


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
