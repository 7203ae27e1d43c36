"""Runs a skill and waits for its output."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Unpack

from skill_sharing.client.addresses import Zone
from skill_sharing.client.connections import ClientOptions
from skill_sharing.client.discovery import fetch_skill, named_url
from skill_sharing.client.documents import Documents
from skill_sharing.client.endpoint import needs_auth
from skill_sharing.client.execution import Execution, Progress
from skill_sharing.client.found import Skill
from skill_sharing.client.http import AsyncClient, Auth, Credentials
from skill_sharing.client.retry import Deadline, to_seconds
from skill_sharing.compatibility import require_compatible
from skill_sharing.contract import check_inputs, check_output
from skill_sharing.errors import (
    AuthRequiredError,
    InvocationTimeoutError,
    PermissionDeniedError,
    SkillNotFoundError,
    SkillSharingError,
)
from skill_sharing.generated.models import InvocationRequest, InvocationResponse, SkillDescriptor
from skill_sharing.sandbox import Sandbox
from skill_sharing.validator import receive, require_valid, to_value

DEFAULT_SECONDS = 300
LONGEST_DEFAULT_SECONDS = 3600
# The client waits this much longer than the skill's timeout, so that the provider's timeout error can arrive.
GRACE_SECONDS = 2
# A descriptor's timeout covers only the execution, so retry delays up to this total do not count against it.
SPARE_SECONDS = 60

DEFAULT_CALLER = {"id": "skill-sharing", "type": "service"}

Target = Skill | str | SkillDescriptor | Mapping[str, Any]
"""A skill to invoke: a discovered Skill, a descriptor's URL, or a descriptor, which counts as untrusted."""


@dataclass(frozen=True)
class Result:
    output: Any
    """The output as a JSON value, or as bytes if it is not text. It is None if the skill returned nothing."""
    execution_id: str
    response: InvocationResponse


def default_seconds(descriptor: SkillDescriptor) -> float:
    limit = to_seconds(descriptor.endpoint.timeout_ms or 0)
    return min(limit + GRACE_SECONDS, LONGEST_DEFAULT_SECONDS) if limit else DEFAULT_SECONDS


class AsyncInvocationClient(AsyncClient):
    def __init__(
        self, *, caller: Mapping[str, str] = DEFAULT_CALLER, **options: Unpack[ClientOptions]
    ) -> None:
        super().__init__(**options)
        self._caller = DEFAULT_CALLER | dict(caller)
        self._documents = Documents(self._http, self._http.patience)
        self._sandbox = Sandbox()

    async def invoke(
        self,
        skill: Target,
        inputs: Mapping[str, Any] | None = None,
        *,
        auth: Auth | None = None,
        timeout: float | None = None,
        context: Mapping[str, Any] | None = None,
        on_progress: Progress | None = None,
    ) -> Result:
        """Runs the skill and waits for its output. `timeout` limits the whole call, in seconds.

        `on_progress` gets the InvocationResponse each time the status changes.
        """
        async with self._execution(skill, auth, timeout, on_progress) as execution:
            await self._start(execution, inputs, context)
            return await self._finish(execution)

    async def start(
        self,
        skill: Target,
        inputs: Mapping[str, Any] | None = None,
        *,
        auth: Auth | None = None,
        timeout: float | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> InvocationResponse:
        """Starts the skill and returns the provider's first reply. Pass its `execution_id` to `resume`."""
        async with self._execution(skill, auth, timeout) as execution:
            await self._start(execution, inputs, context)
            assert execution.response
            return execution.response

    async def resume(
        self,
        skill: Target,
        execution_id: str,
        *,
        auth: Auth | None = None,
        timeout: float | None = None,
        on_progress: Progress | None = None,
    ) -> Result:
        """Waits for an execution that was started earlier."""
        async with self._execution(skill, auth, timeout, on_progress) as execution:
            execution.execution_id, execution.may_have_run = execution_id, True
            return await self._finish(execution)

    async def aclose(self) -> None:
        self._sandbox.close()
        await super().aclose()

    async def _start(
        self, execution: Execution, inputs: Mapping[str, Any] | None, context: Mapping[str, Any] | None
    ) -> None:
        descriptor, credentials = execution.skill.descriptor, execution.credentials
        message: dict[str, Any] = {
            "caller": self._caller,
            "skill_id": descriptor.id,
            "inputs": dict(inputs or {}),
        }
        if context:
            message["context"] = dict(context)
        if credentials.auth and (secrets := credentials.auth.body_credentials):
            message["caller"] = self._caller | {"credentials": dict(secrets)}
            credentials.secrets.update(_strings_in(secrets))
        require_valid(to_value(message), InvocationRequest)
        await check_inputs(descriptor.inputs, message["inputs"], self._sandbox.check)
        await execution.start(message)

    async def _finish(self, execution: Execution) -> Result:
        response = await execution.finish()
        output = execution.output
        await check_output(execution.skill.descriptor.output, output, self._sandbox.check)
        return Result(output, response.execution_id, response)

    @asynccontextmanager
    async def _execution(
        self, target: Target, auth: Auth | None, timeout: float | None, on_progress: Progress | None = None
    ) -> AsyncIterator[Execution]:
        """Yields an Execution under one overall deadline.

        SDK errors from the block get the execution's id, its last response and `may_have_run`.
        """
        began = asyncio.get_running_loop().time()
        seconds = DEFAULT_SECONDS if timeout is None else timeout
        execution = None
        try:
            try:
                async with asyncio.timeout(seconds) as clock:
                    deadline = Deadline(began + seconds)
                    skill = await self._skill(target, auth, deadline.at)
                    descriptor = skill.descriptor
                    if timeout is None:
                        began, seconds = asyncio.get_running_loop().time(), default_seconds(descriptor)
                        deadline = Deadline(began + seconds, max(SPARE_SECONDS, self._http.patience), clock)
                        clock.reschedule(deadline.at)
                    home = skill.resolve(descriptor.endpoint.url)
                    credentials = Credentials(auth if needs_auth(descriptor) else None, home, descriptor.auth)
                    execution = Execution(
                        self._http, skill, credentials, deadline, self._sandbox.check, on_progress
                    )
                    yield execution
            except TimeoutError:
                if not clock.expired():
                    raise
                raise InvocationTimeoutError(f"There was no final answer within {seconds:g} s.") from None
        except SkillSharingError as error:
            if not execution:
                if error.not_found_at:
                    error.add_note("Give the address of a skill's descriptor, as `discover` lists it.")
                raise
            error.execution_id, error.response = execution.execution_id, execution.response
            error.may_have_run = execution.may_have_run
            with execution.credentials.redacting():
                raise

    async def _skill(self, target: Target, auth: Auth | None, until: float) -> Skill:
        if isinstance(target, str):
            url = named_url(target)
            # The credentials are meant for the endpoint, so the descriptor's host gets them only if it
            # refuses or hides the descriptor without them.
            try:
                return await fetch_skill(self._documents, url, Zone.CALLER, Credentials(None, url), until)
            except (AuthRequiredError, PermissionDeniedError, SkillNotFoundError):
                if not auth:
                    raise
            return await fetch_skill(self._documents, url, Zone.CALLER, Credentials(auth, url), until)
        if not isinstance(target, Skill):
            return Skill(receive(to_value(target), SkillDescriptor))
        require_compatible(target.descriptor.protocol.version)
        # Validate again, because the caller may have changed the model since it was parsed.
        require_valid(to_value(target.descriptor), SkillDescriptor)
        return target


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings_in(item)
