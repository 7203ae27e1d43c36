"""When and how soon a request is sent again."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from skill_sharing.errors import NotConnectedError, SkillSharingError

T = TypeVar("T")

_SHORTEST_DELAY = 0.01


def to_seconds(milliseconds: float) -> float:
    """A stranger's number may be negative, or too large for a float."""
    return min(max(milliseconds, 0), 10**12) / 1000


def was_refused(error: SkillSharingError) -> bool:
    """The request was certainly not carried out, and may be later."""
    return isinstance(error, NotConnectedError) or error.status == 503


def is_transient(error: SkillSharingError) -> bool:
    return error.retryable or error.status == 429 or (error.status or 0) >= 500


@dataclass(frozen=True)
class Retry:
    allowed: Callable[[SkillSharingError], bool]
    attempts: float = 3
    first_delay: float = 0.2

    async def run(self, attempt: Callable[[], Awaitable[T]], deadline: float) -> T:
        """Gives up early when the wait would pass `deadline`, a time of the event loop."""
        numbers = count(1)
        while True:
            try:
                return await attempt()
            except SkillSharingError as error:
                number, hint = next(numbers), error.retry
                attempts = hint.max_attempts if hint else self.attempts
                first = to_seconds(hint.suggested_delay_ms) if hint else self.first_delay
                delay = max(max(first, _SHORTEST_DELAY) * 2 ** (number - 1), error.retry_after or 0)
                too_late = asyncio.get_running_loop().time() + delay >= deadline
                if too_late or number >= attempts or not self.allowed(error):
                    raise
            await asyncio.sleep(delay)
