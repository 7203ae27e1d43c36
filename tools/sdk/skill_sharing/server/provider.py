"""An ASGI app that offers Python functions as skills."""

import asyncio
import inspect
import math
import os
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar, overload

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from skill_sharing import jsontext
from skill_sharing.client.discovery import WELL_KNOWN
from skill_sharing.client.retry import to_seconds
from skill_sharing.compatibility import PROTOCOL_VERSION
from skill_sharing.errors import (
    EndpointUnreachableError,
    InvocationTimeoutError,
    SkillNotFoundError,
    ValidationError,
)
from skill_sharing.generated.models import AccessPolicy, CapabilityType, InvocationRequest, RetryHint
from skill_sharing.server.access import Scheme
from skill_sharing.server.admission import Admission, identify
from skill_sharing.server.database import Database
from skill_sharing.server.executions import FORMAT, Executions, Record
from skill_sharing.server.runner import Capacity, Runner
from skill_sharing.server.service import Refusal, Service, document_response
from skill_sharing.server.signature import Signature
from skill_sharing.server.skills import HostedSkill, endpoint_urls
from skill_sharing.validator import parse, require_valid, to_value

F = TypeVar("F", bound=Callable[..., Any])

MAX_REQUEST_BYTES = 4 * 2**20
REQUEST_SECONDS = 30

_PROTOCOL = {"version": PROTOCOL_VERSION}
_NO_STORE = {"Cache-Control": "no-store"}


class Provider(Service):
    """Serves the functions that `skill` decorates, with their index, descriptors and executions.

    Args:
        name: The provider's name in its documents, and the realm of its 401s.
        url: The provider's home page.
        contact: How to reach the provider, such as an email address.
        auth: How callers are identified, for each skill that names no `auth` of its own.
        base_url: This app's public address, if a proxy hides it. By default, the one that a request names.
        database: The SQLite file of executions, or ":memory:". By default, `<name>-executions.db`.
        workers: How many executions run at once.
        queue: How many more may wait. Further requests are refused with a 503.
        keep_days: For how long a final execution can be read.
        max_request_bytes: The largest request that is read. A larger one gets a 413.
        shutdown_seconds: How long running executions get to finish when the server stops. A new process
            waits for the database, and callers are asked to keep trying, for 20 s longer.
    """

    def __init__(
        self,
        name: str,
        *,
        url: str | None = None,
        contact: str | None = None,
        auth: Scheme | None = None,
        base_url: str | None = None,
        database: str | os.PathLike[str] | None = None,
        workers: int = 32,
        queue: int = 256,
        keep_days: float = 30,
        max_request_bytes: int = MAX_REQUEST_BYTES,
        shutdown_seconds: float = 10,
    ) -> None:
        if workers < 1 or queue < 0:
            raise ValueError("A provider needs at least one worker, and a queue of zero or more.")
        if not 0 <= shutdown_seconds < math.inf:
            raise ValueError("`shutdown_seconds` must be a number of seconds, zero or more.")
        routes = [
            Route(WELL_KNOWN, self._index),
            Route("/skills/{id:path}", self._descriptor),
            Route("/invoke/{id:path}", self._invoke, methods=["POST"]),
            Route("/executions/{id}", self._status),
            Route("/executions/{id}/result", self._result),
        ]
        database = database or re.sub(r"\W+", "-", f"{name} executions".lower()) + ".db"
        super().__init__(routes, base_url, database, FORMAT, shutdown_seconds)
        self._about = {"name": name} | ({"url": url} if url else {})
        self._contact = {"contact": contact} if contact else {}
        self._auth = auth
        self._admission = Admission(name)
        self._admission.add(auth)
        self._capacity = Capacity(workers, queue, keep_days * 86400, shutdown_seconds)
        self._max_request_bytes = max_request_bytes
        self._skills: dict[str, HostedSkill] = {}

    @overload
    def skill(self, id: F, /) -> F: ...
    @overload
    def skill(
        self,
        id: str | None = ...,
        *,
        name: str | None = ...,
        description: str | None = ...,
        version: str = ...,
        type: CapabilityType = ...,
        tags: Sequence[str] = ...,
        timeout: float = ...,
        access: AccessPolicy | None = ...,
        auth: Scheme | None = ...,
        allow: Collection[str] | None = ...,
        scopes: Collection[str] = ...,
    ) -> Callable[[F], F]: ...
    def skill(
        self,
        id: Any = None,
        *,
        name: str | None = None,
        description: str | None = None,
        version: str = "1.0.0",
        type: CapabilityType = "api",
        tags: Sequence[str] = (),
        timeout: float = 60,
        access: AccessPolicy | None = None,
        auth: Scheme | None = None,
        allow: Collection[str] | None = None,
        scopes: Collection[str] = (),
    ) -> Any:
        """Makes the decorated function a skill.

        `timeout` is in seconds, and counts from when the request is accepted. If the skill or the provider
        has `auth`, `access` defaults to "restricted".
        """
        if callable(id):
            return self.skill()(id)
        access = access or ("restricted" if auth or self._auth else "public")
        scheme = auth or (None if access == "public" else self._auth)
        if not scheme and (access != "public" or allow is not None or scopes):
            raise ValueError("This skill is for some callers only, so it needs `auth`.")
        if any(isinstance(each, str) for each in (allow, scopes, tags)):
            raise TypeError("`allow`, `scopes` and `tags` take a list of strings, not one string.")
        if not 0 < timeout < math.inf:
            raise ValueError("`timeout` must be a positive number of seconds.")

        def register(function: F) -> F:
            skill_id = id or function.__name__
            if not skill_id.isprintable():
                raise ValueError(f"The id {skill_id!r} has a character that cannot be printed.")
            if skill_id in self._skills:
                raise ValueError(f"There is already a skill with the id {skill_id!r}.")
            signature = Signature(function)
            title = name or function.__name__.replace("_", " ").capitalize()
            descriptor = {
                "protocol": _PROTOCOL,
                "id": skill_id,
                "name": title,
                "version": version,
                "capability_type": type,
                "description": description or inspect.getdoc(function) or title,
                "provider": self._about | self._contact,
                "endpoint": endpoint_urls("", skill_id)
                | {"method": "POST", "timeout_ms": math.ceil(timeout * 1000)}
                | {"retry": self._restart_policy().model_dump()},
                "inputs": signature.inputs(),
                "output": signature.output(),
                "auth": scheme.config if scheme else {"type": "none"},
                "access": access,
            } | ({"tags": list(tags)} if tags else {})
            self._skills[skill_id] = HostedSkill(
                function, signature, parse(descriptor), timeout, scheme, allow, scopes
            )
            self._admission.add(scheme, hides=access == "private")
            return function

        return register

    async def _start(self, database: Database) -> None:
        self._runner = Runner(Executions(database), self._skills, self._capacity)
        await self._runner.start()

    async def _stop(self) -> None:
        await self._runner.stop()

    async def _index(self, request: Request) -> Response:
        await self._admission.refuse_invalid(request)
        wanted, base = request.query_params.get("type"), self._base(request)
        entries = [
            skill.entry(base)
            for skill in list(self._skills.values())
            if (not wanted or skill.descriptor.capability_type == wanted)
            and await self._admission.may_see(skill, request)
        ]
        return document_response(request, {"protocol": _PROTOCOL, "provider": self._about, "skills": entries})

    async def _descriptor(self, request: Request) -> Response:
        skill = await self._named_skill(request)
        return document_response(request, skill.describe(self._base(request)))

    async def _invoke(self, request: Request) -> Response:
        request = await _read_body(request, self._max_request_bytes)
        skill = await self._named_skill(request)
        owner = await self._admission.admit(skill, request)
        message = to_value(await request.body())
        require_valid(message, InvocationRequest)
        if message["skill_id"] != skill.descriptor.id:
            raise SkillNotFoundError(
                f"This endpoint runs {skill.descriptor.id!r}, and the request names another skill."
            )
        await skill.arguments(message["inputs"])
        if self._is_stopping:
            raise self._restarting()
        if self._runner.full:
            busy = EndpointUnreachableError("The queue is full. Nothing was run.")
            busy.retry = RetryHint(suggested_delay_ms=1000, max_attempts=5)
            raise Refusal(busy, 503, {"Retry-After": "1"})
        context = message.get("context", {})
        seconds = min(skill.timeout, to_seconds(context.get("timeout_ms", math.inf)))
        # The rest of the request may hold credentials, and is not stored.
        stored = {"inputs": message["inputs"], "context": context}
        record = await self._runner.accept(skill.descriptor.id, owner, stored, seconds)
        location = f"{self._base(request)}/executions/{record.id}"
        return JSONResponse(record.response(), 202, _NO_STORE | {"Location": location})

    async def _status(self, request: Request) -> Response:
        return JSONResponse((await self._own_record(request)).response(), headers=_NO_STORE)

    async def _result(self, request: Request) -> Response:
        record = await self._own_record(request)
        return JSONResponse(record.response(), 200 if record.outcome else 202, _NO_STORE)

    async def _named_skill(self, request: Request) -> HostedSkill:
        skill = self._skills.get(request.path_params["id"])
        if not skill or not await self._admission.may_see(skill, request):
            raise await self._admission.not_found(request)
        return skill

    async def _own_record(self, request: Request) -> Record:
        record = await self._runner.executions.get(request.path_params["id"])
        if not record or not await self._may_read(record, request):
            raise await self._admission.not_found(request)
        return record

    async def _may_read(self, record: Record, request: Request) -> bool:
        skill = self._skills.get(record.skill_id)
        if skill and skill.scheme:
            if not await self._admission.may_see(skill, request):
                return False
            return record.owner in (await self._admission.admit(skill, request), None)
        if record.owner is None:
            return True
        identity = await identify(self._auth, request)
        return identity is not None and identity.name == record.owner


async def _read_body(request: Request, limit: int) -> Request:
    """Returns the request with its body read. Raises if the body is too large or arrives too slowly."""
    # This prevents CSRF: any web page can post a form to a loopback server, but JSON needs CORS permission.
    if "origin" in request.headers and not jsontext.is_json_type(request.headers.get("content-type", "")):
        raise Refusal(ValidationError("Send the request as application/json."), 415)
    size = 0

    async def receive() -> Any:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise Refusal(ValidationError(f"The request is over the limit of {limit:,} bytes."), 413)
        return message

    limited = Request(request.scope, receive)
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            await limited.body()
    except (TimeoutError, ClientDisconnect):
        raise InvocationTimeoutError(
            f"The request did not arrive whole within {REQUEST_SECONDS} s."
        ) from None
    return limited
