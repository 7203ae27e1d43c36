"""The kinds of credentials."""

import asyncio
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

import httpx

from skill_sharing.client.addresses import Zone, parse_url, shown
from skill_sharing.client.connections import Reply
from skill_sharing.client.http import Auth, Credentials, Http, new_request, same_origin_redirects
from skill_sharing.client.replies import error_in, json_object, read_json
from skill_sharing.client.retry import is_transient
from skill_sharing.errors import (
    AuthRequiredError,
    InvalidReplyError,
    ProviderError,
    SkillSharingError,
    UnsafeRequestError,
)
from skill_sharing.generated.models import AuthConfig

DEFAULT_KEY_HEADER = "X-API-Key"

# An API key may not go in these headers, because they frame or route a request, or are routinely logged.
_NOT_FOR_KEYS = frozenset(
    {"host", "connection", "content-length", "content-type", "transfer-encoding", "te", "trailer", "upgrade"}
    | {"expect", "user-agent", "referer"}
)
_RENEWAL_MARGIN_SECONDS = 30


class ApiKey(Auth):
    """An API key, sent in the header that the descriptor names, or else in `header`, as in discovery."""

    def __init__(self, key: str, *, header: str = DEFAULT_KEY_HEADER) -> None:
        self._key = key.strip()
        self._header = header

    async def sign(self, request: httpx.Request, config: AuthConfig | None, http: Http) -> None:
        header = (config.header if config else None) or self._header
        if header.lower() in _NOT_FOR_KEYS:
            raise UnsafeRequestError(f"An API key is not sent in the {header} header.")
        _set_header(request, header, self._key)


class BearerToken(Auth):
    """An OAuth 2 access token that you already hold."""

    def __init__(self, token: str) -> None:
        self._token = token.strip()

    async def sign(self, request: httpx.Request, config: AuthConfig | None, http: Http) -> None:
        _set_header(request, "Authorization", f"Bearer {self._token}")


class ClientCredentials(Auth):
    """OAuth 2 client credentials. The secret goes only to `token_url`, never to a descriptor's token URL.

    `audience` and `resource` name the API that the token is for, if the authorization server requires them.
    `resource` may be several URIs (RFC 8707).
    """

    def __init__(
        self,
        token_url: str,
        client_id: str,
        client_secret: str,
        *,
        scopes: Iterable[str] = (),
        audience: str | None = None,
        resource: str | Iterable[str] = (),
        method: Literal["client_secret_basic", "client_secret_post"] = "client_secret_basic",
    ) -> None:
        from authlib.oauth2.auth import ClientAuth

        self._url = parse_url(token_url)
        self._client = ClientAuth(client_id, client_secret, method)
        fields = [
            ("grant_type", "client_credentials"),
            ("scope", scopes if isinstance(scopes, str) else " ".join(scopes)),
            ("audience", audience),
            *(("resource", each) for each in ([resource] if isinstance(resource, str) else resource)),
        ]
        self._form = urlencode([(name, value) for name, value in fields if value])
        self._authorization = ""
        self._renew_at = -math.inf
        # An asyncio lock belongs to one event loop, and clients on different loops may share this object.
        self._locks: WeakKeyDictionary[Http, asyncio.Lock] = WeakKeyDictionary()

    async def sign(self, request: httpx.Request, config: AuthConfig | None, http: Http) -> None:
        async with self._locks.setdefault(http, asyncio.Lock()):
            if time.monotonic() >= self._renew_at:
                await self._renew(http)
        _set_header(request, "Authorization", self._authorization)

    def discard(self, request: httpx.Request) -> bool:
        if request.headers.get("Authorization") == self._authorization:
            self._renew_at = -math.inf
        return True

    async def _renew(self, http: Http) -> None:
        async def send(request: httpx.Request) -> Reply:
            return await http.send(request, await http.prepare(request, Zone.CALLER, secret=True))

        _, headers, body = self._client.prepare(
            "POST", str(self._url), {"Content-Type": "application/x-www-form-urlencoded"}, self._form
        )
        request = new_request("POST", self._url, headers, body.encode())
        secrets = {self._client.client_secret, body, headers.get("Authorization", "").removeprefix("Basic ")}
        asked_at = time.monotonic()
        with Credentials(None, self._url, secrets=secrets).redacting():
            token, lifetime = _read_token(await same_origin_redirects(request, send))
        self._authorization = f"Bearer {token}"
        self._renew_at = asked_at + lifetime - min(_RENEWAL_MARGIN_SECONDS, lifetime / 2)


class CustomAuth(Auth):
    """Credentials for a provider's custom authentication scheme.

    `hook(request, config)` changes the `httpx.Request` in place, and may be async. `config` is the
    descriptor's `auth`, or None during discovery. `credentials` are sent in the body as `caller.credentials`.
    """

    def __init__(
        self,
        hook: Callable[[httpx.Request, AuthConfig | None], Awaitable[None] | None] | None = None,
        *,
        credentials: Mapping[str, Any] | None = None,
    ) -> None:
        self._hook = hook
        self.body_credentials = credentials

    async def sign(self, request: httpx.Request, config: AuthConfig | None, http: Http) -> None:
        if self._hook and inspect.isawaitable(outcome := self._hook(request, config)):
            await outcome


def _set_header(request: httpx.Request, name: str, value: str) -> None:
    if not (name + value).isascii():
        raise UnsafeRequestError(f"The header {name[:80]!r} has a character that HTTP does not allow.")
    request.headers[name] = value


def _read_token(reply: Reply) -> tuple[str, float]:
    """Returns the access token in a token reply, and its lifetime in seconds."""
    if reply.status >= 300 or json_object(reply).get("error"):
        raise _token_error(reply)
    match read_json(reply):
        case {"access_token": str(token), **rest}:
            kind = str(rest.get("token_type") or "Bearer")
            if kind.lower() != "bearer":
                raise InvalidReplyError(
                    f"{shown(reply.url)} issued a token of the type {kind[:40]!r}. Only Bearer can be used."
                )
            with suppress(KeyError, ValueError):
                return token, float(str(rest["expires_in"]))
            return token, math.inf
    raise InvalidReplyError(f"The reply from {shown(reply.url)} has no access token.")


def _token_error(reply: Reply) -> SkillSharingError:
    """Returns the error for a failed token request.

    The authorization server is not a provider, so its HTTP statuses do not map to the protocol's errors.
    """
    body = json_object(reply)
    said = [body[name] for name in ("error", "error_description") if isinstance(body.get(name), str)]
    reason = ": ".join(said).rstrip(".")
    error = error_in(reply)
    if reply.status in (200, 400, 401, 403):
        error = AuthRequiredError(
            f"{shown(reply.url)} refused the client credentials: {reason or 'no reason given'}."
        )
    elif reply.status >= 400:
        if not is_transient(error):
            error = ProviderError("")
        error.args = (
            f"The token URL {shown(reply.url)} answered HTTP {reply.status}{reason and ': '}{reason}.",
        )
    error.status = reply.status
    return error
