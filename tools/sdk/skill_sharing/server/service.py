"""The ASGI base class of the provider and the registry, with their start-up, shutdown and error replies."""

import asyncio
import hashlib
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from skill_sharing.errors import (
    BY_STATUS,
    EndpointUnreachableError,
    ProviderError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import RetryHint, RetryPolicy
from skill_sharing.server.database import Database, Format, InUseError, StorageError

# Beyond `shutdown_seconds`, a stopping server gets this long to close its connections and exit.
HANDOVER_SECONDS = 20

_FIRST_RETRY_MILLISECONDS = 250
_LOCK_POLL_SECONDS = 0.05

logger = logging.getLogger("skill_sharing")


class Service(ABC):
    """An ASGI app with a database and background work. `shutdown_seconds` is how long stopping may take."""

    def __init__(
        self,
        routes: Sequence[Route],
        base_url: str | None,
        database: str | os.PathLike[str],
        format: Format,
        shutdown_seconds: float = 0,
    ) -> None:
        self.database = database
        self.is_waiting = False
        """Whether this process is waiting for another one to unlock the database."""
        handlers = dict.fromkeys((SkillSharingError, HTTPException, Exception), _error_response)
        self._app = Starlette(routes=routes, exception_handlers=handlers)
        self._base_url = base_url
        self._format = format
        self._restart_seconds = shutdown_seconds + HANDOVER_SECONDS
        self._opened: Database | None = None
        self._wait_until = 0.0
        self._is_stopping = False
        self._starting = asyncio.Lock()

    @abstractmethod
    async def _start(self, database: Database) -> None: ...

    @abstractmethod
    async def _stop(self) -> None: ...

    async def start(self) -> None:
        """Opens the database and starts the background work. The lifespan or the first request calls it."""
        async with self._starting:
            if self._opened:
                return
            database = await self._open()
            try:
                await self._start(database)
            except BaseException:
                database.close()
                raise
            self._opened = database

    async def stop(self) -> None:
        """Lets the background work finish, and closes the database."""
        if not self._opened or self._is_stopping:
            return
        self._is_stopping = True
        try:
            await self._stop()
        finally:
            self._opened.close()
            self._opened, self._is_stopping, self._starting = None, False, asyncio.Lock()

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Starts and stops this app. If it is mounted in another app, pass this as that app's `lifespan`."""
        await self.start()
        try:
            yield
        finally:
            await self.stop()

    def stop_waiting(self) -> None:
        """Makes `start` fail now if it is waiting for the database's lock."""
        self._wait_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(receive, send)
        if self.is_waiting:
            refusal = await _error_response(Request(scope), self._restarting())
            return await refusal(scope, receive, send)
        if not self._opened:
            if "app" in scope and not self._starting.locked():
                logger.warning(
                    "To give this app time to stop, pass its `lifespan` to the one that mounts it."
                )
            await self.start()
        return await self._app(scope, receive, send)

    async def _open(self) -> Database:
        """Opens the database, and waits for the process that this one replaces to unlock it if need be."""
        self._wait_until = monotonic() + self._restart_seconds
        try:
            while True:
                try:
                    return await asyncio.to_thread(Database, self.database, self._format)
                except InUseError:
                    if monotonic() >= self._wait_until:
                        raise
                if not self.is_waiting:
                    message = "Another server is using %s. Waiting up to %g s for it to stop."
                    logger.warning(message, self.database, self._restart_seconds)
                self.is_waiting = True
                await asyncio.sleep(_LOCK_POLL_SECONDS)
        finally:
            self.is_waiting = False

    def _restart_policy(self) -> RetryPolicy:
        """Returns a retry policy with enough attempts, at doubling delays, to outlast a restart."""
        attempts = 2
        while _FIRST_RETRY_MILLISECONDS * (2 ** (attempts - 1) - 1) < self._restart_seconds * 1000:
            attempts += 1
        return RetryPolicy(max_attempts=attempts, backoff_ms=_FIRST_RETRY_MILLISECONDS)

    def _restarting(self) -> "Refusal":
        policy = self._restart_policy()
        error = EndpointUnreachableError("The server is restarting. Nothing was run.")
        error.retry = RetryHint(suggested_delay_ms=policy.backoff_ms, max_attempts=policy.max_attempts)
        return Refusal(error, 503, {"Cache-Control": "no-store"})

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        try:
            await self.start()
        except StorageError as error:
            return await send({"type": "lifespan.startup.failed", "message": str(error)})
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self.stop()
        return await send({"type": "lifespan.shutdown.complete"})

    def _base(self, request: Request) -> str:
        """The URL of this app's root, as its clients reach it."""
        own = self._base_url or str(request.base_url.replace(path=request.scope.get("root_path", "")))
        return own.rstrip("/")


class Refusal(HTTPException):
    """Wraps a protocol error that needs a specific HTTP status or headers."""

    def __init__(
        self, error: SkillSharingError, status: int, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, headers=headers)
        self.error = error


def document_response(request: Request, document: Any) -> Response:
    """Returns a JSON response with an ETag, or a 304 if the client's cached copy is current."""
    response = JSONResponse(document)
    etag = f'"{hashlib.sha256(response.body).hexdigest()[:32]}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    response.headers.update(headers)
    return response


async def _error_response(request: Request, cause: Exception) -> Response:
    headers = cause.headers if isinstance(cause, HTTPException) else None
    match cause:
        case Refusal(error=error, status_code=status):
            pass
        case HTTPException(status_code=status):
            error = BY_STATUS.get(status, ValidationError)(cause.detail)
        case SkillSharingError(http_statuses=(status, *_)):
            error = cause
        case _:
            error, status = ProviderError("The server failed."), 500
    return JSONResponse({"error": error.to_json()}, status, headers)
