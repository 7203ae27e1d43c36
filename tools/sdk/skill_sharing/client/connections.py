"""Sends one HTTP request, to the checked IP address or through a proxy, and caps the reply's size."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import httpx

from skill_sharing.client.addresses import (
    Resolver,
    Zone,
    evident_addresses,
    origin,
    resolve,
    shown,
    system_resolver,
    zone_of,
    zones_of,
)
from skill_sharing.client.decoding import decompress
from skill_sharing.errors import (
    EndpointUnreachableError,
    InvalidReplyError,
    NotConnectedError,
    ServerDownError,
)

MAX_REPLY_BYTES = 16 * 2**20
CONNECT_SECONDS = 5

_UNPACKED_IN_PLACE = 2**15
_DNS_SECONDS = 30
_REMEMBERED_HOSTS = 64
_IDLE_CONNECTIONS = 64
# Idle connections expire here before servers close them, because an invocation that is sent on a closing
# connection cannot be retried.
_KEEP_ALIVE = httpx.Limits(keepalive_expiry=1.5)


class ClientOptions(TypedDict, total=False):
    verify: ssl.SSLContext | None
    """A TLS context, for your own certificate authority or a client certificate."""
    max_reply_bytes: int
    proxy: str | None
    """The URL of an HTTP proxy for every request.

    The proxy resolves host names, so it must block loopback, private and link-local addresses itself.
    """
    reconnect_seconds: float | None
    """How many seconds to keep trying a server that is down, as during a restart."""
    transport: httpx.AsyncBaseTransport | None
    """A transport for tests. Each request's host is the checked IP address, with the name in `Host`."""
    resolver: Resolver


@dataclass(frozen=True)
class Reply:
    url: httpx.URL
    zone: Zone
    status: int
    headers: httpx.Headers
    body: bytes

    def __repr__(self) -> str:
        return f"<Reply {self.status} from {shown(self.url)}>"


def parse_proxy(text: str) -> httpx.Proxy:
    """Parses a proxy URL, or raises a ValueError that does not quote it, since it may hold a password."""
    with suppress(httpx.InvalidURL, ValueError):
        proxy = httpx.Proxy(text)
        if proxy.url.scheme in ("http", "https") and proxy.url.host and 0 <= (proxy.url.port or 0) < 2**16:
            return proxy
    raise ValueError("A proxy is an http or https URL, such as http://proxy.example:3128.")


class Connections:
    def __init__(self, options: ClientOptions) -> None:
        if unknown := options.keys() - ClientOptions.__optional_keys__:
            raise TypeError(f"A client has no option {', '.join(sorted(unknown))}.")
        self._tls = options.get("verify")
        self._max_bytes = options.get("max_reply_bytes", MAX_REPLY_BYTES)
        self._transport = options.get("transport")
        self._resolver = options.get("resolver", system_resolver)
        proxy = options.get("proxy")
        self._proxy = parse_proxy(proxy) if proxy else None
        self._idle: list[tuple[object, httpx.AsyncBaseTransport]] = []
        self._resolved: dict[str, tuple[float, list[str]]] = {}

    @property
    def has_remote_proxy(self) -> bool:
        """Whether the proxy is not on loopback, so that even a request to loopback crosses the network."""
        return self._proxy is not None and zones_of(evident_addresses(self._proxy.url)) != [Zone.LOOPBACK]

    async def addresses(self, url: httpx.URL) -> list[str]:
        """Returns the IP addresses of the URL's host, or an empty list if the proxy will resolve it."""
        if self._proxy:
            return evident_addresses(url)
        host = url.raw_host.decode()
        expiry, addresses = self._resolved.get(host, (0, []))
        if expiry <= time.monotonic():
            addresses = await resolve(host, self._resolver)
            if len(self._resolved) >= _REMEMBERED_HOSTS:
                self._resolved.clear()
            self._resolved[host] = (time.monotonic() + _DNS_SECONDS, addresses)
        return addresses

    async def exchange(self, request: httpx.Request, addresses: list[str]) -> Reply:
        """Sends the request once. NotConnectedError guarantees that none of it was sent."""
        url = request.url
        if self._proxy:
            request.extensions["timeout"] = {"connect": CONNECT_SECONDS}
            return await self._exchange(url, request, zones_of(addresses)[0])
        *others, last = addresses
        for address in others:
            try:
                return await self._exchange(url, _pinned(request, address), zone_of(address))
            except NotConnectedError:
                # This sorts the cached list in place, so the next request tries the failed address last.
                addresses.sort(key=address.__eq__)
        return await self._exchange(url, _pinned(request, last), zone_of(last))

    async def _exchange(self, url: httpx.URL, request: httpx.Request, zone: Zone) -> Reply:
        try:
            async with self._connection(url) as connection:
                response = await connection.handle_async_request(request)
                async with aclosing(response):
                    body = await self._read(response, url)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self._not_connected(url, error) from None
        except (httpx.TransportError, ssl.SSLError) as error:
            # httpx's message is left out, because it may quote a header that holds a secret.
            message = f"The reply from {shown(url)} broke off ({type(error).__name__})."
            raise EndpointUnreachableError(message) from None
        return Reply(url, zone, response.status_code, response.headers, body)

    def _not_connected(self, url: httpx.URL, cause: httpx.TransportError) -> NotConnectedError:
        way = f" through the proxy {shown(self._proxy.url)}" if self._proxy else ""
        message = f"Cannot connect to {shown(url)}{way}: {str(cause) or 'timed out'}."
        if _is_lasting(cause):
            return NotConnectedError(message)
        error = ServerDownError(message)
        error.server = url.netloc.decode() + way
        return error

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[1].aclose()

    @asynccontextmanager
    async def _connection(self, url: httpx.URL) -> AsyncIterator[httpx.AsyncBaseTransport]:
        """Lends a transport that serves one origin and one request at a time.

        A shared httpx pool is avoided for two reasons. Two host names at one IP address would share one
        certificate check, and the pool scans all of its connections for each request.
        """
        if self._transport:
            yield self._transport
            return
        home = origin(url)
        places = (place for place in reversed(range(len(self._idle))) if self._idle[place][0] == home)
        place = next(places, None)
        transport = self._new_transport(url) if place is None else self._idle.pop(place)[1]
        try:
            yield transport
        finally:
            self._idle.append((home, transport))
            if len(self._idle) > _IDLE_CONNECTIONS:
                await self._idle.pop(0)[1].aclose()

    def _new_transport(self, url: httpx.URL) -> httpx.AsyncBaseTransport:
        # Loading the certificate authorities is slow, and plain HTTP needs none.
        if url.scheme == "https":
            self._tls = self._tls or httpx.create_ssl_context()
        return httpx.AsyncHTTPTransport(
            self._tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), limits=_KEEP_ALIVE, proxy=self._proxy
        )

    async def _read(self, response: httpx.Response, url: httpx.URL) -> bytes:
        """Reads the raw stream, because httpx unpacks a compressed one without any limit."""
        assert isinstance(response.stream, httpx.AsyncByteStream)
        body = bytearray()
        async for chunk in response.stream:
            body += chunk
            self._require_small(body, url)
        codings = response.headers.get("content-encoding")
        if not (body and codings):
            return bytes(body)
        unpack = partial(decompress, bytes(body), codings, self._max_bytes)
        try:
            # A gzip stream with very many members takes seconds to decompress, so a large body goes to a
            # thread, where it cannot block other calls or delay a timeout.
            unpacked = await asyncio.to_thread(unpack) if len(body) > _UNPACKED_IN_PLACE else unpack()
        except ValueError as error:
            raise InvalidReplyError(f"The reply from {shown(url)} cannot be decompressed: {error}.") from None
        self._require_small(unpacked, url)
        return unpacked

    def _require_small(self, body: bytes | bytearray, url: httpx.URL) -> None:
        if len(body) > self._max_bytes:
            raise InvalidReplyError(
                f"The reply from {shown(url)} is over the limit of {self._max_bytes:,} bytes."
            )


def _is_lasting(error: httpx.TransportError) -> bool:
    """Returns whether the failure is permanent: a TLS error, or a 4xx from the proxy.

    httpx reveals these only in the error's text.
    """
    text = str(error)
    if isinstance(error, httpx.ProxyError):
        return text.startswith("4")
    return text.startswith("[SSL") and "EOF" not in text


def _pinned(request: httpx.Request, address: str) -> httpx.Request:
    """Returns a copy of the request that connects to `address`, which prevents DNS rebinding."""
    host = request.url.raw_host.decode()
    return httpx.Request(
        request.method,
        request.url if host == address else request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
    )
