"""Reads replies: their JSON, their errors and their advice on waiting."""

import re
import time
from collections.abc import Collection
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from skill_sharing import jsontext
from skill_sharing.client.addresses import shown
from skill_sharing.client.connections import Reply
from skill_sharing.errors import BY_CODE, BY_STATUS, InvalidReplyError, ProviderError, SkillSharingError
from skill_sharing.generated.models import ErrorInfo, ErrorResponse
from skill_sharing.validator import receive

_SHORTEST_SECRET = 4


def read_json(reply: Reply) -> Any:
    try:
        return jsontext.loads(reply.body)
    except ValueError as error:
        media_type = jsontext.essence(reply.headers.get("content-type", "no content type"))[:80]
        raise InvalidReplyError(
            f"The reply from {shown(reply.url)} ({media_type}) is not JSON: {error}."
        ) from None


def raise_for_status(reply: Reply) -> None:
    if not 200 <= reply.status < 300:
        raise error_in(reply)


def error_in(reply: Reply) -> SkillSharingError:
    """The error that the body states, or else the one that the status stands for."""
    kind = InvalidReplyError if reply.status < 400 else BY_STATUS.get(reply.status, ProviderError)
    redirect = (
        ", a redirect that is not followed" if "location" in reply.headers and reply.status < 400 else ""
    )
    error: SkillSharingError = kind(f"{shown(reply.url)} answered HTTP {reply.status}{redirect}.")
    with suppress(SkillSharingError):
        error = error_from(receive(read_json(reply), ErrorResponse, lenient=True).error, kind)
    error.status, error.retry_after = reply.status, retry_after(reply)
    return error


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
    if error.response and error.response.error:
        error.response.error = ErrorInfo.model_validate(error.to_json())
    error.__context__ = None
