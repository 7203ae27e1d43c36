"""What a search can end in, and the budget that it spends."""

from dataclasses import dataclass
from typing import TypeAlias

from specmill.schema.values import Json

MOST_MEMBERS = 70_000
MOST_CHARACTERS = 2_100_000


@dataclass(frozen=True, eq=False)
class Found:
    value: Json


@dataclass(frozen=True)
class Unknown:
    reason: str


Answer: TypeAlias = Found | Unknown | None
"""None is a proof that there is no such value."""

TOO_LARGE = Unknown("a document that shows it would be too large")


class OutOfSteps(Exception):
    pass


@dataclass
class Budget:
    """Counts steps, never seconds, so that a verdict is the same on every machine."""

    left: int = 0

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfSteps


class Doubts:
    """Remembers that a path was left unexplored, so that finding nothing proves nothing."""

    def __init__(self) -> None:
        self.first: Unknown | None = None

    def found(self, answer: Answer) -> Found | None:
        if isinstance(answer, Unknown):
            self.first = self.first or answer
            return None
        return answer
