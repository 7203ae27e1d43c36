"""Follows one execution from its request to its final answer."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import unquote

import httpx

from skill_sharing.client.addresses import shown
from skill_sharing.client.connections import Reply
from skill_sharing.client.endpoint import execution_url, invocation_request
from skill_sharing.client.found import Skill
from skill_sharing.client.http import Credentials, Http, copy_of, same_origin_redirects
from skill_sharing.client.replies import (
    error_from,
    error_in,
    is_refusal,
    json_object,
    named_execution,
    read_json,
    retry_after,
)
from skill_sharing.client.results import NO_OUTPUT, accepted_types, bare_output
from skill_sharing.client.retry import Deadline, Retry, is_transient, to_seconds
from skill_sharing.compatibility import is_newer
from skill_sharing.contract import Check
from skill_sharing.errors import (
    InvalidReplyError,
    InvocationTimeoutError,
    NotConnectedError,
    ProviderError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import InvocationResponse, Timestamps
from skill_sharing.validator import receive

Progress = Callable[[InvocationResponse], object]

UNDER_WAY = ("accepted", "running")
FIRST_POLL_SECONDS = 0.02
LONGEST_POLL_SECONDS = 2.0


@dataclass
class Execution:
    """The client's view of one run of a skill."""

    http: Http
    skill: Skill
    credentials: Credentials
    deadline: Deadline
    check: Check
    on_progress: Progress | None = None
    execution_id: str | None = None
    may_have_run: bool = False
    response: InvocationResponse | None = None
    binary_output: bytes | None = None
    """An output that is not text. `response` cannot hold it, since a message is JSON."""
    _asked_to_wait: float = 0

    async def start(self, message: Mapping[str, Any]) -> None:
        """Sends the InvocationRequest, and retries only while it is certain that the skill did not run."""

        def allowed(error: SkillSharingError) -> bool:
            may_pass = isinstance(error, NotConnectedError) or error.status in (429, 503)
            return may_pass and not self.may_have_run

        retry = Retry(allowed, reconnect_seconds=self.http.patience)
        if policy := self.skill.descriptor.endpoint.retry:
            first_delay = to_seconds(policy.backoff_ms)
            retry = Retry(allowed, policy.max_attempts, first_delay, self.http.reconnect_seconds)
        await self._note(await retry.run(partial(self._submit, message), self.deadline))

    async def wait(self) -> InvocationResponse:
        """Polls until the execution is final, and returns that reply, with the output if there is one."""
        endpoint = self.skill.descriptor.endpoint
        status_url, result_url = endpoint.status_url, endpoint.result_url
        response = self.response
        if not response or response.status in UNDER_WAY:
            response = await self._poll(status_url or result_url)
        has_output = "output" in response.model_fields_set or self.binary_output is not None
        if response.status == "completed" and not has_output and result_url:
            response = await self._poll(result_url)
        return response

    async def finish(self) -> InvocationResponse:
        """Waits for the execution and returns its final reply. Raises its error if it did not complete."""
        response = await self.wait()
        if response.status == "completed":
            return response
        kind = InvocationTimeoutError if response.status == "timeout" else ProviderError
        if info := response.error:
            raise error_from(info, kind)
        raise kind(f"The execution ended with the status {response.status}, and no reason.")

    @property
    def output(self) -> Any:
        """What the completed execution returned."""
        assert self.response
        return self.response.output if self.binary_output is None else self.binary_output

    async def _submit(self, message: Mapping[str, Any]) -> InvocationResponse:
        request = invocation_request(self.skill, message)
        reply = await same_origin_redirects(request, self._send)
        try:
            response = self._read(reply)
        except SkillSharingError:
            self.execution_id = named_execution(reply)
            raise
        self.execution_id = response.execution_id
        return response

    async def _send(self, unsigned: httpx.Request) -> Reply:
        """Sends the request. If it is refused with a 401 and the token can be renewed, retries once."""
        auth = self.credentials.auth
        for _ in range(2):
            self.may_have_run = False
            request = copy_of(unsigned)
            addresses = await self.http.prepare(request, self.skill.zone, self.credentials)
            self.may_have_run = True
            try:
                reply = await self.http.send(request, addresses)
            except NotConnectedError:
                self.may_have_run = False
                raise
            self.may_have_run = not is_refusal(reply)
            is_renewable = reply.status == 401 and auth and auth.discard(request)
            if self.may_have_run or not is_renewable:
                break
        return reply

    async def _poll(self, template: str | None) -> InvocationResponse:
        if not template:
            raise InvalidReplyError("The execution is not final, and the descriptor names no URL to ask.")
        assert self.execution_id is not None
        descriptor = self.skill.descriptor
        url = execution_url(self.skill, template, self.execution_id)
        is_result = template == descriptor.endpoint.result_url
        headers = {"Accept": accepted_types(descriptor.output)} if is_result else {}

        async def ask() -> InvocationResponse:
            reply = await self.http.get(url, self.skill.zone, self.credentials, headers)
            bare = await self._bare_result(reply) if is_result and reply.status == 200 else None
            return bare or self._read(reply)

        retry = Retry(_may_poll_again, attempts=8, first_delay=0.1, reconnect_seconds=self.http.patience)
        pause = 0.0
        while True:
            if wait := max(pause, self._asked_to_wait):
                await asyncio.sleep(wait)
            response = await retry.run(ask, self.deadline)
            if self.execution_id not in (response.execution_id, unquote(response.execution_id)):
                raise InvalidReplyError("The provider answered about another execution.")
            await self._note(response)
            if response.status not in UNDER_WAY:
                return response
            pause = min(max(pause * 1.5, FIRST_POLL_SECONDS), LONGEST_POLL_SECONDS)

    def _read(self, reply: Reply) -> InvocationResponse:
        descriptor = self.skill.descriptor
        policy = descriptor.endpoint.retry
        # Some providers send a failed execution under the HTTP status of its error.
        if reply.status >= 300 and "execution_id" not in json_object(reply):
            raise error_in(reply, policy)
        value = read_json(reply)
        if isinstance(value, dict) and value.keys() == {"error"}:
            raise error_in(reply, policy)
        try:
            lenient = is_newer(descriptor.protocol.version)
            response = receive(value, InvocationResponse, lenient=lenient, policy=policy)
        except ValidationError:
            if reply.status >= 300:
                raise error_in(reply, policy) from None
            raise
        self._asked_to_wait = (retry_after(reply) or 0) if response.status in UNDER_WAY else 0
        return response

    async def _bare_result(self, reply: Reply) -> InvocationResponse | None:
        """Builds a completed InvocationResponse if the reply is the bare output, or else returns None."""
        completed = self.response is not None and self.response.status == "completed"
        try:
            output = await bare_output(reply, self.skill.descriptor.output, self.check, completed=completed)
        except ValueError as cause:
            error = InvalidReplyError(f"The output from {shown(reply.url)} cannot be read: {cause}.")
            error.body = reply.body
            raise error from None
        if output is NO_OUTPUT:
            return None
        if isinstance(output, bytes):
            self.binary_output = output
            return self._completed()
        return self._completed(output=output)

    def _completed(self, **fields: Any) -> InvocationResponse:
        assert self.execution_id is not None
        now = datetime.now(UTC).isoformat()
        known = self.response or InvocationResponse(
            execution_id=self.execution_id,
            status="completed",
            skill_id=self.skill.descriptor.id,
            timestamps=Timestamps(created_at=now, updated_at=now),
        )
        return known.model_copy(update={"status": "completed", **fields})

    async def _note(self, response: InvocationResponse) -> None:
        changed = not self.response or self.response.status != response.status
        self.response = response
        if changed and self.on_progress and inspect.isawaitable(outcome := self.on_progress(response)):
            await outcome


def _may_poll_again(error: SkillSharingError) -> bool:
    """Returns whether a failed poll is worth retrying.

    A timeout error that names the execution is final: the execution itself timed out, not the network.
    """
    is_verdict = isinstance(error, InvocationTimeoutError) and error.execution_id is not None
    return is_transient(error) and not is_verdict
