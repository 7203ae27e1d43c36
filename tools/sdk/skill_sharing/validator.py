"""Validates, parses and serializes the protocol's messages."""

import json
import operator
from collections.abc import Iterator
from copy import deepcopy
from functools import cache, reduce
from importlib.resources import files
from typing import Any, TypeVar, overload

import jsonschema_rs
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from skill_sharing import jsontext
from skill_sharing.compatibility import declared_version, edition_error, is_newer, require_compatible
from skill_sharing.errors import ValidationError
from skill_sharing.generated import models
from skill_sharing.generated.models import SkillDescriptor, SkillIndex
from skill_sharing.violations import (
    Violation,
    compile_schema,
    find_violations,
    is_huge,
    leading_violations,
    not_json,
)

Message = TypeVar("Message", bound=BaseModel)

SCHEMA = json.loads(files("skill_sharing.generated").joinpath("schema.json").read_bytes())
CAPABILITY_TYPES: list[models.CapabilityType] = SCHEMA["$defs"]["CapabilityType"]["enum"]
DEFAULT_RETRY = {"max_attempts": 3, "backoff_ms": 200}
MESSAGE_TYPES: tuple[type[BaseModel], ...] = (
    SkillDescriptor,
    SkillIndex,
    models.SkillIndexEntry,
    models.InvocationRequest,
    models.InvocationResponse,
    models.ErrorResponse,
    models.RegistryResponse,
)


def validate(document: Any, kind: type[BaseModel] = SkillDescriptor) -> list[Violation]:
    """Returns every violation in `document`, which is JSON text, a JSON value or a model."""
    try:
        value = to_value(document)
    except ValidationError as error:
        return error.violations
    violations = [*find_violations(_validator(kind), value), *_beyond_schema(value, kind)]
    if other_edition := edition_error(declared_version(value)):
        return other_edition.violations + [each for each in violations if each.path != "/protocol/version"]
    return violations


@overload
def parse(document: Any) -> SkillDescriptor: ...
@overload
def parse(document: Any, kind: type[Message]) -> Message: ...
def parse(document: Any, kind: type[BaseModel] = SkillDescriptor) -> BaseModel:
    """Parses `document` into a model. Raises ValidationError, with the violations, if it is invalid."""
    return _build(to_value(document), kind)


def serialize(message: BaseModel) -> str:
    """Returns `message` as JSON with a two-space indent.

    Raises ValidationError if the model has been modified and is no longer valid.
    """
    value = to_value(message)
    require_valid(value, type(message))
    return jsontext.dumps(value, indent=2)


def receive(
    value: Any, kind: type[Message], *, lenient: bool = False, policy: models.RetryPolicy | None = None
) -> Message:
    """Parses a message that a client received.

    Another major version is refused. Unknown fields are ignored in a newer minor version, or if `lenient`.
    Fields missing from a `retry` object get the defaults. An error's `retry` takes them from `policy`, the
    endpoint's retry policy, if that is given.
    """
    if version := declared_version(value):
        require_compatible(version)
        lenient = lenient or is_newer(version)
    value = _with_whole_retry(value, policy)
    return _build(_without_unknown_fields(value, kind) if lenient else value, kind)


def _with_whole_retry(value: Any, policy: models.RetryPolicy | None) -> Any:
    match value:
        case {"endpoint": {"retry": dict(given)} as endpoint}:
            return value | {"endpoint": {**endpoint, "retry": DEFAULT_RETRY | given}}
        case {"error": {"retry": dict(given)} as error}:
            usual = policy.model_dump() if policy else DEFAULT_RETRY
            hint = {"suggested_delay_ms": usual["backoff_ms"], "max_attempts": usual["max_attempts"]}
            return value | {"error": {**error, "retry": hint | given}}
    return value


def guess_type(value: Any) -> type[BaseModel]:
    """Returns the message type that shares the most fields with `value`.

    A tie goes to SkillDescriptor, or else to the type with the fewest fields.
    """
    keys = set(value) if isinstance(value, dict) else set()

    def fit(kind: type[BaseModel]) -> tuple[int, bool, int]:
        return len(keys & kind.model_fields.keys()), kind is SkillDescriptor, -len(kind.model_fields)

    return max(MESSAGE_TYPES, key=fit)


def to_value(document: Any) -> Any:
    try:
        if isinstance(document, str | bytes):
            return jsontext.loads(document)
        value = _dumped(document) if isinstance(document, BaseModel) else document
        jsontext.require_json(value)
    except ValueError as error:
        raise ValidationError.of("The document cannot be read.", [not_json("", error)]) from None
    return value


def _dumped(model: BaseModel) -> Any:
    try:
        return model.model_dump()
    except PydanticSerializationError:
        return _unchecked(model)


def _unchecked(value: Any) -> Any:
    """Converts a model to plain values without Pydantic's serializer.

    Pydantic refuses to dump a model that was made invalid in place, but its violations must be reported.
    """
    if isinstance(value, list):
        return list(map(_unchecked, value))
    if not isinstance(value, BaseModel):
        return value
    keys = {name: field.serialization_alias for name, field in type(value).model_fields.items()}
    present = ((name, item) for name, item in value if name in value.model_fields_set)
    return {keys.get(name) or name: _unchecked(item) for name, item in present}


def _build(value: Any, kind: type[Message]) -> Message:
    require_valid(value, kind)
    return kind.model_validate(value)


def require_valid(value: Any, kind: type[BaseModel]) -> None:
    """Raises ValidationError, with the first violations, unless `value` is a valid `kind`."""
    if other_edition := edition_error(declared_version(value)):
        raise other_edition
    if violations := [*leading_violations(_validator(kind), value), *_beyond_schema(value, kind)]:
        raise ValidationError.of(f"This is not a valid {kind.__name__}.", violations)


def _beyond_schema(value: Any, kind: type[BaseModel]) -> Iterator[Violation]:
    if kind is SkillIndex and isinstance(value, dict) and isinstance(value.get("skills"), list):
        yield from repeated_ids(value["skills"])


def repeated_ids(entries: list[Any]) -> Iterator[Violation]:
    first: dict[str, int] = {}
    for place, entry in enumerate(entries):
        match entry:
            case {"id": str(skill_id)} if first.setdefault(skill_id, place) != place:
                message = f"Duplicate id {jsontext.dumps(skill_id)}: /skills/{first[skill_id]} has it too."
                yield Violation(f"/skills/{place}/id", message, "a distinct id", skill_id)


def _without_unknown_fields(value: Any, kind: type[BaseModel]) -> Any:
    if _validator(kind).is_valid(value) or (kind is SkillDescriptor and is_huge(value)):
        return value
    known = deepcopy(value)
    for error in _validator(kind).iter_errors(value):
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.AdditionalProperties):
            for name in error.kind.unexpected:
                del reduce(operator.getitem, error.instance_path, known)[name]
    return known


@cache
def _validator(kind: type[BaseModel]) -> jsonschema_rs.Validator:
    if kind is SkillDescriptor:
        return compile_schema(SCHEMA)
    if kind.__name__ not in SCHEMA["$defs"]:
        raise TypeError(f"{kind.__name__} is not one of the protocol's named types.")
    return compile_schema({"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{kind.__name__}"})
