"""Runs each accepted execution at most once, and records how it really ended.

An execution is stored as accepted before its caller is told so, and as running before its function starts.
"""

import asyncio
import json
import logging
import secrets
import sqlite3
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from time import time
from typing import Any

from skill_sharing import jsontext
from skill_sharing.errors import (
    InvocationTimeoutError,
    SkillNotFoundError,
    SkillSharingError,
    ValidationError,
)
from skill_sharing.generated.models import ErrorInfo, ExecutionStatus
from skill_sharing.server.executions import Executions, Record
from skill_sharing.server.signature import Call
from skill_sharing.server.skills import HostedSkill, SkillError

Ending = tuple[ExecutionStatus, dict[str, Any]]

INTERRUPTED = "EXECUTION_INTERRUPTED"

_PURGE_SECONDS = 3600
_STORAGE_RETRY_SECONDS = 1

logger = logging.getLogger("skill_sharing")


@dataclass(frozen=True)
class Capacity:
    workers: int
    queue: int
    keep_seconds: float
    shutdown_seconds: float


class Runner:
    def __init__(self, executions: Executions, skills: Mapping[str, HostedSkill], capacity: Capacity) -> None:
        self.executions = executions
        self._skills = skills
        self._capacity = capacity
        self._slots = asyncio.Semaphore(capacity.workers)
        self._unfinished = 0
        self._tasks: set[asyncio.Task[Any]] = set()
        self._running: set[asyncio.Task[Any]] = set()

    @property
    def full(self) -> bool:
        return self._unfinished >= self._capacity.workers + self._capacity.queue

    async def start(self) -> None:
        for record in await self.executions.unfinished():
            if record.status == "running":
                message = "The provider stopped while the skill was running. It may have had its effect."
                await self.executions.finish(record.id, *_failure(SkillError(message, code=INTERRUPTED)))
            else:
                self._unfinished += 1
                self._spawn(self._see_through(record))
        self._spawn(self._purge())

    async def stop(self) -> None:
        """Gives running executions `shutdown_seconds` to finish. Queued ones stay stored for the next run."""
        for task in self._tasks - self._running:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._capacity.shutdown_seconds)
        for task in self._tasks:
            task.cancel()

    async def accept(
        self, skill_id: str, owner: str | None, request: dict[str, Any], seconds: float
    ) -> Record:
        now = time()
        record = Record(
            secrets.token_hex(16),
            skill_id,
            owner,
            "accepted",
            jsontext.dumps(request),
            None,
            now,
            now,
            now + seconds,
        )

        async def store() -> None:
            try:
                await self.executions.add(record)
            except sqlite3.Error:
                self._unfinished -= 1
                raise
            self._spawn(self._see_through(record))

        self._unfinished += 1
        # A stored execution must run, so this is shielded from a caller that disconnects.
        await asyncio.shield(store())
        return record

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(self._running.discard)

    async def _see_through(self, record: Record) -> None:
        try:
            ending = await self._attempt(record)
            await _persistently(lambda: self.executions.finish(record.id, *ending))
        finally:
            self._unfinished -= 1

    async def _attempt(self, record: Record) -> Ending:
        request = json.loads(record.request or "{}")
        # After a restart, the skill may be gone or have other parameters.
        if not (skill := self._skills.get(record.skill_id)):
            return _failure(SkillNotFoundError("The skill was withdrawn before it could run."))
        try:
            arguments = await skill.arguments(request["inputs"])
            if record.deadline <= time():
                raise TimeoutError
            async with asyncio.timeout(record.deadline - time()):
                await self._slots.acquire()
        except TimeoutError:
            return _timeout(record, "Time ran out in the queue. The skill did not run.")
        except ValidationError as error:
            return _failure(error)
        except Exception as error:
            return _crash(record, error)
        self._running.update(filter(None, [asyncio.current_task()]))
        await _persistently(lambda: self.executions.mark_running(record.id))
        context = request["context"]
        call = Call(record.id, record.owner, context.get("trace_id"), context.get("priority", "normal"))
        return await self._run(skill, arguments, call, record)

    async def _run(self, skill: HostedSkill, arguments: dict[str, Any], call: Call, record: Record) -> Ending:
        run = asyncio.create_task(skill.run(arguments, call))
        # A function that runs past its timeout keeps its worker slot, so that such functions cannot pile up.
        run.add_done_callback(lambda _: self._slots.release())
        try:
            finished, _ = await asyncio.wait([run], timeout=record.deadline - time())
        finally:
            if run.cancel():
                call.cancelled.set()
        if not finished:
            milliseconds = _allowed_milliseconds(record)
            message = f"The skill did not finish within {milliseconds} ms. It may have had its effect."
            return _timeout(record, message)
        try:
            try:
                return "completed", {"output": run.result()}
            except SkillError as error:
                return "failed", {"error": ErrorInfo.model_validate(error.to_json()).model_dump()}
        except (Exception, asyncio.CancelledError) as error:
            return _crash(record, error)

    async def _purge(self) -> None:
        while True:
            await _persistently(lambda: self.executions.forget_before(time() - self._capacity.keep_seconds))
            await asyncio.sleep(_PURGE_SECONDS)


def _failure(error: SkillSharingError) -> Ending:
    return "timeout" if isinstance(error, InvocationTimeoutError) else "failed", {"error": error.to_json()}


def _allowed_milliseconds(record: Record) -> int:
    return round((record.deadline - record.created_at) * 1000)


def _timeout(record: Record, message: str) -> Ending:
    details = {"timeout_ms": _allowed_milliseconds(record), "execution_id": record.id}
    return _failure(InvocationTimeoutError(message, details))


def _crash(record: Record, error: BaseException) -> Ending:
    logger.error("Execution %s of %s failed", record.id, record.skill_id, exc_info=error)
    return _failure(SkillError("The skill failed. The provider's log has the cause."))


async def _persistently(write: Callable[[], Awaitable[None]]) -> None:
    """Retries a database write until it succeeds, so that a full disk delays a result but never loses it."""
    while True:
        try:
            return await write()
        except sqlite3.OperationalError as error:
            logger.error("Cannot write to the database, and will try again: %s", error)
            await asyncio.sleep(_STORAGE_RETRY_SECONDS)
