"""Sends requests safely: every address is checked, and credentials go to one origin only."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self, Unpack

import httpx

from skill_sharing.client.addresses import Zone, guard, origin, parse_url, shown
from skill_sharing.client.connections import ClientOptions, Connections, Reply
from skill_sharing.client.replies import redact
from skill_sharing.client.retry import RECONNECT_SECONDS
from skill_sharing.errors import (
    InvalidReplyError,
    InvocationTimeoutError,
    SkillSharingError,
    UnsafeRequestError,
)
from skill_sharing.generated.models import AuthConfig

GET_SECONDS = 30
MAX_REDIRECTS = 5

_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "skill-sharing"}
_HEADER_NAME = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_HEADER_VALUE = re.compile(rb"([!-~\x80-\xff]([ \t!-~\x80-\xff]*[!-~\x80-\xff])?)?")
_REDIRECTS = (301, 302, 303, 307, 308)
_REDIRECTS_OF_ANY_METHOD = (307, 308)


class Auth(ABC):
    """The base class of credentials. Its repr hides them."""

    body_credentials: Mapping[str, Any] | None = None
    """Credentials that are sent in the request's body, as `caller.credentials`."""

    @abstractmethod
    async def sign(self, request: httpx.Request, config: AuthConfig | None, http: "Http") -> None: ...

    def discard(self, request: httpx.Request) -> bool:
        """Drops the cached credentials that `request` was refused with.

        Returns True if signing again would use new ones, so that a retry may succeed.
        """
        return False

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


@dataclass(frozen=True)
class Credentials:
    """An `Auth`, bound to the one origin that may see it."""

    auth: Auth | None
    home: httpx.URL
    config: AuthConfig | None = None
    secrets: set[str] = field(default_factory=set, repr=False)

    def at(self, url: httpx.URL) -> Auth | None:
        return self.auth if origin(url) == origin(self.home) else None

    @contextmanager
    def redacting(self) -> Iterator[None]:
        try:
            yield
        except SkillSharingError as error:
            redact(error, self.secrets)
            raise


def new_request(
    method: str, url: httpx.URL, headers: Mapping[str, str] | None = None, body: bytes | None = None
) -> httpx.Request:
    encoded = [(name.encode(), value.encode()) for name, value in {**_HEADERS, **(headers or {})}.items()]
    return httpx.Request(method, url, headers=encoded, content=body)


def copy_of(request: httpx.Request, url: httpx.URL | None = None) -> httpx.Request:
    """Copies a request, so that it can be signed without changing the original."""
    return httpx.Request(request.method, url or request.url, headers=request.headers, content=request.content)


async def same_origin_redirects(
    request: httpx.Request, send: Callable[[httpx.Request], Awaitable[Reply]]
) -> Reply:
    """Sends a request that is not safe to repeat, and follows only a 307 or 308 to the same origin.

    Only those statuses say that the server has not acted yet, and no other origin may see the body. `send`
    gets a new copy of the request for each URL, and must sign it.
    """
    url = request.url
    for _ in range(MAX_REDIRECTS + 1):
        reply = await send(copy_of(request, url))
        if reply.status not in _REDIRECTS_OF_ANY_METHOD or "location" not in reply.headers:
            return reply
        url = parse_url(reply.headers["location"], url)
        if origin(url) != origin(request.url):
            return reply
    raise InvalidReplyError(f"{shown(url)} is behind more than {MAX_REDIRECTS} redirects.")


class Http:
    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        self.reconnect_seconds = options.get("reconnect_seconds")
        self._connections = Connections(options)

    @property
    def patience(self) -> float:
        """How many seconds an invocation keeps trying a server that is down.

        For the initial request, a descriptor's `retry` applies instead, unless `reconnect_seconds` is set.
        """
        return RECONNECT_SECONDS if self.reconnect_seconds is None else self.reconnect_seconds

    async def prepare(
        self,
        request: httpx.Request,
        source: Zone,
        credentials: Credentials | None = None,
        *,
        secret: bool = False,
    ) -> list[str]:
        """Checks and signs the request, and returns the addresses that it may go to."""
        url = request.url
        auth = credentials.at(url) if credentials else None
        addresses = await self._connections.addresses(url)
        is_secret = secret or auth is not None
        guard(url, addresses, source, secret=is_secret, remote_proxy=self._connections.has_remote_proxy)
        if auth and credentials:
            unsigned = _texts(request)
            await auth.sign(request, credentials.config, self)
            added = _texts(request) - unsigned
            credentials.secrets.update(added, (text.rpartition(" ")[2] for text in added))
            if origin(request.url) != origin(url):
                raise UnsafeRequestError("The authentication hook moved the request to another origin.")
        for name, value in request.headers.raw:
            if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
                raise UnsafeRequestError(
                    f"The header {name[:80]!r} has a character that HTTP does not allow."
                )
        return addresses

    async def send(self, request: httpx.Request, addresses: list[str]) -> Reply:
        """Sends a prepared request once, and follows no redirect."""
        return await self._connections.exchange(request, addresses)

    async def get(
        self,
        url: httpx.URL,
        source: Zone,
        credentials: Credentials | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Sends a GET that is safe to repeat, and follows its redirects within GET_SECONDS."""
        try:
            async with asyncio.timeout(GET_SECONDS):
                return await self._follow(url, source, credentials, headers)
        except TimeoutError:
            raise InvocationTimeoutError(f"{shown(url)} did not answer within {GET_SECONDS} s.") from None

    async def _follow(
        self, url: httpx.URL, source: Zone, credentials: Credentials | None, headers: Mapping[str, str] | None
    ) -> Reply:
        renewed = False
        for _ in range(MAX_REDIRECTS + 1):
            auth = credentials.at(url) if credentials else None
            # Once a redirect leaves their origin, the credentials are dropped for good. Otherwise the other
            # origin could redirect back, and have them sent to any URL that it chooses there.
            credentials = credentials if auth else None
            request = new_request("GET", url, headers)
            reply = await self.send(request, await self.prepare(request, source, credentials))
            if reply.status == 401 and auth and auth.discard(request) and not renewed:
                renewed = True
            elif reply.status in _REDIRECTS and "location" in reply.headers:
                url, source = parse_url(reply.headers["location"], url), reply.zone
            else:
                return reply
        raise InvalidReplyError(f"{shown(url)} is behind more than {MAX_REDIRECTS} redirects.")

    async def aclose(self) -> None:
        await self._connections.aclose()


class AsyncClient:
    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        self._http = Http(**options)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _texts(request: httpx.Request) -> set[str]:
    return {*request.headers.values(), *(request.url.params.values() if request.url.query else ())}
