"""When and how soon a request is sent again."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from skill_sharing.errors import (
    EndpointUnreachableError,
    NotConnectedError,
    ServerDownError,
    SkillSharingError,
)
from skill_sharing.validator import DEFAULT_RETRY

T = TypeVar("T")

RECONNECT_SECONDS = 30

_SHORTEST_DELAY = 0.01
_FIRST_RECONNECT_DELAY = 0.05
_LONGEST_RECONNECT_DELAY = 1
_MOST_DOUBLINGS = 40
_QUIET_SECONDS = 1

logger = logging.getLogger("skill_sharing")


def to_seconds(milliseconds: float) -> float:
    """A stranger's number may be negative, or too large for a float."""
    return min(max(milliseconds, 0), 10**12) / 1000


def is_transient(error: SkillSharingError) -> bool:
    """Whether a GET that failed so is worth repeating."""
    return error.retryable or (error.status or 0) >= 500


def _is_outage(error: SkillSharingError) -> bool:
    """Whether the server may be restarting. An unknown name or a bad certificate will not pass by waiting."""
    if isinstance(error, NotConnectedError):
        return isinstance(error, ServerDownError)
    return isinstance(error, EndpointUnreachableError)


@dataclass
class Deadline:
    """When a call must be over, as a time of the event loop."""

    at: float
    spare_seconds: float = 0
    """So much waiting between attempts is not counted, and moves `clock` on."""
    clock: asyncio.Timeout | None = None

    def make_room(self, delay: float) -> bool:
        """Whether there is time to wait for `delay` seconds and try again."""
        if self.clock and delay <= self.spare_seconds and not self.clock.expired():
            self.spare_seconds -= delay
            self.at += delay
            self.clock.reschedule(self.at)
        return asyncio.get_running_loop().time() + delay < self.at


@dataclass(frozen=True)
class Retry:
    """Repeats an attempt after the errors that are `allowed`, with delays that double."""

    allowed: Callable[[SkillSharingError], bool]
    attempts: float = DEFAULT_RETRY["max_attempts"]
    first_delay: float = to_seconds(DEFAULT_RETRY["backoff_ms"])
    reconnect_seconds: float | None = None
    """If given, a server that is away is tried for so long, however many attempts that takes."""

    async def run(self, attempt: Callable[[], Awaitable[T]], deadline: Deadline) -> T:
        """Raises the last error at once if the next wait would pass the deadline."""
        now = asyncio.get_running_loop().time
        began, has_warned = now(), False
        # Counted apart, so that a server which is back and asks for patience gets all that it asks for.
        failures: Counter[str] = Counter()
        while True:
            try:
                return await attempt()
            except SkillSharingError as error:
                waited = now() - began
                delay = self._delay(error, failures, waited) if self.allowed(error) else None
                if delay is None or not deadline.make_room(delay):
                    raise
                # A mistyped port looks like a restart, so a long wait says what it is for.
                if isinstance(error, ServerDownError) and waited > _QUIET_SECONDS and not has_warned:
                    logger.warning("%s cannot be reached. Waiting, in case it is restarting.", error.server)
                    has_warned = True
            await asyncio.sleep(delay)

    def _delay(self, error: SkillSharingError, failures: Counter[str], waited: float) -> float | None:
        """How long to wait before the next attempt, or None if there is to be none."""
        asked = error.retry_after or 0
        if error.retry:
            rule, attempts = "hint", error.retry.max_attempts
            first = to_seconds(error.retry.suggested_delay_ms)
        elif self.reconnect_seconds is not None and _is_outage(error):
            delay = max(min(max(waited, _FIRST_RECONNECT_DELAY), _LONGEST_RECONNECT_DELAY), asked)
            return delay if waited + delay <= self.reconnect_seconds else None
        elif isinstance(error, NotConnectedError) and not _is_outage(error):
            rule, attempts, first = "own", min(self.attempts, Retry.attempts), self.first_delay
        else:
            rule, attempts, first = "own", self.attempts, self.first_delay
        first = max(first, _SHORTEST_DELAY)
        delay = first * 2.0 ** failures[rule]
        if isinstance(error, ServerDownError) and delay > _LONGEST_RECONNECT_DELAY:
            # A closed port is spared nothing by long waits, so their time is spent in short ones.
            all_delays = first * (2 ** (min(max(attempts, 1), _MOST_DOUBLINGS) - 1) - 1)
            return _LONGEST_RECONNECT_DELAY if waited < all_delays else None
        failures[rule] += 1
        return max(delay, asked) if failures[rule] < attempts else None
