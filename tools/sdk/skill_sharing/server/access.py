"""The authentication schemes with which a provider identifies its callers."""

import asyncio
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from skill_sharing.client.auth import DEFAULT_KEY_HEADER


@dataclass(frozen=True)
class Identity:
    name: str
    """The caller's name. Executions belong to it, so the caller keeps them when its key or token changes."""
    scopes: Collection[str] = ()


Verdict = Identity | str | None
"""What a `verify` function returns: an Identity, the caller's name, or None to reject the credentials."""


class Scheme(ABC):
    config: dict[str, Any]
    """The `auth` object that this scheme puts in a skill's descriptor."""
    challenge: str
    """The scheme's name in the WWW-Authenticate header of a 401."""

    @abstractmethod
    async def identify(self, request: Request) -> Identity | None:
        """Returns the caller's identity, or None if the credentials are missing or invalid."""

    @abstractmethod
    def headers_used(self, request: Request) -> list[str]:
        """Returns the lower-case names of the request's headers that carry credentials for this scheme."""


class ApiKeys(Scheme):
    """Authenticates callers by an API key.

    `keys` maps each caller's name to its key. It may instead be a function that takes a key and returns the
    caller's name, an Identity or None.
    """

    challenge = "ApiKey"

    def __init__(
        self,
        keys: Mapping[str, str] | Callable[[str], Verdict | Awaitable[Verdict]],
        *,
        header: str = DEFAULT_KEY_HEADER,
    ) -> None:
        self.config = {"type": "api_key", "header": header}
        self._verify = keys if callable(keys) else _lookup(keys)

    async def identify(self, request: Request) -> Identity | None:
        key = request.headers.get(self.config["header"])
        return await _ask(self._verify, key) if key else None

    def headers_used(self, request: Request) -> list[str]:
        return _present(request, [self.config["header"]])


class OAuth2Tokens(Scheme):
    """Authenticates callers by an OAuth 2 bearer token.

    `verify` takes the token and returns the caller's name, an Identity or None.
    """

    challenge = "Bearer"

    def __init__(
        self,
        verify: Callable[[str], Verdict | Awaitable[Verdict]],
        *,
        authorization_url: str,
        token_url: str,
        scopes: Mapping[str, str] | None = None,
    ) -> None:
        oauth2 = {
            "authorization_url": authorization_url,
            "token_url": token_url,
            "scopes": dict(scopes or {}),
        }
        self.config = {"type": "oauth2", "oauth2": oauth2}
        self._verify = verify

    async def identify(self, request: Request) -> Identity | None:
        match request.headers.get("authorization", "").split():
            case [kind, token] if kind.lower() == "bearer":
                return await _ask(self._verify, token)
        return None

    def headers_used(self, request: Request) -> list[str]:
        is_bearer = request.headers.get("authorization", "").lower().startswith("bearer ")
        return ["authorization"] if is_bearer else []


class CustomScheme(Scheme):
    """Authenticates callers by a scheme of your own.

    `verify` takes the Starlette request and returns the caller's name, an Identity or None. It is also called
    for status and result requests. A request counts as carrying credentials if it has an `Authorization`
    header, or a header named like one of `parameters`.
    """

    challenge = "Custom"

    def __init__(
        self,
        verify: Callable[[Request], Verdict | Awaitable[Verdict]],
        *,
        instructions: str,
        parameters: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        custom = {"instructions": instructions, "parameters": [dict(each) for each in parameters]}
        self.config = {"type": "custom", "custom": custom}
        self._verify = verify

    async def identify(self, request: Request) -> Identity | None:
        return await _ask(self._verify, request)

    def headers_used(self, request: Request) -> list[str]:
        names = [each["name"] for each in self.config["custom"]["parameters"]]
        return _present(request, ["Authorization", *filter(str.isascii, names)])


def _present(request: Request, headers: Sequence[str]) -> list[str]:
    return [name.lower() for name in headers if request.headers.get(name)]


def _lookup(keys: Mapping[str, str]) -> Callable[[str], Awaitable[Verdict]]:
    # Keys are looked up by their digests, so that the look-up's timing reveals nothing about them.
    names = {hashlib.sha256(key.strip().encode()).digest(): name for name, key in keys.items()}
    if len(names) < len(keys) or not all(key.strip() for key in keys.values()):
        raise ValueError("Each caller needs a key of its own, and none may be empty.")

    async def verify(key: str) -> Verdict:
        return names.get(hashlib.sha256(key.encode()).digest())

    return verify


async def _ask(verify: Callable[[Any], object], evidence: object) -> Identity | None:
    is_async = inspect.iscoroutinefunction(verify)
    verdict = verify(evidence) if is_async else await asyncio.to_thread(verify, evidence)
    if inspect.isawaitable(verdict):
        verdict = await verdict
    if not verdict:
        return None
    if not isinstance(verdict, str | Identity):
        # Accepting True would give all callers one identity, and let them read each other's executions.
        raise TypeError("A verify function returns the caller's name, an Identity or None.")
    return Identity(verdict) if isinstance(verdict, str) else verdict
