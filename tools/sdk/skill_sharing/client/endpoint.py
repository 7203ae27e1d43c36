"""Turns a descriptor's endpoint into HTTP requests."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from skill_sharing import jsontext
from skill_sharing.client.addresses import below, path_segment
from skill_sharing.client.found import Skill
from skill_sharing.client.http import new_request
from skill_sharing.errors import InvalidReplyError, ValidationError
from skill_sharing.generated.models import SkillDescriptor

MAX_REQUEST_BYTES = 16 * 2**20
MAX_QUERY_BYTES = 60_000
MAX_ID_LENGTH = 2000

_PLACEHOLDER = "{execution_id}"


def needs_auth(descriptor: SkillDescriptor) -> bool:
    return descriptor.access != "public" or descriptor.auth.type != "none"


def invocation_request(skill: Skill, message: Mapping[str, Any]) -> httpx.Request:
    endpoint = skill.descriptor.endpoint
    url = skill.resolve(endpoint.url)
    if endpoint.method in ("POST", "PUT"):
        body = _within(MAX_REQUEST_BYTES, jsontext.dumps(message).encode())
        declared = endpoint.content_type or ""
        content_type = declared if jsontext.is_json_type(declared) else "application/json"
        return new_request(endpoint.method, url, {"Content-Type": content_type}, body)
    texts = {
        name: each if isinstance(each, str) else jsontext.dumps(each)
        for name, each in message["inputs"].items()
    }
    query = b"&".join(filter(None, (url.query, urlencode(texts, quote_via=quote).encode())))
    return new_request(endpoint.method, url.copy_with(query=_within(MAX_QUERY_BYTES, query) or None))


def execution_url(skill: Skill, template: str, execution_id: str) -> httpx.URL:
    if not 0 < len(execution_id) <= MAX_ID_LENGTH:
        raise InvalidReplyError(f"The execution id is empty, or longer than {MAX_ID_LENGTH} characters.")
    segment = path_segment(execution_id)
    if _PLACEHOLDER in template:
        return skill.resolve(template.replace(_PLACEHOLDER, segment))
    return below(skill.resolve(template), f"/{segment}")


def _within(limit: int, data: bytes) -> bytes:
    if len(data) > limit:
        raise ValidationError(f"The request is over the limit of {limit:,} bytes.")
    return data
