"""Follows one execution from its request to its final answer."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

from skill_sharing import jsontext
from skill_sharing.client.connections import Reply
from skill_sharing.client.endpoint import execution_url, invocation_request
from skill_sharing.client.found import Skill
from skill_sharing.client.http import Credentials, Http
from skill_sharing.client.replies import error_from, error_in, raise_for_status, read_json, retry_after
from skill_sharing.client.retry import Retry, is_transient, to_seconds, was_refused
from skill_sharing.compatibility import is_newer
from skill_sharing.errors import (
    InvalidReplyError,
    InvocationTimeoutError,
    NotConnectedError,
    ProviderError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import InvocationResponse
from skill_sharing.validator import receive

Progress = Callable[[InvocationResponse], object]

UNDER_WAY = ("accepted", "running")
FIRST_POLL_SECONDS = 0.02
LONGEST_POLL_SECONDS = 2.0

# About 13 s in all, which outlasts a provider's restart.
_POLL_RETRY = Retry(is_transient, attempts=8, first_delay=0.1)


@dataclass
class Execution:
    http: Http
    skill: Skill
    credentials: Credentials
    deadline: float
    on_progress: Progress | None = None
    execution_id: str | None = None
    may_have_run: bool = False
    response: InvocationResponse | None = None
    _asked_to_wait: float = 0

    async def start(self, message: Mapping[str, Any]) -> None:
        policy = self.skill.descriptor.endpoint.retry

        def allowed(error: SkillSharingError) -> bool:
            return was_refused(error) and not self.may_have_run

        retry = (
            Retry(allowed, policy.max_attempts, to_seconds(policy.backoff_ms)) if policy else Retry(allowed)
        )
        await self._note(await retry.run(partial(self._submit, message), self.deadline))

    async def wait(self) -> InvocationResponse:
        """The final reply, with the output if there is one."""
        endpoint = self.skill.descriptor.endpoint
        status_url, result_url = endpoint.status_url, endpoint.result_url
        response = self.response
        if not response or response.status in UNDER_WAY:
            response = await self._poll(status_url or result_url)
        if response.status == "completed" and "output" not in response.model_fields_set and result_url:
            response = await self._poll(result_url)
        return response

    async def finish(self) -> InvocationResponse:
        """The completed execution. Raises the error of one that failed."""
        response = await self.wait()
        if response.status == "completed":
            return response
        kind = InvocationTimeoutError if response.status == "timeout" else ProviderError
        if info := response.error:
            raise error_from(info, kind)
        raise kind(f"The execution ended with the status {response.status}, and no reason.")

    async def _submit(self, message: Mapping[str, Any]) -> InvocationResponse:
        request = invocation_request(self.skill, message)
        addresses = await self.http.prepare(request, self.skill.zone, self.credentials)
        self.may_have_run = True
        try:
            reply = await self.http.send(request, addresses)
        except NotConnectedError:
            self.may_have_run = False
            raise
        if reply.status == 401 and self.credentials.auth:
            self.credentials.auth.discard(request)
        if reply.status == 503 or 400 <= reply.status < 500:
            self.may_have_run = _names_execution(reply) or isinstance(error_in(reply), InvocationTimeoutError)
        return self._read(reply)

    async def _poll(self, template: str | None) -> InvocationResponse:
        if not template:
            raise InvalidReplyError("The execution is not final, and the descriptor names no URL to ask.")
        assert self.execution_id is not None
        url = execution_url(self.skill, template, self.execution_id)

        async def ask() -> InvocationResponse:
            reply = await self.http.get(url, self.skill.zone, self.credentials)
            return self._bare_output(reply) or self._read(reply)

        pause = 0.0
        while True:
            if wait := max(pause, self._asked_to_wait):
                await asyncio.sleep(wait)
            response = await _POLL_RETRY.run(ask, self.deadline)
            if self.execution_id not in (response.execution_id, unquote(response.execution_id)):
                raise InvalidReplyError("The provider answered about another execution.")
            await self._note(response)
            if response.status not in UNDER_WAY:
                return response
            pause = min(max(pause * 1.5, FIRST_POLL_SECONDS), LONGEST_POLL_SECONDS)

    def _read(self, reply: Reply) -> InvocationResponse:
        # Some providers send a failed execution under the HTTP status of its error.
        if reply.status >= 300 and not _names_execution(reply):
            raise_for_status(reply)
        value = read_json(reply)
        if isinstance(value, dict):
            if value.keys() == {"error"}:
                raise error_in(reply)
            if self.execution_id is None and isinstance(value.get("execution_id"), str):
                self.execution_id = value["execution_id"]
        try:
            response = receive(
                value, InvocationResponse, lenient=is_newer(self.skill.descriptor.protocol.version)
            )
        except ValidationError:
            raise_for_status(reply)
            raise
        self._asked_to_wait = (retry_after(reply) or 0) if response.status in UNDER_WAY else 0
        return response

    def _bare_output(self, reply: Reply) -> InvocationResponse | None:
        """A result URL may give the output itself, in the type that the descriptor declares."""
        media_type = jsontext.essence(reply.headers.get("content-type", ""))
        declared = jsontext.essence(self.skill.descriptor.output.content_type)
        if not (
            self.response
            and self.response.status == "completed"
            and reply.status == 200
            and media_type == declared
        ):
            return None
        if jsontext.is_json_type(media_type):
            output = read_json(reply)
            if isinstance(output, dict) and output.keys() & {"execution_id", "output", "error"}:
                return None
        else:
            try:
                output = reply.body.decode()
            except UnicodeDecodeError:
                return None
        return self.response.model_copy(update={"output": output})

    async def _note(self, response: InvocationResponse) -> None:
        changed = not self.response or self.response.status != response.status
        self.response = response
        if changed and self.on_progress and inspect.isawaitable(outcome := self.on_progress(response)):
            await outcome


def _names_execution(reply: Reply) -> bool:
    with suppress(InvalidReplyError):
        match read_json(reply):
            case {"execution_id": str()}:
                return True
    return False
