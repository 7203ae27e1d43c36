"""The credentials that the command takes from the environment."""

import os

import httpx

from skill_sharing.client.auth import ApiKey, BearerToken
from skill_sharing.client.http import Auth, Http
from skill_sharing.generated.models import AuthConfig


class _ByType(Auth):
    """Sends only the type of credentials that a descriptor asks for, or the first type if it names none."""

    def __init__(self, kinds: dict[str, Auth]) -> None:
        self._kinds = kinds | {"none": next(iter(kinds.values()))}

    async def sign(self, request: httpx.Request, config: AuthConfig | None, http: Http) -> None:
        if auth := self._kinds.get(config.type if config else "none"):
            await auth.sign(request, config, http)


def environment_auth(key_header: str) -> Auth | None:
    kinds: dict[str, Auth] = {}
    if key := os.environ.get("SKILL_SHARING_API_KEY"):
        kinds["api_key"] = ApiKey(key, header=key_header)
    if token := os.environ.get("SKILL_SHARING_TOKEN"):
        kinds["oauth2"] = BearerToken(token)
    return _ByType(kinds) if kinds else None
