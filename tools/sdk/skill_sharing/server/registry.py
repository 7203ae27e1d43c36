"""An ASGI app that lists the skills of many providers."""

import asyncio
import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterable
from time import time
from typing import Any, Unpack
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from skill_sharing import jsontext
from skill_sharing.client.connections import ClientOptions
from skill_sharing.client.discovery import AsyncDiscoveryClient, named_url
from skill_sharing.client.found import Discovery
from skill_sharing.client.retry import is_transient
from skill_sharing.errors import InvalidReplyError, SkillSharingError, ValidationError
from skill_sharing.server.database import Database, Format
from skill_sharing.server.service import Service, document_response

PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
MAX_ENTRY_BYTES = 16_000
CONCURRENT_CRAWLS = 8
FIRST_CRAWL_SECONDS = 5

FORMAT = Format(
    "a registry",
    application_id=0x536B5267,
    version=1,
    tables="""
    CREATE TABLE skills (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        provider TEXT NOT NULL,
        id TEXT NOT NULL,
        type TEXT NOT NULL,
        entry TEXT NOT NULL,
        seen_at REAL NOT NULL,
        UNIQUE (provider, id)
    );
    CREATE INDEX skills_by_type ON skills (type, position);
    """,
)

logger = logging.getLogger("skill_sharing")


class Registry(Service):
    def __init__(
        self,
        providers: Iterable[str],
        *,
        database: str | os.PathLike[str] = "registry.db",
        interval: float = 300,
        grace: float = 86400,
        base_url: str | None = None,
        **options: Unpack[ClientOptions],
    ) -> None:
        """Crawls every `interval` seconds, and keeps a skill that it cannot reach for `grace` seconds.

        `providers` are the URLs to crawl, `database` is the SQLite file, and `base_url` is this app's public
        address if it is behind a proxy. The other options go to the discovery client that crawls.
        """
        super().__init__([Route("/skills", self._list)], base_url, database, FORMAT)
        self._providers = list(dict.fromkeys(str(named_url(each)).rstrip("/") for each in providers))
        self._interval = interval
        self._grace = grace
        self._options = options

    async def crawl(self) -> None:
        """Crawls every provider now."""
        await self.start()
        await asyncio.gather(*map(self._visit, self._providers))

    async def _start(self, database: Database) -> None:
        self._database = database
        statement = "DELETE FROM skills WHERE provider NOT IN (SELECT value FROM json_each(?))"
        await self._database.execute(statement, json.dumps(self._providers))
        self._client = AsyncDiscoveryClient(**self._options)
        self._crawls = asyncio.Semaphore(CONCURRENT_CRAWLS)
        first_visits = [asyncio.create_task(self._visit(provider)) for provider in self._providers]
        self._tasks = [
            asyncio.create_task(self._revisit(*each))
            for each in zip(self._providers, first_visits, strict=True)
        ]
        if first_visits:
            await asyncio.wait(first_visits, timeout=FIRST_CRAWL_SECONDS)

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()

    async def _revisit(self, provider: str, first_visit: asyncio.Task[None]) -> None:
        """Crawls one provider repeatedly, on its own schedule, so that a slow one delays no others."""
        await first_visit
        while True:
            await asyncio.sleep(self._interval)
            await self._visit(provider)

    async def _visit(self, provider: str) -> None:
        found: Discovery | None
        try:
            async with self._crawls:
                found = await self._client.discover(provider)
        except SkillSharingError as error:
            logger.warning("Cannot crawl %s: %r", provider, str(error))
            # An unreachable or invalid index does not show that any skill was withdrawn, so the skills stay.
            found = None if _is_outage(error) or type(error) is ValidationError else Discovery()
        try:
            await self._database.transact(lambda connection: self._store(connection, provider, found))
        except sqlite3.Error as error:
            logger.error("Cannot store the skills of %s: %s", provider, error)

    def _store(self, connection: sqlite3.Connection, provider: str, found: Discovery | None) -> None:
        """Stores the result of a crawl, and deletes the provider's withdrawn and expired skills.

        `found` is None if the provider's index could not be fetched or read.
        """
        now = time()
        if found is not None:
            listed = {each.entry.id for each in found.references if each.entry.access != "private"}
            kept = [
                each.skill_id for each in found.failures if each.skill_id in listed and _is_outage(each.error)
            ]
            for failure in found.failures:
                logger.warning("Cannot use %r of %s: %r", failure.skill_id, provider, str(failure.error))
            for entry in (skill.entry() for skill in found.skills):
                text = jsontext.dumps(entry.model_dump())
                if len(text.encode()) > MAX_ENTRY_BYTES:
                    logger.warning("An entry of %s is over the limit of %d bytes", provider, MAX_ENTRY_BYTES)
                elif entry.id in listed and entry.access != "private":
                    kept.append(entry.id)
                    connection.execute(
                        "INSERT INTO skills VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (provider, id) DO UPDATE"
                        " SET type = excluded.type, entry = excluded.entry, seen_at = excluded.seen_at",
                        (provider, entry.id, entry.capability_type, text, now),
                    )
            stored = {
                row[0] for row in connection.execute("SELECT id FROM skills WHERE provider = ?", (provider,))
            }
            withdrawn = [(provider, skill_id) for skill_id in stored.difference(kept)]
            connection.executemany("DELETE FROM skills WHERE provider = ? AND id = ?", withdrawn)
        connection.execute(
            "DELETE FROM skills WHERE provider = ? AND seen_at < ?", (provider, now - self._grace)
        )

    async def _list(self, request: Request) -> Response:
        wanted = request.query_params.get("type")
        limit = max(1, min(_number(request, "limit", PAGE_SIZE), MAX_PAGE_SIZE))
        rows = await self._database.execute(
            f"SELECT position, entry FROM skills WHERE position > ? {'AND type = ?' if wanted else ''}"
            " ORDER BY position LIMIT ?",
            _number(request, "after", 0),
            *([wanted] if wanted else []),
            limit + 1,
        )
        page: dict[str, Any] = {"skills": [json.loads(entry) for _, entry in rows[:limit]]}
        if len(rows) > limit:
            query = ({"type": wanted} if wanted else {}) | {"limit": limit, "after": rows[limit - 1][0]}
            page["next"] = f"{self._base(request)}/skills?{urlencode(query)}"
        return document_response(request, page)


def _is_outage(error: SkillSharingError) -> bool:
    """Returns whether an error looks temporary, which includes an unreadable reply like a maintenance page.

    Any other error is taken as the provider's real answer about its skills.
    """
    return is_transient(error) or isinstance(error, InvalidReplyError)


def _number(request: Request, name: str, default: int) -> int:
    text = request.query_params.get(name, str(default))
    if not re.fullmatch("[0-9]{1,18}", text):
        raise ValidationError(f"`{name}` must be a whole number.")
    return int(text)
