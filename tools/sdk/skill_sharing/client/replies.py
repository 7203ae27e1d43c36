"""Reads the JSON body, the error and the retry advice of an HTTP reply."""

import re
import time
from collections.abc import Collection
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from skill_sharing import jsontext
from skill_sharing.client.addresses import shown
from skill_sharing.client.connections import Reply
from skill_sharing.client.decoding import charset_of, to_text
from skill_sharing.errors import (
    BY_CODE,
    BY_STATUS,
    EndpointUnreachableError,
    InvalidReplyError,
    InvocationTimeoutError,
    ProviderError,
    SkillNotFoundError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import ErrorInfo, ErrorResponse, RetryPolicy
from skill_sharing.validator import receive

_SHORTEST_SECRET = 4
# Web frameworks answer 422 to any invalid request, so only the protocol's code makes it a version error.
_BY_STATUS_ALONE = BY_STATUS | {422: ValidationError}


def read_json(reply: Reply) -> Any:
    """Parses the body as JSON, in Unicode or else in the declared charset, or raises InvalidReplyError."""
    content_type = reply.headers.get("content-type", "no content type")
    try:
        return jsontext.loads(reply.body)
    except ValueError as error:
        cause = str(error)
    if charset := charset_of(content_type):
        with suppress(ValueError):
            return jsontext.loads(to_text(reply.body, charset))
    media_type = jsontext.essence(content_type)[:80]
    raise InvalidReplyError(f"The reply from {shown(reply.url)} ({media_type}) is not JSON: {cause}.")


def json_object(reply: Reply) -> dict[str, Any]:
    """Returns the body if it is a JSON object, or else an empty dict."""
    with suppress(InvalidReplyError):
        value = read_json(reply)
        if isinstance(value, dict):
            return value
    return {}


def named_execution(reply: Reply) -> str | None:
    """Returns the execution id in a reply, if any. A timeout error may give it in its `details`."""
    match json_object(reply):
        case {"execution_id": str(named)} | {"error": {"details": {"execution_id": str(named)}}}:
            return named
    return None


def is_refusal(reply: Reply) -> bool:
    """Returns whether the provider itself says that it did not accept an invocation.

    A status alone proves nothing: a proxy also sends 503 when the provider dies after accepting.
    """
    if not (400 <= reply.status < 500 or reply.status == 503) or named_execution(reply) is not None:
        return False
    stated = _stated_error(reply)
    if not stated:
        return False
    kind = BY_CODE.get(stated.code) or BY_STATUS.get(reply.status)
    if reply.status == 503:
        return stated.code == EndpointUnreachableError.code
    return kind is not InvocationTimeoutError


def raise_for_status(reply: Reply) -> None:
    if not 200 <= reply.status < 300:
        raise error_in(reply)


def error_in(reply: Reply, policy: RetryPolicy | None = None) -> SkillSharingError:
    """Returns the exception for the error in the reply's body, or else for its HTTP status."""
    kind = InvalidReplyError if reply.status < 400 else _BY_STATUS_ALONE.get(reply.status, ProviderError)
    if stated := _stated_error(reply, policy):
        error = error_from(stated, kind)
    else:
        is_redirect = "location" in reply.headers and reply.status < 400
        remark = ", a redirect that is not followed" if is_redirect else ""
        error = kind(f"{shown(reply.url)} answered HTTP {reply.status}{remark}.", json_object(reply) or None)
    error.status, error.retry_after = reply.status, retry_after(reply)
    if reply.status in SkillNotFoundError.http_statuses:
        error.not_found_at = (shown(reply.url),)
    error.execution_id = named_execution(reply)
    error.retryable = error.retryable or reply.status == 429
    return error


def _stated_error(reply: Reply, policy: RetryPolicy | None = None) -> ErrorInfo | None:
    """Returns the protocol's error object in the body, if any.

    An invalid `retry` hint is dropped, so that the error's code and message are not lost with it.
    """
    error = json_object(reply).get("error")
    if not isinstance(error, dict):
        return None
    without_advice = {name: value for name, value in error.items() if name != "retry"}
    for form in (error, without_advice):
        with suppress(ValidationError):
            return receive({"error": form}, ErrorResponse, lenient=True, policy=policy).error
    return None


def error_from(info: ErrorInfo, otherwise: type[SkillSharingError]) -> SkillSharingError:
    listed = BY_CODE.get(info.code)
    error = (listed or otherwise)(info.message, info.details, code=None if listed else info.code)
    error.retry = info.retry
    return error


def retry_after(reply: Reply) -> float | None:
    text = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def redact(error: SkillSharingError, secrets: Collection[str]) -> None:
    """Removes credentials that a server echoed."""
    telling = sorted((each for each in secrets if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)

    def hide(value: Any) -> Any:
        if isinstance(value, str):
            for secret in telling:
                value = value.replace(secret, "[redacted]")
        elif isinstance(value, dict):
            return {hide(key): hide(item) for key, item in value.items()}
        elif isinstance(value, list):
            return [hide(item) for item in value]
        return value

    error.args, error.code, error.details = (hide(error.message),), hide(error.code), hide(error.details)
    error.not_found_at = tuple(map(hide, error.not_found_at))
    if error.response and error.response.error:
        error.response.error = ErrorInfo.model_validate(error.to_json())
    error.__context__ = None
