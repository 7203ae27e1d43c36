"""What a search can end in, and the budget that it spends."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from specmill.core.phrases import Phrase, say
from specmill.schema.values import Json

MOST_MEMBERS = 70_000
MOST_CHARACTERS = 2_100_000


class Doubt(StrEnum):
    """The templates for why a question has no answer. See `core.phrases`."""

    STEPS = "the search used up its {0} steps"
    TOO_LARGE = "a document that shows it would be too large"
    AUTOMATON = "the automaton for the patterns is too large"
    PATTERN = "the pattern {0} has a backreference, a long lookbehind or a flag"
    COSTLY = "a pattern takes too many steps to match"
    DIGITS = "only numbers with more digits than a double holds could show it"
    UNCONFIRMED = "the validator did not confirm the document that was found"


@dataclass(frozen=True, eq=False)
class Found:
    """A value that satisfies the term."""

    value: Json


@dataclass(frozen=True)
class Unknown:
    """Neither a value nor a proof that there is none."""

    reason: Phrase


Answer: TypeAlias = Found | Unknown | None
"""None is a proof that there is no such value."""

TOO_LARGE = Unknown(say(Doubt.TOO_LARGE))


class OutOfSteps(Exception):
    """The budget of a question is spent."""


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
