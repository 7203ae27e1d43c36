"""Extracts a skill's output when the result URL answers with something other than an InvocationResponse."""

import re
from typing import Any
from urllib.parse import unquote

from skill_sharing import jsontext
from skill_sharing.client.connections import Reply
from skill_sharing.client.decoding import charset_of, is_text_type, to_text
from skill_sharing.client.replies import read_json
from skill_sharing.contract import Check, output_violations
from skill_sharing.generated.models import OutputDefinition

NO_OUTPUT = object()

_MEDIA_TYPE = re.compile(r"[-+.*\w]+/[-+.*\w]+", re.ASCII)
_UNTYPED = ("", "application/octet-stream")
_RESPONSE_FIELDS = {"execution_id", "output", "error"}


def accepted_types(definition: OutputDefinition) -> str:
    """Returns a result's Accept header: the output's media type, then JSON for an InvocationResponse."""
    declared = jsontext.essence(definition.content_type)
    if declared == "application/json" or not _MEDIA_TYPE.fullmatch(declared):
        return "application/json"
    return f"{declared}, application/json;q=0.9"


async def bare_output(reply: Reply, definition: OutputDefinition, check: Check, *, completed: bool) -> Any:
    """Returns the output in the reply, or NO_OUTPUT if the reply should be parsed as a protocol message.

    Until the execution is known to be `completed`, any JSON but `{"output": ...}` may be a progress report,
    and is not taken as the output. Raises ValueError if a text output cannot be decoded.
    """
    served, declared = reply.headers.get("content-type", ""), definition.content_type
    if jsontext.is_json_type(served) or jsontext.is_json_type(declared):
        value = read_json(reply)
        if isinstance(value, dict) and value.keys() == {"output"}:
            return await _unwrapped(value, definition, check)
        is_output = completed and jsontext.is_json_type(declared) and not _is_message(value, definition)
        return value if is_output else NO_OUTPUT
    if completed and jsontext.essence(served) in _UNTYPED:
        served = declared
    if not _is_of_type(served, declared):
        return NO_OUTPUT
    if is_text_type(served) or charset_of(declared):
        return to_text(reply.body, charset_of(served) or charset_of(declared) or "utf-8")
    return reply.body


def _is_of_type(served: str, declared: str) -> bool:
    kind, _, subtype = jsontext.essence(served).partition("/")
    return jsontext.essence(declared) in (f"{kind}/{subtype}", f"{kind}/*", "*/*")


def _is_message(value: Any, definition: OutputDefinition) -> bool:
    if not isinstance(value, dict):
        return False
    if value.keys() >= {"execution_id", "status", "skill_id"}:
        return True
    return bool((value.keys() & _RESPONSE_FIELDS) - _field_names(definition))


async def _unwrapped(value: dict[str, Any], definition: OutputDefinition, check: Check) -> Any:
    """Unwraps `{"output": ...}`, unless the output's schema describes that whole object."""
    whole_fits = not await output_violations(definition, value, check)
    inner_fits = not await output_violations(definition, value["output"], check)
    is_whole = "output" in _field_names(definition) if whole_fits == inner_fits else whole_fits
    return value if is_whole else value["output"]


def _field_names(definition: OutputDefinition) -> set[str]:
    """Returns the output's top-level property names, following local `$ref`, `allOf`, `anyOf` and `oneOf`."""
    names: set[str] = set()
    seen: set[int] = set()
    waiting: list[Any] = [definition.schema_]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        for keyword, value in node.items():
            match keyword, value:
                case "properties" | "required", dict() | list():
                    names.update(each for each in value if isinstance(each, str))
                case "allOf" | "anyOf" | "oneOf", list():
                    waiting += value
                case "$ref", str() if value.startswith("#/"):
                    waiting.append(_pointed_at(definition.schema_, value))
    return names


def _pointed_at(node: Any, reference: str) -> Any:
    for step in unquote(reference).split("/")[1:]:
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return node
