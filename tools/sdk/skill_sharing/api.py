"""The names that `skill_sharing` exports."""

from skill_sharing.client.addresses import Zone
from skill_sharing.client.auth import ApiKey, BearerToken, ClientCredentials, CustomAuth
from skill_sharing.client.blocking import DiscoveryClient, InvocationClient
from skill_sharing.client.discovery import AsyncDiscoveryClient
from skill_sharing.client.found import Discovery, Failure, Reference, Skill
from skill_sharing.client.invocation import AsyncInvocationClient, Result
from skill_sharing.compatibility import PROTOCOL_VERSION, is_compatible
from skill_sharing.errors import (
    AuthRequiredError,
    EndpointUnreachableError,
    InvalidReplyError,
    InvocationTimeoutError,
    PermissionDeniedError,
    ProviderError,
    SkillNotFoundError,
    SkillSharingError,
    UnsafeRequestError,
    ValidationError,
    VersionIncompatibleError,
)
from skill_sharing.generated.models import (
    ErrorResponse,
    InvocationRequest,
    InvocationResponse,
    RegistryResponse,
    SkillDescriptor,
    SkillIndex,
    SkillIndexEntry,
)
from skill_sharing.validator import parse, serialize, validate
from skill_sharing.violations import Violation

__all__ = [
    "PROTOCOL_VERSION",
    "ApiKey",
    "AsyncDiscoveryClient",
    "AsyncInvocationClient",
    "AuthRequiredError",
    "BearerToken",
    "ClientCredentials",
    "CustomAuth",
    "Discovery",
    "DiscoveryClient",
    "EndpointUnreachableError",
    "ErrorResponse",
    "Failure",
    "InvalidReplyError",
    "InvocationClient",
    "InvocationRequest",
    "InvocationResponse",
    "InvocationTimeoutError",
    "PermissionDeniedError",
    "ProviderError",
    "Reference",
    "RegistryResponse",
    "Result",
    "Skill",
    "SkillDescriptor",
    "SkillIndex",
    "SkillIndexEntry",
    "SkillNotFoundError",
    "SkillSharingError",
    "UnsafeRequestError",
    "ValidationError",
    "VersionIncompatibleError",
    "Violation",
    "Zone",
    "is_compatible",
    "parse",
    "serialize",
    "validate",
]
