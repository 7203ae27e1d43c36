"""Validates a skill's inputs and output against its descriptor."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from skill_sharing.errors import ValidationError
from skill_sharing.generated.models import OutputDefinition, ParameterDefinition
from skill_sharing.sandbox import UnusableSchemaError
from skill_sharing.violations import MAX_VIOLATIONS, Violation, missing, pointer, unknown

Check = Callable[[dict[str, Any], Any, str], Awaitable[list[Violation]]]
"""A function that validates a value against a schema. Its third argument is the value's JSON pointer."""

INVALID_INPUTS = "The inputs do not match the skill's descriptor."

logger = logging.getLogger("skill_sharing")


async def check_inputs(
    parameters: Sequence[ParameterDefinition], inputs: Mapping[str, Any], check: Check
) -> None:
    names = {parameter.name for parameter in parameters}
    unlisted = [name for name in inputs if name not in names]
    violations = [unknown("/inputs", name) for name in unlisted[:MAX_VIOLATIONS]]
    for parameter in parameters:
        if parameter.name not in inputs:
            if parameter.required:
                violations.append(missing("/inputs", parameter.name))
        # A parameter can declare only one type, so a descriptor marks it nullable with a default of null.
        elif not (inputs[parameter.name] is None and _defaults_to_null(parameter)):
            value, path = inputs[parameter.name], pointer(["inputs", parameter.name])
            wrong_type = await check({"type": parameter.type}, value, path)
            violations += wrong_type or await _apply(parameter.schema_, value, path, check)
    if violations:
        raise ValidationError.of(INVALID_INPUTS, violations)


def _defaults_to_null(parameter: ParameterDefinition) -> bool:
    return parameter.default is None and "default" in parameter.model_fields_set


async def check_output(definition: OutputDefinition, output: Any, check: Check) -> None:
    if violations := await output_violations(definition, output, check):
        raise ValidationError.of("The skill ran, but its output does not match its descriptor.", violations)


async def output_violations(definition: OutputDefinition, output: Any, check: Check) -> list[Violation]:
    """Validates `output` against its schema. Bytes are not a JSON value, so they are not validated."""
    return [] if isinstance(output, bytes) else await _apply(definition.schema_, output, "/output", check)


async def _apply(schema: dict[str, Any] | None, value: Any, path: str, check: Check) -> list[Violation]:
    try:
        return await check(schema, value, path) if schema else []
    except UnusableSchemaError as error:
        logger.warning("%r is not checked, because its schema cannot be used: %r", path, str(error))
        return []
