"""A function as a skill: its descriptor, who may use it, and how it is run."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jsonschema_rs

from skill_sharing.client.addresses import path_segment
from skill_sharing.contract import check_inputs
from skill_sharing.errors import SkillSharingError
from skill_sharing.generated.models import SkillDescriptor
from skill_sharing.server.access import Identity, Scheme
from skill_sharing.server.signature import Call, Signature
from skill_sharing.violations import Violation, compile_schema, leading_violations


class SkillError(SkillSharingError):
    """Fails a skill with a message for the caller. No other exception's text leaves the server."""

    code = "EXECUTION_FAILED"


def granted_scopes(identity: Identity) -> list[str]:
    """Returns the caller's scopes as a sorted list.

    A string is split at spaces, because `verify` functions often pass on a token's `scope` claim unchanged.
    """
    return sorted(identity.scopes.split() if isinstance(identity.scopes, str) else identity.scopes)


def endpoint_urls(base: str, skill_id: str) -> dict[str, str]:
    return {
        "url": f"{base}/invoke/{path_segment(skill_id)}",
        "status_url": f"{base}/executions/{{execution_id}}",
        "result_url": f"{base}/executions/{{execution_id}}/result",
    }


@dataclass(frozen=True)
class HostedSkill:
    function: Callable[..., Any]
    signature: Signature
    descriptor: SkillDescriptor
    """The skill's descriptor, with URLs that are relative to the provider's root."""
    timeout: float
    scheme: Scheme | None
    allow: Collection[str] | None
    scopes: Collection[str]
    _validators: dict[str, jsonschema_rs.Validator] = field(default_factory=dict)

    @cached_property
    def _document(self) -> dict[str, Any]:
        return self.descriptor.model_dump()

    def describe(self, base: str) -> dict[str, Any]:
        return self._document | {
            "endpoint": self._document["endpoint"] | endpoint_urls(base, self.descriptor.id)
        }

    def entry(self, base: str) -> dict[str, Any]:
        fields = ("id", "name", "capability_type", "description", "access", "version")
        url = f"{base}/skills/{path_segment(self.descriptor.id)}"
        return {name: self._document[name] for name in fields} | {"descriptor_url": url}

    def permits(self, identity: Identity) -> bool:
        is_allowed = self.allow is None or identity.name in self.allow
        return is_allowed and set(self.scopes) <= set(granted_scopes(identity))

    async def arguments(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        await check_inputs(self.descriptor.inputs, inputs, self._check)
        return self.signature.arguments(inputs)

    async def run(self, arguments: dict[str, Any], call: Call) -> Any:
        """Calls the function and returns its output. If cancelled, it ends only when the function does."""
        arguments = arguments | dict.fromkeys(self.signature.call_names, call)
        try:
            if inspect.iscoroutinefunction(self.function):
                returned = self.function(**arguments)
            else:
                returned = await _in_thread(lambda: self.function(**arguments))
            return self.signature.as_output(await returned if inspect.isawaitable(returned) else returned)
        except SystemExit as error:
            raise RuntimeError("The skill called sys.exit.") from error

    async def _check(self, schema: dict[str, Any], value: Any, path: str) -> list[Violation]:
        key = repr(schema)
        if key not in self._validators:
            self._validators[key] = compile_schema(schema)
        return leading_violations(self._validators[key], value, path)


async def _in_thread(work: Callable[[], Any]) -> Any:
    """Runs `work` in a daemon thread, because a pool would block the server's exit while a skill hangs."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except StopIteration as error:
            # An asyncio future rejects StopIteration as its exception, and would never finish.
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    finished = asyncio.wrap_future(outcome)
    try:
        return await asyncio.shield(finished)
    except asyncio.CancelledError:
        return await asyncio.shield(finished)
