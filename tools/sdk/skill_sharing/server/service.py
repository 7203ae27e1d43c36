"""What the provider and the registry share as ASGI apps."""

import asyncio
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from skill_sharing.errors import BY_STATUS, ProviderError, SkillSharingError, ValidationError
from skill_sharing.server.database import StorageError


class Service(ABC):
    def __init__(
        self, routes: Sequence[Route], base_url: str | None, database: str | os.PathLike[str]
    ) -> None:
        self.database = database
        handlers = dict.fromkeys((SkillSharingError, HTTPException, Exception), _error_response)
        self._app = Starlette(routes=routes, exception_handlers=handlers)
        self._base_url = base_url
        self._started = False
        self._starting = asyncio.Lock()

    @abstractmethod
    async def _start(self) -> None: ...

    @abstractmethod
    async def _stop(self) -> None: ...

    async def start(self) -> None:
        """Opens the database and starts the background work. The lifespan or the first request calls it."""
        async with self._starting:
            if not self._started:
                await self._start()
                self._started = True

    async def stop(self) -> None:
        if self._started:
            await self._stop()
            self._started, self._starting = False, asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(receive, send)
        # An app that is mounted in another gets no lifespan.
        if not self._started:
            await self.start()
        return await self._app(scope, receive, send)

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
    """An error that needs a status or headers of its own."""

    def __init__(
        self, error: SkillSharingError, status: int, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, headers=headers)
        self.error = error


def document_response(request: Request, document: Any) -> Response:
    """A document that a client may keep, and revalidate by its ETag."""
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
