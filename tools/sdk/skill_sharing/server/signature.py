"""Derives a skill's inputs and output from a function's signature."""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from types import GenericAlias
from typing import Annotated, Any, get_type_hints

import pydantic
from pydantic.fields import FieldInfo

from skill_sharing import jsontext
from skill_sharing.contract import INVALID_INPUTS
from skill_sharing.errors import ValidationError
from skill_sharing.violations import Violation, pointer


@dataclass(frozen=True)
class Call:
    """Describes the current execution to a skill's function.

    The provider fills in any parameter of this type, and does not list it among the skill's inputs.
    """

    execution_id: str
    caller: str | None
    """The caller's authenticated name, never the one that the request claims."""
    trace_id: str | None = None
    priority: str = "normal"
    cancelled: threading.Event = field(default_factory=threading.Event)
    """This event is set when the execution's time is up.

    A synchronous function cannot be stopped from outside, so a long one should check it.
    """


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self._parameters: dict[str, _Parameter] = {}
        self.call_names = [name for name, hint in hints.items() if hint is Call]
        for name, parameter in inspect.signature(function).parameters.items():
            place = f"The parameter {name} of {function.__name__}"
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{place} cannot be passed by name.")
            if name not in hints:
                raise TypeError(f"{place} needs a type annotation.")
            if name not in self.call_names:
                self._parameters[name] = _Parameter(parameter, hints[name], place)
        self._return_type = hints.get("return", Any)
        # By default Pydantic turns NaN into null, which would hide an invalid output. A TypeAdapter takes no
        # config for a model, but does for a list of models, so the return type is wrapped in a list.
        listed: Any = GenericAlias(list, self._return_type)
        self._returns = pydantic.TypeAdapter[Any](listed, config={"ser_json_inf_nan": "constants"})

    def inputs(self) -> list[dict[str, Any]]:
        return [parameter.definition for parameter in self._parameters.values()]

    def output(self) -> dict[str, Any]:
        schema = pydantic.TypeAdapter(self._return_type).json_schema(mode="serialization")
        return {"content_type": "application/json"} | ({"schema": schema} if schema else {})

    def arguments(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Converts the JSON inputs to the Python types that the function declares."""
        arguments, violations = {}, []
        for name, parameter in self._parameters.items():
            try:
                arguments[name] = parameter.read(inputs)
            except pydantic.ValidationError as error:
                for each in error.errors():
                    path = pointer(["inputs", name, *each["loc"]])
                    violations.append(Violation(path, each["msg"], each["type"], str(each["input"])[:200]))
        if violations:
            raise ValidationError.of(INVALID_INPUTS, violations)
        return arguments

    def as_output(self, returned: Any) -> Any:
        """Converts the function's return value to a JSON value. Raises if it is not of the declared type."""
        values = self._returns.validate_python([returned], by_name=True)
        outputs = self._returns.dump_python(values, mode="json", by_alias=True, warnings="error")
        jsontext.require_json(outputs)
        return outputs[0]


class _Parameter:
    def __init__(self, parameter: inspect.Parameter, hint: Any, place: str) -> None:
        self._name = parameter.name
        default = ... if parameter.default is parameter.empty else parameter.default
        self._field = info = FieldInfo.from_annotated_attribute(hint, default)
        constrained: Any = Annotated[info.annotation, *info.metadata] if info.metadata else info.annotation
        self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(constrained)
        schema = self._adapter.json_schema()
        # Pydantic also reads a Decimal from a number, but only a string keeps every digit, so declare that.
        is_decimal = info.annotation in (Decimal, Decimal | None)
        type_name = "string" if is_decimal else _type_name(schema, place)
        notes = (each for each in info.metadata if isinstance(each, str))
        self.definition: dict[str, Any] = {
            "name": self._name,
            "type": type_name,
            "description": info.description
            or next(notes, schema.get("description", self._name.replace("_", " "))),
            "required": info.is_required(),
        }
        if not info.is_required() and not info.default_factory:
            self.definition["default"] = self._adapter.dump_python(info.default, mode="json", warnings=False)
        if schema != {"type": type_name}:
            self.definition["schema"] = schema

    def read(self, inputs: Mapping[str, Any]) -> Any:
        if self._name not in inputs and not self._field.is_required():
            return self._field.get_default(call_default_factory=True)
        if inputs.get(self._name) is None and self._field.default is None:
            return None
        return self._adapter.validate_json(jsontext.dumps(inputs.get(self._name)))


def _type_name(schema: dict[str, Any], place: str) -> str:
    def names(node: dict[str, Any]) -> set[str]:
        if "$ref" in node:
            return names(schema["$defs"][node["$ref"].rpartition("/")[2]])
        if branches := node.get("anyOf") or node.get("oneOf"):
            return set().union(*map(names, branches))
        return {node.get("type", "any")}

    found = names(schema) - {"null"} or {"null"}
    if found == {"integer", "number"}:
        return "number"
    if len(found) > 1 or "any" in found:
        raise TypeError(
            f"{place} may be {' or '.join(sorted(found))}, but the protocol gives an input one JSON type."
        )
    return found.pop()
