"""Finds the output in a reply of the result URL that is not an InvocationResponse."""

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
    """The Accept header for a result: the output's own type, or else an InvocationResponse."""
    declared = jsontext.essence(definition.content_type)
    if declared == "application/json" or not _MEDIA_TYPE.fullmatch(declared):
        return "application/json"
    return f"{declared}, application/json;q=0.9"


async def bare_output(reply: Reply, definition: OutputDefinition, check: Check, *, completed: bool) -> Any:
    """The output, or NO_OUTPUT if the reply is to be read as one of the protocol's messages.

    Until the execution is known to be `completed`, other JSON than `{"output": ...}` may tell of its
    progress. Raises ValueError if a text cannot be decoded.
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
    """Reads `{"output": ...}` as a wrapper, unless the output's schema describes the whole of it."""
    whole_fits = not await output_violations(definition, value, check)
    inner_fits = not await output_violations(definition, value["output"], check)
    is_whole = "output" in _field_names(definition) if whole_fits == inner_fits else whole_fits
    return value if is_whole else value["output"]


def _field_names(definition: OutputDefinition) -> set[str]:
    """The properties that the schema gives the output itself, also through local references and branches."""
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
