"""One exception for each error code of the protocol."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar, Self

from skill_sharing.violations import MAX_VIOLATIONS, Violation

if TYPE_CHECKING:
    from skill_sharing.generated.models import InvocationResponse, RetryHint

_VIOLATIONS_IN_MESSAGE = 10


class SkillSharingError(Exception):
    code = "PROVIDER_ERROR"
    http_statuses: ClassVar[tuple[int, ...]] = ()
    retryable = False
    """Whether a later attempt may succeed. Check `may_have_run` before you repeat an invocation."""

    status: int | None = None
    """The HTTP status of the reply."""
    not_found_at: tuple[str, ...] = ()
    """The addresses that answered 404 or 410, without their credentials and queries."""
    retry: "RetryHint | None" = None
    retry_after: float | None = None
    """The reply's Retry-After, in seconds."""
    may_have_run = False
    """Whether the invocation may have reached the skill."""
    execution_id: str | None = None
    response: "InvocationResponse | None" = None
    """The execution's last known state."""

    def __init__(self, message: str, details: Any = None, *, code: str | None = None) -> None:
        super().__init__(message)
        self.details = details
        self.code = code or self.code

    @property
    def message(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        unnamed = [url for url in self.not_found_at if url not in self.message.split()]
        where = f" (nothing at {' or at '.join(unnamed)})" if unnamed else ""
        return f"{self.code}: {self.message}{where}"

    def to_json(self) -> dict[str, Any]:
        """Returns this error as the protocol's JSON error object."""
        error: dict[str, Any] = {"code": self.code, "message": self.message}
        if self.details is not None:
            error["details"] = self.details
        if self.retry:
            error["retry"] = self.retry.model_dump()
        return error


class ValidationError(SkillSharingError):
    code = "VALIDATION_ERROR"
    http_statuses = (400,)

    @classmethod
    def of(cls, summary: str, violations: Sequence[Violation]) -> Self:
        lines = [summary, *map(str, violations[:_VIOLATIONS_IN_MESSAGE])]
        if len(violations) > _VIOLATIONS_IN_MESSAGE:
            lines.append("and more")
        return cls("\n  ".join(lines), [asdict(violation) for violation in violations[:MAX_VIOLATIONS]])

    @property
    def violations(self) -> list[Violation]:
        return [
            Violation(
                str(each.get("path", "")),
                str(each.get("message", "")),
                each.get("expected"),
                each.get("actual"),
            )
            for each in (self.details if isinstance(self.details, list) else [])
            if isinstance(each, dict)
        ]


class InvalidReplyError(ValidationError):
    """A reply cannot be used: it is not JSON, exceeds a limit, or is a redirect that cannot be followed."""

    body: bytes | None = None
    """The raw bytes of a skill's text output, if they could not be decoded."""


class UnsafeRequestError(ValidationError):
    """A request was not sent, because it would break a safety rule."""


class AuthRequiredError(SkillSharingError):
    code = "AUTH_REQUIRED"
    http_statuses = (401,)


class PermissionDeniedError(SkillSharingError):
    code = "PERMISSION_DENIED"
    http_statuses = (403,)


class SkillNotFoundError(SkillSharingError):
    code = "SKILL_NOT_FOUND"
    http_statuses = (404, 410)


class InvocationTimeoutError(SkillSharingError):
    code = "INVOCATION_TIMEOUT"
    http_statuses = (408, 504)
    retryable = True


class EndpointUnreachableError(SkillSharingError):
    code = "ENDPOINT_UNREACHABLE"
    http_statuses = (503, 502)
    retryable = True


class NotConnectedError(EndpointUnreachableError):
    """No connection was made, so nothing was sent."""


class ServerDownError(NotConnectedError):
    """Nothing listens at the address, as during a restart."""

    server = "The server"
    """The server's host and port, which are logged instead of a URL that may hold an execution id."""


class VersionIncompatibleError(SkillSharingError):
    code = "VERSION_INCOMPATIBLE"
    http_statuses = (422,)


class SignedEditionError(VersionIncompatibleError, ValidationError):
    """`parse` was given a document of the protocol's signed edition, which our schema does not describe."""

    @property
    def violations(self) -> list[Violation]:
        declared = self.details["descriptor_version"]
        return [Violation("/protocol/version", self.message, "MAJOR.MINOR.PATCH", declared)]


class ProviderError(SkillSharingError):
    """A failure with a code or an HTTP status that the protocol does not list."""


_LISTED = (
    ValidationError,
    AuthRequiredError,
    PermissionDeniedError,
    SkillNotFoundError,
    InvocationTimeoutError,
    EndpointUnreachableError,
    VersionIncompatibleError,
)
BY_CODE = {kind.code: kind for kind in _LISTED} | {"EXECUTION_TIMEOUT": InvocationTimeoutError}
BY_STATUS = {status: kind for kind in _LISTED for status in kind.http_statuses}
