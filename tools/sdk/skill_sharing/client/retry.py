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
    """Converts milliseconds to seconds.

    The value is clamped, because an untrusted number may be negative or too large for a float.
    """
    return min(max(milliseconds, 0), 10**12) / 1000


def is_transient(error: SkillSharingError) -> bool:
    """Returns whether a GET that failed with this error is worth retrying."""
    return error.retryable or (error.status or 0) >= 500


def _is_outage(error: SkillSharingError) -> bool:
    """Returns whether the server may be restarting.

    An unknown host or a bad certificate does not count, because waiting will not fix it.
    """
    if isinstance(error, NotConnectedError):
        return isinstance(error, ServerDownError)
    return isinstance(error, EndpointUnreachableError)


@dataclass
class Deadline:
    """The time, on the event loop's clock, by which a call must finish."""

    at: float
    spare_seconds: float = 0
    """How many more seconds of retry delays may postpone the deadline and `clock`, instead of using it up."""
    clock: asyncio.Timeout | None = None

    def make_room(self, delay: float) -> bool:
        """Postpones the deadline by `delay` if `spare_seconds` allows, and returns whether the wait fits."""
        if self.clock and delay <= self.spare_seconds and not self.clock.expired():
            self.spare_seconds -= delay
            self.at += delay
            self.clock.reschedule(self.at)
        return asyncio.get_running_loop().time() + delay < self.at


@dataclass(frozen=True)
class Retry:
    """Retries after the errors that `allowed` accepts, with exponential backoff."""

    allowed: Callable[[SkillSharingError], bool]
    attempts: float = DEFAULT_RETRY["max_attempts"]
    first_delay: float = to_seconds(DEFAULT_RETRY["backoff_ms"])
    reconnect_seconds: float | None = None
    """If set, a server that is down is retried for this many seconds, regardless of `attempts`."""

    async def run(self, attempt: Callable[[], Awaitable[T]], deadline: Deadline) -> T:
        """Calls `attempt`, with retries. Raises the last error at once if a wait would pass the deadline."""
        now = asyncio.get_running_loop().time
        began, has_warned = now(), False
        # Failures with a server's retry hint are counted separately, so that a server which has just come
        # back still gets every attempt that its hint asks for.
        failures: Counter[str] = Counter()
        while True:
            try:
                return await attempt()
            except SkillSharingError as error:
                waited = now() - began
                delay = self._delay(error, failures, waited) if self.allowed(error) else None
                if delay is None or not deadline.make_room(delay):
                    raise
                # A mistyped port looks like a restart, so tell the user why the wait is long.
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
            # Backing off takes no load off a closed port, so retry at short intervals for the same total time
            # as the backoff would take.
            all_delays = first * (2 ** (min(max(attempts, 1), _MOST_DOUBLINGS) - 1) - 1)
            return _LONGEST_RECONNECT_DELAY if waited < all_delays else None
        failures[rule] += 1
        return max(delay, asked) if failures[rule] < attempts else None
