"""One HTTP exchange, with the very address that was checked, within a limit of size."""

import ssl
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import TypedDict

import httpx

from skill_sharing.client.addresses import Resolver, Zone, origin, resolve, shown, system_resolver, zone_of
from skill_sharing.errors import EndpointUnreachableError, InvalidReplyError, NotConnectedError

MAX_REPLY_BYTES = 16 * 2**20
CONNECT_SECONDS = 5

_DNS_SECONDS = 30
_REMEMBERED_HOSTS = 64
_IDLE_CONNECTIONS = 64
# Shorter than servers keep an idle connection, as an invocation that meets a closing one is not retried.
_KEEP_ALIVE = httpx.Limits(keepalive_expiry=1.5)


class ClientOptions(TypedDict, total=False):
    verify: ssl.SSLContext | None
    """For your own certificate authority or a client certificate."""
    max_reply_bytes: int
    transport: httpx.AsyncBaseTransport | None
    """For tests. It gets each URL with the checked IP address as its host, and the name in `Host`."""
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


class Connections:
    def __init__(
        self,
        verify: ssl.SSLContext | None = None,
        max_reply_bytes: int = MAX_REPLY_BYTES,
        transport: httpx.AsyncBaseTransport | None = None,
        resolver: Resolver = system_resolver,
    ) -> None:
        self._tls = verify
        self._max_bytes = max_reply_bytes
        self._transport = transport
        self._resolver = resolver
        self._idle: list[tuple[object, httpx.AsyncBaseTransport]] = []
        self._resolved: dict[str, tuple[float, list[str]]] = {}

    async def addresses(self, url: httpx.URL) -> list[str]:
        host = url.raw_host.decode()
        expiry, addresses = self._resolved.get(host, (0, []))
        if expiry <= time.monotonic():
            addresses = await resolve(host, self._resolver)
            if len(self._resolved) >= _REMEMBERED_HOSTS:
                self._resolved.clear()
            self._resolved[host] = (time.monotonic() + _DNS_SECONDS, addresses)
        return addresses

    async def exchange(self, request: httpx.Request, addresses: list[str]) -> Reply:
        url = request.url
        for address in list(addresses):
            try:
                async with self._connection(url) as connection:
                    response = await connection.handle_async_request(_pinned(request, address))
                    async with aclosing(response):
                        body = await self._read(response, url)
                return Reply(url, zone_of(address), response.status_code, response.headers, body)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                cause = str(error) or "timed out"
                addresses.sort(key=address.__eq__)
            except (httpx.TransportError, ssl.SSLError) as error:
                # The library's own message may quote a header.
                message = f"The reply from {shown(url)} broke off ({type(error).__name__})."
                raise EndpointUnreachableError(message) from None
        raise NotConnectedError(f"Cannot connect to {shown(url)}: {cause}.")

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[1].aclose()

    @asynccontextmanager
    async def _connection(self, url: httpx.URL) -> AsyncIterator[httpx.AsyncBaseTransport]:
        """Lends a transport that serves one origin and one request at a time.

        In a shared pool, two names at one address would share one certificate check. And httpx's pool
        examines all of its connections for each request.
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
            self._tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), limits=_KEEP_ALIVE
        )

    async def _read(self, response: httpx.Response, url: httpx.URL) -> bytes:
        """Reads the raw stream, because httpx unpacks a compressed one without any limit."""
        assert isinstance(response.stream, httpx.AsyncByteStream)
        body = bytearray()
        async for chunk in response.stream:
            body += chunk
            self._require_small(body, url)
        if not body or response.headers.get("content-encoding", "").lower() not in (
            "gzip",
            "x-gzip",
            "deflate",
        ):
            return bytes(body)
        try:
            unpacked = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, self._max_bytes + 1)
        except zlib.error:
            raise InvalidReplyError(f"The reply from {shown(url)} cannot be decompressed.") from None
        self._require_small(unpacked, url)
        return unpacked

    def _require_small(self, body: bytes | bytearray, url: httpx.URL) -> None:
        if len(body) > self._max_bytes:
            raise InvalidReplyError(
                f"The reply from {shown(url)} is over the limit of {self._max_bytes:,} bytes."
            )


def _pinned(request: httpx.Request, address: str) -> httpx.Request:
    """The request aimed at `address`, so that a second look-up cannot lead somewhere else."""
    host = request.url.raw_host.decode()
    return httpx.Request(
        request.method,
        request.url if host == address else request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
    )
