"""The provider and the registry, as ASGI apps. They need the `server` extra."""

from skill_sharing.server.access import ApiKeys, CustomScheme, Identity, OAuth2Tokens
from skill_sharing.server.database import StorageError
from skill_sharing.server.provider import Provider
from skill_sharing.server.registry import Registry
from skill_sharing.server.signature import Call
from skill_sharing.server.skills import SkillError

__all__ = [
    "ApiKeys",
    "Call",
    "CustomScheme",
    "Identity",
    "OAuth2Tokens",
    "Provider",
    "Registry",
    "SkillError",
    "StorageError",
]
