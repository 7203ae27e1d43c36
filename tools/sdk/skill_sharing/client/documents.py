"""Fetches discovery documents, and revalidates them by their ETags."""

import asyncio
import math
from collections import OrderedDict

import httpx

from skill_sharing.client.addresses import Zone
from skill_sharing.client.connections import Reply
from skill_sharing.client.http import GET_SECONDS, Auth, Credentials, Http
from skill_sharing.client.replies import raise_for_status
from skill_sharing.client.retry import Deadline, Retry, is_transient

CACHE_BYTES = 32 * 2**20

_BYTES_AROUND_A_BODY = 2000


class Documents:
    def __init__(self, http: Http, reconnect_seconds: float | None) -> None:
        self._http = http
        self._retry = Retry(is_transient, reconnect_seconds=reconnect_seconds)
        self._cache: OrderedDict[tuple[str, Auth | None], Reply] = OrderedDict()
        self._cached_bytes = 0

    async def get(
        self, url: httpx.URL, source: Zone, credentials: Credentials, until: float = math.inf
    ) -> Reply:
        """Fetches the document at `url`. No retry starts after `until`, a time on the event loop's clock."""
        # The key includes the credentials, so that one caller's document is never served to another.
        key = (str(url), credentials.at(url))

        async def attempt() -> Reply:
            cached = self._cache.get(key)
            headers = {"If-None-Match": cached.headers["etag"]} if cached else {}
            reply = await self._http.get(url, source, credentials, headers)
            # The cached reply keeps the zone it came from, even if the host now resolves to another.
            if cached and reply.status == 304:
                return cached
            raise_for_status(reply)
            return reply

        seconds = GET_SECONDS + (self._retry.reconnect_seconds or 0)
        deadline = Deadline(min(until, asyncio.get_running_loop().time() + seconds))
        with credentials.redacting():
            reply = await self._retry.run(attempt, deadline)
        self._remember(key, reply)
        return reply

    def _remember(self, key: tuple[str, Auth | None], reply: Reply) -> None:
        if old := self._cache.pop(key, None):
            self._cached_bytes -= _size(old)
        if reply.headers.get("etag") and "no-store" not in reply.headers.get("cache-control", ""):
            self._cache[key] = reply
            self._cached_bytes += _size(reply)
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= _size(self._cache.popitem(last=False)[1])


def _size(reply: Reply) -> int:
    return len(reply.body) + _BYTES_AROUND_A_BODY
